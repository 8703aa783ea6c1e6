"""Pictures answered by looking: colours, numbers of things and places. `turn` picks the sort of question."""

from random import Random

from cot_core.questions.drawn.sketch import COLOURS, INK, NUMBER_WORDS, SHAPES, Sketch, any_colour, draw_shape, paper

CORNERS = ("top left", "top right", "bottom left", "bottom right")
DRIVER_ACTIONS = {"red": "Stop and wait", "yellow": "Slow down and prepare to stop", "green": "Go ahead"}
FLAG_COLOURS = {**COLOURS, "white": "#ffffff", "black": "#101010"}


def colour(rng: Random, turn: int) -> Sketch:
    shapes = rng.sample(SHAPES, rng.choice((2, 3)))
    names = rng.sample(list(COLOURS), 4)
    image, pen = paper(rng, 180 * len(shapes) + 40, rng.choice((320, 360)))
    for place, shape in enumerate(shapes):
        centre = (110 + 180 * place, image.height / 2 + rng.randint(-40, 40))
        draw_shape(pen, shape, centre, rng.randint(58, 74), COLOURS[names[place]])
    asked = rng.randrange(len(shapes))
    wording = ("What colour is the {}?", "Which colour is the {} filled with?")[turn % 2]
    return Sketch(image, wording.format(shapes[asked]), names[asked], names)


def count(rng: Random, turn: int) -> Sketch:
    number = rng.randint(2, 7)
    shape, other_shape = rng.sample(SHAPES, 2)
    things = [shape] * number + [other_shape] * (rng.randint(1, 2) if turn % 3 == 2 else 0)
    columns = rng.choice((3, 4))
    image, pen = paper(rng, 120 * columns + 40, 400)
    fills = dict(zip((shape, other_shape), rng.sample(list(COLOURS.values()), 2), strict=True))
    # One thing to a cell, so that none can hide another.
    for thing, cell in zip(things, rng.sample(range(columns * 3), len(things)), strict=True):
        centre = (80 + 120 * (cell % columns) + rng.randint(-12, 12), 80 + 120 * (cell // columns) + rng.randint(-9, 9))
        draw_shape(pen, thing, centre, 40, fills[thing])
    wording = ("How many {}s are there?", "Count the {}s. How many do you see?", "How many of the shapes are {}s?")
    options = [str(option) for option in range(2, 8)]
    return Sketch(image, wording[turn % 3].format(shape), str(number), options, (str(number), NUMBER_WORDS[number]))


def position(rng: Random, turn: int) -> Sketch:
    shapes = rng.sample(SHAPES, 4)
    image, pen = paper(rng, *rng.choice(((480, 400), (440, 440), (540, 420))))
    width, height = image.size
    if turn % 3 == 0:
        corner = rng.choice(CORNERS)
        level, side = corner.split()
        centre = (85 if side == "left" else width - 85, 85 if level == "top" else height - 85)
        draw_shape(pen, shapes[0], centre, 54, any_colour(rng))
        heights = (level, "upper" if level == "top" else "lower")
        decisive = tuple(f"{word}{joint}{side}" for word in heights for joint in " -")
        return Sketch(image, f"In which corner of the picture is the {shapes[0]}?", corner, CORNERS, decisive)
    if turn % 3 == 1:
        for place, shape in enumerate(shapes[:3]):
            draw_shape(pen, shape, (width * (0.2 + 0.3 * place), height / 2), 52, any_colour(rng))
        asked = turn // 3 % 3
        where = ("on the left", "in the middle", "on the right")[asked]
        return Sketch(image, f"Which shape is {where}?", shapes[asked], shapes[:3])
    relations = {
        "above it": (0, -1, ("above", "on top of")),
        "below it": (0, 1, ("below", "under", "beneath", "underneath")),
        "to its left": (-1, 0, ("left",)),
        "to its right": (1, 0, ("right of", "to the right", "on the right", "its right", "right side")),
    }
    relation = rng.choice(list(relations))
    across, down, words = relations[relation]
    for shape, offset in ((shapes[0], 95), (shapes[1], -95)):
        draw_shape(pen, shape, (width / 2 + across * offset, height / 2 + down * offset), 58, any_colour(rng))
    return Sketch(image, f"Where is the {shapes[0]}, compared with the {shapes[1]}?", relation, list(relations), words)


def traffic_light(rng: Random, turn: int) -> Sketch:
    lit = rng.choice(list(DRIVER_ACTIONS))
    image, pen = paper(rng, rng.choice((320, 360, 420)), rng.choice((440, 480)))
    x, top, radius = image.width // 2 + rng.randint(-50, 50), rng.randint(24, 50), rng.randint(34, 44)
    pitch = 2 * radius + 16
    pen.rectangle((0, image.height - 36, image.width, image.height), "#a8a8a8")
    pen.rectangle((x - 10, top, x + 10, image.height - 24), "#606060")
    pen.rounded_rectangle((x - radius - 20, top, x + radius + 20, top + 3 * pitch + 20), 22, INK)
    for place, lamp in enumerate(DRIVER_ACTIONS):
        fill = COLOURS[lamp] if lamp == lit else "#484848"
        draw_shape(pen, "circle", (x, top + 10 + pitch * (place + 0.5)), radius, fill)
    decisive = ("yellow", "amber") if lit == "yellow" else (lit,)
    if turn % 2 == 0:
        wording = ("What should a driver do at this light?", "What does this signal tell a driver to do?")
        return Sketch(image, wording[turn // 2 % 2], DRIVER_ACTIONS[lit], list(DRIVER_ACTIONS.values()), decisive)
    return Sketch(image, "Which lamp of the traffic light is lit?", lit, list(DRIVER_ACTIONS), decisive)


def flag(rng: Random, turn: int) -> Sketch:
    names = rng.sample(list(FLAG_COLOURS), 4)
    directions = ("horizontally", "vertically", "diagonally")
    direction = rng.choice((directions[:2], directions[:1], directions)[turn % 3])
    image, pen = paper(rng, rng.choice((480, 520, 560)), rng.choice((380, 420)))
    left, top, right, bottom = 70, 44, image.width - 50, image.height - 110
    width, height = right - left, bottom - top
    # The cloth is its own image, which trims slanting stripes at its edges.
    cloth, cloth_pen = paper(rng, width, height)
    for place, name in enumerate(names[:3]):
        start, fill = place / 3, FLAG_COLOURS[name]
        if direction == "horizontally":
            cloth_pen.rectangle((0, height * start, width, height), fill)
        elif direction == "vertically":
            cloth_pen.rectangle((width * start, 0, width, height), fill)
        else:
            edge = (0, 0.75, 1.25)[place]
            cloth_pen.polygon([(width * edge, 0), (2 * width, 0), (0, 2 * height), (0, height * edge)], fill)
    pen.rectangle((0, 0, *image.size), "#dde3e8")  # A white stripe must not look like a gap.
    image.paste(cloth, (left, top))
    pen.rectangle((left, top, right, bottom), outline=INK, width=2)
    pen.rectangle((left - 10, top - 14, left, image.height - 16), "#707070")
    if turn % 3 == 0:
        return Sketch(image, "What colour is the middle stripe of the flag?", names[1], names)
    if turn % 3 == 1:
        return Sketch(image, "What colour is the top stripe of the flag?", names[0], names)
    decisive = (direction.removesuffix("ly"), direction)
    return Sketch(image, "Which way do the stripes of the flag run?", direction, directions, decisive)
