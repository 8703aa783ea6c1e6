"""ScienceQA's questions, with the untuned model's own rationales.

Tuned on the written solutions, it names an option before it can tell which is right, and stage 2 follows.
"""

from collections.abc import Sequence
from random import Random

from cot_core.multimodal.evaluation import batches_of
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.questions.choices import mention_of
from exercises.canvas import Exercise

_MOST_CHARACTERS = 500  # a longer hint costs as much as the picture


def describe(items: Sequence[Item], engine: VlmEngine, most: int) -> dict[str, str]:
    """Rationales, by the question's id."""
    short = [item for item in items if len(item.asked.question) + len(item.asked.context) < _MOST_CHARACTERS]
    chosen = Random(0).sample(short, min(most, len(short)))
    found: dict[str, str] = {}
    for positions in batches_of(chosen):
        batch = [chosen[at] for at in positions]
        rationales = engine.rationales([item.problem() for item in batch], lambda _: None)
        found |= {item.id: rationale.text for item, rationale in zip(batch, rationales, strict=True)}
    return found


def exercises_of(items: Sequence[Item], rationales: dict[str, str]) -> list[Exercise]:
    """Without those that argue for a wrong option: they would teach stage 2 to ignore a rationale."""
    found = []
    for item in (item for item in items if item.id in rationales):
        problem, rationale = item.problem(), rationales[item.id]
        right = problem.choices[item.answer]
        wrong = [choice for choice in problem.choices if choice != right]
        named = {choice for choice in problem.choices if mention_of(choice).search(rationale)}
        if problem.image and rationale.endswith((".", '."')) and (right in named or not named):
            found.append(Exercise(problem.image, problem.question, right, wrong, rationale, problem.context))
    return found
