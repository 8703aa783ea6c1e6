"""What the sessions of a class share: the lecturer's password, the class's records and its course."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from cot_core import InputError
from cot_core.lessons.course_file import open_course, save_course
from cot_core.lessons.lesson import Course
from cot_core.lessons.merging import merged, versions_of
from cot_core.store.class_records import ClassRecords
from cot_core.store.database import Database

if TYPE_CHECKING:
    from cot_ui.session.session import Session

_GUESSES_FOR_ONE, _GUESSES_IN_ALL, _SECONDS_COUNTED = 5, 100, 60
_log = logging.getLogger(__name__)


class Classroom:
    """`course` is what the class has: the `hosts` course, with the lecturer's changes. Hold `giving` to change it."""

    def __init__(
        self, password: str, database: Database, hosts: Course | None, present: Callable[[], Iterable["Session"]]
    ) -> None:
        self.records, self._hosts = ClassRecords(database), hosts
        self.course = self._stored_course()
        self.giving = threading.Lock()
        self._password, self._present = password, present
        self._lock, self._wrong_guesses = threading.Lock(), list[tuple[float, str]]()
        # A command holds its own session's lock, so it must not wait for another's.
        self._messenger = ThreadPoolExecutor(1)

    def check_password(self, typed: str, visitor: str) -> None:
        """Anyone can have a new session, so guesses are counted for the whole lab too."""
        with self._lock:
            now = time.monotonic()
            recent = self._wrong_guesses = [guess for guess in self._wrong_guesses if now - guess[0] < _SECONDS_COUNTED]
            if len(recent) >= _GUESSES_IN_ALL or [who for _, who in recent].count(visitor) >= _GUESSES_FOR_ONE:
                raise InputError("There have been too many wrong passwords. Wait a minute.")
            if not secrets.compare_digest(typed.encode(errors="replace"), self._password.encode(errors="replace")):
                recent.append((now, visitor))
                raise InputError("That is not the lecturer's password.")

    def set_course(self, course: Course) -> None:
        self.records.set_course(save_course(course) if course.lessons else None, versions_of(self._hosts))
        self.course = course

    def redraw(self, *, lecturers_only: bool = False, change: Callable[["Session"], None] = lambda _: None) -> None:
        """Have the open pages show what has changed in the class, after a `change` to each of their sessions."""

        def tell() -> None:
            for session in self._present():
                if session.is_lecturer or not lecturers_only:
                    with session.changing():
                        change(session)

        self._messenger.submit(tell)

    def _stored_course(self) -> Course:
        """The lab may have been started with another course since the lecturer gave theirs."""
        hosts = self._hosts or Course()
        try:
            given = open_course(Path("The class's course"), file) if (file := self.records.course()) else Course()
        except InputError as error:
            _log.warning("%s Give the lessons to the class again.", error)
            return hosts
        return merged(self.records.hosts_course(), hosts, given)
