"""The queue in which requests wait for a model that everyone shares."""

import threading
from collections import Counter, deque
from dataclasses import dataclass, field
from threading import Event as Flag

from cot_core.models.protocol import Broken, Event, Listener, Partial, Reply, Request, Status

_PROMPTS_REMEMBERED = 64
_MOST_FOLLOWED = 8  # replies that one person follows as they are written


@dataclass(eq=False)
class Ticket:
    """A request, and everyone who is waiting for its reply. A flag stands for a run."""

    request: Request
    holders: list[tuple[Flag, Listener]] = field(default_factory=list)


class RequestQueue:
    """The run with the fewest requests under way goes next, so a long one cannot starve a single question.

    Identical requests share a ticket, which is dropped once all its runs are cancelled. Any thread may call.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[Request, Ticket] = {}
        self._waiting: dict[Flag, deque[Ticket]] = {}
        self._served: set[Ticket] = set()
        self._places: dict[Flag, int] = {}
        self._answered: deque[str] = deque(maxlen=_PROMPTS_REMEMBERED)

    def join(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        with self._lock:
            ticket = self._open.setdefault(request, Ticket(request))
            ticket.holders.append((cancelled, listen))
            queue = self._waiting.setdefault(cancelled, deque())
            # A follow-up goes first, while the model still remembers the prompt that it continues.
            if request.prompt.startswith(tuple(self._answered)):
                queue.appendleft(ticket)
            elif request.watched:  # it streams into the page, so it does not wait for other columns' rationales
                first_behind = (at for at, other in enumerate(queue) if not other.request.watched)
                queue.insert(next(first_behind, len(queue)), ticket)
            else:
                queue.append(ticket)

    def peek(self) -> Ticket | None:
        with self._lock:
            return next((self._waiting[run][0] for run, _ in self._turns()), None)

    def is_first_of_its_run(self, ticket: Ticket) -> bool:
        with self._lock:
            busy = self._under_way()
            return any(not busy[run] for run, _ in ticket.holders)

    def is_followed(self) -> bool:
        """Whether a run has so few watched replies that someone would notice a pause in one."""
        with self._lock:
            tickets = (ticket for ticket in self._open.values() if ticket.request.watched)
            counts = Counter(run for ticket in tickets for run, _ in ticket.holders if not run.is_set())
        return any(count <= _MOST_FOLLOWED for count in counts.values())

    def take(self, ticket: Ticket | None = None) -> Ticket | None:
        """Begin to serve a ticket, by default the next. Its runs go to the back."""
        with self._lock:
            if ticket := ticket or self.peek():
                self._served.add(ticket)
                for run, listen in ticket.holders:
                    if run in self._waiting:
                        self._waiting[run] = self._waiting.pop(run)
                    if self._places.pop(run, None):
                        listen(Partial(""))
            return ticket

    def put_back(self) -> None:
        """Every ticket that is being served waits again, at the front."""
        with self._lock:
            for ticket in self._served:
                for run, _ in ticket.holders:
                    self._waiting.setdefault(run, deque()).appendleft(ticket)
            self._served.clear()

    def is_wanted(self, ticket: Ticket) -> bool:
        with self._lock:
            if all(run.is_set() for run, _ in ticket.holders):
                self._close(ticket)
            return self._open.get(ticket.request) is ticket

    def tell(self, ticket: Ticket, event: Event) -> None:
        with self._lock:
            if isinstance(event, Reply | Broken):
                self._close(ticket)
                self._answered.append(ticket.request.prompt or "\0")
            holders = list(ticket.holders)
        for _, listen in holders:
            listen(event)

    def tell_everyone(self, event: Event) -> None:
        """Once for each run. After `Broken` the queue is empty."""
        with self._lock:
            listeners = dict(holder for ticket in self._open.values() for holder in ticket.holders)
            if isinstance(event, Broken):
                for ticket in list(self._open.values()):
                    self._close(ticket)
        for listen in listeners.values():
            listen(event)

    def show_places(self) -> None:
        """Tell each run that has nothing under way where it stands, if that has changed."""
        with self._lock:
            idle = [run for run, busy in self._turns() if self._served and not busy]
            before, self._places = self._places, {run: place for place, run in enumerate(idle, 1)}
            for run, place in self._places.items():
                if before.get(run) != place:
                    listen = dict(self._waiting[run][0].holders)[run]
                    listen(Status(f"Waiting for the model: you are number {place} in line"))

    def _turns(self) -> list[tuple[Flag, int]]:
        """The waiting runs in order, each with its number of requests under way."""
        for run, queue in list(self._waiting.items()):
            while queue and (not self.is_wanted(queue[0]) or run.is_set() or queue[0] in self._served):
                queue.popleft()
            if not queue:
                del self._waiting[run]
        busy = self._under_way()
        return sorted(((run, busy[run]) for run in self._waiting), key=lambda turn: turn[1])

    def _under_way(self) -> Counter[Flag]:
        return Counter(run for ticket in self._served for run, _ in ticket.holders)

    def _close(self, ticket: Ticket) -> None:
        self._served.discard(ticket)
        if self._open.get(ticket.request) is ticket:
            del self._open[ticket.request]
