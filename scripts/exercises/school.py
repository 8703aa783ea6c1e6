"""ScienceQA's questions, each with the few sentences of its written solution that decide the answer."""

from collections.abc import Sequence

from cot_core.questions.images import decoded
from cot_core.questions.question import LETTERS, Question
from cot_core.training.targets import short_rationale
from exercises.canvas import Exercise

_MOST_CHARACTERS = 600  # a longer hint costs more than the picture
_MOST_WORDS = 45


def teachable(questions: Sequence[Question]) -> list[Question]:
    brief = (each for each in questions if len(each.text) + len(each.context) < _MOST_CHARACTERS)
    return [each for each in brief if len(each.images) == 1 and _rationale(each)]


def ask(question: Question) -> Exercise:
    right = question.choices[LETTERS.index(question.gold or "")]
    wrong = [choice for choice in question.choices if choice != right]
    image = decoded(question.images[0].data)
    return Exercise(image, question.text, right, wrong, _rationale(question), question.context, needs_options=True)


def _rationale(question: Question) -> str:
    short = short_rationale(question.rationale or "", question.choices, LETTERS.index(question.gold or ""), _MOST_WORDS)
    short = short.partition("The best option is")[0].strip().removeprefix("So, ")
    is_from_lost_hint = "passage" in short and not question.context
    return "" if is_from_lost_hint else short[:1].upper() + short[1:]
