"""Complexity-CoT (Fu et al., 2022): the examples with the most steps, and a vote among the longest chains.

The paper counts the steps of annotated rationales. Here the longest questions get a Zero-Shot-CoT
rationale, and those with the most steps are kept.
"""

from cot_core.methods.method import Context, Method, Solution, with_demos
from cot_core.methods.voting import vote
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question

_CANDIDATES_FOR_EACH = 2
_SHARE_THAT_VOTES = 40 / 50


def solve(question: Question, context: Context) -> Recipe[Solution]:
    pool = context.pool
    candidates = yield from pool.first_whole(pool.by_length, _CANDIDATES_FOR_EACH * context.k, avoid=question)
    answered = [demo for demo in candidates if demo.answer is not None]
    most_steps = sorted(answered, key=lambda demo: -len(demo.steps))[: context.k]
    demos = [demo for demo in candidates if demo.error] or most_steps

    def sample(drawn: Context) -> Recipe[Solution]:
        return with_demos(question, demos, drawn, lasting=True)

    return (yield from vote(sample, "the prompt with the most steps", context, _SHARE_THAT_VOTES))


METHOD = Method(
    "complexity",
    "Complexity-CoT",
    "The examples are those with the most steps. Several chains are sampled, and the longest ones vote.",
    100,
    solve,
    uses_demos=True,
    votes=True,
    settings=("samples", "temperature"),
)
