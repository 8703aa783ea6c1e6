"""Keep replies in SQLite, so that a repeated or interrupted run pays only for what is missing."""

import hashlib
import json
import logging
import sqlite3
import threading
from dataclasses import asdict
from functools import cache
from pathlib import Path

from cot_core.models.protocol import Reply, Request

FORMAT = 1
_log = logging.getLogger(__name__)


class ReplyCache:
    """A cache that cannot be read or written is reported once; the run goes on without it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._warned = False

    def get(self, fingerprint: str, request: Request) -> Reply | None:
        rows = self._execute("SELECT reply FROM replies WHERE key = ?", _key(fingerprint, request))
        return Reply(**json.loads(rows[0][0]), origin="cached") if rows else None

    def put(self, fingerprint: str, request: Request, reply: Reply) -> None:
        if reply.finish != "error":
            stored = json.dumps(stored_fields(reply))
            self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", _key(fingerprint, request), stored)

    def _execute(self, statement: str, *values: str) -> list[tuple[str]]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                if not self._warned:
                    _log.warning("The reply cache %s cannot be used (%s). Going on without it.", self._path, error)
                self._warned = True
                return []

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
        if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise sqlite3.DatabaseError("a newer version of CoT Lab wrote it")
        connection.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
            CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL);"""
        )
        return connection


@cache
def shared_cache(folder: Path) -> ReplyCache:
    return ReplyCache(folder / "replies.sqlite")


def stored_fields(reply: Reply) -> dict[str, object]:
    return {name: value for name, value in asdict(reply).items() if name not in ("origin", "error")}


def _key(fingerprint: str, request: Request) -> str:
    return hashlib.sha256(f"{fingerprint}\n{request.digest()}".encode()).hexdigest()
