"""A study's runs, with what they show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cot_core.runs.run import Run
from cot_core.runs.scores import Score, as_dataframe, as_html_table, as_plain_table, means_by_seed, score_rows
from cot_core.runs.statistics import Difference
from cot_core.studies.conducting import finding_of
from cot_core.studies.findings import Chart, Finding, Point


@dataclass(frozen=True, eq=False, repr=False)
class ConductedStudy:
    """The runs of one study. `model_calls` counts the replies that did not come from the cache."""

    runs: tuple[Run, ...]
    model_calls: int = 0

    @cached_property
    def finding(self) -> Finding:
        return finding_of(self.runs)

    @property
    def sentence(self) -> str:
        return self.finding.sentence

    def differences(self) -> list[Difference]:
        return list(self.finding.differences)

    @cached_property
    def scores(self) -> list[Score]:
        """Every point of every chart."""
        seeds = seeds_of_answers(self.runs)
        return [score_of(point, chart, seeds) for chart in self.finding.charts for point in chart.points]

    def to_dataframe(self) -> Any:
        """A row for each answer of each run."""
        return as_dataframe(row for run in self.runs for row in run.answer_rows())

    def scores_dataframe(self) -> Any:
        return as_dataframe(score_rows(self.scores))

    def __repr__(self) -> str:
        return as_plain_table(self.sentence, self._main_scores)

    def _repr_html_(self) -> str:
        return as_html_table(self.sentence, self._main_scores)

    @property
    def _main_scores(self) -> list[Score]:
        return [score for score in self.scores if score.chart == self.finding.charts[self.finding.main].title]


def seeds_of_answers(runs: Sequence[Run]) -> dict[int, int]:
    """By the identity of each answer."""
    return {
        id(answer): variant.demonstrations.seed
        for run in runs
        for variant in run.spec.variants
        for answer in run.answers_of(variant.name).values()
    }


def score_of(point: Point, chart: Chart, seeds: Mapping[int, int]) -> Score:
    by_seed = means_by_seed((seeds[id(case.answer)], case.score) for case in point.cases)
    return Score(point.series, point.x, point.rate, by_seed, point.cut_off, point.paper, chart.measure, chart.title)
