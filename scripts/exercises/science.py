"""Diagrams of the kinds that ScienceQA asks about often, and has too few of to learn from."""

from random import Random
from typing import Any

from draw_magnets import QUESTIONS, draw_pair, reason_for, vivid

from exercises.canvas import Canvas, Exercise, Point


def poles(chance: Random) -> Exercise:
    facing = chance.choice(["NS", "SN", "NN", "SS"])
    effect, reason = reason_for(facing)
    hint = chance.choice(["", "Two magnets are placed as shown."])
    question = chance.choices(QUESTIONS, [6, 1, 1, 1])[0]
    return Exercise(draw_pair(chance, facing), question, effect, ["attract", "repel"], reason, hint, True)


def two_pairs(chance: Random) -> Exercise:
    pick, by_size, stronger = chance.choice, chance.random() < 0.45, chance.choice([0, 0, 1, 1, None])
    long, high = chance.randint(60, 125), chance.randint(30, 110)
    gaps, scales = [chance.uniform(35, 130)] * 2, [chance.sample([pick([1, 1, 0.7]), 1.0], 2)] * 2
    if stronger is not None and by_size:
        shrunk = pick([(1, 0.6), (0.6, 1), (0.6, 0.6)])
        scales[1 - stronger] = [scale * share for scale, share in zip(scales[stronger], shrunk, strict=True)]
    elif stronger is not None:
        gaps[1 - stronger] *= pick([chance.uniform(1.3, 2), chance.uniform(1.3, 4)])
    widths = [long * sum(sizes) + gap + 24 for sizes, gap in zip(scales, gaps, strict=True)]
    canvas = Canvas(chance, background="white", size=(int(sum(widths)) + 14, high + 100))
    palettes: list[list[Any]] = [[vivid(chance), vivid(chance)], [(215, 64, 47), (47, 107, 215)]]
    colours, shapes = pick(palettes), [pick("bbbo") for _ in "ab"]
    ends, unit, per_unit = [chance.sample([0, 1], 2) for _ in "ab"], pick(["cm", "mm", "in"]), chance.uniform(8, 50)
    for pair, left in enumerate((2, widths[0] + 12)):
        canvas.text((left + widths[pair] / 2, 12), f"Pair {pair + 1}", 19)
        canvas.pen.rounded_rectangle((left, 28, left + widths[pair], high + 96), 5, None, "#c4c4c4", 2)
        start = left + 12 + long * scales[pair][0]
        for at, x in enumerate((left + 12, start + gaps[pair])):
            wide, tall, y = long * scales[pair][at], high * scales[pair][at], 40 + high / 2
            for half, pole in enumerate(ends[at]):
                if shapes[at] == "o":
                    canvas.pen.pieslice(
                        (x, y - tall / 2, x + wide, y + tall / 2), 90 + 180 * half, 270 + 180 * half, colours[pole]
                    )
                else:
                    canvas.pen.rectangle(
                        (x + half * wide / 2, y - tall / 2, x + (half + 1) * wide / 2, y + tall / 2), colours[pole]
                    )
                canvas.text((x + wide * (0.17 + 0.66 * half), y), "NS"[pole], 15, fill="white")
        y, label = high + 72, f"{round(gaps[pair] / per_unit, 1):g} {unit}"
        canvas.pen.line(
            [
                (start, y - 6),
                (start, y + 6),
                (start, y),
                (start + gaps[pair], y),
                (start + gaps[pair], y - 6),
                (start + gaps[pair], y + 6),
            ],
            "#666",
        )
        canvas.pen.rectangle(
            (start + gaps[pair] / 2 - 4 * len(label), y - 8, start + gaps[pair] / 2 + 4 * len(label), y + 8), "white"
        )
        canvas.text((start + gaps[pair] / 2, y), label, 16)
    force, same, more, less = pick(
        [
            ("The magnetic force", "The strength of the magnetic force", "stronger", "weaker"),
            ("The magnitude of the magnetic force", "The magnitude of the magnetic force", "greater", "smaller"),
        ]
    )
    word = pick([more, less])
    options = [f"{force} is {word} in Pair 1.", f"{force} is {word} in Pair 2.", f"{same} is the same in both pairs."]
    right = 2 if stronger is None else stronger if word == more else 1 - stronger
    fact = "The magnets are equally large and equally far apart in both pairs."
    if stronger is not None:
        how = ("larger", "smaller") if by_size else ("closer together", "farther apart")
        fact = f"The magnets in Pair {right + 1} are {how[word == less]} than the magnets in Pair {2 - right}."
    question = (
        "Think about the magnetic force between the magnets in each pair. Which of the following statements is true?"
    )
    hint = pick(
        ["", "The picture has two pairs of magnets, all of the same material. The pairs do not affect each other."]
    )
    return Exercise(canvas.image, question, options[right], options, f"{fact} So, t{options[right][1:]}", hint, True)


def _particles(canvas: Canvas, corner: Point, size: Point, count: int, radius: float, fill: Any) -> None:
    places: list[Point] = []
    for _ in range(50_000):
        x, y = (
            low + canvas.chance.uniform(radius + 3, span - radius - 3) for low, span in zip(corner, size, strict=True)
        )
        if all((x - other[0]) ** 2 + (y - other[1]) ** 2 > (2.25 * radius) ** 2 for other in places):
            places.append((x, y))
        elif canvas.chance.random() < 0.003:  # it may have no room left
            places.clear()
        if len(places) == count:
            break
    for place in places:
        canvas.pen.circle(place, radius, fill)


def solutions(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, background="white", size=(400, 264)), chance.choice
    colour, fill = pick(
        [("blue", "#0ab5f5"), ("green", "#05923a"), ("pink", "#d85ce0"), ("yellow", "#f2c318"), ("purple", "#7a6fdc")]
    )
    counts, volumes = [chance.randint(2, 10)] * 2, [5 * chance.randint(5, 10)] * 2
    if (sort := chance.random()) < 0.6:
        counts[chance.randrange(2)] += pick([-1, 1, 1, 2] + [-2, -3] * (counts[0] > 4))
    elif sort < 0.8:
        volumes = chance.sample(range(25, 55, 5), 2)
    for at, x in enumerate((22, 250)):
        level = 40 + 2.1 * volumes[at]
        canvas.pen.rounded_rectangle((x, 4, x + 132, 184), 10, "#eef8fc", "#8cc3dc", 2)
        canvas.pen.rectangle((x + 3, 181 - level, x + 129, 181), "#dcdfe2")
        _particles(canvas, (x + 3, 181 - level), (126, level), counts[at], 10.5, fill)
        canvas.text((x + 64, 216), f"Solvent volume: {volumes[at]} mL", 16, room=168)
        canvas.text((x + 64, 254), f"Solution {'AB'[at]}", 16)
    options = ["Solution A", "Solution B", "neither; their concentrations are the same"]
    first, second = counts[0] * volumes[1], counts[1] * volumes[0]
    right = 2 if first == second else int(second > first)
    ending = "their concentrations are the same" if right == 2 else f"{options[right]} has a higher concentration"
    reason = f"Solution A has {counts[0]} particles in {volumes[0]} mL, and "
    reason += f"Solution B has {counts[1]} in {volumes[1]} mL. So, {ending}."
    question, hint = (
        f"Which solution has a higher concentration of {colour} particles?",
        pick(["", "Each ball is a particle of solute."]),
    )
    return Exercise(canvas.image, question, options[right], options, reason, hint, True)


def gases(chance: Random) -> Exercise:
    canvas, pick, count = Canvas(chance, background="white", size=(420, 316)), chance.choice, chance.randint(7, 10)
    masses, speeds, hotter = [chance.randint(16, 44)] * 2, [10 * chance.randint(40, 130)] * 2, pick([0, 0, 1, 1, 2])
    for values, gain in pick([[(masses, 4)], [(speeds, 60)], [(masses, 4), (speeds, 60)]]) if hotter < 2 else ():
        values[hotter] += gain * chance.randint(1, 5)
    fills = {mass: vivid(chance) for mass in masses}
    for at, x in enumerate((20, 258)):
        canvas.pen.rounded_rectangle((x, 18, x + 142, 212), 22, None, "#c8c8c8", 2)
        canvas.pen.rectangle((x + 14, 0, x + 128, 18), "#9a9a9a")
        _particles(canvas, (x + 4, 26), (134, 180), count, 5 + masses[at] / 8, fills[masses[at]])
        lines = [
            f"Sample {'AB'[at]}",
            f"Mass of each particle: {masses[at]} u",
            f"Average particle speed: {speeds[at]:,} m/s",
        ]
        for row, words in enumerate(lines):
            canvas.text((x + 71, 240 + 32 * row), words, 13, room=180)
    options = ["sample A", "sample B", "neither; the samples have the same temperature"]
    facts = [f"{mass} u and {speed:,} m/s" for mass, speed in zip(masses, speeds, strict=True)]
    ending = "the samples have the same temperature" if hotter == 2 else f"{options[hotter]} has the higher temperature"
    question = (
        "Compare the average kinetic energies of the particles in each sample. Which sample has the higher temperature?"
    )
    reason = f"The particles have {facts[0]} in sample A, and {facts[1]} in sample B. So, {ending}."
    return Exercise(
        canvas.image, question, options[hotter], options, reason, pick(["", "The two jars hold pure gases."]), True
    )
