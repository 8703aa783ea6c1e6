"""Everything that one visitor has made. Models are shared by the process; none of this is."""

from dataclasses import dataclass, field
from threading import Event as Flag

from cot_core.demos.atlas import Atlas, build_atlas
from cot_core.demos.auto_cot import Selection, select_all
from cot_core.demos.embedding import Vectors
from cot_core.demos.pool import Pool
from cot_core.demos.projection import Layout
from cot_core.demos.rules import Rules
from cot_core.experiments.comparison import compare
from cot_core.experiments.recording import load_recording
from cot_core.experiments.results import Comparison, Row
from cot_core.methods.registry import methods_with_demos
from cot_core.models.runner import last
from cot_core.models.stored import StoredModel
from cot_core.multimodal.examples import EXAMPLES
from cot_core.questions.columns import Columns
from cot_core.questions.question import QuestionSet
from cot_core.questions.table import Table
from cot_ui.settings import ModelSettings
from cot_ui.web.viewing import Viewing

_WORKS_KEPT = 10


@dataclass(eq=False)
class Source:
    """A set of questions. `table` is there if its columns can be corrected."""

    question_set: QuestionSet
    vectors: Vectors
    layout: Layout
    table: Table | None = None
    columns: Columns | None = None


@dataclass(eq=False)
class Work:
    """What has been done with one set under one k and seed."""

    source: Source
    atlas: Atlas
    selected: int = 0
    selections: tuple[Selection, ...] | None = None
    built: tuple[Selection, ...] = ()  # the selections before the user's changes
    answered: dict[int, Row] = field(default_factory=dict)
    shown: Row | None = None
    just_picked: bool = False
    near_typed: int | None = None  # the question most like the last typed one
    comparison: Comparison | None = None
    compared_with: tuple[Selection, ...] | None = None

    def keep(self, comparison: Comparison) -> None:
        self.answered.update({row.position: row for row in comparison.rows if row.position is not None})

    def select(self, position: int) -> None:
        self.selected = position
        self.shown = self.answered.get(position)

    def pick(self, position: int) -> None:
        """The user has turned to this question."""
        self.select(position)
        self.just_picked = True


class Visitor:
    # No dataclass: Gradio would take it apart for the page's configuration, key and all.
    def __init__(self, settings: ModelSettings, model: StoredModel, work: Work, viewing: Viewing) -> None:
        self.settings = settings
        self.model = model
        self.works = [work]  # the current one last
        self.rules = self.usual_rules()
        self.viewing = viewing
        self.listed = "all"  # which questions of a comparison to list
        self._stops: dict[str, Flag] = {}

    @property
    def work(self) -> Work:
        return self.works[-1]

    def open(self, source: Source, k: int, seed: int) -> None:
        """Turn to a set, k and seed. Work that was done under them before comes back."""
        same = (work for work in self.works if work.source is source and (work.atlas.k, work.atlas.seed) == (k, seed))
        work = next(same, None) or Work(source, build_atlas(source.question_set, source.vectors, k, seed))
        if work is not self.work:
            self.stop("demos", "one", "many")
            before = self.usual_rules()
            # Sliding k passes many values; only those with something done under them are worth a place.
            used = [other for other in self.works if other is not work and (other.selections or other.comparison)]
            self.works = [*used, work][-_WORKS_KEPT:]
            self._follow(before)

    def use(self, settings: ModelSettings, model: StoredModel) -> None:
        before = self.usual_rules()
        self.settings, self.model = settings, model
        self._follow(before)

    def usual_rules(self) -> Rules:
        return Rules.suited_to(self.work.source.question_set.answer_type, chats=self.model.chats)

    def start(self, job: str) -> Flag:
        """The stop flag for a new run, which ends the last run of that kind."""
        self.stop(job)
        self._stops[job] = Flag()
        return self._stops[job]

    def stop(self, *jobs: str) -> None:
        for job in jobs:
            if job in self._stops:
                self._stops[job].set()

    def _follow(self, usual_before: Rules) -> None:
        if self.rules == usual_before:  # rules that the user has set stay
            self.rules = self.usual_rules()

    def __deepcopy__(self, memo: object) -> "Visitor":
        """Gradio copies the opening visitor for each new one. Frozen values are shared."""
        work = Work(**{**vars(self.work), "answered": dict(self.work.answered)})
        return Visitor(self.settings, self.model, work, Viewing(self.viewing.image, self.viewing.item))


def opening_visitor(settings: ModelSettings) -> Visitor:
    """The sample, with the recorded demonstrations and comparison replayed."""
    recording = load_recording()
    atlas, replay = recording.atlas, ModelSettings(recording.model).open().with_recording(recording.replies)
    found = last(select_all(Pool(atlas, replay.budget), replay, Rules())).results
    selections = tuple(found[cluster] for cluster in sorted(found))
    comparison = last(compare(recording.plan, replay)).comparison
    source = Source(atlas.question_set, atlas.vectors, recording.layout)
    work = Work(source, atlas, 0, selections, selections, comparison=comparison, compared_with=selections)
    work.keep(comparison)
    disputed = (row for row in comparison.rows if row.disagree(methods_with_demos()))
    work.select(next(disputed, comparison.rows[0]).position or 0)
    item = next(iter(EXAMPLES.values())).item
    return Visitor(settings, settings.open_with_recording(), work, Viewing(item.problem().image, item))
