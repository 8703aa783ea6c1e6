"""Check and repair: Zero-Shot-CoT, where a wrong calculation is mended and the model writes on from there."""

from dataclasses import replace

from cot_core.chains.probing import Probe, rationale_in
from cot_core.chains.steps import check
from cot_core.methods.method import Context, Method, Solution, rewritten
from cot_core.methods.views import Results, Rewrite
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Chain
from cot_core.prompts.prompter import Draw
from cot_core.questions.question import Question

_MOST_REPAIRS = 3


def solve(question: Question, context: Context) -> Recipe[Solution]:
    probe = Probe.zero_shot(context.prompter, question)
    drafts, repairs = yield from repaired((yield from probe.write("", context.draw)), probe, context.draw)
    last = yield from context.prompter.conclude(question, drafts.pop())
    solution = rewritten([call for draft in drafts for call in draft.calls], last)
    return replace(solution, view=Rewrite(repairs))


def repaired(first: Chain, probe: Probe, draw: Draw) -> Recipe[tuple[list[Chain], Results]]:
    """All the drafts from the `first` on, and the results that were replaced between them."""
    drafts, repairs = [first], list[tuple[str, str, str]]()
    while len(repairs) < _MOST_REPAIRS and not drafts[-1].error:
        checked = check(rationale_in(drafts[-1].calls[0]))
        if (at := checked.first_wrong) is None or not (slip := checked.steps[at].slip):
            break
        repairs.append((checked.steps[at].text, slip.stated, slip.value))
        drafts.append((yield from probe.write(start := checked.with_result(at, slip, slip.value), draw)))
        if drafts[-1].calls[0].reply.text[:1].isdigit():  # it took the full stop of "= 2." for a decimal point
            drafts.append((yield from probe.write(f"{start} So", draw)))
    return drafts, tuple(repairs)


METHOD = Method(
    "repair",
    "Check and repair",
    "A wrong calculation is fixed, and the model continues from there.",
    95,
    solve,
    answer_types=("number", "choice"),
    open_ended=True,
)
