"""Find the arithmetic in a row of tokens, and work it out. No text is ever run as code."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import isqrt
from typing import Any, NamedTuple

from cot_core.chains.tokens import ROOT, Token

MOST_WORDS = 6  # after a number, as in "3 eggs from the red hen + 4"
_MOST_BITS = 2000


class Reading(NamedTuple):
    """A value, and how far it may be off if the numbers that went into it were rounded."""

    value: Fraction
    error: Fraction = Fraction(0)


@dataclass(frozen=True)
class Expression:
    """`parts` are its numbers, operators and brackets. `words` stood between or after them."""

    parts: tuple[Token, ...]
    words: tuple[str, ...]
    length: int  # of the tokens that it took, up to its last part

    @property
    def numbers(self) -> list[Token]:
        return [part for part in self.parts if part.kind == "number"]

    @property
    def is_number(self) -> bool:
        return len(self.numbers) == 1 and not (self.numbers[0].is_worked or self.has(ROOT))

    def has(self, *operators: str) -> bool:
        return any(part.text in operators for part in self.parts) or (
            "/" in operators and any(number.parts for number in self.numbers)
        )

    @property
    def is_bracketed(self) -> bool:
        return [part for part in self.parts if part.kind in ("open", "close")] == [self.parts[0], self.parts[-1]]

    @cached_property
    def readings(self) -> list[Reading]:
        """The strict one first. People also write 20% for 20, and 6 / 1/2 for either of two things."""
        found = []
        for percent, as_units in product((100, 1), (True, False)):
            known: list[Reading] = []
            source = " ".join(_source(part, percent, known, as_unit=as_units) for part in self.parts)
            with suppress(ArithmeticError):
                found.append(_reading(ast.parse(source, mode="eval").body, known))
        return list(dict.fromkeys(found))

    @property
    def values(self) -> list[Fraction]:
        return [reading.value for reading in self.readings]


def may_be_rounded(number: Token) -> bool:
    """3.14 and 0.33 may be; 12.5, 0.2 and $4.99 are meant as they stand."""
    if number.scale or number.places > 2:
        return bool(number.places)
    has_three_digits = (
        number.places and number.value >= 100 * number.last_place and not number.text.endswith(("5", "0"))
    )
    return bool((has_three_digits and not number.is_money) or re.search(r"\.(?:33|6[67])", number.text))


def expression_at(tokens: Sequence[Token]) -> Expression | None:
    """The longest that the tokens begin with."""
    parts: list[Token] = []
    words: list[str] = []
    longest, depth, idle, wants_number = None, 0, 0, True
    for at, token in enumerate(tokens):
        touches = at > 0 and token.start - tokens[at - 1].end <= token.is_money
        if token.kind == "word" and not wants_number and idle < MOST_WORDS:
            words.append(token.text)
            idle += 1
        elif token.kind in ("number", "open"):
            if not wants_number:  # 3(4 + 5), or (1/2)10
                if idle or not touches or ("number" == token.kind == parts[-1].kind and not parts[-1].is_worked):
                    break
                parts.append(Token("operator", "*", token.start, token.start))
            parts.append(token)
            depth, wants_number = depth + (token.kind == "open"), token.kind == "open"
        elif token.kind == "operator" and (not wants_number or token.text == "-") and not (idle and token.text == "**"):
            parts.append(token)
            idle, wants_number = 0, True
        elif token.kind == "close" and depth and not wants_number:
            parts.append(token)
            depth -= 1
        else:
            break
        if not (wants_number or depth):
            longest = Expression(
                tuple(parts), tuple(words), longest.length if longest and token.kind == "word" else at + 1
            )
    return longest


def _source(part: Token, percent: int, known: list[Reading], *, as_unit: bool) -> str:
    """A number becomes its place in `known`. Unless `as_unit`, a fraction or a power of ten is taken apart."""
    if part.kind != "number":
        return part.text
    divisor = percent if part.is_percent else 1
    error = part.last_place / 2 if may_be_rounded(part) else Fraction(0)
    first, sign, second = Reading(part.value / divisor, error / divisor), "", Reading(Fraction(1))
    if not (as_unit or part.is_percent):
        if part.parts and "/" in part.text:
            first, sign, second = Reading(Fraction(part.parts[0])), "/", Reading(Fraction(part.parts[1]))
        elif part.scale:
            first, sign, second = Reading(part.value / part.scale, error / part.scale), "*", Reading(part.scale)
    known += [first, second]
    return f"{len(known) - 2} {sign} {len(known) - 1}" if sign else str(len(known) - 2)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if abs(exponent) * max(base.numerator.bit_length(), base.denominator.bit_length()) > _MOST_BITS:
        raise ArithmeticError
    if exponent.denominator == 1:
        return base**exponent.numerator
    if base < 0:
        raise ArithmeticError
    if exponent.denominator == 2 and all(isqrt(part) ** 2 == part for part in base.as_integer_ratio()):
        return Fraction(*map(isqrt, base.as_integer_ratio())) ** exponent.numerator
    return Fraction(f"{float(base) ** float(exponent):.13g}")  # so that the cube root of 27 is 3


_OPERATIONS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}


def _reading(node: Any, known: list[Reading]) -> Reading:
    if isinstance(node, ast.Constant):
        return known[int(str(node.value))]
    if isinstance(node, ast.UnaryOp):
        value, error = _reading(node.operand, known)
        return Reading(-value, error)
    if isinstance(node, ast.Call):
        operation, first, second = _OPERATIONS[ast.Pow], _reading(node.args[0], known), Reading(Fraction(1, 2))
    else:
        operation, first, second = _OPERATIONS[type(node.op)], _reading(node.left, known), _reading(node.right, known)
    value = operation(first.value, second.value)
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MOST_BITS:
        raise ArithmeticError
    if operation is _power and second.value.denominator > 1:
        first = Reading(first.value, first.error + first.value / 10**11)  # it was worked out in floating point
    ends = ({each.value - each.error, each.value + each.error} for each in (first, second))
    if not (first.error or second.error):
        return Reading(value)
    return Reading(value, Fraction(float(max(abs(operation(a, b) - value) for a, b in product(*ends)))))
