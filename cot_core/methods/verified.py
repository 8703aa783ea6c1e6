"""Retrieval and Auto-CoT among verified chains: those that reached the pool's gold answer."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from cot_core.demos.demo import Demo
from cot_core.methods.method import Context, Method, Solution, failure_in_preparing, with_demos
from cot_core.methods.verifying import nearest, verify
from cot_core.models.runner import Once, Recipe
from cot_core.questions.question import Question

Choose = Callable[[Question, Mapping[int, Demo], Context], list[Demo]]


def _most_similar(question: Question, verified: Mapping[int, Demo], context: Context) -> list[Demo]:
    return nearest(question, verified, context.k, context)


def _one_per_cluster(question: Question, verified: Mapping[int, Demo], context: Context) -> list[Demo]:
    """The one that is nearest to each cluster's centre."""
    pool = context.pool
    walks = (pool.distinct(filter(verified.__contains__, cluster.members), question) for cluster in pool.clusters)
    return [verified[position] for walk in walks if (position := next(walk, None)) is not None]


def _solve(choose: Choose, question: Question, context: Context) -> Recipe[Solution]:
    verification, calls, verified = None, (), context.examples
    if verified is None:
        verification, calls = yield Once(("verify", context.pool), partial(verify, context))
        if failed := failure_in_preparing(calls):
            return failed
        verified = verification.demos
    lasting = choose is _one_per_cluster
    solution = yield from with_demos(question, choose(question, verified, context), context, lasting=lasting)
    return replace(solution, view=verification, preparation=calls)


METHODS = tuple(
    Method(
        name,
        title,
        f"{which} serve as examples, with chains that reached the pool's answers.",
        order,
        partial(_solve, choose),
        uses_demos=True,
        open_ended=True,
        settings=("pool_questions", "temperature"),
        reads_answers=True,
    )
    for name, title, which, order, choose in (
        ("verified-retrieval", "Verified Retrieval", "The most similar questions", 52, _most_similar),
        ("verified-auto", "Verified Auto-CoT", "Typical questions, one from each cluster,", 53, _one_per_cluster),
    )
)
