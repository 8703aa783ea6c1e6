"""Pictures with a question and a worked answer, drawn at random, to train on.

None of it is shared with `cot_core.multimodal.drawn`, on which the models are reported.
"""

import io
from collections.abc import Callable
from dataclasses import replace
from random import Random

from PIL import Image

from exercises import charts, dials, science, shapes, signs
from exercises.canvas import Exercise

Kind = Callable[[Random], Exercise]
SCIENCE: dict[Kind, int] = {science.poles: 3, science.two_pairs: 4, science.solutions: 2, science.gases: 1}
EVERYDAY: dict[Kind, int] = {
    shapes.naming: 6,
    shapes.counting: 11,
    shapes.place: 6,
    shapes.order: 8,
    shapes.bands: 4,
    shapes.size: 3,
    shapes.arrow: 2,
    shapes.fraction: 2,
    signs.sign: 4,
    signs.labels: 2,
    signs.table: 10,
    charts.bars: 12,
    charts.line: 9,
    charts.pie: 3,
    dials.clock: 14,
    dials.scale: 2,
    dials.dice: 2,
}


def draw(kinds: dict[Kind, int], chance: Random) -> Exercise:
    """One of the kinds, by their weights. Some are blurred or compressed, as people's files are."""
    exercise = chance.choices(list(kinds), list(kinds.values()))[0](chance)
    image = exercise.image
    if chance.random() < 0.3:
        side = int(max(image.size) * chance.uniform(0.7, 0.95))
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
    if chance.random() < 0.15:
        image.save(data := io.BytesIO(), "JPEG", quality=chance.randint(45, 90))
        image = Image.open(data).convert("RGB")
    wrong = [option for option in dict.fromkeys(exercise.wrong) if option != exercise.right]
    return replace(exercise, image=image, wrong=wrong)
