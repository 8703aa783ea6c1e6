"""What a session keeps, and its stored form."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal

from cot_core import ModelSpec
from cot_core.chains.inspection import Inspection
from cot_core.demos.demo import Demo
from cot_core.lessons.course_file import COURSE_RECORDS
from cot_core.lessons.lesson import Course
from cot_core.lessons.merging import Versions
from cot_core.questions.question import AnswerType
from cot_core.runs.run import Run, new_id
from cot_core.store.codec import Decoder, Encoder
from cot_core.store.database import Database, keep_blobs
from cot_core.store.joining import SET_ASIDE
from cot_core.store.old_findings import runs_among
from cot_core.store.records import RECORDS, Record
from cot_core.store.runs import RunStore
from cot_core.store.work import Column, Work, Workspace
from cot_ui.session.opened import Opened

Screen = Literal["", "lessons", "lesson", "lesson-form", "class"]


@dataclass(frozen=True, eq=False)
class Undo:
    """What a command replaced. Undoing it puts back each part that is given."""

    label: str
    workspace: Workspace | None = None
    cards_of: Workspace | None = None
    picture: Run | None = None
    columns: tuple[Column, ...] | None = None
    written: Mapping[AnswerType, tuple[Demo, ...]] | None = None
    fields: Mapping[str, str] | None = None
    deleted_run: str | None = None
    inspection: Inspection | None = None
    course: Course | None = None
    predictions: Mapping[str, str] | None = None


@dataclass(frozen=True, eq=False)
class State:
    """`models` are those that were applied, the current one last; `host` was the lab's own at the time.

    `focus` is the run and the question id whose answers Compare shows. `against` is a run to set beside the shown one.
    A `screen` takes the place of the tabs. `course` has the visitor's own lessons.
    `class_course` has the versions of the class's lessons that those last took in; only one who has signed in as the
    lecturer has any. `opened` is what the latest experiment file brought.
    """

    work: Work
    host: ModelSpec
    models: tuple[ModelSpec, ...]
    reuse: bool = True
    tab: str = "questions"
    lesson: str | None = None
    focus: tuple[str, str] | None = None
    against: str | None = None
    undo: tuple[Undo, ...] = ()
    screen: Screen = ""
    course: Course = field(default_factory=Course)
    class_course: Versions | None = None
    opened: Opened | None = None

    @property
    def has_taught(self) -> bool:
        return self.class_course is not None

    @property
    def model(self) -> ModelSpec:
        return self.models[-1]

    def joined_with(self, other: "State") -> "State":
        """Nothing of its own is replaced. Where both have changed the cards of a set, Undo gives the other's."""
        mine, theirs, undo = self.work, other.work, list(self.undo)
        workspaces = {each.key: each for each in theirs.workspaces}
        for own in mine.workspaces:
            twin = workspaces.pop(own.key, own)
            changed = [each.cards for each in (own, twin) if each.cards and each.cards.has_own]
            workspaces[own.key] = replace(own, cards=next(iter(changed), own.cards or twin.cards))
            if changed[1:] and own.cards != twin.cards:
                undo.append(Undo("Other demonstrations of yours were set aside.", cards_of=twin))
        work = replace(
            mine,
            workspaces=tuple(workspaces.values()),
            pictures=theirs.pictures_with(mine.pictures),
            columns=mine.columns_with(theirs.columns),
            written={**theirs.written, **mine.written},
            fields={**theirs.fields, **mine.fields},
            predictions={**theirs.predictions, **mine.predictions},
            inspections=tuple({each.key: each for each in (*theirs.inspections, *mine.inspections)}.values()),
        )
        lessons = tuple({each.name: each for each in (*other.course.lessons, *self.course.lessons)}.values())
        course = replace(self.course if self.course.lessons else other.course, lessons=lessons)
        return replace(self, work=work, undo=tuple(undo), course=course)


_RECORDS = (
    *RECORDS,
    *COURSE_RECORDS,
    Record(
        "Undo",
        Undo,
        "label workspace cards_of -study picture columns written fields deleted_run inspection course predictions",
        shared=True,
    ),
    Record("Opened", Opened, "before after runs earlier_runs", shared=True),
    Record("State", State, "work host models reuse tab lesson focus against undo screen course class_course opened"),
)


class StateStore:
    """One session's row. Saving costs only what has changed."""

    def __init__(self, database: Database, session_id: str) -> None:
        self._database, self._id = database, session_id
        self._encoder = Encoder(_RECORDS)
        self._used: set[str] | None = None
        self._saved: tuple[str] | None = None
        self._joined: list[tuple[str]] = []

    def load(self) -> State | None:
        query = "SELECT id, record FROM sessions WHERE id = ? OR id GLOB ? ORDER BY id"
        rows = self._database.read(query, self._id, f"{self._id}{SET_ASIDE}*")
        decoders = [Decoder(self._database.blobs_of(name).__getitem__, _RECORDS) for name, _ in rows]
        states = [decoder.decode(record) for decoder, (_, record) in zip(decoders, rows, strict=True)]
        self._joined = [(name,) for name, _ in rows[1:]]
        state = reduce(State.joined_with, states) if states else None
        if state and (runs := runs_among((part for decoder in decoders for part in decoder.retired), new_id())):
            for run in runs:
                RunStore(self._database, self._id).add(run)
            self.save(state, time.time())  # without the old findings, so that they are not added twice
        return state

    def save(self, state: State, seen: float) -> None:
        record, used = self._encoder.encode(state)
        with self._database.writing() as database:
            stored = database.execute("SELECT record FROM sessions WHERE id = ?", (self._id,)).fetchone()
            if self._used is None or stored != self._saved:  # another lab on the same folder has saved in between
                if self._used is not None:
                    self._encoder = Encoder(_RECORDS)
                    self._encoder.encode(state)
                self._used = {
                    name for (name,) in database.execute("SELECT digest FROM uses WHERE holder = ?", (self._id,))
                }
            database.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", (self._id, seen, record))
            database.executemany("DELETE FROM sessions WHERE id = ?", self._joined)
            keep_blobs(database, self._id, self._encoder.blobs, used - self._used)
            unused = ((self._id, name) for name in self._used - used)
            database.executemany("DELETE FROM uses WHERE holder = ? AND digest = ?", unused)
        self._used, self._saved = used, (record,)
        self._encoder.blobs.clear()
        self._encoder.forget_unused()
