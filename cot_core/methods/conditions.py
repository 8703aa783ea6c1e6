"""The conditions of the studies. They are in no list of methods, and some read gold answers to know what is wrong."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from random import Random

import numpy as np

from cot_core.clustering.atlas import cluster_outward
from cot_core.demos.auto_cot import Selection, demos_in, walk
from cot_core.demos.demo import Demo, spoil
from cot_core.methods.method import Context, Method, Solution, with_demos
from cot_core.methods.random_questions import drawn_for
from cot_core.methods.views import Clusters
from cot_core.models.runner import Once, Recipe
from cot_core.questions.question import Question

WRONG_SHARES = (0, 25, 50, 100)
CLUSTER_COUNTS = range(2, 11)
# Bounds on a search, or a model that is never right, or never wrong, would be asked the whole set.
_TRIES_FOR_EACH, _FEWEST_TRIES = 12, 48
_Order = Callable[[Question, Context], Iterable[int]]
_ORDERS: dict[str, _Order] = {
    "retrieval": lambda question, context: context.pool.by_similarity(question),
    "random": drawn_for,
}


def _one_of_each(choice: str, question: Question, context: Context) -> Recipe[Solution]:
    random = Random(context.seed)
    orders = [list(cluster.members) for cluster in context.pool.clusters]
    if choice != "nearest":
        orders = [order[::-1] if choice == "farthest" else random.sample(order, len(order)) for order in orders]
    found: list[Selection] = yield [walk(context.pool, order, context.rules, question) for order in orders]
    return (yield from with_demos(question, demos_in(found), context, lasting=True))


def _all_from_one(question: Question, context: Context) -> Recipe[Solution]:
    """The seed picks the cluster, among those that are large enough if any is. The same rules hold."""
    clusters = [cluster.members for cluster in context.pool.clusters]
    large = [members for members in clusters if len(members) > context.k] or clusters
    members = context.pool.distinct(Random(context.seed).choice(large), avoid=question)
    demos: list[Demo] = []
    while len(demos) < context.k:  # each walk goes on where the last one ended
        found = yield from walk(context.pool, members, context.rules, question)
        if not (demo := found.demo or found.failure):
            break
        demos.append(demo)
    return (yield from with_demos(question, demos, context, lasting=True))


def _partly_wrong(diverse: bool, percent: int, question: Question, context: Context) -> Recipe[Solution]:
    """The wrong ones come last."""
    clusters, position = [cluster.members for cluster in context.pool.clusters], context.pool.position(question)
    total = len(clusters) if diverse else context.k
    kept = total - round(percent / 100 * total)
    if diverse:
        wishes = [(members, int(at < kept), int(at >= kept)) for at, members in enumerate(clusters)]
    else:
        wishes = [(members, kept, total - kept) for members in clusters if position in members]
    found = yield [_right_then_wrong(*wish, question, context) for wish in wishes]
    return (yield from with_demos(question, [demo for some in found for demo in some], context, lasting=True))


def _all_alike(order: _Order, right: bool, question: Question, context: Context) -> Recipe[Solution]:
    most = _tries(context.k)
    positions = list(islice(_graded(order(question, context), question, context), most))
    demos = yield from _right_then_wrong(positions, context.k * right, context.k * (not right), question, context)
    return (yield from with_demos(question, demos, context))


def _unused(order: _Order, question: Question, context: Context) -> Recipe[Solution]:
    """Zero-Shot-CoT's answer, with the demonstrations that the question would get. A recording can give both."""
    demos = yield from context.pool.first_whole(order(question, context), context.k, avoid=question)
    if any(demo.error for demo in demos):
        return (yield from with_demos(question, demos, context))
    return Solution((yield from context.prompter.zero_shot_chain(question)), tuple(demos))


def _by_cluster(question: Question, context: Context) -> Recipe[Solution]:
    """Zero-Shot-CoT. Each answer keeps its clusters, so that the finding needs no vectors."""
    labels = yield Once(("labels", context.pool), partial(_labels, context))
    return Solution((yield from context.prompter.zero_shot_chain(question)), view=labels[question.wording])


def _labels(context: Context) -> Recipe[dict[str, Clusters]]:
    yield []  # no call is needed
    questions = context.pool.questions
    vectors = np.stack([context.pool.vector(question) for question in questions])
    labels = np.zeros((len(questions), len(CLUSTER_COUNTS)), int)
    for column, k in enumerate(CLUSTER_COUNTS):
        for label, members in enumerate(cluster_outward(vectors, k, context.seed)):
            labels[list(members), column] = label
    return {question.wording: Clusters(tuple(row)) for question, row in zip(questions, labels.tolist(), strict=True)}


def _right_then_wrong(
    positions: Sequence[int], right: int, wrong: int, question: Question, context: Context
) -> Recipe[list[Demo]]:
    """The wrong ones are the model's own mistakes. Where it makes too few, right ones are spoiled."""
    mistakes = yield from _first_marked(False, wrong, positions, question, context)
    sound = yield from _first_marked(True, right + wrong - len(mistakes), positions, question, context)
    return [*sound[:right], *mistakes, *(demo if demo.error else spoil(demo, demo.answer) for demo in sound[right:])]


def _first_marked(
    mark: bool, count: int, positions: Iterable[int], question: Question, context: Context
) -> Recipe[list[Demo]]:
    """Those whose Zero-Shot-CoT chain is whole, and ends on a right answer or on a wrong one."""
    candidates = islice(_graded(positions, question, context), _tries(count))
    demos: list[Demo] = []
    while batch := list(islice(candidates, count - len(demos))):
        written: list[Demo] = yield [context.pool.demo(position) for position in batch]
        for at, demo in zip(batch, written, strict=True):
            if demo.is_pending or (
                demo.is_whole and demo.answer is not None and context.judge(at, demo.answer) == mark
            ):
                demos.append(demo)
    return demos


def _tries(wanted: int) -> int:
    return max(_FEWEST_TRIES, _TRIES_FOR_EACH * wanted)


def _graded(positions: Iterable[int], question: Question, context: Context) -> Iterator[int]:
    return context.pool.distinct((at for at in positions if context.judge(at, None) is not None), avoid=question)


def _conditions() -> Iterator[tuple[str, str, Callable[[Question, Context], Recipe[Solution]]]]:
    yield "one-cluster", "All from one cluster", _all_from_one
    for choice in ("nearest", "random", "farthest"):
        yield f"each-cluster-{choice}", f"From each cluster: {choice}", partial(_one_of_each, choice)
    for share in WRONG_SHARES:
        yield f"each-cluster-{share}-wrong", f"Each cluster, {share}% wrong", partial(_partly_wrong, True, share)
        yield f"own-cluster-{share}-wrong", f"Own cluster, {share}% wrong", partial(_partly_wrong, False, share)
    for name, order in _ORDERS.items():
        yield f"{name}-right-only", f"{name.title()}, all right", partial(_all_alike, order, True)
        yield f"{name}-wrong-only", f"{name.title()}, all wrong", partial(_all_alike, order, False)
        yield f"{name}-unused", f"{name.title()}, chosen but not shown", partial(_unused, order)


CONDITIONS = {name: Method(name, title, "", 0, solve, uses_demos=True) for name, title, solve in _conditions()}
CONDITIONS["zero-shot-cot-by-cluster"] = Method("zero-shot-cot-by-cluster", "Zero-Shot-CoT", "", 0, _by_cluster)
