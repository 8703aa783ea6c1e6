"""Questions on magnets, which ScienceQA asks often, and has too few of to learn from."""

from random import Random
from typing import Any

from exercises.canvas import Canvas, Exercise
from exercises.magnets import QUESTIONS, draw_pair, reason_for, vivid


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
    word = pick([more, more, more, less])  # with both equally often, no single cue is a start to learn from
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
