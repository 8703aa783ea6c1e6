"""A visitor's work with their runs: what a .cotlab file holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cot_core.clustering.atlas import Atlas
from cot_core.demos.demo import Demo
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.settings import MethodSettings
from cot_core.questions.question import QuestionSet
from cot_core.runs.results import Comparison
from cot_core.runs.run import Run, shared_questions, side_by_side
from cot_core.store.run_list import RunList
from cot_core.store.work import Work
from cot_core.studies.conducting import studies_among


@dataclass(frozen=True, eq=False)
class Experiment:
    """`against` is the id of a run that was set beside the shown one."""

    work: Work
    runs: Sequence[Run] = ()
    rules: Rules | None = None
    method_settings: MethodSettings = field(default_factory=MethodSettings)
    against: str | None = None

    def open_run(self, run_id: str) -> Run:
        """Marked by the gold answers that were open, as the page showed it."""
        if run_id not in (runs := RunList.of(self.runs)).ids:
            raise InputError(f"This experiment has no run “{run_id}”. Save it again from the page that shows that run.")
        return self.work.workspace.correction.of_run(runs.open(run_id))

    @cached_property
    def shown_runs(self) -> tuple[Run, ...]:
        """The one that the page showed, and the one beside it."""
        first, ids = self.work.workspace.run, RunList.of(self.runs).ids
        runs = tuple(self.open_run(each) for each in (first, self.against) if each and each in ids and first in ids)
        return runs if len(runs) < 2 or shared_questions(*runs) else runs[:1]

    @cached_property
    def shown(self) -> Run | None:
        """As one run, on the questions that both have."""
        return side_by_side(*self.shown_runs) if self.shown_runs[1:] else self.run

    @property
    def run(self) -> Run | None:
        return next(iter(self.shown_runs), None)

    @property
    def atlas(self) -> Atlas:
        return self.work.workspace.atlas

    @property
    def studies(self) -> list[tuple[Run, ...]]:
        """The runs of each."""
        return studies_among(self.runs)

    @property
    def comparison(self) -> Comparison | None:
        return self.shown.comparison if self.shown else None

    @property
    def questions(self) -> QuestionSet:
        return self.run.spec.questions if self.run else self.work.workspace.questions

    @property
    def demos(self) -> list[Demo] | None:
        """Auto-CoT's, as the comparison used them."""
        fixed = (variant.demonstrations.selections for variant in (self.run.spec.variants if self.run else ()))
        if selections := next(filter(None, fixed), None):
            return [selection.demo for selection in selections if selection.demo]
        return cards.demos if (cards := self.work.workspace.cards) else None

    @property
    def settings(self) -> MethodSettings:
        return self.run.spec.variants[0].settings if self.run else self.method_settings
