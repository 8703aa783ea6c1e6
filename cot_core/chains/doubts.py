"""Tell when an equation that does not hold as arithmetic may still be right as its writer meant it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import factorial

from cot_core.chains.expressions import MOST_WORDS, Expression
from cot_core.chains.tokens import ROOT, Token
from cot_core.chains.units import is_measured, may_convert

# Words that change a number's value, or say that the equation is not plain arithmetic.
_CHANGES = re.compile(
    r"half|halves|thirds?|quarters?|twice|thrice|doubled?|tripled?|squared?|cubed?|root|sqrt|log|ln|exp|pi"
    r"|(?:arc)?(?:sin|cos|tan)h?|choose|factorial|than|times|average|mean|gcd|lcm|max|min|floor|ceil|[ap]m|not"
    r"|o['’]clock"
)
# Where one of these is named, 3 * 5 may well be 1.
OTHER_ARITHMETIC = re.compile(
    r"(?i:mod(?:ulo)?\b|\b(?:binary|base[- ]\$?\d|hexadecimal|octal|boolean|identity element))|[ℤ≡]|\b[UZF]\}?_"
)
_PART_OF_A_RESULT = ("remainder", "digit", "digits", "reciprocal", "inverse", "logarithm", "magnitude", "absolute")
# The writer knows, as in a proof by contradiction or a trial of the options.
_DENIED = re.compile(
    r"^\W{0,4}\?|\b(?:false|contradiction|not true|(?:which|this|that) is (?:wrong|incorrect|impossible|not correct))\b"
)
_UNKNOWN = re.compile(r"(?:[^\W\d]|[^\W\d]{2,3}(?=[\^²³]))(?:[\^²³⁴⁻].*)?")
_OPENS_A_CLAUSE = {"so", "then", "thus", "hence", "therefore", "now", "and", "but", "that", "since", "because", "as"}
_OPENS_A_CLAUSE |= {"if", "when", "we", "us"}
_UNCLEAR = re.compile(
    r"""\d\ ?\(\d\d?/\d\d?\)  # 7(1/2) may be seven and a half
      | [/÷]\ ?(?:[\d.]+|\([^()]*\))\(  # 8 / 2(1 + 3) may be 1
      | %\ (?!of\b|x\b)[a-z ]+[-+]  # in 10% down + $40, a share of something that is not named
      | \d,\d\d?\ ?\\  # in LaTeX, a comma parts the items of a list
      | ^\(\w+\)  # a label, such as the year (19X2)""",
    re.VERBOSE,
)
_NEW_CLAUSE = {"and", "or", "but", "so", "then", "that", "thus", "where", "while", "if", "when"}
_SHORTFALL = {"short", "loss", "deficit", "debt", "below", "less", "decrease"}
IN_WORDS = ("is", "gives", "gives us", "yields")


def is_doubtful(
    step: str, lead: Sequence[Token], left: Expression, sign: Token, right: Expression, rest: Sequence[Token]
) -> bool:
    """`lead` stands before the left side in its clause, and `rest` after the right side."""
    if _DENIED.search(step[right.parts[-1].end :]):
        return True
    if sign.text in IN_WORDS and (left.words or right.length > 1 or not _is_the_subject(lead)):
        return True
    if _begins_earlier(lead, left) or _goes_on(left, right, rest) or _has_unknowns(step, lead, left, right):
        return True
    return _has_another_reading(step, left, right) or may_convert(left, right)


def _has_another_reading(step: str, left: Expression, right: Expression) -> bool:
    mixes_percent = (
        left.has("+", "-") and len({number.is_percent for number in left.numbers}) > 1 and not left.has("*", "/")
    )
    names_a_part = left.is_number and (bool(left.words) or left.values[0] < 1 <= right.values[0])
    is_shortfall = left.values[0] == -right.values[0] < 0 and bool(_SHORTFALL & set(right.words))  # 7 - 10 = 3 short
    is_quantity = left.numbers[0].text == "10" and len(left.numbers) == 2 and left.has("**") and bool(left.words)
    is_unclear = bool(_UNCLEAR.search(step[left.parts[0].start : right.parts[-1].end]))
    return mixes_percent or names_a_part or is_shortfall or is_quantity or is_unclear


def _is_the_subject(lead: Sequence[Token]) -> bool:
    """In "the last digit of 7^2 is 9", it is not the expression that is 9."""
    words = [token.text for token in lead if token.text not in ("the", "of")]
    return not words or words[-1] in (*_OPENS_A_CLAUSE, "value", "result", "sum", "product", "total")


def _begins_earlier(lead: Sequence[Token], left: Expression) -> bool:
    last = [token for token in lead if token.text not in ("of", "the", "a", "an")][-1:]
    if any(token.kind in ("operator", "odd") or token.text in _PART_OF_A_RESULT for token in lead):
        return True
    if any(token.is_percent or token.parts or token.text == "per" for token in last):
        return True
    if left.parts[0].text == "-" and lead and lead[-1].kind == "word" and lead[-1].text not in _OPENS_A_CLAUSE:
        return True  # a - 5 + 3
    if _NEW_CLAUSE & set(left.words):
        return True
    if left.parts[0].kind == "open" and lead[1:] and lead[-2].kind == "number" and len(lead[-1].text) < 4:
        return lead[-1].text != "and"  # 13.6 eV (1/4 - 1/9)
    return bool(lead) and (
        lead[-1].kind in ("number", "close") or (lead[-1].kind != "open" and lead[-1].end == left.parts[0].start)
    )


def _goes_on(left: Expression, right: Expression, rest: Sequence[Token]) -> bool:
    """Whether the right side may be only the start of what was meant."""
    following = next((token for token in rest[: MOST_WORDS + 1] if token.kind != "word"), None)
    if following is None:
        return False
    if following.text == "!":  # an exclamation, or a factorial
        is_factorial = right.values[0] in range(20) and factorial(int(right.values[0])) in left.values
        return is_factorial or any(token.kind in ("open", "operator") for token in rest[1:2])
    if following.kind == "open":  # a further factor, unless it is a remark in words
        inside = rest[rest.index(following) + 1 :][:3]
        return not any(token.kind == "word" and len(token.text) > 3 for token in inside)
    return following.kind in ("operator", "odd") or (following.kind == "number" and following is rest[0])


def _has_unknowns(step: str, lead: Sequence[Token], left: Expression, right: Expression) -> bool:
    """Algebra, or words that do something to a number."""
    is_one_unit = len(left.words) == len(left.numbers) and len({*left.words, *(right.words[:1] or [""])}) == 1
    if is_one_unit and not left.has("*", "/", "**", ROOT):
        return False  # in 5 m + 3 m = 9 m, the letter is no unknown to solve for
    # A letter that touches its number, as in 2ab, or a lone "a" that no noun follows.
    written = step[left.parts[0].start : right.parts[-1].end + 6]
    if re.search(r"[\d)](?!x ?[\d$(.]|e[-+]?\d)[a-zA-Zα-ω]{1,3}\b|[\d)] a\b(?! [a-z]{2})", written):
        return True
    is_one_product = len(left.numbers) == 2 and not (left.has("+", "-", "**") or any(n.scale for n in left.numbers))
    if is_one_product and is_measured(left) and is_measured(right) and "/" not in right.words:
        return False  # 4 m * 3 m = 14 m²
    if any(first == "/" and len(second) < 3 for side in (left, right) for first, second in pairwise(side.words)):
        return True
    last = [token.text for token in lead if token.text not in ("of", "the", "a", "an")][-1:]
    near = [*last, *left.words, *right.words[:1], *(word for word in right.words[1:2] if word == "than")]
    if right.words[:1] == ("times",) and not {"as", "the", "that", "its"} & set(right.words[1:2]):
        near.remove("times")  # "it rang 4 + 6 = 10 times"
    return any(_CHANGES.fullmatch(word) or (word != "a" and _UNKNOWN.fullmatch(word)) for word in near)
