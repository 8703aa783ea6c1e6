"""What a study found. Frozen values; the front ends only draw them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from statistics import fmean
from typing import Literal

from cot_core.prompts.chain import Call
from cot_core.runs.results import Answer
from cot_core.runs.statistics import LEVEL, SIGNIFICANT, Difference, Rate, as_p, sign_test_p


@dataclass(frozen=True)
class Case:
    """One question under one seed. `score` is its part in a point's mean."""

    answer: Answer
    score: float
    remark: str = ""


@dataclass(frozen=True)
class Point:
    """`paper` is the paper's figure for the same condition, with GPT-3."""

    series: str
    x: str
    cases: tuple[Case, ...]
    paper: float | None = None

    @cached_property
    def by_question(self) -> dict[str, float]:
        """Each question's mean over the seeds: asking it again is no new evidence about other questions."""
        scores = defaultdict(list)
        for case in self.cases:
            scores[f"{case.answer.question.id} {case.answer.question.text}"].append(case.score)
        return {question: fmean(found) for question, found in scores.items()}

    @property
    def value(self) -> float | None:
        return fmean(self.by_question.values()) if self.cases else None

    @property
    def interval(self) -> tuple[float, float]:
        return Rate(sum(self.by_question.values()), len(self.by_question)).interval

    @property
    def cut_off(self) -> int:
        return sum(case.answer.cut_off for case in self.cases)

    def with_cut_off_as(self, score: float) -> "Point":
        return replace(self, cases=tuple(replace(c, score=score) if c.answer.cut_off else c for c in self.cases))


@dataclass(frozen=True)
class Chart:
    """`levels` are the paper's figures that belong to no single point."""

    title: str
    measure: str
    points: tuple[Point, ...]
    kind: Literal["bars", "lines", "dots"] = "bars"
    across: str = ""
    levels: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Finding:
    """`mapped` has the answers, by position, for a map coloured by errors.

    `failures` are the causes and counts of the answers that failed. Those are in no chart and no test.
    The `sentence` is about the chart at `main`. `details` has the other figures, and the tests.
    """

    sentence: str
    charts: tuple[Chart, ...]
    notes: tuple[str, ...] = ()
    mapped: Mapping[int, Answer] | None = None
    failures: tuple[tuple[str, int], ...] = ()
    details: str = ""
    main: int = 0

    @property
    def answers(self) -> list[Answer]:
        unique = {id(c.answer): c.answer for chart in self.charts for point in chart.points for c in point.cases}
        return list(unique.values())

    @property
    def calls(self) -> list[Call]:
        return [call for answer in self.answers for call in answer.calls]

    @cached_property
    def cut_off(self) -> int:
        """An answer that is in several points counts once."""
        return len({tuple(call.request for call in answer.calls) for answer in self.answers if answer.cut_off})

    @property
    def questions(self) -> int:
        return len({(answer.question.id, answer.question.text) for answer in self.answers})


def answered(answers: Iterable[Answer]) -> list[Answer]:
    return [answer for answer in answers if not answer.error]


def accuracy(series: str, x: str, answers: Iterable[Answer], paper: float | None = None) -> Point:
    return Point(series, x, tuple(Case(answer, float(bool(answer.correct))) for answer in answered(answers)), paper)


def lead(first: Point, second: Point) -> tuple[int, float]:
    """1 if the first is clearly higher, -1 if the second is, else 0; and p.

    A sign test over the questions, which for one seed is McNemar's. The means must point the same way.
    No lead is clear that answers which were cut off could explain.
    """
    direction, p_value = _sign_test(first, second)
    return 0 if cut_off_could_explain(first, second) else direction, p_value


def cut_off_could_explain(first: Point, second: Point) -> bool:
    """Whether a clear lead stops being clear once every answer that was cut off counts against it."""
    if not (direction := _sign_test(first, second)[0]):
        return False
    ahead, behind = (first, second)[::direction]
    return _sign_test(ahead.with_cut_off_as(0), behind.with_cut_off_as(1))[0] != 1


def _sign_test(first: Point, second: Point) -> tuple[int, float]:
    gaps = _gaps(first, second)
    wins, losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    direction, p_value = 1 if wins > losses else -1, sign_test_p(wins, losses)
    return direction * (p_value < SIGNIFICANT and direction * sum(gaps) > 0), p_value


def verdict(higher: Point, lower: Point) -> str:
    """The end of a sentence on two results, where the paper found the first above the second."""
    direction, p_value = lead(higher, lower)
    if direction:
        return f", which {'agrees with' if direction > 0 else 'contradicts'} the paper."
    if cut_off_could_explain(higher, lower):
        return ", but answers that were cut off could explain the difference."
    if max(point.cut_off / max(1, len(point.cases)) for point in (higher, lower)) > LEVEL:
        return ", but too many answers were cut off to tell the two apart."
    if p_value < SIGNIFICANT:
        return ", but one leads on more questions and the other on average."
    if (widest := max(map(abs, gap_interval(higher, lower)))) <= LEVEL:
        return f", so they are level to within {ceil(100 * widest)} points."
    return f", but {len(_gaps(higher, lower)):,} questions are too few to tell the two apart."


def tested(first: Point, second: Point) -> str:
    """The first minus the second, with its interval and p."""
    gaps, (low, high) = _gaps(first, second), gap_interval(first, second)
    points = round(100 * fmean(gaps or [0]))
    figures = f"{points:+} point{'s' * (abs(points) != 1)} ({100 * low:+.0f} to {100 * high:+.0f}"
    test = "cut-off answers could explain it" if cut_off_could_explain(first, second) else as_p(lead(first, second)[1])
    return f"{figures.replace('-', '−')}, {test})"


def gap_interval(first: Point, second: Point) -> tuple[float, float]:
    gaps = _gaps(first, second)
    leads = sum(gap for gap in gaps if gap > 0), -sum(gap for gap in gaps if gap < 0)
    return Difference("", "", len(gaps), *leads, 1, 1).interval


def _gaps(first: Point, second: Point) -> list[float]:
    return [score - second.by_question[name] for name, score in first.by_question.items() if name in second.by_question]
