"""What the exercises are drawn with."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

from PIL import Image, ImageColor, ImageDraw, ImageFont

Point = tuple[float, float]
COLOURS = {
    "red": "red #d62728 #e53935 #c81e1e",
    "blue": "blue #1f77b4 #1e64dc #2962ff",
    "green": "green #2ca02c #00a040 #2e7d32",
    "yellow": "yellow gold #f5d90a #ffdd33",
    "orange": "orange darkorange #ff7f0e",
    "purple": "purple #8e24aa #7b3fbf",
    "pink": "pink hotpink #ff8fc0",
    "brown": "saddlebrown #795028",
    "black": "black #1a1a1a",
    "grey": "grey #999999",
}
SHAPES = ["circle", "square", "triangle", "star", "rectangle", "diamond", "hexagon", "pentagon", "heart", "cross"]
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_FONTS = ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono"]
_FONTS += ["LiberationSans-Regular", "LiberationSans-Bold", "LiberationSerif-Regular", "", "", ""]


@dataclass(frozen=True)
class Exercise:
    """It `needs_options` if the question means nothing without them."""

    image: Image.Image
    question: str
    right: str
    wrong: Sequence[str]
    rationale: str
    hint: str = ""
    needs_options: bool = False


class Canvas:
    """Mostly white and square. `ink` shows on its background."""

    def __init__(
        self, chance: Random, ratio: float | None = None, background: Any = None, size: tuple[int, int] | None = None
    ) -> None:
        self.chance = chance
        ratio = ratio or chance.choice([1, 1, 1, 4 / 3, 1.5, chance.uniform(0.75, 2)])
        width = chance.randint(300, 640)
        self.width, self.height = size or (width, int(width / ratio))
        self.side = min(self.width, self.height)
        pale = tuple(chance.randint(215, 255) for _ in "rgb")
        self.image = Image.new("RGB", (self.width, self.height), background or chance.choice(["white"] * 2 + [pale]))
        self.pen, self.ink = ImageDraw.Draw(self.image), chance.choice(["black", "black", "#333333", "#1a2340"])
        self.face, self.outline = chance.choice(_FONTS), chance.choice([None, None, "black"])

    def paint(self, colour: str) -> tuple[int, ...]:
        exact = ImageColor.getrgb(self.chance.choice(COLOURS[colour].split()))
        return tuple(min(255, max(0, part + self.chance.randint(-10, 10))) for part in exact)

    def text(self, at: Point, words: str, size: float, anchor: str = "mm", fill: Any = None, room: float = 1e9) -> None:
        """Smaller, if it would be wider than `room`."""
        size = min(size, size * room / max(1, font(self.face, int(size)).getlength(words)))
        self.pen.text(at, words, fill or self.ink, font(self.face, int(size)), anchor)

    def shape(self, name: str, at: Point, radius: float, fill: Any) -> None:
        if name == "circle":
            self.pen.circle(at, radius, fill, self.outline, 2)
        else:
            self.pen.polygon(
                [(at[0] + radius * x, at[1] + radius * y) for x, y in _corners(name)], fill, self.outline, 2
            )

    def scatter(self, count: int) -> tuple[list[Point], float]:
        """Places in rows or anywhere, and the largest radius at which nothing overlaps."""
        chance, in_rows = self.chance, self.chance.random() < 0.4
        across = max(1, round(math.sqrt(count * self.width / self.height))) + chance.randint(not in_rows, 2)
        across = count if in_rows and count < 7 and chance.random() < 0.6 else across
        down = math.ceil(count / across) + (0 if in_rows else chance.randint(0, 2))
        cells = range(count) if in_rows else chance.sample(range(across * down), count)
        wide, high = self.width / across, self.height / (down + in_rows * chance.randint(0, 1))
        radius = min(wide, high) * chance.uniform(0.24, 0.44)

        def within(cell: int, size: float) -> float:
            return (cell + 0.5) * size + (0 if in_rows else chance.uniform(-1, 1) * (size * 0.46 - radius))

        return [(within(cell % across, wide), within(cell // across, high)) for cell in cells], radius


@cache
def font(face: str, size: int) -> Any:
    try:
        return _found(face).font_variant(size=max(size, 6))
    except OSError:  # Pillow's own stands in for one that is not installed
        return ImageFont.load_default(max(size, 6))


@cache
def _found(face: str) -> Any:
    return ImageFont.truetype(f"{face}.ttf")


def around(centre: Point, radius: float, turn: float) -> Point:
    """`turn` is the share of a circle, clockwise from the top."""
    return centre[0] + radius * math.sin(turn * math.tau), centre[1] - radius * math.cos(turn * math.tau)


def _corners(shape: str) -> list[Point]:
    if shape == "heart":
        angles = [step * math.tau / 40 for step in range(40)]
        return [(math.sin(t) ** 3, (5 * math.cos(2 * t) + 2 * math.cos(3 * t) - 13 * math.cos(t)) / 17) for t in angles]
    if shape == "star":
        return [around((0, 0), 0.42 if step % 2 else 1, step / 10) for step in range(10)]
    if shape == "cross":
        arm = [(-0.3, -1.0), (0.3, -1.0), (0.3, -0.3)]
        return [*arm, *((-y, x) for x, y in arm), *((-x, -y) for x, y in arm), *((y, -x) for x, y in arm)]
    if sides := {"pentagon": 5, "hexagon": 6}.get(shape):
        return [around((0, 0), 1, step / sides) for step in range(sides)]
    high = {"square": 0.92, "rectangle": 0.5}.get(shape, 0)
    box = [(-0.92, -high), (0.92, -high), (0.92, high), (-0.92, high)]
    others: dict[str, list[Point]] = {"triangle": [(0, -1), (1, 0.9), (-1, 0.9)]}
    others["diamond"] = [(0, -1), (0.75, 0), (0, 1), (-0.75, 0)]
    return others.get(shape, box)


def listed(parts: Iterable[object]) -> str:
    *first, last = map(str, parts)
    return f"{', '.join(first)} and {last}" if first else last


def a(words: str) -> str:
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def near(value: int, step: int = 1) -> list[str]:
    """Wrong numbers, to either side."""
    return [str(value + step * away) for away in (-3, -2, -1, 1, 2, 3) if value + step * away >= min(value, 1)]


def some_colours(chance: Random, count: int) -> list[str]:
    return chance.sample(list(COLOURS)[: chance.choice([max(count, 4), max(count, 6), 10])], count)


def some_shapes(chance: Random, count: int) -> list[str]:
    return chance.sample(SHAPES[: chance.choice([max(count, 3), max(count, 4), 10])], count)
