"""ScienceQA's questions, with the untuned model's own rationales.

Tuned on the written solutions, it names an option before it can tell which is right, and stage 2 follows.
"""

import re
from collections.abc import Sequence
from random import Random

from cot_core.models.protocol import Model
from cot_core.models.runner import Recipe, last, run
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompter import Prompter
from cot_core.prompts.stages import first_stage
from cot_core.questions.choices import mention_of
from cot_core.questions.images import decoded
from cot_core.questions.question import LETTERS, Question
from exercises.canvas import Exercise

_MOST_CHARACTERS = 500  # a longer hint costs as much as the picture
_TWO_SENTENCES = re.compile(r"(?s)(?:.*?[^\d\s.]{2}[.!?](?!\S)){2}")  # after that, the untuned model rambles


def describe(questions: Sequence[Question], model: Model, most: int) -> dict[str, str]:
    """Rationales, by the question's id."""

    def described(question: Question) -> Recipe[tuple[str, str]]:
        chain = yield from Prompter(model, gallery=Gallery.of(question)).ask(first_stage(question, model), question)
        return question.id, short[0] if (short := _TWO_SENTENCES.match(chain.rationale)) else chain.rationale

    brief = [each for each in questions if len(each.text) + len(each.context) < _MOST_CHARACTERS]
    return dict(last(run(map(described, Random(0).sample(brief, min(most, len(brief)))))).results.values())


def exercises_of(questions: Sequence[Question], rationales: dict[str, str]) -> list[Exercise]:
    """Without those that argue for a wrong option: they would teach stage 2 to ignore a rationale."""
    found = []
    for question in (each for each in questions if each.id in rationales and len(each.images) == 1):
        rationale, right = rationales[question.id], question.choices[LETTERS.index(question.gold or "")]
        wrong = [choice for choice in question.choices if choice != right]
        named = {choice for choice in question.choices if mention_of(choice).search(rationale)}
        if rationale.endswith((".", '."')) and (right in named or not named):
            image = decoded(question.images[0].data)
            found.append(Exercise(image, question.text, right, wrong, rationale, question.context))
    return found
