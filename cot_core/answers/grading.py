"""Grade an answer. No model is needed, so grading can be redone at any time."""

import re
from collections.abc import Sequence
from typing import Literal

from cot_core.answers.reading import read_answer
from cot_core.errors import InputError
from cot_core.questions.gold import standard_gold, with_decimal_point
from cot_core.questions.numbers import as_number, same_number
from cot_core.questions.question import ANSWER_TYPES, AnswerType, Question

Outcome = Literal["right", "wrong", "ungraded", "no_answer", "cut_off", "failed"]


def is_right(answer: str | None, question: Question) -> bool | None:
    """None if there is no gold answer. No answer found counts as wrong."""
    if question.gold is None:
        return None
    if answer is None:
        return False
    numbers = as_number(answer), as_number(question.gold)
    if numbers[0] and numbers[1]:
        return same_number(numbers[0], numbers[1])
    return bool(_spellings(answer) & _spellings(question.gold))


def score(
    output: str, gold: str | None, answer_type: AnswerType, choices: Sequence[str] = ()
) -> tuple[str | None, bool | None]:
    """The answer in a model's output, and whether it is right."""
    if answer_type not in ANSWER_TYPES:
        raise InputError(f"The answer type must be one of {', '.join(ANSWER_TYPES)}, not “{answer_type}”.")
    standard = None
    if gold is not None:
        written = with_decimal_point(gold, False) if answer_type == "number" else gold
        standard = standard_gold(written, answer_type, choices)
        if standard is None:
            raise InputError(f"The gold answer “{gold[:40]}” is not of the type {answer_type}.")
    question = Question("", "", answer_type, tuple(choices), standard)
    answer = read_answer(output, question).answer
    return answer, is_right(answer, question)


def plain_spelling(answer: str) -> str:
    """Equal for answers that grading would not tell apart."""
    return min(_spellings(answer), key=len)


def _spellings(text: str) -> set[str]:
    """Case, spaces, punctuation and a leading article do not count; a number's sign and point do."""
    text = text.casefold()
    forms = (text, re.sub(r"^(?:an?|the) (?=\w\w)", "", text))
    return {re.sub(r"""[\s;:!?'"’`*_()]|[.,-](?! ?\d)""", "", form) or form for form in forms}
