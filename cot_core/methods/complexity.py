"""Complexity-CoT (Fu et al., 2022): the examples with the most steps, and a vote among the longest chains.

The paper counts the steps of annotated rationales. Here the longest questions get a Zero-Shot-CoT
rationale, and those with the most steps are kept.
"""

from itertools import islice

from cot_core.demos.demo import Demo
from cot_core.methods.method import Context, Method, Solution, with_demos
from cot_core.methods.voting import vote
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question

_CANDIDATES_FOR_EACH = 2
_SHARE_THAT_VOTES = 40 / 50


def solve(question: Question, context: Context) -> Recipe[Solution]:
    pool = context.pool
    longest = islice(pool.distinct(pool.by_length, avoid=question), _CANDIDATES_FOR_EACH * context.k)
    candidates: list[Demo] = yield [pool.demo(position) for position in longest]
    usable = [demo for demo in candidates if demo.answer is not None and not (demo.chain and demo.chain.cut_off)]
    demos = [demo for demo in candidates if demo.error] or sorted(usable, key=lambda demo: -len(demo.steps))[
        : context.k
    ]

    def sample(drawn: Context) -> Recipe[Solution]:
        return with_demos(question, demos, drawn, lasting=True)

    return (yield from vote(sample, "the prompt with the most steps", context, _SHARE_THAT_VOTES))


METHOD = Method(
    "complexity",
    "Complexity-CoT",
    "The examples with the most steps; the longest sampled chains vote.",
    100,
    solve,
    uses_demos=True,
    votes=True,
    settings=("samples", "temperature"),
)
