"""What the two stages read and write, in the wording of the authors' release."""

import re

from cot_core.multimodal.fusion.design import Order
from cot_core.multimodal.stages import Problem
from cot_core.questions.question import LETTERS

_ANSWER = re.compile(r"The answer is \([A-Z]\)\.?")


def first_prompt(problem: Problem, order: Order = "two-stage") -> str:
    return _collapsed(f"{_task(problem)} {'Solution:' if order in ('two-stage', 'rationale-answer') else 'Answer:'}")


def second_prompt(problem: Problem, rationale: str) -> str:
    return _collapsed(f"{_task(problem)} Solution: {rationale} Answer:")


def option_spans(problem: Problem, prompt: str) -> list[tuple[int, int]]:
    """Where each option stands in a prompt, in characters."""
    spans, start = [], prompt.index(_task(problem)) + len(_task(problem)) - len(" ".join(_options(problem)))
    for option in _options(problem):
        spans.append((start, start + len(option)))
        start += len(option) + 1
    return spans


def answer_sentence(position: int) -> str:
    return f"The answer is ({LETTERS[position]})."


def answers(problem: Problem, *, in_words: bool) -> list[str]:
    """What is written to choose each option."""
    if in_words:  # the full stop keeps one option from being the start of another
        return [f"{_collapsed(choice).rstrip('.')}." for choice in problem.choices]
    return [answer_sentence(at) for at in range(len(problem.choices))]


def first_target(rationale: str, answer: int, order: Order) -> str:
    parts = {
        "two-stage": [rationale],
        "answer": [answer_sentence(answer)],
        "rationale-answer": [rationale, answer_sentence(answer)],
        "answer-rationale": [answer_sentence(answer), rationale],
    }
    return _collapsed(" ".join(parts[order]))


def rationale_in(written: str, order: Order) -> str:
    """The authors' stage 1 repeats `Solution:`, and a model of one stage writes its answer too."""
    text = written.strip().removeprefix("Solution:")
    return _collapsed(text if order == "two-stage" else _ANSWER.sub("", text))


def _task(problem: Problem) -> str:
    context = f"{problem.context} {problem.caption}".strip() or "N/A"
    return _collapsed(f"Question: {problem.question} Context: {context} Options: {' '.join(_options(problem))}")


def _options(problem: Problem) -> list[str]:
    return [_collapsed(f"({letter}) {choice}") for letter, choice in zip(LETTERS, problem.choices, strict=False)]


def _collapsed(text: str) -> str:
    return " ".join(text.split())
