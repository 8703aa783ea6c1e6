"""lab.sqlite: runs, sessions, spending and the class."""

import logging
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from cot_core import paths
from cot_core.errors import LabError
from cot_core.relocation import DATABASE as FILE
from cot_core.relocation import SECOND_DATABASE
from cot_core.store.joining import add_rows_of_other

_SECONDS_TO_UNDO_A_DELETION = 3600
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
    "the runs of a study": """
        ALTER TABLE runs ADD COLUMN study TEXT NOT NULL DEFAULT '';
        ALTER TABLE runs ADD COLUMN study_id TEXT NOT NULL DEFAULT ''
    """,
}
_log = logging.getLogger(__name__)


class StoreError(LabError):
    """The database cannot be read or written."""


_UNUSABLE = (sqlite3.Error, OSError, StoreError)


class Database:
    """Any thread or process may use it.

    A file that cannot be written is left alone, and `problem` says why. The lab then works on a temporary copy, or on
    an empty database if the file cannot be read either.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.problem, self._is_readable = path, "", True
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._open(path)
        except _UNUSABLE as error:
            self._cause = getattr(error, "strerror", None) or error.__cause__ or error
            self._open_stand_in()
            verb = "written" if self._is_readable else "used"
            self.problem = f"{FILE} cannot be {verb} ({self._cause}), so new work lasts only until the lab stops."
            _log.warning("%s It is in %s.", self.problem, path.parent)

    def check_readable(self) -> None:
        if not self._is_readable:
            raise StoreError(f"The stored runs cannot be read from {self.path}: {self._cause}.")

    def check_writable(self) -> None:
        if self.problem:
            raise StoreError(f"{self.path} cannot be changed: {self._cause}.")

    def close(self) -> None:
        self._connection.close()

    def _open_stand_in(self) -> None:
        try:
            self._folder = tempfile.TemporaryDirectory(prefix="cot-lab-", ignore_cleanup_errors=True)
            for ending in ("", "-wal"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{self.path}{ending}", Path(self._folder.name, FILE + ending))
            self._open(Path(self._folder.name, FILE))
        except _UNUSABLE:
            self._is_readable = False
            self._open(":memory:")

    def _open(self, path: Path | str) -> None:
        self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        self._connection.executescript(
            """PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
            PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"""
        )
        with self.writing() as database:
            database.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY, applied REAL NOT NULL)")
            database.execute("DELETE FROM migrations WHERE 0")  # a read-only file shows itself only at a write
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
            database.execute("DELETE FROM runs WHERE deleted < ?", (time.time() - _SECONDS_TO_UNDO_A_DELETION,))
            database.execute("DELETE FROM uses WHERE holder NOT IN (SELECT id FROM runs UNION SELECT id FROM sessions)")
            database.execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM uses)")
        self.shrink()

    def shrink(self) -> None:
        """Give freed space back to the disk. A file from before `auto_vacuum` was set has to be rebuilt, once."""
        query = "SELECT NOT auto_vacuum AND 10 * freelist_count > page_count FROM pragma_auto_vacuum, "
        with self._lock, suppress(sqlite3.Error):  # on a full disk the space stays in the file, and is used again
            if self._connection.execute(query + "pragma_freelist_count, pragma_page_count").fetchone()[0]:
                self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def take_in(self, path: Path) -> None:
        """Add the work in another database, and delete that. Done twice, it adds nothing twice."""
        (other := Database(path)).close()  # this gives it the same tables
        other.check_writable()
        with self._lock, _explained():
            self._connection.execute("ATTACH ? AS other", (str(path),))
            try:
                with self.writing() as database:
                    add_rows_of_other(database)
            finally:
                self._connection.execute("DETACH other")
            self._connection.execute("PRAGMA wal_checkpoint(FULL)")  # on the disk before the other copy goes
        path.unlink(missing_ok=True)

    @property
    def size(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        return self.read(query + "pragma_page_size")[0][0]


def keep_blobs(database: sqlite3.Connection, holder: str, blobs: Mapping[str, bytes], used: Iterable[str]) -> None:
    database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs.items())
    database.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?)", ((holder, digest) for digest in used))


def open_database() -> Database:
    return _database(paths.work(FILE))


@cache
def _database(path: Path) -> Database:
    database = Database(path)
    try:
        for second in () if database.problem else sorted(path.parent.glob(f"{SECOND_DATABASE}*.sqlite")):
            database.take_in(second)
    except _UNUSABLE as error:
        _log.warning("Work from the cache folder is still to be added to %s. %s", path, error)
    return database


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f"{FILE} cannot be read or written: {error}.") from error
