"""Shapes: their names, colours, number, places and sizes."""

from collections.abc import Mapping
from random import Random

from PIL import Image, ImageOps

from exercises.canvas import (
    COLOURS,
    NUMBER_WORDS,
    SHAPES,
    Canvas,
    Exercise,
    Point,
    a,
    around,
    listed,
    near,
    some_colours,
    some_shapes,
)

_TRANSLATED = [
    "红色 蓝色 绿色 黄色 橙色 紫色",
    "rojo azul verde amarillo naranja morado",
    "rouge bleu vert jaune orange violet",
    "rot blau grün gelb orange lila",
    "赤 青 緑 黄色 オレンジ 紫",
    "красный синий зелёный жёлтый оранжевый фиолетовый",
]
_ASKED = ["这个图形是什么颜色？", "¿De qué color es la figura?", "De quelle couleur est la forme ?"]
_ASKED += ["Welche Farbe hat die Form?", "この図形は何色ですか？", "Какого цвета фигура?"]
_SIDES = {"triangle": 3, "square": 4, "rectangle": 4, "diamond": 4, "pentagon": 5, "hexagon": 6}


def naming(chance: Random) -> Exercise:
    canvas, count, pick = Canvas(chance), chance.choice([1, 1, 2, 3, 3, 4]), chance.choice
    shapes, colours = some_shapes(chance, count), some_colours(chance, count)
    places, radius = canvas.scatter(count)
    if count == 1:
        places, radius = [(canvas.width / 2, canvas.height / 2)], canvas.side * chance.uniform(0.15, 0.42)
    for shape, colour, at in zip(shapes, colours, places, strict=True):
        canvas.shape(shape, at, radius, canvas.paint(colour))
    from_left = sorted(range(count), key=lambda at: places[at])
    seen = f"The image shows {listed(a(f'{colours[at]} {shapes[at]}') for at in from_left)}."
    shape, colour, image, sort = shapes[0], colours[0], canvas.image, chance.random()
    if sort < 0.5:
        name, spelt = shape if count > 1 else pick([shape, "shape", "object"]), pick(["colour", "color"])
        question = pick([f"What {spelt} is the {name}?", f"What is the {spelt} of the {name} in the picture?"])
        names, language = dict(zip(COLOURS, COLOURS, strict=True)), chance.randrange(len(_TRANSLATED))
        if (is_foreign := sort < 0.14) and colour in list(COLOURS)[:6]:
            names = dict(zip(COLOURS, _TRANSLATED[language].split(), strict=False))
            question = pick([question, _ASKED[language], _ASKED[language]]) if count == 1 else question
        wrong = [names[other] for other in (*colours, *some_colours(chance, 4)) if other in names]
        return Exercise(image, question, names[colour], wrong, f"{seen} The {shape} is {colour}.", "", is_foreign)
    if sort < 0.8:
        question = pick([f"Which shape is {colour}?", f"What shape is the {colour} object?"])
        question = question if count > 1 else pick([question, "What shape is this?", "Which shape is shown?"])
        return Exercise(
            image, question, shape, shapes + some_shapes(chance, 4), f"{seen} The {colour} one is a {shape}."
        )
    if sort < 0.86 and shape in _SIDES:
        reason = f"{seen} A {shape} has {_SIDES[shape]} sides."
        return Exercise(
            image, f"How many sides does the {colour} shape have?", str(_SIDES[shape]), list("34568"), reason
        )
    asked = pick([shape, pick([other for other in SHAPES if other not in shapes])])
    reason = f"{seen} There is {'a' if asked == shape else 'no'} {asked}."
    return Exercise(
        image, f"Is there a {asked} in the image?", "yes" if asked == shape else "no", ["yes", "no"], reason
    )


def counting(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance), chance.choice
    (shape, other_shape), (colour, other_colour) = some_shapes(chance, 2), some_colours(chance, 2)
    sort = pick(["plain"] * 4 + ["motley", "by colour", "by shape", "more"])
    count = pick([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 3, 4, 5, 6, 7] if sort in ("plain", "motley") else range(1, 7))
    others = 0 if sort in ("plain", "motley") else pick([n for n in range(1, 6) if sort != "more" or n != count])
    places, radius = canvas.scatter(count + others)
    fills, vary = (canvas.paint(colour), canvas.paint(other_colour)), pick([1, 1, 0.6])
    for at, place in enumerate(chance.sample(places, len(places))):
        fill = canvas.paint(pick(list(COLOURS))) if sort == "motley" else fills[at >= count]
        name = other_shape if at >= count and sort == "by shape" else shape
        canvas.shape(name, place, radius * chance.uniform(vary, 1), fill)

    def many(name: str, number: int = 2) -> str:
        return name if number == 1 else f"{name}{'es' if name == 'cross' else 's'}"

    own = f"{count} {'' if sort == 'motley' else colour + ' '}{many(shape, count)}"
    rest = f"{others} {other_colour} {many(other_shape if sort == 'by shape' else shape, others)}"
    seen = f"The image shows {own} and {rest}." if others else f"The image shows {own}."
    if sort == "more":
        word, larger = pick(["more", "fewer"]), colour if count > others else other_colour
        right = larger if word == "more" else ({colour, other_colour} - {larger}).pop()
        question = f"Are there {word} {' or '.join(chance.sample([colour, other_colour], 2))} {many(shape)}?"
        return Exercise(canvas.image, question, right, [colour, other_colour], f"{seen} There are {word} {right} ones.")
    names = [many(shape)] * 3 + ["shapes", "objects"] + ["dots", "balls"] * (shape == "circle")
    name = pick(names) if not others else many(shape)
    name = f"{colour} {name}" if sort == "by colour" or (sort != "motley" and chance.random() < 0.3) else name
    if others and chance.random() < 0.15:
        name, count, seen = "shapes", count + others, f"{seen} That makes {count + others} in all."
    endings = ["are there?", "are in the picture?", "can you see?", "does the image show?"]
    question = pick([f"How many {name} {pick(endings)}"] * 4 + [f"Count the {name}."])
    spell = (lambda n: NUMBER_WORDS[min(int(n), 12)]) if chance.random() < 0.2 else str
    return Exercise(canvas.image, question, spell(count), list(map(spell, near(count))), seen)


def place(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance), chance.choice
    top, bottom = pick([("top", "bottom"), ("top", "bottom"), ("upper", "lower")])
    dash, centre = pick("  -"), pick(["centre", "center", "middle"])
    corners = {
        f"{y}{dash}{x}": (dx, dy) for y, dy in ((top, -1), (bottom, 1)) for x, dx in (("left", -1), ("right", 1))
    }
    sides = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1)}
    loose = {"left": (-1, chance.uniform(-1, 1)), "right": (1, chance.uniform(-1, 1))}
    layouts: list[Mapping[str, Point]] = [
        corners,
        corners,
        corners | {centre: (0, 0)},
        sides,
        sides | {centre: (0, 0)},
        loose,
    ]
    spots = pick(layouts)
    names = chance.sample(list(spots), min(len(spots), pick([1, 1, 2, 3, 4])))
    shapes, colours, reach = (
        some_shapes(chance, len(names)),
        some_colours(chance, len(names)),
        chance.uniform(0.24, 0.37),
    )
    if spots is corners and chance.random() < 0.25:
        canvas.pen.line((canvas.width / 2, 0, canvas.width / 2, canvas.height), "grey", 2)
        canvas.pen.line((0, canvas.height / 2, canvas.width, canvas.height / 2), "grey", 2)
    for name, shape, colour in zip(names, shapes, colours, strict=True):
        x, y = (0.5 + reach * part + chance.uniform(-0.02, 0.02) for part in spots[name])
        radius = canvas.side * chance.uniform(0.05, 0.12)
        canvas.shape(shape, (x * canvas.width, y * canvas.height), radius, canvas.paint(colour))
    if len(names) > 1 and chance.random() < 0.5:
        reason = f"In the {names[0]} of the image is {a(colours[0])} {shapes[0]}."
        if chance.random() < 0.3:
            question = f"What colour is the shape in the {names[0]}?"
            return Exercise(canvas.image, question, colours[0], colours + some_colours(chance, 2), reason)
        question = f"Which shape is {pick(['in', 'at'])} the {names[0]}{pick(['', ' corner' * (spots is corners)])}?"
        return Exercise(canvas.image, question, shapes[0], shapes + some_shapes(chance, 2), reason)
    thing = pick(
        [shapes[0], f"{colours[0]} {shapes[0]}", f"{colours[0]} {'dot' if shapes[0] == 'circle' else 'shape'}"]
    )
    questions = [f"Where is the {thing}?", f"In which part of the picture is the {thing}?"]
    questions += [f"In which corner is the {thing}?"] * (spots is corners) + [f"Which side is the {thing} on?"] * (
        spots is loose
    )
    reason = f"The {colours[0]} {shapes[0]} is in the {names[0]} of the image."
    return Exercise(canvas.image, pick(questions), names[0], list(spots), reason, needs_options=spots is loose)


def order(chance: Random) -> Exercise:
    canvas, count, is_row, pick = Canvas(chance), chance.choice([2, 2, 3, 3, 4]), chance.random() < 0.6, chance.choice
    shapes, colours, across = some_shapes(chance, count), some_colours(chance, count), chance.uniform(0.35, 0.65)
    length, span = canvas.width if is_row else canvas.height, chance.uniform(0.7, 1)
    radius = min(length * span / count * chance.uniform(0.25, 0.42), canvas.side / 4)
    for at, (shape, colour) in enumerate(zip(shapes, colours, strict=True)):
        along = length * (0.5 + span * ((at + 0.5) / count - 0.5))
        spot = (along, across * canvas.height) if is_row else (across * canvas.width, along)
        canvas.shape(shape, spot, radius, canvas.paint(colour))
    things = [f"{colour} {shape}" for colour, shape in zip(colours, shapes, strict=True)]
    seen = f"From {'left to right' if is_row else 'top to bottom'}, there are {listed(map(a, things))}."
    words = [pick(["left of", "to the left of"]), "", "above", "below"]
    words[1], names = words[0].replace("left", "right"), pick([shapes, shapes, things])
    first = chance.randrange(count - 1)
    one, other = chance.sample([first, first + 1], 2)
    relation = words[(one > other) + 2 * (not is_row)]
    reason, sort = f"{seen} The {shapes[one]} is {relation} the {shapes[other]}.", chance.random()
    if sort < 0.4:
        question = (
            f"Where is the {names[one]} {pick(['relative to', 'in relation to', 'compared to'])} the {names[other]}?"
        )
        options = pick([words, ["left", "right", "above", "below"], [f"{word} the {shapes[other]}" for word in words]])
        return Exercise(canvas.image, question, options[words.index(relation)], options, reason)
    if sort < 0.65:
        question = f"Which shape is {'directly ' * (count > 2)}{relation} the {names[other]}?"
        return Exercise(canvas.image, question, names[one], names, reason)
    ends = ["on the left", "on the right"] if is_row else ["at the top", "at the bottom"]
    at, where = pick([(0, ends[0]), (count - 1, ends[1]), *[(1, "in the middle")] * (count == 3)])
    question, options = pick([(f"Which shape is {where}?", names), (f"What colour is the shape {where}?", colours)])
    return Exercise(canvas.image, question, options[at], options, f"{seen} The {things[at]} is {where}.")


def bands(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, background=chance.choice([None, "skyblue"])), chance.choice
    colours, is_upright = some_colours(chance, pick([2, 3, 3, 3, 4])), chance.random() < 0.45
    if chance.random() < 0.3:
        colours[chance.randrange(len(colours))], canvas.outline = "white", "black"
    margin = pick([0, 1, 1]) * chance.uniform(0.04, 0.2)
    for at, colour in enumerate(colours):
        low, high = (margin + (1 - 2 * margin) * edge / len(colours) for edge in (at, at + 1))
        box = (low, margin, high, 1 - margin) if is_upright else (margin, low, 1 - margin, high)
        corners = [share * side for share, side in zip(box, canvas.image.size * 2, strict=True)]
        canvas.pen.rectangle(corners, colour if colour == "white" else canvas.paint(colour), canvas.outline)
    band, way = pick(["stripe", "band"]), "vertical" if is_upright else "horizontal"
    arranged = pick([f"How are the {band}s arranged?", f"In which direction do the {band}s go?"])
    ways = ["vertical", "horizontal", "diagonal"]
    if chance.random() < 0.07:
        turned = canvas.image.resize((600, 600)).rotate(chance.uniform(35, 55), Image.Resampling.BICUBIC)
        slanted = ImageOps.expand(ImageOps.crop(turned, 170).resize(canvas.image.size), pick([0, 50]), "white")
        return Exercise(slanted, arranged, "diagonal", ways, f"The {band}s are diagonal.", needs_options=True)
    seen = f"From {'left to right' if is_upright else 'top to bottom'}, the {way} {band}s are {listed(colours)}."
    if (sort := chance.random()) < 0.22:
        return Exercise(canvas.image, arranged, way, ways, f"The {band}s are {way}. {seen}", needs_options=True)
    if sort < 0.28:
        question, count = f"How many {band}s are there?", len(colours)
        return Exercise(canvas.image, question, str(count), near(count), f"{seen} That makes {count}.")
    ends = ["left", "right"] if is_upright else ["top", "bottom"]
    at, where = pick([(0, ends[0]), (-1, ends[1]), *[(1, "middle")] * (len(colours) == 3)])
    question = pick([f"Which colour is the {where} {band}?", f"What is the color of the {where} {band} on this flag?"])
    reason = f"{seen} The {where} one is {colours[at]}."
    return Exercise(canvas.image, question, colours[at], colours + some_colours(chance, 1), reason)


def size(chance: Random) -> Exercise:
    canvas, count, pick = Canvas(chance, chance.uniform(1.2, 2)), chance.randint(2, 4), chance.choice
    shape, colours, is_most = (
        pick(["circle", "square", "triangle", "line", "line"]),
        some_colours(chance, count),
        pick([0, 1]),
    )
    shares, labels = chance.sample([1, 0.75, 0.52, 0.3], count), "ABCD"[:count] if chance.random() < 0.4 else ""
    for at, (colour, share) in enumerate(zip(colours, shares, strict=True)):
        if shape == "line":
            left, y = canvas.width * 0.15, canvas.height * (at + 1) / (count + 1)
            canvas.pen.line((left, y, left + share * canvas.width * 0.78, y), canvas.paint(colour), canvas.side // 30)
            spot = left / 2, y
        else:
            spot, radius = (
                (canvas.width * (at + 0.5) / count, canvas.height * 0.92),
                min(canvas.width / count, canvas.side * 0.8),
            )
            canvas.shape(shape, (spot[0], canvas.height * 0.44), radius * share * 0.46, canvas.paint(colour))
        canvas.text(spot, labels[at : at + 1], canvas.side / 11)
    word = [["smallest", pick(["largest", "biggest"])], ["shortest", "longest"]][shape == "line"][is_most]
    names, at = list(labels) or colours, shares.index((min, max)[is_most](shares))
    ranked = listed(name for _, name in sorted(zip(shares, names, strict=True), reverse=bool(is_most)))
    reason = f"Beginning with the {word}, the {shape}s are {ranked}."
    return Exercise(canvas.image, f"Which {shape} is the {word}?", names[at], names, reason)


def arrow(chance: Random) -> Exercise:
    canvas, way, colour = Canvas(chance), chance.randrange(4), some_colours(chance, 1)[0]
    centre, reach, fill = (
        (canvas.width / 2, canvas.height / 2),
        canvas.side * chance.uniform(0.2, 0.44),
        canvas.paint(colour),
    )
    neck, head = around(centre, reach * chance.uniform(0.1, 0.6), way / 4), reach * chance.uniform(0.25, 0.6)
    canvas.pen.line([around(centre, -reach, way / 4), neck], fill, int(head * chance.uniform(0.2, 0.9)))
    canvas.pen.polygon(
        [around(centre, reach, way / 4), *(around(neck, s * head, (way + 1) / 4) for s in (1, -1))], fill
    )
    ways = ["up", "right", "down", "left"]
    question = chance.choice(["Which way does the arrow point?", "In which direction is the arrow pointing?"])
    return Exercise(canvas.image, question, ways[way], ways, f"The head of the {colour} arrow points {ways[way]}.")


def fraction(chance: Random) -> Exercise:
    canvas, parts, is_round = Canvas(chance, 1), chance.choice([2, 3, 4, 4, 5, 6, 8]), chance.random() < 0.5
    shaded, fill, low, high = (
        chance.randint(1, parts - 1),
        canvas.paint(some_colours(chance, 1)[0]),
        canvas.side * 0.1,
        canvas.side * 0.9,
    )
    for at in range(parts):
        paint, step = fill if at < shaded else "white", (high - low) / parts
        if is_round:
            canvas.pen.pieslice(
                (low, low, high, high), at * 360 / parts - 90, (at + 1) * 360 / parts - 90, paint, "#555", 2
            )
        else:
            canvas.pen.rectangle((low + at * step, low * 3.5, low + (at + 1) * step, low * 6.5), paint, "#555", 2)
    wrong = [
        f"{top}/{all_}"
        for all_ in (parts, parts + 1, parts + 2)
        for top in range(1, all_)
        if top * parts != shaded * all_
    ]
    reason = f"The shape has {parts} equal parts, with {shaded} shaded. That is {shaded}/{parts}."
    return Exercise(canvas.image, "What fraction of the shape is shaded?", f"{shaded}/{parts}", wrong, reason)
