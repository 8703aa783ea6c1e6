"""Who is visiting. A browser tab keeps a random ticket, so its work outlasts a reload or a lost connection."""

import re
import threading
import time
from dataclasses import dataclass

from cot_core import InputError
from cot_ui.hosting import Hosting
from cot_ui.web.visitor import Visitor, opening_work

HOURS_KEPT = 12
MOST_VISITORS = 500
MOST_QUESTIONS = 150_000  # over all visitors: about 400 MB


@dataclass
class _Entry:
    visitor: Visitor
    seen: float
    connection: str | None = None

    @property
    def questions(self) -> int:
        desks = filter(None, (self.visitor.desk, self.visitor.progress.own))
        sources = {work.source for desk in desks for work in desk.works} - {opening_work().source}
        return sum(len(source.question_set) for source in sources)


class Register:
    def __init__(self, hosting: Hosting) -> None:
        self.hosting = hosting
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry] = {}

    def find(self, ticket: object) -> Visitor:
        return self._entry(ticket).visitor

    def connect(self, ticket: object, connection: str | None) -> tuple[Visitor, bool]:
        """A page has loaded. Gives its visitor, and whether they were here before."""
        entry = self._entry(ticket)
        if returning := entry.connection is not None:
            entry.visitor.disconnect()
        entry.connection = connection
        return entry.visitor, returning

    def is_connected(self, ticket: object, connection: str | None) -> bool:
        return self._entry(ticket).connection == connection

    def disconnect(self, connection: str | None) -> None:
        for entry in list(self._entries.values()):
            if connection and entry.connection == connection:
                entry.visitor.disconnect()

    def tidy(self) -> None:
        """Forget those who have been away too long, and the longest away if memory is short."""
        with self._lock:
            sizes = {ticket: entry.questions for ticket, entry in self._entries.items()}
            count, questions = len(sizes), sum(sizes.values())
            # Those who brought nothing go first, so that a flood of empty visits costs nobody their upload.
            for ticket, entry in sorted(self._entries.items(), key=lambda item: (bool(sizes[item[0]]), item[1].seen)):
                expired = time.monotonic() - entry.seen > HOURS_KEPT * 3600
                if (
                    expired
                    or count > MOST_VISITORS
                    or (questions > MOST_QUESTIONS and sizes[ticket] and self.hosting.shared)
                ):
                    self._entries.pop(ticket).visitor.disconnect()
                    count, questions = count - 1, questions - sizes[ticket]

    def _entry(self, ticket: object) -> _Entry:
        if not (isinstance(ticket, str) and re.fullmatch("[0-9a-f]{32}", ticket)):
            raise InputError("The page has lost its ticket. Reload it.")
        if ticket not in self._entries:
            self.tidy()
        with self._lock:
            if ticket not in self._entries:
                self._entries[ticket] = _Entry(Visitor(self.hosting), 0)
            self._entries[ticket].seen = time.monotonic()
            return self._entries[ticket]
