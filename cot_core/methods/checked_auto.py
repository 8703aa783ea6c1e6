"""Checked Auto-CoT: a candidate must also get its calculations right, and its answer again when sampled."""

from dataclasses import replace

from cot_core.answers.grading import plain_spelling
from cot_core.chains.steps import check
from cot_core.demos.auto_cot import Selection, demos_in, select
from cot_core.demos.demo import Demo
from cot_core.methods.method import Context, Method, Solution, failure_of, with_demos
from cot_core.methods.views import Vetting
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompter import Draw, Prompter
from cot_core.questions.question import Question

SAMPLES = 2


class Checker:
    """Keeps the calls that it made, and whom it rejected. Only a live `author` can be sampled."""

    def __init__(self, author: Prompter | None, temperature: float, seed: int) -> None:
        self.calls: list[Call] = []
        self.rejected: dict[str, str] = {}
        self._author = author
        self._draws = [Draw(temperature, f"{seed} {number}") for number in range(SAMPLES)]

    def vet(self, demo: Demo) -> Recipe[list[str]]:
        slip = next((step.slip for step in check(demo.rationale).steps if step.slip), None)
        fault = slip and f"a calculation gives {slip.stated}, and should give {slip.value}"
        if self._author and not fault:
            samples: list[Chain] = yield [self._author.zero_shot_chain(demo.question, draw) for draw in self._draws]
            calls = [call for sample in samples for call in sample.calls if not call.reply.refused]
            self.calls += calls
            if failure_of(calls):
                return []  # the walk ends here, and the failed call fails the answer
            if {plain_spelling(sample.answer or "") for sample in samples} != {plain_spelling(demo.answer or "")}:
                others = " and ".join(sample.answer or "no answer" for sample in samples)
                fault = f"its answer is {demo.answer}, and its samples give {others}"
        if fault:
            self.rejected[demo.question.text] = fault
        return [fault] if fault else []


def solve(question: Question, context: Context) -> Recipe[Solution]:
    pool = context.pool
    author = pool.author if isinstance(pool.author, Prompter) and not pool.is_recorded else None
    checker = Checker(author, context.settings.temperature, context.seed)
    selections: list[Selection] = yield [
        select(pool, cluster, context.rules, question, vet=checker.vet) for cluster in range(len(pool.clusters))
    ]
    if failed := failure_of(checker.calls):
        return failed
    solution = yield from with_demos(question, demos_in(selections), context, lasting=True)
    samples = tuple(sorted(checker.calls, key=lambda call: call.request.digest()))  # they arrive in any order
    return replace(solution, view=Vetting(tuple(sorted(checker.rejected.items()))), preparation=samples)


METHOD = Method(
    "checked-auto",
    "Checked Auto-CoT",
    "Auto-CoT, without the examples whose calculations fail or whose samples disagree.",
    55,
    solve,
    uses_demos=True,
    open_ended=True,
    settings=("temperature",),
)
