"""Numbers as people and models write them, read into plain decimals such as `1250.5`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
_WORDS |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}

_ANY_WORD = "|".join([*_WORDS, *_SCALES])
_NUMBER = re.compile(
    rf"""
    (?P<minus>(?<![\w)%-])-(?=[$€£]?\.?\d)|\b(?:negative|(?<![\w]\ )minus)\ )?[$€£]?
    (?:
        (?<!\d)(?:(?P<whole>\d{{1,30}})\ (?:and\ )?)?(?P<top>\d{{1,30}})/(?P<bottom>\d{{1,30}})(?![\d/]|\.\d)
      | (?<!\d)(?P<digits>(?:\d{{1,3}}(?:,\d{{3}}){{1,20}}(?!\d)|\d{{1,60}})(?:\.\d{{1,60}})?|(?<![\w.])\.\d{{1,60}})
        (?:(?:e|\ ?[x×*]\ ?10\^)(?P<power>[-+]?\d{{1,2}})(?!\d))?(?:\ (?P<scale>{"|".join(_SCALES)})\b)?
      | \b(?P<words>(?:{_ANY_WORD})(?:(?:[\ -]|(?<=[dn])\ and\ )(?:{_ANY_WORD})\b){{0,12}})\b
        (?:[\ -](?P<part>{"|".join(_PARTS)})s?\b)?
    )(?P<and_a_half>\ and\ a\ half\b)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac ?(?:\{ ?(-?\d+) ?\}|(\d)) ?(?:\{ ?(\d+) ?\}|(\d))")


@dataclass(frozen=True)
class Number:
    """A number found in a text, and where."""

    plain: str
    start: int
    end: int
    spelled_out: bool


def simplify(text: str) -> str:
    """Turn typographic and LaTeX ways of writing numbers into the keyboard's."""
    text = re.sub(r"(?<=\d)(?:\{,\}|,\\!|\\,|[\u00a0\u2009\u202f'’])(?=\d{3}(?!\d))", ",", text)
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞]|\\[dt]?frac)", " ", text)
    text = re.sub(r"(?<![\d.,])\d{1,3}(?: \d{3}){1,9}(?![\d/])", lambda spaced: spaced[0].replace(" ", ","), text)
    text = re.sub(r"(?<=[^\W\d])(?:[²³]|(\})?\^(?:[23]|\{[23]\}))", r"\1", text)  # m² is a unit, and holds no number
    text = re.sub(r"[²³]", lambda power: "^" + power[0], text)
    text = unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("−", "-")
    text = re.sub(r"(?<![\w])–(?=\d)", "-", text)
    text = re.sub(r"\^\{(-?\d+)\}", r"^\1", text.replace("\\times", "×"))
    return _LATEX_FRACTION.sub(r"\1\2/\3\4", text).replace("\\$", "$").replace("\\%", "%")


def find_numbers(text: str) -> Iterator[Number]:
    """Every number in a text that has been through `simplify`."""
    for match in _NUMBER.finditer(text):
        value = _value(match)
        if value is not None:
            value += Fraction(bool(match["and_a_half"]), 2)
            yield Number(_plain(-value if match["minus"] else value), *match.span(), bool(match["words"]))


def as_number(text: str) -> str | None:
    """The plain decimal of a text that is one number in digits, perhaps with a currency or a unit."""
    text = simplify(text).strip()
    numbers = list(find_numbers(text))
    if len(numbers) != 1 or numbers[0].spelled_out:
        return None
    before, after = text[: numbers[0].start], text[numbers[0].end :]
    is_bare = re.fullmatch(r"[$€£¥+ ]*", before) and re.fullmatch(
        r" ?[%$€£°]?(?: ?(?<=[ °])[^\W\d]+(?:/[^\W\d]+)?)?\.?", after
    )
    return numbers[0].plain if is_bare else None


def same_number(first: str, second: str) -> bool:
    """Equal, or one is the other rounded to four or more places (0.3333 for a third)."""
    a, b = Fraction(first), Fraction(second)
    places = min(len(text.partition(".")[2]) for text in (first, second))
    return abs(a - b) <= (Fraction(1, 2 * 10**places) if places >= 4 else Fraction(1, 10**9))


def _value(match: re.Match[str]) -> Fraction | None:
    if match["words"]:
        return Fraction(_spelled_value(match["words"].lower()), _PARTS.get((match["part"] or "").lower(), 1))
    if match["top"]:
        bottom = int(match["bottom"])
        return int(match["whole"] or 0) + Fraction(int(match["top"]), bottom) if bottom else None
    scale = _SCALES.get((match["scale"] or "").lower(), 1)
    return Fraction(match["digits"].replace(",", "")) * Fraction(10) ** int(match["power"] or 0) * scale


def _spelled_value(words: str) -> int:
    total = group = 0
    for word in re.split(r" and |[ -]", words):
        if word == "hundred":
            group = max(group, 1) * 100
        elif word in _SCALES:
            total, group = total + max(group, 1) * _SCALES[word], 0
        else:
            group += _WORDS[word]
    return total + group


def _plain(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value.numerator)
    # Fifteen digits drop a spreadsheet's float noise (0.30000000000000004).
    digits = Context(prec=max(15, len(str(int(value))) + 6))
    return f"{digits.normalize(digits.divide(Decimal(value.numerator), Decimal(value.denominator))):f}"
