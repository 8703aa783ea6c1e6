"""Turn work that reports through a callback into a stream of its reports."""

import threading
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Any


class _Abandoned(BaseException):
    """Not an Exception, so that it passes the handlers of the libraries in between."""


def reports_of(work: Callable[[Callable[[Any], None]], Any], stop: threading.Event | None = None) -> Iterator[Any]:
    """Yield what `work` reports, then what it returns. When stopped or closed, its next report ends it."""
    reports: SimpleQueue[tuple[bool, Any]] = SimpleQueue()
    closed = threading.Event()

    def report(value: Any) -> None:
        if closed.is_set() or not threading.main_thread().is_alive():
            raise _Abandoned
        reports.put((False, value))

    def body() -> None:
        try:
            reports.put((True, work(report)))
        except BaseException as error:
            reports.put((True, error))

    # Not a daemon: torch aborts the process if its thread is killed at exit.
    threading.Thread(target=body, daemon=False).start()
    try:
        while not (stop and stop.is_set()):
            try:
                final, value = reports.get(timeout=0.25)
            except Empty:
                continue
            if isinstance(value, BaseException):
                raise value
            if final or reports.empty():  # a slow reader skips to the latest
                yield value
            if final:
                return
    finally:
        closed.set()
