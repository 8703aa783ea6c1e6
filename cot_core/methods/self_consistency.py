"""Self-Consistency (Wang et al., 2022): sample another method's chains, and take the most common answer."""

from functools import partial

from cot_core.methods.method import Context, Method, Solution
from cot_core.methods.registry import base_method
from cot_core.methods.voting import vote
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    base = base_method(context.settings.base)
    return vote(partial(base.solve, question), base.title, context)


METHOD = Method(
    "self-consistency",
    "Self-Consistency",
    "Several chains are sampled, and the most common answer wins.",
    90,
    solve,
    votes=True,
    settings=("base", "samples", "temperature"),
)
