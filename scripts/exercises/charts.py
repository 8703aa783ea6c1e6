"""Bar, line and pie charts."""

from collections.abc import Callable
from itertools import accumulate
from random import Random

from exercises.canvas import Canvas, Exercise, Point, around, listed, near, some_colours
from exercises.signs import about_values
from exercises.topics import topic


def _axes(
    canvas: Canvas, names: list[str], title: str, step: int, *, lying: bool = False
) -> tuple[Callable[[float, float], Point], float, bool]:
    """Where a place and a height of 0 to 10 lie, the size of the text, and whether the axis has numbers."""
    chance = canvas.chance
    size = max(11, canvas.side * chance.uniform(0.035, 0.07))
    left, right = (
        canvas.width * (0.24 if lying else chance.uniform(0.1, 0.16)),
        canvas.width * chance.uniform(0.88, 0.97),
    )
    top, bottom = canvas.height * chance.uniform(0.12, 0.22), canvas.height * chance.uniform(0.8, 0.88)

    def at(place: float, height: float) -> Point:
        along, up = (place + 0.5) / len(names), height / 10
        across, down = (up, along) if lying else (along, 1 - up)
        return left + across * (right - left), top + down * (bottom - top)

    has_numbers, has_grid = chance.random() < 0.65, chance.random() < 0.6
    for height in range(0, 11, chance.choice([1, 2, 2])) if has_numbers else ():
        x, y = at(-0.5, height)
        if has_grid:
            canvas.pen.line([(x, y), at(len(names) - 0.5, height)], "#cccccc")
        canvas.text(
            *(((x, bottom + 5), str(height * step)) if lying else ((x - 6, y), str(height * step))),
            size * 0.85,
            "mt" if lying else "rm",
        )
    if has_numbers or chance.random() < 0.75:
        canvas.pen.line([(left, top), (left, bottom), (right, bottom)], canvas.ink, 2)
    for place, name in enumerate(names):
        x, y = at(place, 0)
        room = left - 8 if lying else (right - left) / len(names) - 3
        canvas.text((x - 6, y) if lying else (x, y + 6), name, size, "rm" if lying else "ma", room=room)
    if chance.random() < 0.55:
        canvas.text((canvas.width / 2, top * 0.35), title.capitalize(), size * 1.15, room=canvas.width * 0.9)
    return at, size, has_numbers


def bars(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, chance.uniform(1, 1.7)), chance.choice
    (row, measure, names), step, lying = (
        topic(chance, pick([3, 3, 4, 4, 5, 6])),
        pick([1, 1, 1, 2, 5, 10]),
        chance.random() < 0.18,
    )
    at, size, has_numbers = _axes(canvas, names, f"{measure} by {row}", step, lying=lying)
    heights, half, has_values = (
        chance.sample(range(1, 11), len(names)),
        chance.uniform(0.22, 0.42),
        chance.random() < 0.3,
    )
    colours = pick([some_colours(chance, len(names)), some_colours(chance, 1) * len(names)])
    fills = {colour: canvas.paint(colour) for colour in colours}
    for place, height in enumerate(heights):
        (x0, y0), (x1, y1), (x, y) = at(place - half, 0), at(place + half, height), at(place, height)
        canvas.pen.rectangle((x0, min(y0, y1), x1, max(y0, y1)), fills[colours[place]], canvas.outline)
        if has_values:
            canvas.text((x + 4, y) if lying else (x, y - 3), str(height * step), size, "lm" if lying else "md")
    if (has_values or has_numbers) and chance.random() < 0.65:
        return about_values(
            canvas, "The bar chart", row, measure, {n: h * step for n, h in zip(names, heights, strict=True)}
        )
    if chance.random() < 0.08:
        return Exercise(
            canvas.image,
            "How many bars are there?",
            str(len(names)),
            near(len(names)),
            f"The bars are {listed(names)}: {len(names)} bars.",
        )
    is_most, by_colour = chance.random() < 0.6, len(fills) > 1 and chance.random() < 0.2
    word, options = ("longest" if lying else "tallest") if is_most else "shortest", colours if by_colour else names
    ranked = [name for _, name in sorted(zip(heights, options, strict=True), reverse=is_most)]
    amount = pick(["most", "highest", "largest"] if is_most else ["fewest", "lowest", "least", "smallest"])
    questions = [
        f"Which bar is the {word}?",
        f"Which {row} has the {amount} {measure}?",
        f"Which category has the {amount} value?",
    ]
    questions += [f"Which {row} is the {'most' if is_most else 'least'} popular?"]
    question = f"What colour is the {word} bar?" if by_colour else pick(questions)
    reason = f"The chart has bars for {listed(options)}. The {word} bar is {ranked[0]}."
    return Exercise(canvas.image, question, ranked[0], options, reason)


def line(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, chance.uniform(1, 1.8)), chance.choice
    (row, measure, names), step = topic(chance, chance.randint(4, 7), ordered=True), pick([1, 1, 2, 5, 10])
    at, _, has_numbers = _axes(canvas, names, f"{measure} by {row}", step)
    heights, trend = chance.sample(range(1, 11), len(names)), pick([None, None, None, 0, 0, 1, 1, 2, 3, 4])
    rising = sorted(heights)
    if trend is not None:
        arch = rising[::2] + rising[1::2][::-1]
        heights = [rising, rising[::-1], [heights[0]] * len(names), arch, [11 - height for height in arch]][trend]
    points, fill = [at(place, height) for place, height in enumerate(heights)], canvas.paint(some_colours(chance, 1)[0])
    canvas.pen.line(points, fill, chance.randint(2, 5))
    for point in points if chance.random() < 0.7 else ():
        canvas.pen.circle(point, canvas.side / 65, fill)
    if trend is not None:
        trends = pick(["increasing|decreasing|constant", "it rises|it falls|it stays the same", "up|down|flat"]).split(
            "|"
        )
        trends += pick([["rises, then falls", "falls, then rises"], ["up and then down", "down and then up"]])
        told = ["goes up", "goes down", "stays level", "goes up and then down", "goes down and then up"][trend]
        question = pick(
            ["What is the trend of the line?", f"How does the {measure} change over time?", "What does the graph show?"]
        )
        return Exercise(
            canvas.image, question, trends[trend], trends, f"From {names[0]} to {names[-1]}, the line {told}.", "", True
        )
    if has_numbers and chance.random() < 0.4:
        return about_values(
            canvas, "The line chart", row, measure, {n: h * step for n, h in zip(names, heights, strict=True)}
        )
    word = pick(["highest", "lowest"])
    best = names[heights.index(rising[-(word == "highest")])]
    question = pick([f"In which {row} was the {measure} {word}?", f"When is the line at its {word}?"])
    return Exercise(
        canvas.image,
        question,
        best,
        names,
        f"The line runs from {names[0]} to {names[-1]}. Its {word} point is above {best}.",
    )


def pie(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, chance.uniform(1.3, 1.7)), chance.choice
    row, _, names = topic(chance, chance.randint(3, 5))
    colours, sizes = some_colours(chance, len(names)), chance.sample([2, 3.3, 5, 7.5, 11], len(names))
    style, radius = pick(["legend", "labels", "bare"]), canvas.side * chance.uniform(0.3, 0.4)
    x, y = canvas.width * (0.34 if style == "legend" else 0.5), canvas.height / 2
    turns = list(accumulate((size / sum(sizes) for size in sizes), initial=pick([0, 0.25, chance.random()])))
    for at, name in enumerate(names):
        fill, box = canvas.paint(colours[at]), (x - radius, y - radius, x + radius, y + radius)
        canvas.pen.pieslice(box, turns[at] * 360 - 90, turns[at + 1] * 360 - 90, fill, canvas.outline)
        if style == "labels":
            spot = around((x, y), radius * 1.12, (turns[at] + turns[at + 1]) / 2)
            canvas.text(spot, name, canvas.side / 17, "lm" if spot[0] > x else "rm")
        elif style == "legend":
            spot = canvas.width * 0.72, canvas.height * (0.25 + at * 0.12)
            canvas.shape("square", spot, canvas.side / 35, fill)
            canvas.text((spot[0] + canvas.side / 18, spot[1]), name, canvas.side / 16, "lm", room=canvas.width * 0.23)
    word = pick(["largest", "biggest", "smallest"])
    at = sizes.index((min if word == "smallest" else max)(sizes))
    reason = f"The {word} slice of the pie chart is {colours[at]}."
    if style == "bare":
        question = pick([f"Which slice is the {word}?", f"Which colour has the {word} share?"])
        return Exercise(canvas.image, question, colours[at], colours, reason)
    question = pick([f"Which {row} has the {word} share?", f"Which is the {word} slice?"])
    return Exercise(canvas.image, question, names[at], names, f"{reason} It stands for {names[at]}.")
