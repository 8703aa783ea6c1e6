"""What every kind of picture is made with: paper, colours, shapes and lettering."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from PIL import Image, ImageFont
from PIL.ImageDraw import ImageDraw

Point = tuple[float, float]

INK = "#202020"
PAPERS = ("#ffffff", "#fbf8ef", "#f1f5f9")
COLOURS = {
    "red": "#dc2020",
    "blue": "#2058d8",
    "green": "#20a040",
    "yellow": "#ffdd10",
    "purple": "#8830b8",
    "orange": "#ff8810",
}
SHAPES = ("circle", "square", "triangle", "star")
NUMBER_WORDS = dict(enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 1))
NUMBER_WORDS |= {11: "eleven", 12: "twelve"}


@dataclass(frozen=True)
class Sketch:
    """A picture and its question, before the choices are picked from the options and shuffled."""

    image: Image.Image
    question: str
    right: str
    options: Sequence[str]
    decisive: tuple[str, ...] = ()  # Left empty where the right answer itself is what decides.


def paper(rng: Random, width: int, height: int) -> tuple[Image.Image, ImageDraw]:
    image = Image.new("RGB", (width, height), rng.choice(PAPERS))
    return image, ImageDraw(image)


def any_colour(rng: Random) -> str:
    return rng.choice(list(COLOURS.values()))


def write(pen: ImageDraw, at: Point, words: str, size: int, fill: str = INK, anchor: str = "mm") -> None:
    pen.text(at, words, fill=fill, font=ImageFont.load_default(size), anchor=anchor)


def on_dial(centre: Point, radius: float, turns: float) -> Point:
    """The point that lies a fraction of a turn clockwise from straight up."""
    return centre[0] + radius * math.sin(turns * math.tau), centre[1] - radius * math.cos(turns * math.tau)


def draw_shape(pen: ImageDraw, shape: str, centre: Point, radius: float, fill: str) -> None:
    x, y = centre
    if shape == "circle":
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill, INK, 2)
    elif shape == "square":
        half_side = radius * 0.85
        pen.rectangle((x - half_side, y - half_side, x + half_side, y + half_side), fill, INK, 2)
    else:
        reaches = [1.1] * 3 if shape == "triangle" else [1.1, 0.45] * 5
        corners = [on_dial(centre, radius * reach, step / len(reaches)) for step, reach in enumerate(reaches)]
        pen.polygon(corners, fill, INK, 2)


def chart_frame(
    rng: Random, title: str, labels: Sequence[str], values: Sequence[int]
) -> tuple[Image.Image, ImageDraw, list[Point], int]:
    """Axes from 0 to 10, with the point at which each value lies and the height of the baseline."""
    width, height = rng.choice(((520, 380), (560, 400), (480, 420)))
    image, pen = paper(rng, width, height)
    left, right, top, baseline = 60, width - 24, 64, height - 52
    unit = (baseline - top) / 10
    write(pen, (width / 2, 30), title, 24)
    for tick in range(0, 11, 2):
        pen.line((left, baseline - tick * unit, right, baseline - tick * unit), "#d0d0d0")
        write(pen, (left - 10, baseline - tick * unit), str(tick), 18, anchor="rm")
    pen.line((left, top, left, baseline, right, baseline), INK, 2)
    slot = (right - left) / len(labels)
    points = [(left + slot * (place + 0.5), baseline - value * unit) for place, value in enumerate(values)]
    for label, (x, _) in zip(labels, points, strict=True):
        write(pen, (x, baseline + 22), label, 19)
    return image, pen, points, baseline
