"""The papers' prompts, and the Zero-Shot-CoT chain that demonstrations are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from cot_core.answers.cleaning import without_thinking
from cot_core.answers.reading import read_answer
from cot_core.models.protocol import Budget, Reply, Request
from cot_core.models.runner import Recipe
from cot_core.questions.question import LETTERS, Question

THINK = "Let's think step by step."
_NEXT_QUESTION = ("\nQ:",)


@dataclass(frozen=True)
class Draw:
    """How a reply is sampled. The same `sample` gives the same draw, so that it can be cached."""

    temperature: float = 0.0
    sample: str = ""


GREEDY = Draw()


@dataclass(frozen=True)
class Call:
    request: Request
    reply: Reply


@dataclass(frozen=True)
class Chain:
    """The calls that led to an answer. `answer` is None if none was found."""

    calls: tuple[Call, ...]
    answer: str | None

    @property
    def error(self) -> str | None:
        return next((call.reply.error for call in self.calls if call.reply.error), None)

    @property
    def cut_off(self) -> bool:
        return self.calls[0].reply.finish == "length"

    @property
    def rationale(self) -> str:
        return _after_think(self.calls[0].reply.text)


def opening(question: Question) -> str:
    return f"Q: {question.wording}\nA:"


def answer_trigger(question: Question) -> str:
    """Kojima et al.'s wording for each type of answer."""
    if question.answer_type == "choice":
        return f"among A through {LETTERS[len(question.choices) - 1]}, the answer is"
    hint = {"number": " (arabic numerals)", "yes_no": " (Yes or No)", "text": ""}[question.answer_type]
    return f"the answer{hint} is"


def reasoning_prompt(question: Question, examples: Sequence[str] = ()) -> str:
    return "\n\n".join([*examples, f"{opening(question)} {THINK}"])


def direct_prompt(question: Question) -> str:
    trigger = answer_trigger(question)
    return f"{opening(question)} {trigger[0].upper()}{trigger[1:]}"


def answer_prompt(question: Question, rationale: str) -> str:
    return f"{opening(question)} {rationale}\nTherefore, {answer_trigger(question)}"


def write(
    prompt: str, max_tokens: int, stop: tuple[str, ...], *, lasting: bool = False, draw: Draw = GREEDY
) -> Recipe[Call]:
    request = Request(prompt, max_tokens, stop, temperature=draw.temperature, sample=draw.sample, lasting=lasting)
    return Call(request, (yield request))


def ask(
    prompt: str,
    question: Question,
    max_tokens: int,
    *,
    after_trigger: bool = False,
    stop: tuple[str, ...] = _NEXT_QUESTION,
    lasting: bool = False,
    draw: Draw = GREEDY,
) -> Recipe[Chain]:
    """One call, and the answer in it. A reply that was cut off counts only if it had stated its answer."""
    call = yield from write(prompt, max_tokens, stop, lasting=lasting, draw=draw)
    reply = call.reply
    reading = read_answer(reply.text, question, after_trigger=after_trigger)
    whole = reply.finish == "stop" or (reading.stated and not reply.text.endswith(reading.answer or ""))
    return Chain((call,), reading.answer if whole else None)


def zero_shot_chain(question: Question, budget: Budget, draw: Draw = GREEDY) -> Recipe[Chain]:
    """Zero-Shot-CoT: reason, then ask again with the reasoning and an answer trigger."""
    reasoning = yield from ask(reasoning_prompt(question), question, budget.reasoning, draw=draw)
    if reasoning.error or reasoning.rationale == THINK:
        return reasoning
    prompt = answer_prompt(question, reasoning.rationale)
    closing = yield from ask(prompt, question, budget.answer, after_trigger=True)
    return Chain(reasoning.calls + closing.calls, closing.answer or reasoning.answer)


def _after_think(text: str) -> str:
    visible = without_thinking(text).rstrip()
    if visible.lstrip().startswith(THINK):  # chat models repeat it
        return visible.lstrip()
    return THINK + (visible if visible[:1].isspace() or not visible else f" {visible}")
