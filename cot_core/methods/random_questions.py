"""Random-Q-CoT: other questions, drawn afresh for each question, are the demonstrations."""

from collections.abc import Iterator
from random import Random

from cot_core.methods.method import Context, Method, Solution, with_first_of
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    return (yield from with_first_of(drawn_for(question, context), question, context))


def drawn_for(question: Question, context: Context) -> Iterator[int]:
    """Seeded by the question, so that its draw does not depend on which others are asked."""
    return _shuffled(len(context.pool.questions), Random(f"{context.seed} {question.identity}"))


def _shuffled(count: int, random: Random) -> Iterator[int]:
    """Drawn as they are needed: a whole shuffle for every question would be quadratic."""
    drawn: set[int] = set()
    while len(drawn) < count:
        if (position := int(random.random() * count)) not in drawn:
            drawn.add(position)
            yield position


METHOD = Method("random", "Random-Q-CoT", "Questions drawn at random serve as examples.", 40, solve, uses_demos=True)
