"""Two vessels of particles to compare: solutions by their concentration, and gases by their temperature."""

import math
from random import Random

from exercises.canvas import Canvas, Exercise, Point, around
from exercises.magnets import vivid

_SOLUTES = {"yellow": "#f7bf0f", "pink": "#d65ce0", "purple": "#8b82e6", "green": "#069640", "blue": "#08b8f5"}
_WIDTH = 768


def solutions(chance: Random) -> Exercise:
    canvas = Canvas(chance, background="white", size=(_WIDTH, chance.randint(470, 530)))
    pen, colour, vessel = canvas.pen, chance.choice(list(_SOLUTES)), chance.choice(["beaker", "cone", "flask"])
    fewer, volume, richer = chance.randint(1, 10), chance.randrange(20, 55, 5), chance.choice([0, 0, 1, 1, None])
    radius, bottom = chance.uniform(18, 22), canvas.height - 150
    level = bottom - max(volume * 4.2, 95 + 10 * fewer)
    more = min(13, fewer + chance.choice([1, 1, 2, 2, 3, 4, 5]))
    for at, name in enumerate("AB"):
        x = 155 + at * (_WIDTH - 310)
        walls = _walls(vessel, bottom)
        pen.polygon(_outline(x, walls), "#e9f7fc", "#7cc4dc", 4)
        pen.polygon(_outline(x, [(half - 8, y) for half, y in walls if level <= y <= bottom - 6]), "#dde6ea")
        room = [(half - radius - 4, y) for half, y in walls if level + radius <= y <= bottom - radius - 6]
        for place in _apart(chance, x, room, more if at == richer else fewer, 2.3 * radius):
            pen.circle(place, radius, _SOLUTES[colour])
        canvas.text((x, bottom + 62), f"Solvent volume: {volume} mL", 30, room=305)
        canvas.text((x, bottom + 135), f"Solution {name}", 30)
    options = ["Solution A", "Solution B", "neither; their concentrations are the same"]
    right, particles = options[2 if richer is None else richer], f"{colour} particles"
    rationale = f"{right} has more {particles} per milliliter. So, {right} has a higher concentration of {particles}."
    if richer is None:
        rationale = f"Both solutions have the same number of {particles} per milliliter. So, {right}."
    hint = chance.choice(
        ["", f"The diagram shows two solutions. Each {colour} ball stands for one particle of solute."]
    )
    question = f"Which solution has a higher concentration of {particles}?"
    return Exercise(canvas.image, question, right, options, rationale, hint, True)


def gases(chance: Random) -> Exercise:
    """A heavier particle is drawn larger, and a faster one has a longer trail."""
    canvas = Canvas(chance, background="white", size=(_WIDTH, chance.randint(540, 570)))
    pen, hotter, count = canvas.pen, chance.choice([0, 0, 0, 1, 1, 1, None]), chance.randint(5, 10)
    is_heavier, is_faster = chance.choice([(True, False), (False, True), (True, True)])
    colours = chance.choice([["#6a62c9", "#6cc134"]] * 3 + [[vivid(chance), vivid(chance)]])
    size, pace, mass = 0 if is_heavier else chance.randrange(2), chance.randrange(2), chance.randrange(16, 34, 2)
    speed = chance.randrange(500, 2500, 10)
    for at, name in enumerate("AB"):
        x, bottom = 160 + at * (_WIDTH - 320), canvas.height - 160
        heavy, fast = is_heavier and at == hotter, is_faster and at == hotter
        radius, lines = (11, 18)[size + heavy], 2 + fast * chance.randint(1, 2) + (0 if is_faster else pace)
        pen.rounded_rectangle((x - 130, 40, x + 130, bottom), 45, None, "#c8c8c8", 3)
        pen.rounded_rectangle((x - 115, 6, x + 115, 34), 5, "#8e8e8e")
        for place in _apart(chance, x, [(90, y) for y in range(90, bottom - 35)], count, 62):
            turn = chance.random()
            for line in range(lines):
                ends = [around(place, radius + 4 + 4.5 * line, turn + side) for side in (-0.06, 0, 0.06)]
                pen.line(ends, "#999999", 2)
            pen.circle(place, radius, colours[size + heavy])
        canvas.text((x, bottom + 45), f"Sample {name}", 22)
        canvas.text((x, bottom + 97), f"Mass of each particle: {mass + heavy * chance.randint(2, 20)} u", 21, room=310)
        canvas.text((x, bottom + 148), f"Average particle speed: {speed + fast * 200:,} m/s", 21, room=318)
    options = ["sample A", "sample B", "neither; the samples have the same temperature"]
    right = options[2 if hotter is None else hotter]
    rationale = f"The particles in {right} have the higher average kinetic energy. So, {right} is hotter."
    if hotter is None:
        rationale = f"The particles have the same mass and speed in both. So, {right}."
    hint = chance.choice(["", "The diagrams show two samples of gas in like containers. Each ball is one particle."])
    question = (
        "Compare the average kinetic energies of the particles in each sample. Which sample has the higher temperature?"
    )
    return Exercise(canvas.image, question, right, options, rationale, hint, True)


def _walls(vessel: str, bottom: int) -> list[Point]:
    """Half of the vessel's width at each height."""

    def half(y: int) -> float:
        if vessel == "flask":
            return max(38, math.sqrt(max(0, 115**2 - (y - bottom + 105) ** 2)))
        return 125 if vessel == "beaker" else 40 + 85 * max(0, y - 70) / (bottom - 70)

    return [(half(y), y) for y in range(4, bottom + 1, 2)]


def _outline(middle: float, walls: list[Point]) -> list[Point]:
    return [(middle - half, y) for half, y in walls] + [(middle + half, y) for half, y in reversed(walls)]


def _apart(chance: Random, middle: float, room: list[Point], count: int, distance: float) -> list[Point]:
    """Places within the room. They move closer together if they must."""
    places: list[Point] = []
    while len(places) < count:
        half, y = chance.choice(room)
        place = middle + chance.uniform(-half, half), y
        if all(math.dist(place, other) > distance for other in places):
            places.append(place)
        else:
            distance *= 0.9995
    return places
