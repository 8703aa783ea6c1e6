"""Multimodal-CoT (Zhang et al., 2023): write a rationale from the picture, then infer the answer from both."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cot_core.methods.method import Context, Method, Solution
from cot_core.methods.views import Stages
from cot_core.models.calibration import Reading
from cot_core.models.protocol import sight_of
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Prompt, closing_prompt
from cot_core.prompts.stages import first_stage
from cot_core.questions.question import LETTERS, Question

_DIRECT_POWER, _LEAST_DIRECT_WEIGHT = 2, math.exp(-4)  # chosen on a pilot: docs/multimodal.md


def solve(question: Question, context: Context) -> Recipe[Solution]:
    prompter = context.prompter
    if not (sight := sight_of(prompter.model)):  # for a language model, the two stages are Zero-Shot-CoT's
        return Solution((yield from prompter.zero_shot_chain(question, context.draw)))
    first = yield from prompter.ask(first_stage(question, prompter.model), question, draw=context.draw)
    if first.error:
        return Solution(first)
    rationale, shown = first.rationale.strip(), first.calls[0].prompt
    prompts = [closing_prompt(shown, question, rationale)]
    if sight.weighs_direct_answer and question.choices and rationale:
        prompts.insert(0, _direct(shown))
    chains: list[Chain] = yield [prompter.ask(prompt, question) for prompt in prompts]
    chain = Chain((*first.calls, *(each.calls[0] for each in chains)), chains[-1].answer, first.trigger)
    if question.labels or not (reading := reading_of(chain.calls)):
        return Solution(chain, output=rationale)
    view = Stages(sight.calibration.probabilities(reading) if sight.calibration else reading.chances)
    if chains[1:]:
        chain = replace(chain, answer=_likeliest(reading.chances))
        view = replace(view, after_rationale=chains[-1].answer, direct=_likeliest(reading.unaided))
    return Solution(chain, view=view, output=rationale)


def reading_of(calls: Sequence[Call]) -> Reading | None:
    """The options' chances before calibration, if the model gave any."""
    *direct, last = [call.reply for call in calls[1:] or calls]
    if not all(reply.chances for reply in (*direct, last)):
        return None
    if direct:
        return pooled(last.chances, direct[0].chances[::-1])
    return Reading(last.chances, last.fusion.unaided if last.fusion else ())


def pooled(aided: Sequence[float], direct: Sequence[float]) -> Reading:
    """The direct answer decides what a rationale leaves open. It cannot outweigh a stage 2 that is sure."""
    weights = [max((chance / max(direct)) ** _DIRECT_POWER, _LEAST_DIRECT_WEIGHT) for chance in direct]
    odds = [chance * weight for chance, weight in zip(aided, weights, strict=True)]
    return Reading(tuple(odd / sum(odds) for odd in odds), tuple(direct))


def _direct(first: Prompt) -> Prompt:
    """With no rationale, and the options in reverse order, so that a liking for one letter cancels out."""
    asked = first.asked
    assert asked
    mirror = dict(zip(letters := LETTERS[: len(asked.choices)], reversed(letters), strict=True))
    images = tuple(replace(image, option=mirror.get(image.option, "")) for image in asked.images)
    mirrored = replace(asked, choices=asked.choices[::-1], images=images)
    return closing_prompt(replace(first, question=mirrored.wording, asked=mirrored), mirrored, "")


def _likeliest(chances: Sequence[float]) -> str:
    return LETTERS[chances.index(max(chances))]


METHOD = Method(
    "two-stage", "Multimodal-CoT", "A rationale is written from the picture, and the answer from both.", 51, solve
)
