"""Honest error bars for small samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt
from statistics import NormalDist

_Z = 1.959964  # 95%
_Z_POWER = 0.841621  # 80%
SIGNIFICANT = 0.05
USUAL_SPLIT = 0.25  # of the questions, on which just one of two conditions is right
LEVEL = 0.1  # two are level if their whole interval lies within this


@dataclass(frozen=True)
class Rate:
    right: int
    total: int

    @property
    def value(self) -> float | None:
        return self.right / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.right, self.total)


def wilson(right: float, total: int) -> tuple[float, float]:
    """Wilson's 95% interval. For scores between 0 and 1, whose sum is `right`, it errs on the wide side."""
    if not total:
        return 0.0, 1.0
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * sqrt(max(0.0, right * (total - right) / total) + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - spread), min(1.0, centre + spread)


@dataclass(frozen=True)
class PairedTest:
    """Two methods on the same questions. Only the questions that just one got right tell them apart."""

    first: str
    second: str
    only_first: int
    only_second: int

    @cached_property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided."""
        count = self.only_first + self.only_second
        tail = ways = 1
        for fewer in range(min(self.only_first, self.only_second)):
            ways = ways * (count - fewer) // (fewer + 1)
            tail += ways
        return min(1.0, 2 * tail / 2**count)


@dataclass(frozen=True)
class Difference:
    """The accuracy of `a` minus that of `b`, over the `n` graded questions that both answered.

    `p` is Holm-corrected for the `tests` that were made together. A lead that answers which were cut off could
    explain is never clear, whatever its `p`.
    """

    a: str
    b: str
    n: int
    only_a: int
    only_b: int
    p: float
    p_uncorrected: float
    tests: int
    cut_off_could_explain: bool = False

    @property
    def value(self) -> float:
        return (self.only_a - self.only_b) / self.n

    @property
    def interval(self) -> tuple[float, float]:
        """For this pair alone."""
        return paired_interval(self.only_a, self.only_b, self.n)

    @property
    def is_clear(self) -> bool:
        return self.p < SIGNIFICANT and not self.cut_off_could_explain

    @property
    def winner(self) -> str | None:
        return (self.a if self.value > 0 else self.b) if self.is_clear else None

    @property
    def questions_needed(self) -> int | None:
        """Roughly how many would show a difference of this size, at Holm's strictest level. None if there is none."""
        gap, split = abs(self.value), (self.only_a + self.only_b) / self.n
        return _questions_needed(gap, split, self.tests) if gap and not self.cut_off_could_explain else None


def paired_interval(only_a: float, only_b: float, count: int) -> tuple[float, float]:
    """Bonett and Price's 95% interval for paired proportions. For parts of a question, it errs on the wide side."""
    first, second = (only_a + 1) / (count + 2), (only_b + 1) / (count + 2)
    spread = _Z * sqrt((first + second - (first - second) ** 2) / (count + 2))
    return max(-1.0, first - second - spread), min(1.0, first - second + spread)


def detectable_gap(count: int) -> int | None:
    """The fewest points between two conditions that so many questions would show. None if not even 100."""
    for points in range(1, 101):
        if _questions_needed(points / 100, max(USUAL_SPLIT, points / 100)) <= count:
            return points
    return None


def detectable_excess(count: int, groups: int) -> int | None:
    """The fewest points by which one of the equal groups must pass the others' error rate, of one in four, to show."""
    size, z = count / groups, NormalDist().inv_cdf(1 - SIGNIFICANT / groups / 2) + _Z_POWER
    points = ceil(100 * z * sqrt(0.25 * 0.75 * (1 / size + 1 / (count - size)))) if groups > 1 else 100
    return points if points <= 75 else None


def _questions_needed(gap: float, split: float, tests: int = 1) -> int:
    """To show it four times in five: Connor's formula for McNemar's test, with a correction for continuity."""
    z = NormalDist().inv_cdf(1 - SIGNIFICANT / tests / 2)
    return ceil((z * sqrt(split) + _Z_POWER * sqrt(max(0.0, split - gap**2))) ** 2 / gap**2 + 2 / gap)


def holm(p_values: Sequence[float]) -> list[float]:
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[at]))
    return corrected


def as_p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
