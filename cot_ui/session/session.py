"""One visitor. Only commands and their jobs change a session, one at a time, and each change is a new revision."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cot_core import InputError, LabError, ModelSpec
from cot_core.lessons.evidence import Evidence
from cot_core.lessons.lesson import Course, Lesson
from cot_core.models.stored import StoredModel
from cot_core.runs.run import Run
from cot_core.store.database import Database, StoreError
from cot_core.store.runs import RunStore
from cot_core.store.work import Upload, Work, Workspace
from cot_ui.session.classroom import Classroom
from cot_ui.session.hosting import Hosting
from cot_ui.session.jobs import Jobs
from cot_ui.session.opening import opening_work
from cot_ui.session.state import Screen, State, StateStore, Undo

_MOST_UNDONE, _MOST_RUNS_OPEN = 20, 6
_Value = TypeVar("_Value")
_log = logging.getLogger(__name__)


class Session:
    """`keys` are the visitor's own, by address. They stay in memory, as do a lecturer's sign-in and `prices`.

    So does `evidence`, which is that of the lessons that were run live.
    """

    def __init__(
        self, session_id: str, hosting: Hosting, database: Database, classroom: Classroom | None = None
    ) -> None:
        self.id, self.hosting, self.database, self.classroom = session_id, hosting, database, classroom
        self.is_lecturer = False
        self.login_name = ""
        self.address = ""  # at which students can reach the lab, once a lecturer has signed in
        self.lock = threading.RLock()
        self.revision = time.time_ns() // 1000  # so that it goes on rising after a restart
        self.seen = time.time()
        self.listeners: set[Callable[[], object]] = set()
        self.jobs = Jobs(self.changing)
        self.runs = RunStore(database, session_id, self._runs_of_lessons)
        self.keys: dict[str, str] = {}
        self.evidence: dict[Lesson, Evidence] = {}
        self.prices: dict[str, Any] = {}
        self.unread: Upload | None = None  # a file that was refused, and that other columns could rescue
        self.problem = database.problem
        self.is_over = False
        self._store = StateStore(database, session_id)
        self._open_runs: dict[str, Run] = {}
        self._runs_in_use = WeakValueDictionary[str, Run]()  # a study may show more than are kept open
        self._memos: dict[str, tuple[tuple[object, ...], Any]] = {}
        self.state = self._saved = self._restored()

    @property
    def work(self) -> Work:
        return self.state.work

    @property
    def workspace(self) -> Workspace:
        return self.state.work.workspace

    @property
    def model(self) -> ModelSpec:
        """The one that answers the open questions."""
        return self.state.model.suited_to(self.workspace.questions, self.workspace.atlas.question_set)

    @property
    def given_course(self) -> Course:
        """What every visitor has."""
        return self.classroom.course if self.classroom else self.hosting.course or Course()

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            finally:
                self.revision += 1
                self._save()
                for listen in list(self.listeners):
                    listen()

    def set_state(self, **parts: Any) -> None:
        self.state = replace(self.state, **parts)

    def set_work(self, **parts: Any) -> None:
        self.set_state(work=replace(self.work, **parts))

    def set_fields(self, fields: Mapping[str, str | None]) -> None:
        """None gives a field its usual value again."""
        self.set_work(fields={name: text for name, text in {**self.work.fields, **fields}.items() if text is not None})

    def show_screen(self, screen: Screen) -> None:
        """With none, the tabs. Either way, the visitor has found their way past the first screen."""
        self.set_fields({"welcome": "folded", **({} if screen == self.state.screen else {"undo-seen": "on"})})
        self.set_state(screen=screen)

    def workspace_like(self, old: Workspace) -> Workspace | None:
        """As it is now, which is how a late result finds its place."""
        return next((workspace for workspace in self.work.workspaces if workspace.key == old.key), None)

    def set_workspace(self, old: Workspace, **parts: Any) -> None:
        workspaces = (replace(each, **parts) if each.key == old.key else each for each in self.work.workspaces)
        self.set_work(workspaces=tuple(workspaces))

    def offer_undo(self, undo: Undo) -> None:
        self.set_state(undo=(*self.state.undo, undo)[-_MOST_UNDONE:])
        self.set_fields({"undo-seen": None})

    def open_model(self, spec: ModelSpec, *, reuse: bool | None = None) -> StoredModel:
        reuse = self.state.reuse if reuse is None else reuse
        return self.hosting.open_model(spec, self.database, self.id, reuse=reuse, key=self.keys.get(spec.base_url))

    def run(self, run_id: str) -> Run:
        with self.lock:
            self.hold(self._runs_in_use.get(run_id) or self.runs.open(run_id))
            return self._open_runs[run_id]

    def run_if_any(self, run_id: str | None) -> Run | None:
        try:
            return self.run(run_id) if run_id else None
        except InputError:  # it has been deleted
            return None

    def hold(self, run: Run) -> None:
        """Keep a run in memory, as it now is in the store."""
        self._open_runs.pop(run.id, None)
        self._open_runs[run.id] = self._runs_in_use[run.id] = run
        busy = {job.subject for job in self.jobs.running.values()}
        for stale in [run_id for run_id in self._open_runs if run_id not in busy][:-_MOST_RUNS_OPEN]:
            del self._open_runs[stale]

    def release(self, run_id: str) -> None:
        self._open_runs.pop(run_id, None)
        self._runs_in_use.pop(run_id, None)

    def memo(self, name: str, inputs: tuple[object, ...], make: Callable[[], _Value]) -> _Value:
        """`make` is called again only when the inputs have changed."""
        if name not in self._memos or self._memos[name][0] != inputs:
            self._memos[name] = inputs, make()
        return self._memos[name][1]

    def _runs_of_lessons(self) -> Iterator[Run]:
        lessons = *self.state.course.lessons, *self.given_course.lessons
        return (lesson.material.run for lesson in lessons if lesson.material.run)

    def _restored(self) -> State:
        host = self.hosting.host
        fresh = State(opening_work(), host.spec, (host.spec,), host.reuse)
        try:
            state = self._store.load() or fresh
        except (LabError, LookupError, ValueError, TypeError):
            _log.exception("A stored session cannot be read")
            self.problem = "Your last session cannot be read, so this is a new one. Your runs are still listed."
            return fresh
        if state.host != host.spec:  # the lab was started with another model, which is then the one that is meant
            state = replace(state, host=host.spec, models=(*(m for m in state.models if m != host.spec), host.spec))
        return replace(state, reuse=state.reuse and host.reuse)

    def _save(self) -> None:
        if self.state is not self._saved and not self.is_over:
            try:
                self._store.save(self.state, time.time())
                self._saved = self.state
                self.problem = "" if self.problem.startswith("Your work is not") else self.problem
            except StoreError as error:
                self.problem = f"Your work is not being kept. {error} Use Save experiment."
