"""Streaming Auto-CoT: the questions of a run arrive in batches, and each batch learns from those before it.

The first batch gets Zero-Shot-CoT. A later one gets Auto-CoT's choice among all the chains so far.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from cot_core.clustering.atlas import cluster_outward
from cot_core.demos.demo import Demo
from cot_core.methods.method import Context, Method, Solution, with_demos
from cot_core.methods.views import Arrival
from cot_core.models.runner import Once, Recipe
from cot_core.prompts.prompter import GREEDY
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    size = context.settings.batch_size
    batch = context.arrival[question] // size
    if not batch:
        chain = yield from context.prompter.zero_shot_chain(question, context.draw)
        return Solution(chain, view=Arrival(1, 0))
    clusters: list[list[Demo]] = yield Once(("clusters", batch, context.pool), partial(_clusters, batch, context))
    others = (
        [demo for demo in cluster if demo.error or demo.question.identity != question.identity] for cluster in clusters
    )
    solution = yield from with_demos(question, [cluster[0] for cluster in others if cluster], context, lasting=True)
    return replace(solution, view=Arrival(batch + 1, batch * size))


def _clusters(batch: int, context: Context) -> Recipe[list[list[Demo]]]:
    """Of the questions before this batch: in each cluster, those that pass the rules, from the centre outward."""
    batches = yield [_once_for(earlier, context) for earlier in range(batch)]
    memory: list[Demo] = [demo for demos in batches for demo in demos]
    if failed := next((demo for demo in memory if demo.is_pending), None):  # without it, the choice would be another
        return [[failed]]
    vectors = np.stack([context.pool.vector(demo.question) for demo in memory])
    passes = [not context.rules.question_faults(d.question) + context.rules.rationale_faults(d) for d in memory]
    return [[memory[at] for at in group if passes[at]] for group in cluster_outward(vectors, context.k, context.seed)]


def _once_for(batch: int, context: Context) -> Recipe[list[Demo]]:
    return (yield Once(("chains", batch, context.pool), partial(_chains, batch, replace(context, draw=GREEDY))))


def _chains(batch: int, context: Context) -> Recipe[list[Demo]]:
    size = context.settings.batch_size
    questions = context.asked[batch * size : (batch + 1) * size]
    solutions: list[Solution] = yield [solve(question, context) for question in questions]
    made = [Demo.from_chain(q, context.pool.position(q), s.chain) for q, s in zip(questions, solutions, strict=True)]
    # Behind demonstrations a chain states its answer, which a demonstration's text would say twice.
    return [replace(demo, rationale=demo.rationale.removesuffix(f" The answer is {demo.answer}.")) for demo in made]


METHOD = Method(
    "streaming",
    "Streaming Auto-CoT",
    "Questions arrive in batches; earlier ones become the examples.",
    130,
    solve,
    settings=("batch_size",),
    uses_vectors=True,
)
