"""Plain pictures with a multiple-choice question each, drawn from a seed."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from PIL import Image

from cot_core.questions.drawn import readings, scenes
from cot_core.questions.drawn.sketch import Sketch
from cot_core.questions.images import read_image
from cot_core.questions.question import LETTERS, Question, QuestionSet

TITLE = "Drawn pictures"
KINDS: dict[str, Callable[[Random, int], Sketch]] = {
    "colour": scenes.colour,
    "count": scenes.count,
    "position": scenes.position,
    "text": readings.text,
    "bar-chart": readings.bar_chart,
    "line-chart": readings.line_chart,
    "table": readings.table,
    "clock": readings.clock,
    "traffic-light": scenes.traffic_light,
    "flag": scenes.flag,
}
# Some kinds have few possible answers, so the search for an unused one has to end.
TRIES_FOR_A_NEW_ANSWER = 12


@dataclass(frozen=True)
class Drawing:
    id: str
    kind: str
    image: Image.Image
    question: str
    choices: tuple[str, ...]
    answer: int
    # Any one of these, as whole words in any letter case, shows that a rationale names what decides the answer.
    decisive: tuple[str, ...]


def drawings(count: int = 100, seed: int = 0) -> list[Drawing]:
    """The kinds take turns. A seed always gives the same pictures, and a smaller count is a prefix of a larger."""
    rng = Random(seed)
    asked: set[tuple[str, str]] = set()
    made = []
    for index in range(count):
        turn, place = divmod(index, len(KINDS))
        kind = list(KINDS)[place]
        for _ in range(TRIES_FOR_A_NEW_ANSWER):
            sketch = KINDS[kind](rng, turn)
            if (sketch.question, sketch.right) not in asked:
                break
        asked.add((sketch.question, sketch.right))
        wrong = [option for option in sketch.options if option != sketch.right]
        choices = [sketch.right, *rng.sample(wrong, min(3, len(wrong)))]
        rng.shuffle(choices)
        answer = choices.index(sketch.right)
        decisive = sketch.decisive or (sketch.right,)
        made.append(Drawing(f"{kind}-{turn}", kind, sketch.image, sketch.question, tuple(choices), answer, decisive))
    return made


def drawn_set(count: int = 100, seed: int = 0) -> QuestionSet:
    questions = (
        Question(each.id, each.question, "choice", each.choices, LETTERS[each.answer], images=(read_image(each.image),))
        for each in drawings(count, seed)
    )
    return QuestionSet(TITLE, tuple(questions))
