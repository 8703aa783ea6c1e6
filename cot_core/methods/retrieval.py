"""Retrieval-Q-CoT: the most similar other questions are the demonstrations, nearest first."""

from cot_core.methods.method import Context, Method, Solution, with_first_of
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    return (yield from with_first_of(context.pool.by_similarity(question), question, context))


METHOD = Method(
    "retrieval", "Retrieval-Q-CoT", "The most similar questions serve as examples.", 30, solve, uses_demos=True
)
