"""Looking inside a chain, as plain functions. `cot_core` exports them."""

from dataclasses import replace
from typing import TypeVar

from cot_core.arguments import check_arguments
from cot_core.chains.trace import USUAL_TRIES, Branch, Change, Trace, answer_early, begin, branch_off
from cot_core.models import runner
from cot_core.models.catalog import open_model
from cot_core.models.hub import Report
from cot_core.models.protocol import Model
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.prompts.prompt import PromptStyle
from cot_core.questions.build import typed_question
from cot_core.questions.question import Question

_Result = TypeVar("_Result")


@check_arguments
def trace(
    question: Question | str,
    model: Model | None = None,
    *,
    rationale: str | None = None,
    prompt: PromptStyle | None = None,
    report: Report | None = None,
) -> Trace:
    """Check a rationale, and get the model's answer after each step. With no rationale, the model writes one."""
    asked = typed_question(question, "number") if isinstance(question, str) else question
    model = model or _usual_model(asked)
    found = _carry_out(begin(asked, model, rationale, prompt or PromptStyle()), report)
    found = _carry_out(answer_early(found, model), report)
    return found if rationale is None else replace(found, answer=found.answer_after(found.cuts[-1])[0])


@check_arguments
def write_on(
    trace: Trace,
    step: int,
    change: Change,
    model: Model | None = None,
    *,
    text: str = "",
    tries: int = USUAL_TRIES,
    report: Report | None = None,
) -> Branch:
    """Have the model go on from a step that is "changed" to `text`, "deleted", "mended" or "tried" again."""
    return _carry_out(branch_off(trace, model or _usual_model(trace.question), step, change, text, tries), report)


def _usual_model(question: Question) -> Model:
    return open_model(VISION_MODEL if question.images else None)


def _carry_out(recipe: runner.Recipe[_Result], report: Report | None) -> _Result:
    for progress in runner.run([recipe]):
        if report:
            report(progress.status or f"Calls done: {progress.calls.total()}")
    return progress.results[0]
