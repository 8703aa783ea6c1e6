"""Who is visiting. On one's own computer there is one session; on a shared lab, one for each browser."""

import hashlib
import threading
import time
from dataclasses import replace

from cot_core import InputError
from cot_core.store.class_records import part_from_those_gone
from cot_core.store.database import Database
from cot_core.store.runs import LOCAL
from cot_ui.session.classroom import Classroom
from cot_ui.session.hosting import Hosting
from cot_ui.session.session import Session

SECONDS_UNTIL_GONE = 150  # a hidden tab is heard from only once a minute
_SECONDS_IN_MEMORY = 600
_MOST_IN_MEMORY = 500
_MOST_QUESTIONS_IN_MEMORY = 150_000  # about 400 MB


class Registry:
    def __init__(self, hosting: Hosting, database: Database) -> None:
        self.hosting, self.database = hosting, database
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._is_closed = False
        password, present = hosting.lecturer_password, lambda: list(self._sessions.values())
        self._classroom = Classroom(password, database, hosting.course, present) if password else None

    def name_of(self, ticket: str, *, is_owner: bool) -> str:
        """A browser keeps a random ticket. Only its hash is stored."""
        return LOCAL if is_owner and not self.hosting.shared else hashlib.sha256(ticket.encode()).hexdigest()[:32]

    def hosting_for(self, *, is_owner: bool) -> Hosting:
        """Whoever reaches one's own lab through a proxy is held to a shared lab's rules."""
        return self.hosting if is_owner else replace(self.hosting, shared=True)

    def find(self, ticket: str, *, is_owner: bool) -> Session:
        name = self.name_of(ticket, is_owner=is_owner)
        with self._lock:
            if self._is_closed:
                raise InputError("The lab has stopped.")
            if name not in self._sessions:
                hosting = self.hosting_for(is_owner=is_owner)
                self._sessions[name] = Session(name, hosting, self.database, self._classroom)
            session = self._sessions[name]
            session.seen = time.time()
        return session

    def end(self, session_id: str) -> None:
        """Delete a visitor's work and runs. What they have spent stays on record, and what they gave the class."""
        if session_id == LOCAL:
            return
        with self._lock:
            if session := self._sessions.pop(session_id, None):
                with session.changing():
                    session.is_over = True
                    _let_go(session)
            with self.database.writing() as database:
                database.execute("DELETE FROM runs WHERE owner = ?", (session_id,))
                database.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
                part_from_those_gone(database)
        self.database.collect_garbage()

    def let_go_of_absent(self) -> None:
        """A visitor's runs stop, and their key and sign-in end, once their page is gone. The owner's go on."""
        for session in list(self._sessions.values()):
            is_gone = session.id != LOCAL and time.time() - session.seen > SECONDS_UNTIL_GONE
            if is_gone and (session.jobs.running or session.keys or session.is_lecturer):
                with session.changing():
                    _let_go(session)

    def tidy(self) -> None:
        """End the sessions that have been away too long, and take idle ones out of memory."""
        now, present = time.time(), list(self._sessions.values())
        with self.database.writing() as database:
            database.executemany("UPDATE sessions SET seen = ? WHERE id = ?", [(s.seen, s.id) for s in present])
            part_from_those_gone(database)
        query = "SELECT id FROM sessions WHERE seen < ? AND id != ?"
        oldest = now - max(self.hosting.hours_kept * 3600, SECONDS_UNTIL_GONE)
        for (expired,) in self.database.read(query, oldest, LOCAL):
            self.end(expired)
        count = questions = 0
        for session in sorted(present, key=lambda session: -session.seen):
            count, questions = count + 1, questions + sum(len(w.mapped) for w in session.work.workspaces)
            with session.lock:
                session.runs.purge(undo.deleted_run for undo in session.state.undo if undo.deleted_run)
            is_crowded = count > _MOST_IN_MEMORY or questions > _MOST_QUESTIONS_IN_MEMORY
            with self._lock:
                is_idle = time.time() - session.seen > (SECONDS_UNTIL_GONE if is_crowded else _SECONDS_IN_MEMORY)
                if is_idle and session.id != LOCAL and not session.jobs.running:
                    self._sessions.pop(session.id, None)
        self.database.collect_garbage()

    def close(self) -> None:
        self._is_closed = True
        for session in list(self._sessions.values()):
            with session.changing():
                session.is_over = True
                _let_go(session)


def _let_go(session: Session) -> None:
    session.keys.clear()
    session.is_lecturer = False
    for place in [place for place in session.jobs.running if place != "hand-in" or session.is_over]:
        session.jobs.stop(place, "Stopped, because the page was closed.")
