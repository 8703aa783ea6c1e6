"""Pictures with a question and a worked answer, drawn at random, to train on.

None of it is shared with `cot_core.questions.drawn`, on which the models are reported.
"""

import io
from collections.abc import Callable
from dataclasses import replace
from random import Random

from PIL import Image

from exercises import shapes, signs
from exercises.canvas import Exercise

Kind = Callable[[Random], Exercise]
EVERYDAY: dict[Kind, int] = {
    shapes.naming: 8,
    shapes.counting: 12,
    shapes.place: 5,
    shapes.order: 5,
    shapes.bands: 6,
    shapes.size: 2,
    shapes.arrow: 1,
    shapes.fraction: 1,
    signs.sign: 4,
    signs.labels: 1,
    signs.lights: 3,
    signs.table: 8,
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
