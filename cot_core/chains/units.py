"""Whether an equation may change units on its way, as 2 * 30 minutes = 1 hour does."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from itertools import permutations

from cot_core.chains.expressions import Expression

# Each in the smallest of its kind. A month counts as 30 days.
_KINDS: tuple[dict[str, int], ...] = (
    {"second sec": 1, "minute min": 60, "hour hr h": 3600, "day": 86_400, "week": 604_800, "month": 2_592_000},
    {"month": 1, "year": 12, "decade": 120},
    {"cent penny pennie ¢": 1, "nickel": 5, "dime": 10, "quarter": 25, "$ dollar euro": 100},
    {"mm millimeter": 1, "cm centimeter centimetre": 10, "m meter metre": 1000, "km kilometer kilometre": 10**6},
    {"inch inche": 1, "foot feet ft": 12, "yard": 36, "mile": 63_360},
    {"mg milligram": 1, "g gram": 1000, "kg kilogram": 10**6},
    {"ounce oz": 1, "pound lb": 16, "ton": 32_000},
    {"ml milliliter": 1, "l liter litre": 1000},
    {"cup": 1, "pint": 2, "quart": 4, "gallon": 16},
)
_SIZES = [{name: size for names, size in kind.items() for name in names.split()} for kind in _KINDS]
_SCALES = {"pair": 2, "dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
_UNSTATED = {12, 24, 60, 100, 1000, 3600}  # changes that people make without naming the first unit
# The units of science and engineering, whose prefixes and factors are often applied without a word.
_MEASURE = re.compile(
    r"(?:[kmgµμunpcd]|kilo|mega|giga|milli|micro|nano|centi)?"
    r"(?:[mgsjnwvafhlckt]|pa|hz|mol|mole|cal|ev|va|var|wh|ω|wb|bar|ohm|watt|joule|volt|amp|ampere|newton|gram|met(?:er|re)"
    r"|lit(?:er|re)|farad|pascal|calorie|byte|bit|bps|b)|atm|psi|psia|btu|hp|rpm|rad|radian|degree|erg|dyne|torr|mmhg|lb[fm]?"
    r"|ft|in|inche?|yd|sq|mph|amu|ppm|å|angstrom|sec|hr|min|slug|kip|diopter"
)
_FACTORS = (1, 12, 144, 1728, 60, 3600, 9, 27, 5280, 2.54, 4.184, 32.2, 9.81, 778, 550, 746, 101_325, 760, 1.602, 57.3)


def may_convert(left: Expression, right: Expression) -> bool:
    given, stated = _units(left), _units(right)
    ratios = {ratio for a in left.values for b in right.values if a and b for ratio in (a / b, b / a)}
    scales = {_SCALES[word] for word in given | stated if word in _SCALES}
    if any(map(_MEASURE.fullmatch, given | stated)) and (given != stated or left.has("*", "/")):
        # Between measures, any of the usual factors may have been applied, and any prefix.
        is_exact = not (given or left.has("/") or any(number.places for number in (*left.numbers, *right.numbers)))
        within = 0.001 if is_exact else 0.02
        if any(_is_power_of_ten(ratio / Fraction(f), within) for ratio in ratios if ratio > 1.5 for f in _FACTORS):
            return True
        is_mixed_sum = left.has("+", "-") and len(list(filter(_MEASURE.fullmatch, given))) > 1
        if is_mixed_sum or (not right.is_number and given != stated):
            return True
    if _any_near(ratios, scales) or (scales - {2} and left.has("+", "-")):
        return True
    for sizes in _SIZES:
        named = {sizes[word] for word in given | stated if word in sizes}
        if len(named) > 1 and (left.has("+", "-") or len({sizes[word] for word in stated if word in sizes}) > 1):
            return True
        if _any_near(ratios, (a / b for a, b in permutations(named, 2))):
            return True
        usual = _UNSTATED & {a / b for a, b in permutations(sizes.values(), 2)}
        if stated & sizes.keys() and _any_near(ratios, usual):
            return True
    return False


def is_measured(side: Expression) -> bool:
    """Whether each of its numbers has a unit, and it has no other words."""
    return len(side.words) >= len(side.numbers) and all(map(_MEASURE.fullmatch, _units(side)))


def _any_near(ratios: set[Fraction], factors: Iterable[float]) -> bool:
    return any(abs(ratio / Fraction(factor) - 1) < 0.01 for factor in factors for ratio in ratios)


def _is_power_of_ten(ratio: Fraction, within: float) -> bool:
    power = math.log10(abs(ratio.numerator)) - math.log10(ratio.denominator)
    return abs(power - round(power)) < math.log10(1 + within)


def _units(expression: Expression) -> set[str]:
    money = {"$"} if any(number.is_money for number in expression.numbers) else set()
    names = (name for word in expression.words for name in re.findall(r"[^\W\d²³¹⁴]+|¢", word))
    return money | {name.removesuffix("s") or name for name in names}
