"""All that a visitor has made, but for the runs. Frozen values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Literal

from cot_core.chains.inspection import Inspection
from cot_core.clustering.atlas import Atlas
from cot_core.clustering.embedding import Vectors
from cot_core.clustering.projection import Layout
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo import Demo
from cot_core.models.catalog import ModelSpec
from cot_core.prompts.prompt import THINK, PromptStyle
from cot_core.questions.columns import Columns
from cot_core.questions.question import AnswerType, Question, QuestionSet
from cot_core.runs.correction import Correction
from cot_core.runs.rereading import demo_for, source_of
from cot_core.runs.run import Run, new_id


@dataclass(frozen=True, eq=False)
class Upload:
    """A file as it came, and how it is read. `headings` are its columns' names, and `preview` its first rows."""

    name: str
    content: bytes
    headings: tuple[str, ...] = ()
    columns: Columns | None = None
    answer_type: AnswerType | None = None
    header_row: int | None = None
    preview: tuple[tuple[int, tuple[str, ...]], ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """`sample` names a sample or a benchmark."""

    questions: QuestionSet
    vectors: Vectors
    upload: Upload | None = None
    sample: str = ""


@dataclass(frozen=True)
class Cards:
    """Auto-CoT's demonstrations. `built` are they before the user's changes, by `authors`, or None if imported."""

    selections: tuple[Selection, ...]
    built: tuple[Selection, ...]
    authors: tuple[ModelSpec | Literal["gold"] | None, ...]

    def is_own(self, slot: int) -> bool:
        return self.is_changed(slot) or self.authors[slot] is None

    @property
    def has_own(self) -> bool:
        return any(map(self.is_own, range(len(self.selections))))

    def is_changed(self, slot: int) -> bool:
        return slot >= len(self.built) or self.selections[slot] != self.built[slot]

    @property
    def demos(self) -> list[Demo]:
        return [selection.demo for selection in self.selections if selection.demo]

    def on(self, pool: QuestionSet) -> "Cards":
        """For the pool as it now is. A card that is left with no answer is to be built again."""

        def demo_now(demo: Demo | None) -> Demo | None:
            if not (demo and demo.source == "gold" and (known := source_of(demo, pool))):
                return demo and demo_for(demo, pool)
            if not known.rationale or known.gold is None:
                return None
            rationale = f"{THINK} {known.rationale.removeprefix(THINK)}"
            return replace(demo, question=known.without_gold(), rationale=rationale, answer=known.gold)

        def selection_now(old: Selection) -> Selection:
            rejected = tuple(replace(loser, demo=demo_now(loser.demo)) for loser in old.rejected)
            new = replace(old, demo=demo_now(old.demo), rejected=rejected)
            is_spent = old.demo != new.demo and not (new.demo and (new.demo.answer is not None or new.overruled))
            return Selection(old.cluster, None) if is_spent else new

        selections, built = (tuple(map(selection_now, each)) for each in (self.selections, self.built))
        return self if (selections, built) == (self.selections, self.built) else Cards(selections, built, self.authors)


@dataclass(frozen=True, eq=False)
class Workspace:
    """One set of questions under one pool, k and seed, and what was done with it.

    `atlas` is the pool's. `test` holds the questions to answer if they are not the pool: the whole dataset
    beside an uploaded `pool`, or the part that was split off. The map has the pool's points, then the test's.
    """

    dataset: Dataset
    atlas: Atlas
    layout: Layout
    pool: Dataset | None = None
    test: QuestionSet | None = None
    test_clusters: tuple[int, ...] = ()
    selected: int = 0
    cards: Cards | None = None
    run: str | None = None  # the comparison that is shown
    test_size: int = 0  # as it was asked for, if the dataset is split

    @property
    def questions(self) -> QuestionSet:
        return self.test or self.atlas.question_set

    @property
    def has_images(self) -> bool:
        return self.questions.has_images or self.atlas.question_set.has_images

    @property
    def mapped(self) -> tuple[Question, ...]:
        return self.atlas.questions + (self.test.questions if self.test else ())

    @cached_property
    def correction(self) -> Correction:
        return Correction(self.dataset.questions, *([self.pool.questions] if self.pool else []))

    def cluster_of(self, position: int) -> int:
        beyond = position - len(self.atlas.questions)
        return self.atlas.cluster_of[position] if beyond < 0 else self.test_clusters[beyond]

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal where the clusters are, whatever the gold answers say."""
        atlas = self.atlas
        return atlas.k, atlas.seed, atlas.encoder, atlas.question_set.signature, self.questions.signature


@dataclass(frozen=True)
class Column:
    """A variant that the user has added to the comparison. What is None follows the page's own choice."""

    name: str
    method: str
    model: ModelSpec | None = None
    prompt: PromptStyle = field(default_factory=PromptStyle)
    k: int | None = None
    author: ModelSpec | Literal["gold", "itself"] | None = None


@dataclass(frozen=True, eq=False)
class Work:
    """The current workspace and picture are the last. `fields` are the page's controls and drafts, as typed.

    Each of `pictures` is a run of one question, which was asked in the Multimodal tab.
    """

    workspaces: tuple[Workspace, ...]
    pictures: tuple[Run, ...] = ()
    columns: tuple[Column, ...] = ()
    written: Mapping[AnswerType, tuple[Demo, ...]] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)
    predictions: Mapping[str, str] = field(default_factory=dict)
    inspections: tuple[Inspection, ...] = ()

    @property
    def workspace(self) -> Workspace:
        return self.workspaces[-1]

    @property
    def picture(self) -> Run:
        return self.pictures[-1]

    def columns_with(self, others: Iterable[Column]) -> tuple[Column, ...]:
        """One that has the name of another column gets a number."""
        columns = {column.name: column for column in self.columns}
        for other in others:
            names = (f"{other.name} {number}" if number > 1 else other.name for number in count(1))
            renamed = (replace(other, name=name) for name in names)
            new = next(column for column in renamed if columns.get(column.name, column) == column)
            columns[new.name] = new
        return tuple(columns.values())

    def pictures_with(self, others: Sequence[Run]) -> tuple[Run, ...]:
        """Those come last. Where one has the id of a picture with other answers, both stay."""
        theirs, kept = {picture.id: picture for picture in others}, []
        for picture in self.pictures:
            if not (twin := theirs.get(picture.id)):
                kept.append(picture)
            elif _replies_in(picture) - _replies_in(twin):
                kept.append(replace(picture, id=new_id()))
        return (*kept, *others)


def _replies_in(run: Run) -> set[tuple[str, str]]:
    return {(name, answer.output) for name, _, answer in run.results}
