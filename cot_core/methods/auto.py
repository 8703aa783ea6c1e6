"""Auto-CoT: the same demonstrations, one from each cluster, for every question."""

from cot_core.demos.auto_cot import Selection, demos_in, select
from cot_core.methods.method import Context, Method, Solution, with_demos
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    pool, selections = context.pool, context.selections
    if selections is None:
        selections = [Selection(cluster, None) for cluster in range(len(pool.clusters))]
    missing = {
        at: given.cluster for at, given in enumerate(selections) if given.unfinished and given.cluster is not None
    }
    found = yield [select(pool, cluster, context.rules) for cluster in missing.values()]
    chosen = []
    for selection in (dict(enumerate(selections)) | dict(zip(missing, found, strict=True))).values():
        if not (selection.demo and selection.demo.question.identity == question.identity):
            chosen.append(selection)
        elif selection.cluster is not None:
            # A question is never its own demonstration: the next in its cluster stands in.
            chosen.append((yield from select(pool, selection.cluster, context.rules, avoid=question)))
    return (yield from with_demos(question, demos_in(chosen), context, lasting=True))


METHOD = Method(
    "auto", "Auto-CoT", "One typical question from each cluster serves as an example.", 50, solve, uses_demos=True
)
