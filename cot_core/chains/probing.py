"""Put part of a rationale back to a model: to answer from it at once, or to write on."""

import re
from dataclasses import dataclass, replace
from math import exp

from cot_core.answers.turns import before_next_turn, without_thinking
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call, Chain, joined
from cot_core.prompts.prompt import Prompt, closing_prompt
from cot_core.prompts.prompter import GREEDY, Draw, Prompter
from cot_core.questions.numbers import find_numbers, same_number
from cot_core.questions.question import Question


@dataclass(frozen=True)
class Probe:
    """`prompt` is the one that the rationale was written behind. A `start` is a rationale's beginning."""

    prompter: Prompter
    question: Question
    prompt: Prompt

    @classmethod
    def zero_shot(cls, prompter: Prompter, question: Question) -> "Probe":
        return cls(prompter, question, prompter.zero_shot_prompt(question))

    def answer_after(self, start: str) -> Recipe[Chain]:
        """Early answering (Lanham et al., 2023)."""
        prompt = closing_prompt(self.prompt, self.question, self._lead(start))
        return self.prompter.ask(prompt, self.question, draw=Draw(logprobs=True))

    def answer_from(self, rationale: str) -> Recipe[Chain]:
        """The answer after a rationale that someone else wrote, word for word."""
        return self.prompter.ask(closing_prompt(self.prompt, self.question, rationale), self.question)

    def write(self, start: str = "", draw: Draw = GREEDY) -> Recipe[Chain]:
        """The rest of the rationale, in one call."""
        lead = self._lead(start)
        prompt = replace(self.prompt, rationale="" if lead == self.prompt.trigger else lead)
        return replace((yield from self.prompter.ask(prompt, self.question, draw=draw)), trigger=lead)

    def write_on(self, start: str = "", draw: Draw = GREEDY) -> Recipe[Chain]:
        """The rest of the rationale, and then its answer."""
        return (yield from self.prompter.conclude(self.question, (yield from self.write(start, draw))))

    def _lead(self, start: str) -> str:
        trigger, visible = self.prompt.trigger, without_thinking(start).rstrip()
        return visible.lstrip() if visible.lstrip().startswith(trigger) else joined(trigger, visible)


def rationale_in(call: Call) -> str:
    """All that stands after the trigger: the start that the call was given, and its reply, with any thinking."""
    trigger = call.prompt.trigger
    start = call.prompt.rationale.removeprefix(trigger)
    if call.prompt.answer_trigger:  # it only asks for the answer
        return start
    written = before_next_turn(call.own_text, Question("", call.prompt.question or "")).rstrip()
    if trigger and written.lstrip().startswith(trigger):  # chat models repeat it
        written = written.lstrip().removeprefix(trigger)
    return joined(start, written) if start and not written.lstrip().startswith(start.strip()) else written


def probability_of(chain: Chain, question: Question) -> float | None:
    """That of the tokens which spell the answer, in a reply to an answer trigger."""
    tokens, answer = chain.calls[-1].reply.logprobs, chain.answer
    if answer and (chances := chain.calls[-1].reply.chances):
        return max(chances)
    if not (tokens and answer):
        return None
    whole = "".join(text for text, _ in tokens)
    hidden = len(whole.rpartition("</think>")[0])
    if question.answer_type == "number":
        spans = [(number.start, number.end) for number in find_numbers(whole) if same_number(number.plain, answer)]
    else:
        case = re.NOFLAG if question.answer_type == "choice" else re.IGNORECASE
        spans = [found.span() for found in re.finditer(rf"(?<!\w){re.escape(answer)}(?!\w)", whole, case)]
    if not (span := next((span for span in spans if span[0] >= hidden), None)):
        return None
    total, at = 0.0, 0
    for text, logprob in tokens:
        total += logprob * (at < span[1] and at + len(text) > span[0])
        at += len(text)
    return exp(min(total, 0))
