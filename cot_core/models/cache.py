"""Keep replies in SQLite, so that a repeated or interrupted run pays only for what is missing."""

import hashlib
import json
import logging
import sqlite3
import threading
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter

from cot_core.models.protocol import Reply, Request

FORMAT = 1
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last: other columns
_NO_WRITING = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_OPTIONAL = ("logprobs", "engine", "chances", "fusion")
_REPLIES = TypeAdapter(Reply)
_log = logging.getLogger(__name__)


class ReplyCache:
    """No fault here ends a run. A damaged file is set aside and begun anew, and a read-only one is still read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._warned = False

    def get(self, fingerprint: str, request: Request) -> Reply | None:
        rows = self._execute("SELECT CAST(reply AS BLOB) FROM replies WHERE key = ?", _key(fingerprint, request))
        with suppress(IndexError, ValueError, TypeError, AttributeError):  # a damaged row is a miss, and is replaced
            reply = _REPLIES.validate_python({**json.loads(rows[0][0]), "origin": "cached"})
            if reply.finish in ("stop", "length"):
                return reply
        return None

    def put(self, fingerprint: str, request: Request, reply: Reply) -> None:
        if reply.finish != "error":
            stored = json.dumps(stored_fields(reply))
            self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", _key(fingerprint, request), stored)

    def _execute(self, statement: str, *values: str) -> list[tuple[bytes]]:
        with self._lock:
            try:
                try:
                    return self._connected().execute(statement, values).fetchall()
                except sqlite3.Error as error:
                    if _code(error) not in _DAMAGE:
                        raise
                    self._set_aside()
                    return self._connected().execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                if not self._warned:
                    _log.warning("New replies are not kept: the cache %s cannot take them (%s).", self._path, error)
                self._warned = True
                return []

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._connection = self._open("mode=rwc", prepare=True)
            except sqlite3.Error as error:
                if _code(error) not in _NO_WRITING:
                    raise
                # Even to read, SQLite makes files beside the database, unless they are there or it is immutable.
                has_log = all(Path(f"{self._path}{ending}").exists() for ending in ("-wal", "-shm"))
                self._connection = self._open("mode=ro" if has_log else "mode=ro&immutable=1", prepare=False)
        return self._connection

    def _open(self, mode: str, *, prepare: bool) -> sqlite3.Connection:
        address = f"{self._path.absolute().as_uri()}?{mode}"
        connection = sqlite3.connect(address, uri=True, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            self._inode = self._path.stat().st_ino
            if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise sqlite3.DatabaseError("a newer version of CoT Lab wrote it")
            if prepare:
                connection.executescript(
                    f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
                    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL);"""
                )
        except (sqlite3.Error, OSError):
            connection.close()
            raise
        return connection

    def _set_aside(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            return  # another process has done it
        aside = next(path for number in count(1) if not (path := Path(f"{self._path}.damaged-{number}")).exists())
        for ending in ("-wal", "-shm", "-journal", ""):
            with suppress(FileNotFoundError):
                Path(f"{self._path}{ending}").rename(f"{aside}{ending}")
        _log.warning("The reply cache was damaged. It is set aside as %s, and a new one is begun.", aside)


@cache
def shared_cache(folder: Path) -> ReplyCache:
    return ReplyCache(folder / "replies.sqlite")


def stored_fields(reply: Reply) -> dict[str, object]:
    unset = ["origin", "error", "refused", *(name for name in _OPTIONAL if not getattr(reply, name))]
    return {name: value for name, value in asdict(reply).items() if name not in unset}


def _key(fingerprint: str, request: Request) -> str:
    return hashlib.sha256(f"{fingerprint}\n{request.digest()}".encode()).hexdigest()


def _code(error: sqlite3.Error) -> int:
    """SQLite's primary code, without the detail in the higher bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
