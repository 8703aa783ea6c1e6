"""lab.sqlite: runs, sessions, spending and the class."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from cot_core import paths
from cot_core.errors import LabError

FILE = "lab.sqlite"
# A released migration never changes. Add a new one.
MIGRATIONS = {
    "runs, sessions and spending": """
        CREATE TABLE blobs (digest TEXT PRIMARY KEY, body BLOB NOT NULL);
        CREATE TABLE uses (holder TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (holder, digest)) WITHOUT ROWID;
        CREATE INDEX uses_by_digest ON uses (digest);
        CREATE TABLE runs (
            id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, created REAL NOT NULL,
            signature TEXT NOT NULL, questions INTEGER NOT NULL, variants INTEGER NOT NULL,
            answered INTEGER NOT NULL DEFAULT 0, failed INTEGER NOT NULL DEFAULT 0, deleted REAL, record TEXT NOT NULL
        );
        CREATE INDEX runs_by_owner ON runs (owner, created);
        CREATE TABLE results (
            run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, variant TEXT NOT NULL, question TEXT NOT NULL,
            failed INTEGER NOT NULL, record TEXT NOT NULL
        );
        CREATE INDEX results_by_run ON results (run, variant, question, failed);
        CREATE TABLE marks (
            run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, variant TEXT NOT NULL, question TEXT NOT NULL,
            correct INTEGER, PRIMARY KEY (run, variant, question)
        );
        CREATE TABLE sessions (id TEXT PRIMARY KEY, seen REAL NOT NULL, record TEXT NOT NULL);
        CREATE TABLE spending (name TEXT PRIMARY KEY, calls INTEGER NOT NULL)
    """,
    "the class": """
        CREATE TABLE predictions (
            lesson TEXT NOT NULL, student TEXT NOT NULL, option TEXT NOT NULL, late INTEGER NOT NULL,
            PRIMARY KEY (lesson, student)
        );
        CREATE INDEX predictions_by_student ON predictions (student);
        CREATE TABLE polls (lesson TEXT PRIMARY KEY, revealed INTEGER NOT NULL);
        CREATE TABLE hand_ins (
            id TEXT PRIMARY KEY, student TEXT NOT NULL, name TEXT NOT NULL, note TEXT NOT NULL, time REAL NOT NULL,
            predictions TEXT NOT NULL, scores TEXT NOT NULL, experiment BLOB NOT NULL
        );
        CREATE TABLE class_course (file BLOB NOT NULL)
    """,
    "the host's course, as the lecturer last saw it": "CREATE TABLE hosts_course (versions TEXT NOT NULL)",
}
_log = logging.getLogger(__name__)


class StoreError(LabError):
    """The database cannot be read or written."""


class Database:
    """Any thread or process may use it. If the file is unusable, it is left alone, and `problem` says why."""

    def __init__(self, path: Path) -> None:
        self.problem = ""
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._open(path)
        except (sqlite3.Error, OSError, StoreError) as error:
            cause = getattr(error, "strerror", None) or error.__cause__ or error
            self.problem = f"{FILE} cannot be used ({cause}), so runs and sessions last only until the lab stops."
            _log.warning("%s It is in %s.", self.problem, path.parent)
            self._open(":memory:")

    def _open(self, path: Path | str) -> None:
        self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;PRAGMA secure_delete = ON"
        )
        with self.writing() as database:
            database.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY, applied REAL NOT NULL)")
            applied = {name for (name,) in database.execute("SELECT name FROM migrations")}
            if applied - set(MIGRATIONS):
                raise StoreError("a newer version of CoT Lab wrote it")
            for name in (name for name in MIGRATIONS if name not in applied):
                for statement in MIGRATIONS[name].split(";"):
                    database.execute(statement)
                database.execute("INSERT INTO migrations VALUES (?, ?)", (name, time.time()))

    def read(self, statement: str, *values: object) -> list[Any]:
        with self._lock, _explained():
            return self._connection.execute(statement, values).fetchall()

    def write(self, statement: str, *values: object) -> None:
        with self.writing() as database:
            database.execute(statement, values)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, _explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def blob(self, digest: str) -> bytes:
        return self.read("SELECT body FROM blobs WHERE digest = ?", digest)[0][0]

    def blobs_of(self, holder: str) -> dict[str, bytes]:
        return dict(self.read("SELECT digest, body FROM uses JOIN blobs USING (digest) WHERE holder = ?", holder))

    def collect_garbage(self) -> None:
        with self.writing() as database:
            database.execute("DELETE FROM uses WHERE holder NOT IN (SELECT id FROM runs UNION SELECT id FROM sessions)")
            database.execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM uses)")

    @property
    def size(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        return self.read(query + "pragma_page_size")[0][0]


def keep_blobs(database: sqlite3.Connection, holder: str, blobs: Mapping[str, bytes], used: Iterable[str]) -> None:
    database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs.items())
    database.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?)", ((holder, digest) for digest in used))


def open_database() -> Database:
    return _database(paths.home())


@cache
def _database(folder: Path) -> Database:
    return Database(folder / FILE)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f"{FILE} cannot be read or written: {error}.") from error
