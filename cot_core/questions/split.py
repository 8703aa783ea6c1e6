"""Draw questions from a set, and split one into a pool and a test."""

from dataclasses import replace
from random import Random

from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.questions.given import Questions, as_set
from cot_core.questions.question import QuestionSet


def pick(total: int, limit: int | None, seed: int | None) -> list[int]:
    """The first positions or, with a seed, a random draw. A larger draw extends a smaller one."""
    if limit is not None and limit < 1:
        raise InputError(f"The number of questions must be at least 1, not {limit}.")
    positions = list(range(total))
    if seed is not None:
        random = Random(seed)
        positions.sort(key=lambda _: random.random())
    return positions[:limit]


@check_arguments
def split_questions(questions: Questions, test_size: int, seed: int = 192) -> tuple[QuestionSet, QuestionSet]:
    """The pool and the test. A test question's duplicates go with it, so the test can be a little larger."""
    questions = as_set(questions)
    identities = [question.identity for question in questions.questions]
    drawn = {identities[at] for at in pick(len(questions), test_size, seed)}
    if len(drawn) == len(set(identities)):
        raise InputError(f"A test of {test_size:,} leaves none of the {len(questions):,} questions for the pool.")

    def part(name: str, tested: bool) -> QuestionSet:
        kept = tuple(question for question in questions.questions if (question.identity in drawn) == tested)
        return replace(questions, name=f"{questions.name} ({name})", questions=kept)

    return part("pool", False), part("test", True)
