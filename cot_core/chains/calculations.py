"""Recompute the calculations that a step states. One is wrong only if no fair reading of it is right."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise, product, takewhile

from cot_core.chains.doubts import IN_WORDS, is_doubtful
from cot_core.chains.expressions import MOST_WORDS, Expression, expression_at, may_be_rounded
from cot_core.chains.tokens import ROOT, SUPERSCRIPTS, Token, tokens_of

_MOST_TOKENS = 80  # on one side of an equals sign
_ROUGHLY = {"about", "approximately", "approx", "roughly", "around", "nearly", "almost"}
_ROUNDS = re.compile(
    r"\baround|\bround(?:ed|ing|s? (?:\w+ ){0,2}(?:up|down|to|off))|nearest|\b(?:full|whole|complete)\b", re.IGNORECASE
)
_REMAINDER = re.compile(
    r"\}?(?:,? [^\W\d]+){0,3}?,? ?(?:\\text\{ ?)?\(?"
    r"(?:(?<![a-z])(?:remainder|rem|r)\.?(?: of| is)? ?\}? ?(?P<after>\d{1,30})"
    r"|(?:with|and) (?P<before>\d{1,30})(?: [^\W\d]+){0,2} (?:left|remain|spare|extra))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Calculation:
    """`stated` is its result as written, from `start` to `end`. `value` is what should stand there."""

    stated: str
    value: str
    is_right: bool
    start: int
    end: int


def calculations_in(step: str) -> Iterator[Calculation | None]:
    """In their order. None stands for one that cannot be judged."""
    tokens = tokens_of(step)
    signs = [-1, *(at for at, token in enumerate(tokens) if token.kind == "equals"), len(tokens)]
    sides = [tokens[start + 1 : end] for start, end in pairwise(signs)]
    for at, (before, after) in zip(signs[1:], pairwise(sides), strict=False):
        found = _calculation(step, before[-_MOST_TOKENS:], tokens[at], after[:_MOST_TOKENS])
        if found or _looks_calculated(before, tokens[at], after):
            yield found


def _looks_calculated(before: Sequence[Token], sign: Token, after: Sequence[Token]) -> bool:
    """Whether something is done with a number on the left, and a number stands on the right."""
    left, right = (list(takewhile(lambda token: token.kind != "stop", side)) for side in (reversed(before), after))
    if sign.text in IN_WORDS:
        left, right = left[:3], right[:2]
    is_worked = any(token.kind in ("operator", "odd") or token.parts or token.is_worked for token in left)
    return is_worked and all(
        any(token.kind == "number" or token.text[0].isdigit() for token in side) for side in (left, right)
    )


def _calculation(step: str, before: Sequence[Token], sign: Token, after: Sequence[Token]) -> Calculation | None:
    hedge = int(bool(after) and after[0].text in _ROUGHLY)
    right, (left, lead) = expression_at(after[hedge:]), _ending(before)
    if not (left and right and left.values and right.values):
        return None
    if left.is_number and not (left.has("/") or (left.numbers[0].scale and set(left.values) & set(right.values))):
        return None
    rest, result = after[hedge + right.length :], right.numbers[0]
    start, end = (right.parts[0].start, right.parts[-1].end) if len(right.parts) > 1 else (result.start, result.end)
    if right.is_number and not right.has("-"):
        start, end = result.start, result.end  # within its box or brackets
    value, verdict = _written(left.values[0], right), None
    if (remainder := _REMAINDER.match(step, end)) and (division := _division(left)) and right.is_number:
        left_over, (quotient, true_rest) = int(remainder["after"] or remainder["before"]), division
        if (result.value, left_over) != division:
            end, value = max(remainder.end("after"), remainder.end("before")), f"{quotient} remainder {true_rest}"
        else:
            verdict = True
    else:
        verdict = _agrees(left, right, rough=bool(hedge) or "≈" in sign.text or "approx" in sign.text, step=step)
        if verdict is None:
            return None
    if not verdict and is_doubtful(step, lead, left, sign, right, rest):
        return None
    return Calculation(step[start:end], step[start:end] if verdict else value, bool(verdict), start, end)


def _ending(tokens: Sequence[Token]) -> tuple[Expression | None, Sequence[Token]]:
    """The longest expression that the tokens end on, and what stands before it in its clause."""
    clause = max((at + 1 for at, token in enumerate(tokens) if token.kind == "stop"), default=0)
    for at in range(clause, len(tokens)):
        if found := expression_at(tokens[at:]):
            rest = tokens[at + found.length :]
            if len(rest) <= MOST_WORDS and all(token.kind == "word" for token in rest):
                return found, tokens[clause:at]
    return None, ()


def _agrees(left: Expression, right: Expression, *, rough: bool, step: str) -> bool | None:
    """None where rounding may explain the difference."""
    if set(left.values) & set(right.values):
        return True
    ours, theirs = min(product(left.readings, right.readings), key=lambda pair: abs(pair[0].value - pair[1].value))
    gap, size, result = abs(ours.value - theirs.value), abs(theirs.value), right.numbers[0]
    is_rough = rough or bool(_ROUNDS.search(step))
    if gap < size / 10**9 and any(side.has(ROOT, "**") for side in (left, right)) and gap <= ours.error + theirs.error:
        return True
    if not right.is_number:
        # 3 + 4 = 7 * 2 = 14 is loosely put, and has no slip. Brackets around a side say that it is meant whole.
        used = [any(_is_rounded(value, number) for value in left.values) for number in right.numbers]
        if any(used) and not right.is_bracketed:
            return used[0] or None
        if gap <= theirs.error:
            return True
        is_exact = not any(number.places for number in right.numbers)
    elif result.parts and result.parts[0] in left.values:
        return True
    elif result.parts or re.search("/|frac", result.text):
        is_exact = True
    else:
        unit = result.last_place * size / result.value if result.value else result.last_place
        has_decimals = bool(result.places or result.scale or unit < 1)
        if gap < unit:
            is_nearest = 2 * gap <= unit
            if is_rough or (is_nearest and has_decimals):
                return True
            if (is_nearest and left.has("*", "**", ROOT)) or left.has("/") or has_decimals:
                return None
        zeros = len(digits := re.sub(r"\D", "", result.text)) - len(digits.rstrip("0"))
        if (
            not has_decimals
            and zeros
            and (gap >= 10 or ours.value.denominator > 1)
            and 2 * gap <= 10**zeros
            and gap < size / 100
        ):
            return None  # to a few significant figures
        # One division of whole numbers has no step between in which to round.
        is_exact = (ours.value / unit).denominator == 1 or (gap < unit and not has_decimals) or bool(_division(left))
    is_exact = is_exact and not any(may_be_rounded(number) for number in left.numbers)
    slack = Fraction(1, 10) if is_rough else 0 if is_exact else Fraction(1, 50)
    return None if gap <= slack * size + ours.error + theirs.error else False


def _is_rounded(value: Fraction, number: Token) -> bool:
    """Whether the number, or its numerator, stands for this value."""
    is_near = bool(number.places) and abs(value - number.value) < number.last_place
    if number.places and "," in number.text[-3:]:  # in "5 * 79 = 395,4 * 79 = 316" the comma is no decimal one
        is_near |= value == int(number.value)
    return is_near or value in (number.value, *(number.parts or ())[:1])


def _division(left: Expression) -> tuple[int, int] | None:
    """The quotient and the remainder, if it divides one whole number by another."""
    numbers = [value for number in left.numbers for value in number.parts or (number.value,)]
    if len(numbers) == 2 and left.has("/") and numbers[1] and all(value == int(value) for value in numbers):
        return divmod(int(numbers[0]), int(numbers[1]))
    return None


def _written(value: Fraction, like: Expression) -> str:
    """In the style of the result that it replaces. A small value keeps three significant digits."""
    model = like.numbers[0]
    value *= 100 if like.is_number and model.is_percent and abs(value) <= 1 < model.value else 1
    if 1 < value.denominator < 10**9 and like.is_number and ("/" in model.text or "frac" in model.text):
        return str(value)
    decimal = Decimal(value.numerator) / value.denominator
    if value and ((like.is_number and model.scale) or not -7 < decimal.adjusted() < 30):
        return _scientific(decimal, model)
    most = max(2 if abs(value) > 1 else 4, 2 - decimal.adjusted())
    places = next((places for places in range(max(7, most)) if (value * 10**places).denominator == 1), most)
    places = 2 if model.is_money and (places == 1 or (not places and "." in model.text)) else places
    digits = Decimal(round(value * 10**places)).scaleb(-places) if places else int(value)
    return format(digits, f"{',' if ',' in model.text[:-3] else ''}{'f' if places else 'd'}")


def _scientific(value: Decimal, model: Token) -> str:
    digits, power = format(value, f".{max(2, model.places)}e").split("e")
    power = power.lstrip("+")
    if "\\" in model.text:
        return rf"{digits} \times 10^{{{power}}}"
    if model.text[-1] in SUPERSCRIPTS:
        return f"{digits} × 10{power.translate(str.maketrans('0123456789-', SUPERSCRIPTS))}"
    return f"{digits} × 10^{power}" if "^" in model.text else f"{digits}e{power}"
