"""Multimodal-CoT (Zhang et al., 2023): write a rationale from the picture, then infer the answer from both."""

from collections.abc import Sequence

from cot_core.chains.probing import Probe, rationale_in
from cot_core.methods.method import Context, Method, Solution
from cot_core.methods.repair import repaired
from cot_core.methods.views import Results, Stages
from cot_core.models.calibration import Reading
from cot_core.models.protocol import sight_of
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call, Chain, joined
from cot_core.prompts.prompt import closing_prompt
from cot_core.prompts.stages import first_stage
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    prompter = context.prompter
    if not (sight := sight_of(prompter.model)):  # for a language model, the two stages are Zero-Shot-CoT's
        return Solution((yield from prompter.zero_shot_chain(question, context.draw)))
    first = yield from prompter.ask(first_stage(question, prompter.model), question, draw=context.draw)
    if first.error:
        return Solution(first)
    shown, drafts, repairs = first.calls[0].prompt, [first], Results()
    if not first.calls[0].reply.fusion:  # a fusion model cannot write on from a corrected step
        drafts, repairs = yield from repaired(first, Probe(prompter, question, shown), context.draw)
    written = tuple(draft.calls[0] for draft in drafts)
    if drafts[-1].error:
        return Solution(Chain(written, None, first.trigger))
    rationale = (joined(first.trigger, rationale_in(written[-1])) if repairs else first.rationale).strip()
    second = yield from prompter.ask(closing_prompt(shown, question, rationale), question)
    chain, probabilities = Chain((*written, *second.calls), second.answer, first.trigger), tuple[float, ...]()
    if not question.labels and (reading := reading_of(chain.calls)):
        probabilities = sight.calibration.probabilities(reading) if sight.calibration else reading.chances
    view = Stages(probabilities, repairs=repairs) if probabilities or repairs else None
    return Solution(chain, view=view, output=rationale)


def reading_of(calls: Sequence[Call]) -> Reading | None:
    """The options' chances before calibration, if the model gave any."""
    last = calls[-1].reply
    return Reading(last.chances, last.fusion.unaided if last.fusion else ()) if last.chances else None


METHOD = Method(
    "two-stage", "Multimodal-CoT", "A rationale is written from the picture, and the answer from both.", 51, solve
)
