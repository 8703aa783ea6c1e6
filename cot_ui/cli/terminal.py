"""Progress and warnings, on standard error."""

import io
import os
import re
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass

_SECONDS_BETWEEN_LOG_LINES = 5


@dataclass(frozen=True)
class Result:
    document: dict[str, object]  # for --json
    text: str
    status: int = 0


def write_utf8() -> None:
    """Into a pipe or a file, Python on Windows would write an old code page that lacks most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty() and "PYTHONIOENCODING" not in os.environ:
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def printable(text: str) -> str:
    """Text from a file or a model must not drive the terminal, or fail in its encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text).encode(encoding, "replace").decode(encoding)


class Terminal:
    def __init__(self) -> None:
        self._shown = ""
        self._when = 0.0

    def progress(self, message: str) -> None:
        if message == self._shown:
            return
        if sys.stderr.isatty():
            print(f"\r\x1b[K{printable(message)}", end="", file=sys.stderr, flush=True)
        elif message[:5] != self._shown[:5] or time.monotonic() - self._when > _SECONDS_BETWEEN_LOG_LINES:
            print(printable(message), file=sys.stderr, flush=True)
            self._when = time.monotonic()
        self._shown = message

    def clear(self) -> None:
        if self._shown and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._shown = ""

    def say(self, message: str) -> None:
        self.clear()
        print(printable(message), file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.say(f"Warning: {message}")

    def warn_of_failures(self, causes: Mapping[str, int], remedy: str) -> None:
        if causes:
            commonest = max(causes, key=causes.__getitem__)
            self.warn(f"{sum(causes.values()):,} answers failed, and are left out. {commonest.rstrip('.')}. {remedy}")
