"""What the two stages read and write, in the wording of the authors' release."""

import re
from dataclasses import replace

from cot_core.models.fusion.design import Order
from cot_core.questions.question import LETTERS, Image, Question

_ANSWER = re.compile(r"The answer is \([A-Z]\)\.?")


def picture_of(question: Question) -> Image | None:
    """The model takes one picture. As in the authors' code, that is the first option's if the question has none."""
    return next(iter(question.images), None)


def with_caption(question: Question, caption: str) -> Question:
    return replace(question, context=f"{question.context} {caption}".strip())


def first_prompt(question: Question, order: Order = "two-stage") -> str:
    return _collapsed(f"{_task(question)} {'Solution:' if order in ('two-stage', 'rationale-answer') else 'Answer:'}")


def second_prompt(question: Question, rationale: str) -> str:
    return _collapsed(f"{_task(question)} Solution: {rationale} Answer:")


def option_spans(question: Question, prompt: str) -> list[tuple[int, int]]:
    """Where each option stands in a prompt, in characters."""
    spans, start = [], prompt.index(_task(question)) + len(_task(question)) - len(" ".join(_options(question)))
    for option in _options(question):
        spans.append((start, start + len(option)))
        start += len(option) + 1
    return spans


def answer_sentence(position: int) -> str:
    return f"The answer is ({LETTERS[position]})."


def answers(question: Question, *, in_words: bool) -> list[str]:
    """What is written to choose each option."""
    if in_words:  # the full stop keeps one option from being the start of another
        return [f"{_collapsed(choice).rstrip('.')}." for choice in question.choices]
    return [answer_sentence(at) for at in range(len(question.choices))]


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


def _task(question: Question) -> str:
    context = question.context or "N/A"
    return _collapsed(f"Question: {question.text} Context: {context} Options: {' '.join(_options(question))}")


def _options(question: Question) -> list[str]:
    return [_collapsed(f"({letter}) {choice}") for letter, choice in zip(LETTERS, question.choices, strict=False)]


def _collapsed(text: str) -> str:
    return " ".join(text.split())
