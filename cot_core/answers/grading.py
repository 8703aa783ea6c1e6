"""Grade an answer. No model is needed, so grading can be redone at any time."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from cot_core.answers import mathematics
from cot_core.answers.reading import read_answer
from cot_core.answers.spelling import spellings, without_markup
from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.questions.gold import standard_gold, unboxed, with_decimal_point
from cot_core.questions.labels import label_key
from cot_core.questions.numbers import as_number, find_numbers, same_number, simplify, split_unit, with_points
from cot_core.questions.question import ANSWER_TYPES, AnswerType, Question

Outcome = Literal["right", "wrong", "ungraded", "no_answer", "cut_off", "failed"]

_ASKS_ORDER = re.compile(
    r"\b(?:sort|arrange|rank|ascending|descending|(?<!any )order|sequence|(?:est|least) to)\b", re.I
)
_GLOSS = re.compile(r"(?<=\S) \((?=[^()]*[^\W\d]{3})(?!or |not )[^()]+\)$")
_TRAILING_UNIT = re.compile(r"(?<=[\d})]) (?:(?:square|cubic) )?(?:[ckm]m|ft|[a-z]{3,}s|feet)(?:\^[23])?$")
_MARKED_UNIT = re.compile(r"\\(?:text\w{0,2}|mathrm|mbox) ?\{ ?[^{}]+\}(?:\^\{?[23]\}?)?\$?$")


def is_right(answer: str | None, question: Question, tolerance: float = 0) -> bool | None:
    """Against the gold answer and its aliases. None if there is no gold answer. No answer found counts as wrong.

    A number may be off by `tolerance`, which is a share of the gold answer.
    """
    if question.gold is None:
        return None
    if answer is None:
        return False
    golds = (question.gold, *question.aliases)
    if answer in golds:
        return True
    if question.labels:
        return label_key(answer) in map(label_key, golds)
    if question.answer_type == "text":
        ordered = "," in answer and bool(_ASKS_ORDER.search(question.text))
        return any(_same_text(answer, gold, ordered, tolerance) for gold in golds)
    return any(_same_value(answer, gold, question.answer_type, question.choices, tolerance) for gold in golds)


@check_arguments
def score(
    output: str,
    gold: str | None,
    answer_type: AnswerType,
    choices: Sequence[str] = (),
    aliases: str | Sequence[str] = (),
    *,
    tolerance: float = 0,
) -> tuple[str | None, bool | None]:
    """The answer in a model's output, and whether it is right. `aliases` are other right answers."""
    check_tolerance(tolerance)
    if answer_type not in ANSWER_TYPES:
        raise InputError(f"The answer type must be one of {', '.join(ANSWER_TYPES)}, not “{answer_type}”.")
    standard = None if gold is None else _standard(gold, answer_type, choices)
    if gold is not None and standard is None:
        raise InputError(f"The gold answer “{gold[:40]}” is not of the type {answer_type}.")
    others = (aliases,) if isinstance(aliases, str) else tuple(aliases)
    question = Question("", "", answer_type, tuple(choices), standard, aliases=others)
    answer = read_answer(output, question).answer
    return answer, is_right(answer, question, tolerance)


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(f"The tolerance must be a share from 0 to below 1, such as 0.05 for 5%, not {tolerance}.")


def plain_spelling(answer: str) -> str:
    """Equal for answers that differ only in spelling."""
    return min(sorted(spellings(_GLOSS.sub("", answer))), key=len)


def _standard(gold: str, answer_type: AnswerType, choices: Sequence[str]) -> str | None:
    if answer_type != "number":
        return standard_gold(gold, answer_type, choices)
    bare = without_markup(unboxed(gold))
    return as_number(with_decimal_point(bare, False)) or (
        mathematics.value(bare) if mathematics.has_operation(bare) else None
    )


@lru_cache(maxsize=50_000)
def _same_value(answer: str, gold: str, answer_type: AnswerType, choices: tuple[str, ...], tolerance: float) -> bool:
    """An alias comes as its file wrote it, and not in the standard form."""
    if answer_type == "number":
        if answer.isdecimal() and gold.isdecimal() and not tolerance:
            return answer.lstrip("0") == gold.lstrip("0")
        found, wanted = (_standard(side, "number", ()) for side in (answer, gold))
        return bool(found and wanted and _is_near(found, wanted, tolerance))
    return answer.casefold() == (standard_gold(gold, answer_type, choices) or gold).casefold()


@lru_cache(maxsize=50_000)
def _same_text(answer: str, gold: str, ordered: bool, tolerance: float) -> bool:
    gold = unboxed(gold)
    if (spellings(answer) | spellings(_GLOSS.sub("", answer))) & spellings(gold):
        return True
    if not re.search(r"[\d\\^+*=<>/(π-]", answer + gold):
        return False
    found, wanted = without_markup(_GLOSS.sub("", answer)), without_markup(gold)
    if marked := _MARKED_UNIT.search(gold, 1):  # a unit that the gold answer sets apart may be left out
        named = without_markup(marked[0]).strip("$")
        if (found := found.removesuffix(named).strip()) == (wanted := wanted.removesuffix(named).strip()):
            return True
    (number, unit), (gold_number, gold_unit) = map(_quantity, (found, wanted))
    if number and gold_number:
        if marked:
            gold_unit = named if unit else ""
        # A bare number asks for no unit, and a sign such as % or $ may go without saying.
        optional = not gold_unit or not (unit or gold_unit[0].isalpha())
        return _is_near(number, gold_number, tolerance) and (optional or _unit(unit) == _unit(gold_unit))
    if not marked and not _TRAILING_UNIT.search(wanted):
        found = _TRAILING_UNIT.sub("", found)
    sides = [side.removesuffix("°") for side in (found, wanted)]
    is_mathematics = all(map(mathematics.is_formula, sides)) and any(map(mathematics.has_operation, sides))
    return is_mathematics and mathematics.equivalent(*sides, ordered)


def _is_near(number: str, gold: str, tolerance: float) -> bool:
    """In exact fractions, so that 105 is within 5% of 100."""
    allowed = Fraction(str(tolerance)) * abs(Fraction(gold))
    return same_number(number, gold) or abs(Fraction(number) - Fraction(gold)) <= allowed


def _quantity(text: str) -> tuple[str | None, str]:
    if power := re.search(r"(?<=[^\W\d])(?:[²³]|\^[23])$", text):  # m² is not m
        number, unit = _quantity(text[: power.start()])
        return number if unit else None, f"{unit}^{unicodedata.digit(power[0][-1])}"
    text = simplify(with_points(text))
    whole = [number.plain for number in find_numbers(text) if number.end - number.start == len(text)]
    return (whole[0], "") if whole and not re.search(r"\d", text) else split_unit(text)  # "twelve" is 12


def _unit(word: str) -> str:
    word = {"%": "percent", "°": "degree", "$": "dollar", "€": "euro", "£": "pound"}.get(word, word.casefold())
    return word.removesuffix("s") if len(word) > 3 else word
