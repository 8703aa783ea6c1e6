"""Bring gold answers into their standard form, and tell the answer type."""

import re
from collections.abc import Sequence

from cot_core.questions.numbers import as_number
from cot_core.questions.question import LETTERS, AnswerType

_YES_NO = {"yes": "yes", "true": "yes", "y": "yes", "t": "yes", "no": "no", "false": "no", "n": "no", "f": "no"}
_YES_NO |= {"wahr": "yes", "falsch": "no", "vrai": "yes", "faux": "no"}  # Excel's booleans abroad
_ASKS_NUMBER = re.compile(r"\bhow (?:many|much|long|far|old|tall|fast|high|wide)\b|多少", re.IGNORECASE)
_ASKS_YES_NO = re.compile(
    r"(?:^|[.!?:] |, )(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|had)\b[^.?]{0,400}\?",
    re.IGNORECASE,
)
_CLEARLY_DECIMAL_COMMA = re.compile(r"\d,(?:\d{1,2}|\d{4,})(?![\d,])|(?<![\d.])(?:0|\d{4,}),\d|\.\d{3},\d")
_CLEARLY_DECIMAL_POINT = re.compile(r"\d\.(?:\d{1,2}|\d{4,})(?![\d.,])|(?<![\d,])0\.\d|,\d{3}[.,]\d")


def standard_gold(gold: str, answer_type: AnswerType, choices: Sequence[str] = ()) -> str | None:
    """None if `gold` is no answer of that type."""
    if answer_type == "number":
        return as_number(gold)
    if answer_type == "yes_no":
        return _YES_NO.get(gold.strip().rstrip(".").lower()) or {"1": "yes", "0": "no"}.get(gold.strip())
    if answer_type == "choice":
        return _letter(gold.strip(), choices)
    return gold.strip()


def type_of_gold(gold: str) -> AnswerType:
    if gold.strip().rstrip(".").lower() in _YES_NO:
        return "yes_no"
    return "text" if as_number(gold) is None else "number"


def type_of_wording(text: str) -> AnswerType | None:
    """A guess for a question with no gold answer; None where the wording gives no hint."""
    if _ASKS_NUMBER.search(text):
        return "number"
    if _ASKS_YES_NO.search(text) and not re.search(r"\b(?:what|which|who)\b[^.?]{0,400}\?", text, re.IGNORECASE):
        return "yes_no"
    return "number" if len(re.findall(r"\d+", text)) >= 2 else None


def uses_decimal_commas(golds: Sequence[str]) -> bool | None:
    """Whether a column writes 2,5 for two and a half. None if nothing in it tells."""
    numeric = [gold for gold in golds if as_number(re.sub(r"(?<=\d)[.,](?=\d)", "", gold))]
    if any(_CLEARLY_DECIMAL_POINT.search(gold) for gold in numeric):
        return False
    return True if any(_CLEARLY_DECIMAL_COMMA.search(gold) for gold in numeric) else None


def with_decimal_point(gold: str, decimal_commas: bool) -> str:
    """Rewrite 1.250,5 as 1250.5 if the column, or the value itself, has a decimal comma."""
    if not (decimal_commas or _CLEARLY_DECIMAL_COMMA.search(gold)):
        return gold
    swapped = re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"(?<=\d)\.(?=\d{3})", "", gold))
    return swapped if as_number(swapped) else gold


def _letter(gold: str, choices: Sequence[str]) -> str | None:
    letters = LETTERS[: len(choices) or None]
    bare = re.fullmatch(r"(?:option |choice )?\(?([A-Z])[).:]?", gold, re.IGNORECASE)
    if bare and bare[1].upper() in letters:
        return bare[1].upper()
    for normalise in (str, str.casefold, as_number):
        for letter, choice in zip(letters, choices, strict=False):
            if normalise(gold) and normalise(gold) == normalise(choice):
                return letter
    labelled = re.match(r"\(?([A-Z])(?:\)|[.:] )", gold, re.IGNORECASE)
    return labelled[1].upper() if labelled and labelled[1].upper() in letters else None
