"""What a study's runs show. It is worked out whenever it is shown, and never stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Literal

from cot_core.errors import LabError
from cot_core.methods.registry import method_named
from cot_core.prompts.chain import Call
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.statistics import LEVEL, Difference, Rate, Scores, as_p, differences
from cot_core.studies.method_table import MethodTable


class NoResult(LabError):
    """The runs lack what a finding needs."""


@dataclass(frozen=True)
class Case:
    """One question under one seed. `score` is its part in a point's mean."""

    answer: Answer
    score: float
    remark: str = ""


@dataclass(frozen=True)
class Point:
    """One bar or dot of a chart. `paper` is the paper's figure for the same condition, with GPT-3."""

    series: str
    x: str
    cases: tuple[Case, ...]
    paper: float | None = None

    @cached_property
    def scores(self) -> Scores:
        cases = (((c.answer.question.id, c.answer.question.wording), c.score, c.answer.cut_off) for c in self.cases)
        return Scores(f"{self.series} · {self.x}", cases)

    @property
    def rate(self) -> Rate:
        return self.scores.rate

    @property
    def value(self) -> float | None:
        return self.rate.value

    @property
    def cut_off(self) -> int:
        return sum(case.answer.cut_off for case in self.cases)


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
    """A sentence, with the charts and tests behind it. Failed answers are in none of them.

    main: the position of the chart that the sentence is about.
    differences: all that the study tests, corrected together.
    test: a test of another kind, in words.
    mapped: the answers for a map coloured by errors, by their positions in the set.
    table: the main chart as a heat map, where it has several sets.
    """

    sentence: str
    charts: tuple[Chart, ...] = ()
    differences: Sequence[Difference] = ()
    notes: tuple[str, ...] = ()
    main: int = 0
    test: str = ""
    mapped: Mapping[int, Answer] | None = None
    table: MethodTable | None = None

    @property
    def details(self) -> str:
        return " ".join(filter(None, [self.test, *map(_described, self.differences)]))

    @cached_property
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
        return len({(answer.question.id, answer.question.wording) for answer in self.answers})


def methods_in(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(variant.method for run in runs for variant in run.spec.variants))


def answers_to(runs: Sequence[Run], method: str, *, gold: bool = False) -> list[Answer]:
    """One condition's marked answers, under all its seeds."""
    found = [
        answer
        for run in runs
        for variant in run.spec.variants
        if (variant.method, variant.author == "gold") == (method, gold)
        for answer in run.comparison.answers(variant.name)
    ]
    title, failed = method_named(method).title, sum(bool(answer.error) for answer in found)
    if 2 * failed > len(found):
        raise NoResult(f"{failed:,} of the {len(found):,} answers under “{title}” failed, so there is no result.")
    if not (marked := [answer for answer in found if answer.correct is not None]):
        raise NoResult(f"There is no marked answer under “{title}” yet, so there is no result.")
    return marked


def point(series: str, x: str, answers: Iterable[Answer], paper: float | None = None, *, errors: bool = False) -> Point:
    """The share that is right, or with `errors` the share that is wrong."""
    return Point(series, x, tuple(Case(answer, int(answer.correct is not errors)) for answer in answers), paper)


def compared(*pairs: tuple[Point, Point]) -> list[Difference]:
    """Give all of a study's pairs in one call, so that each p is corrected for the others."""
    return differences([(first.scores, second.scores) for first, second in pairs])


def verdict(found: Difference, points: Iterable[Point], expected: int = 1) -> str:
    """The end of a sentence on two points. The paper found the first higher, or lower if `expected` is -1."""
    if found.is_clear:
        return f", which {'agrees with' if found.direction == expected else 'contradicts'} the paper."
    if found.is_in_doubt:
        return ", but answers that were cut off could explain the difference."
    if any(each.cut_off > LEVEL * len(each.cases) for each in points):
        return ", but too many answers were cut off to tell the two apart."
    if found.margin <= LEVEL:
        return f", so any difference is likely within {ceil(100 * found.margin)} points."
    return f", but {found.n:,} questions are too few to tell the two apart."


def _described(found: Difference) -> str:
    value, low, high = (f"{100 * share:+.0f}".replace("-", "−") for share in (found.value, *found.interval))
    test = "cut-off answers could explain it" if found.cut_off_could_explain else as_p(found.p)
    return f"“{found.a}” minus “{found.b}”: {value} points ({low} to {high}, {test})."
