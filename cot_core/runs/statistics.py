"""An accuracy with its interval, and a difference with its test."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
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
    """A share of `total` questions. `right` has a fraction where a question's score is a mean, as over seeds."""

    right: float
    total: int

    @property
    def value(self) -> float | None:
        return self.right / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval. For scores between 0 and 1 it errs on the wide side."""
        right, total = self.right, self.total
        if not total:
            return 0.0, 1.0
        centre = (right + _Z**2 / 2) / (total + _Z**2)
        spread = _Z * sqrt(max(0.0, right * (total - right) / total) + _Z**2 / 4) / (total + _Z**2)
        return max(0.0, centre - spread), min(1.0, centre + spread)


class Scores:
    """One condition's score on each question, from 0 to 1.

    A case is a question, a score, and whether the answer was cut off. A question with several cases gets their mean,
    since asking it again is no new evidence about other questions. `lowest` and `highest` are the scores if each
    answer that was cut off counts as 0, and as 1.
    """

    def __init__(self, name: str, cases: Iterable[tuple[Hashable, float, bool]]) -> None:
        listed = list(cases)
        self.name, self.by_question = name, _means((key, score) for key, score, _ in listed)
        self.lowest, self.highest = (
            _means((key, bound if cut_off else score) for key, score, cut_off in listed) for bound in (0, 1)
        )

    @property
    def rate(self) -> Rate:
        return Rate(sum(self.by_question.values()), len(self.by_question))

    @cached_property
    def cut_off(self) -> set[Hashable]:
        """The questions with an answer that was cut off."""
        return {key for key, lowest in self.lowest.items() if lowest != self.highest[key]}


@dataclass(frozen=True)
class Difference:
    """The accuracy of `a` minus that of `b`, over the `n` graded questions that both answered.

    only_a, only_b: the questions that just that one got right. They have fractions where the scores do.
    p: of an exact sign test (McNemar's, for plain marks), Holm-corrected for the `tests` that were made together.
    cut_off_could_explain: the lead would vanish, or stop being clear, if the cut-off answers went against it.
    """

    a: str
    b: str
    n: int
    only_a: float
    only_b: float
    p: float
    tests: int
    cut_off_could_explain: bool = False

    @property
    def value(self) -> float:
        return (self.only_a - self.only_b) / max(1, self.n)

    @property
    def interval(self) -> tuple[float, float]:
        """Bonett and Price's 95% interval, for this pair alone. For fractions it errs on the wide side."""
        first, second = (self.only_a + 1) / (self.n + 2), (self.only_b + 1) / (self.n + 2)
        spread = _Z * sqrt((first + second - (first - second) ** 2) / (self.n + 2))
        return max(-1.0, first - second - spread), min(1.0, first - second + spread)

    @property
    def margin(self) -> float:
        """The widest gap, either way, that the interval allows."""
        return max(map(abs, self.interval))

    @property
    def is_clear(self) -> bool:
        return self.p < SIGNIFICANT and not self.cut_off_could_explain

    @property
    def is_in_doubt(self) -> bool:
        """Whether only the answers that were cut off keep it from being clear."""
        return self.p < SIGNIFICANT and self.cut_off_could_explain

    @property
    def direction(self) -> int:
        """1 if `a` is clearly higher, -1 if `b` is, and else 0."""
        return self.is_clear * (1 if self.value > 0 else -1)

    @property
    def winner(self) -> str | None:
        return (self.a if self.value > 0 else self.b) if self.is_clear else None

    @property
    def questions_needed(self) -> int | None:
        """Roughly how many would show a difference of this size, at Holm's strictest level. None if there is none."""
        gap, split = abs(self.value), (self.only_a + self.only_b) / max(1, self.n)
        return _questions_needed(gap, split, self.tests) if gap and not self.cut_off_could_explain else None


def differences(pairs: Sequence[tuple[Scores, Scores]]) -> list[Difference]:
    """The first of each pair minus the second, tested together."""
    tests = [_sign_test(first.by_question, second.by_question) for first, second in pairs]
    found = []
    for (first, second), (n, only_a, only_b, alone), p in zip(pairs, tests, holm([t[3] for t in tests]), strict=True):
        ahead, behind = (first, second) if only_a > only_b else (second, first)
        explained = False
        if only_a != only_b and (ahead.lowest, behind.highest) != (ahead.by_question, behind.by_question):
            _, kept, lost, worst = _sign_test(ahead.lowest, behind.highest)
            explained = kept <= lost or p < SIGNIFICANT <= worst * (p / alone if alone else 1)
        found.append(Difference(first.name, second.name, n, only_a, only_b, p, len(pairs), explained))
    return found


def sign_test_p(wins: int, losses: int) -> float:
    """How often fair coins fall at least that unevenly."""
    count = wins + losses
    tail = ways = 1
    for fewer in range(min(wins, losses)):
        ways = ways * (count - fewer) // (fewer + 1)
        tail += ways
    return min(1.0, 2 * tail / 2**count)


def _sign_test(first: dict[Hashable, float], second: dict[Hashable, float]) -> tuple[int, float, float, float]:
    """The shared questions, each side's lead summed over them, and p. That is 1 if the counts and the sums disagree."""
    gaps = [score - second[key] for key, score in first.items() if key in second]
    wins, losses = [gap for gap in gaps if gap > 0], [-gap for gap in gaps if gap < 0]
    agree = (len(wins) - len(losses)) * (sum(wins) - sum(losses)) > 0
    return len(gaps), sum(wins), sum(losses), sign_test_p(len(wins), len(losses)) if agree else 1.0


def _means(scores: Iterable[tuple[Hashable, float]]) -> dict[Hashable, float]:
    """A single score stays as it is, so that counts of marks stay whole numbers."""
    found = defaultdict(list)
    for key, score in scores:
        found[key].append(score)
    return {key: sum(own) / len(own) if own[1:] else own[0] for key, own in found.items()}


def detectable_gap(count: int) -> int | None:
    """The fewest points between two conditions that so many questions would show. None if not even 100."""
    for points in range(1, 101):
        if questions_to_show(points / 100) <= count:
            return points
    return None


def questions_to_show(gap: float) -> int:
    """How many it takes to show a difference of that size between two conditions."""
    return _questions_needed(gap, max(USUAL_SPLIT, gap))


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
