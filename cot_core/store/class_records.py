"""A class in the database: its predictions, its polls, its hand-ins and its course. A student is a session's id."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import TypeVar

from cot_core.errors import InputError
from cot_core.store.database import Database

_Row = TypeVar("_Row")


class Standing(IntEnum):
    """Whether a prediction is in the tally. It is stored in the column `late`."""

    COUNTED = 0
    LATE = 1  # made after the reveal
    APART = 2  # the lecturer's, or made before the lesson was put to the class


@dataclass(frozen=True)
class Predicted:
    """`is_right` is None for a poll. A prediction `is_late` if the result had been revealed."""

    lesson: str
    option: str
    is_right: bool | None
    is_late: bool


@dataclass(frozen=True)
class Score:
    """One column of one run. `origin` says where its replies came from.

    Of the `asked` questions, `missing` were not reached, since the run was under way or stopped. `failed` ones are
    not among the `graded`.
    """

    run: str
    column: str
    model: str
    origin: str
    right: int
    graded: int
    asked: int = 0
    missing: int = 0
    cut_off: int = 0
    failed: int = 0

    @property
    def progress(self) -> str:
        """Empty if it is finished. An unfinished column has no score."""
        answered = self.asked - self.missing - self.failed
        return f"unfinished: {answered:,} of {self.asked:,} questions answered" if self.missing else ""


@dataclass(frozen=True)
class HandIn:
    """As things stood when it was handed in. Its predictions and scores are stored as lists, in their fields' order."""

    id: str
    student: str
    name: str
    note: str
    time: float
    predictions: tuple[Predicted, ...]
    scores: tuple[Score, ...]


class ClassRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def predict(self, lesson: str, student: str, key: str, *, apart: bool = False) -> None:
        standing = Standing.LATE if self.polls().get(lesson) else Standing.APART if apart else Standing.COUNTED
        self._database.write("INSERT OR REPLACE INTO predictions VALUES (?, ?, ?, ?)", lesson, student, key, standing)

    def predictions_of(self, student: str) -> dict[str, tuple[str, Standing]]:
        """By lesson: the option's key, and whether it is counted."""
        rows = self._database.read("SELECT lesson, option, late FROM predictions WHERE student = ?", student)
        return {lesson: (key, Standing(late)) for lesson, key, late in rows}

    def set_apart(self, student: str) -> None:
        self._database.write("UPDATE predictions SET late = ? WHERE student = ? AND NOT late", Standing.APART, student)

    def tally(self, lesson: str) -> Counter[str]:
        query = "SELECT option, count(*) FROM predictions WHERE lesson = ? AND NOT late GROUP BY option"
        return Counter(dict(self._database.read(query, lesson)))

    def polls(self) -> dict[str, bool]:
        """Whether each lesson that was put to the class is revealed. The latest comes last."""
        return {name: bool(shown) for name, shown in self._database.read("SELECT * FROM polls ORDER BY rowid")}

    def set_poll(self, lesson: str, *, revealed: bool, afresh: bool = False) -> None:
        """A poll that opens counts nobody who has seen its result, unless it is to begin `afresh` for everyone."""
        with self._database.writing() as database:
            if not revealed and self.polls().get(lesson) is not False:
                database.execute(
                    "UPDATE predictions SET late = ? WHERE lesson = ? AND NOT late", (Standing.APART, lesson)
                )
            if afresh:
                database.execute("DELETE FROM predictions WHERE lesson = ?", (lesson,))
            database.execute("DELETE FROM polls WHERE lesson = ?", (lesson,))
            database.execute("INSERT INTO polls VALUES (?, ?)", (lesson, revealed))

    def hand_in(self, work: HandIn, experiment: bytes) -> None:
        lists = (json.dumps([astuple(each) for each in part]) for part in (work.predictions, work.scores))
        row = work.id, work.student, work.name, work.note, work.time, *lists, experiment
        self._database.write("INSERT INTO hand_ins VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def hand_ins(self, student: str | None = None) -> list[HandIn]:
        """Everyone's, or one student's. The earliest comes first."""
        query = """SELECT id, student, name, note, time, predictions, scores FROM hand_ins
            WHERE ?1 IS NULL OR student = ?1 ORDER BY time"""
        return [
            HandIn(key, owner, name, note, time, _loaded(Predicted, predictions), _loaded(Score, scores))
            for key, owner, name, note, time, predictions, scores in self._database.read(query, student)
        ]

    def count_hand_ins(self) -> int:
        return self._database.read("SELECT count(*) FROM hand_ins")[0][0]

    def experiment_in(self, hand_in: str) -> tuple[str, bytes]:
        """With its student's name."""
        if not (found := self._database.read("SELECT name, experiment FROM hand_ins WHERE id = ?", hand_in)):
            raise InputError("That hand-in is gone.")
        return found[0]

    def delete_hand_in(self, hand_in: str) -> None:
        self._database.write("DELETE FROM hand_ins WHERE id = ?", hand_in)

    def course(self) -> bytes | None:
        return next((file for (file,) in self._database.read("SELECT file FROM class_course")), None)

    def hosts_course(self) -> dict[str, str]:
        """The versions of the lessons that the lab had been started with, when the lecturer last gave a course."""
        return next((json.loads(text) for (text,) in self._database.read("SELECT versions FROM hosts_course")), {})

    def set_course(self, file: bytes | None, hosts_course: Mapping[str, str]) -> None:
        with self._database.writing() as database:
            database.execute("DELETE FROM hosts_course")
            database.execute("INSERT INTO hosts_course VALUES (?)", (json.dumps(hosts_course),))
            database.execute("DELETE FROM class_course")
            if file:
                database.execute("INSERT INTO class_course VALUES (?)", (file,))

    def clear(self) -> None:
        """All but the course."""
        with self._database.writing() as database:
            for table in ("predictions", "polls", "hand_ins"):
                database.execute(f"DELETE FROM {table}")


def part_from_those_gone(database: sqlite3.Connection) -> None:
    """The class keeps the records of a session that has ended, but the next person on that browser is someone else."""
    for table in ("predictions", "hand_ins"):
        database.execute(
            f"""UPDATE {table} SET student = 'gone ' || hex(randomblob(8))
            WHERE student NOT LIKE 'gone %' AND student NOT IN (SELECT id FROM sessions)"""
        )


def _loaded(kind: type[_Row], text: str) -> tuple[_Row, ...]:
    return tuple(kind(*values) for values in json.loads(text))
