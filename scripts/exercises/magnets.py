"""Two magnets that face each other.

ScienceQA has under 200 such questions: too few for a small model to learn to read the poles.
"""

import colorsys
import random

from PIL import Image, ImageDraw, ImageFont

QUESTIONS = (
    "Will these magnets attract or repel each other?",
    "Do the magnets attract or repel?",
    "Will the two magnets attract or repel?",
    "Will they attract or repel?",
)
_NAMES = {"N": "north", "S": "south"}
_OTHER = {"N": "S", "S": "N"}
_WIDTH = 768
Colour = tuple[int, ...]
Label = tuple[str, float, float]


def draw_pair(chance: random.Random, facing: str) -> Image.Image:
    """`facing` names the two poles at the gap, such as "NS"."""
    shape = chance.choice(["bar", "bar", "bar", "bar", "disc", "diamond", "horseshoe"])
    length = int(_WIDTH * chance.uniform(0.33, 0.44))
    height = int(length * {"bar": chance.uniform(0.2, 0.5), "diamond": 0.5, "disc": 1, "horseshoe": 0.85}[shape])
    colours = {"N": vivid(chance), "S": vivid(chance)}
    if (style := chance.random()) < 0.3:
        colours["S"] = colours["N"]
    elif style < 0.45:
        colours = {"N": (215, 50, 45), "S": (40, 100, 205)}
    image, labels = Image.new("RGB", (_WIDTH, height), "white"), []
    for pole, right in zip(facing, (False, True), strict=True):
        scale = chance.choice([1, 1, 0.8]) if shape != "horseshoe" else 1
        magnet, marks = _magnet(
            shape, int(length * scale), int(height * scale), pole, colours, chance.uniform(0.1, 0.25)
        )
        left, top = _WIDTH - magnet.width if right else 0, (height - magnet.height) // 2
        image.paste(magnet.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if right else magnet, (left, top))
        labels += [(name, _WIDTH - x if right else x, top + y) for name, x, y in marks]
    if shape == "bar" and chance.random() < 0.2:
        image, labels = image.transpose(Image.Transpose.TRANSPOSE), [(name, y, x) for name, x, y in labels]
    size = min(chance.uniform(32, 60 if shape == "bar" else 40), height * 0.6)
    pen, font, boldness = ImageDraw.Draw(image), ImageFont.load_default(size), chance.choice([0, 0, 1])
    for name, x, y in labels:
        pen.text((x, y), name, "white", font, anchor="mm", stroke_width=boldness)
    if chance.random() < 0.4:  # people's own pictures have margins
        across, down = chance.randrange(10, 70), chance.randrange(10, 130)
        framed = Image.new("RGB", (image.width + 2 * across, image.height + 2 * down), "white")
        framed.paste(image, (across, down))
        image = framed
    return image.reduce(2)


def _magnet(
    shape: str, length: int, height: int, pole: str, colours: dict[str, Colour], inset: float
) -> tuple[Image.Image, list[Label]]:
    """A left-hand magnet, with `pole` at its right end or, for a horseshoe, at its upper one."""
    paint, outline = Image.new("RGB", (length, height), colours[_OTHER[pole]]), Image.new("L", (length, height))
    pen = ImageDraw.Draw(outline)
    if shape == "horseshoe":
        arm = height // 5
        paint.paste(colours[pole], (0, 0, length, height // 2))
        pen.rounded_rectangle((0, 0, 2 * length, height), height // 2, outline=255, width=arm)
        labels = [(pole, length * 0.85, arm / 2), (_OTHER[pole], length * 0.85, height - arm / 2)]
    else:
        paint.paste(colours[pole], (length // 2, 0, length, height))
        if shape == "diamond":
            pen.polygon([(0, height / 2), (length / 2, 0), (length, height / 2), (length / 2, height)], 255)
            inset = 0.27
        else:
            (pen.ellipse if shape == "disc" else pen.rectangle)((0, 0, length, height), 255)
        labels = [(_OTHER[pole], length * inset, height / 2), (pole, length * (1 - inset), height / 2)]
    return Image.composite(paint, Image.new("RGB", paint.size, "white"), outline), labels


def vivid(chance: random.Random) -> Colour:
    parts = colorsys.hsv_to_rgb(chance.random(), chance.uniform(0.5, 1), chance.uniform(0.6, 0.95))
    return tuple(round(255 * part) for part in parts)


def reason_for(facing: str) -> tuple[str, str]:
    """What the magnets do, and why. The first word decides, so a small model cannot go on to contradict itself."""
    kind, effect = ("Like", "repel") if facing[0] == facing[1] else ("Unlike", "attract")
    poles = " and ".join(_NAMES[pole] for pole in sorted(facing))
    return effect, f"{kind} poles face each other: {poles}. {kind} poles {effect}. So, the magnets {effect}."
