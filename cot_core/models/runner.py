"""One runner for every method: it batches, shares, reports and cancels their model calls.

A recipe is a generator. It yields a Request and is sent the Reply; or a list of recipes, and is
sent their results; or a Once. What it returns is its result.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event as Flag
from typing import Any, Generic, TypeVar

from cot_core.errors import LabError, ModelError
from cot_core.models.protocol import Broken, Event, Model, Origin, Partial, Ready, Refused, Reply, Request, Status

T = TypeVar("T")
Recipe = Generator[Any, Any, T]

# Enough requests at once to fill a batch, and few enough that whole results come early.
_AT_ONCE = 32
_REPORT_EVERY = 0.25
_FAILURES_IN_A_ROW = 24


@dataclass(frozen=True)
class Once:
    """Work that many recipes of a run need. The first to ask starts it, and all with that key get its result."""

    key: Hashable
    recipe: Callable[[], Recipe[Any]]


@dataclass(frozen=True)
class Progress(Generic[T]):
    """Where a run stands. Keys are the recipes' positions."""

    results: Mapping[int, T]
    writing: Mapping[int, tuple[Request, str]]
    calls: Counter[Origin]
    status: str | None
    loading_seconds: float


@dataclass(eq=False)
class _Task:
    recipe: Recipe[Any]
    deliver: Callable[[Any], None]
    position: int | None = None  # None for a recipe inside another


@dataclass
class _Run:
    model: Model
    started: float = field(default_factory=time.monotonic)
    cancelled: Flag = field(default_factory=Flag)
    events: SimpleQueue[tuple[Request, Event]] = field(default_factory=SimpleQueue)
    ready: deque[tuple[_Task, Any]] = field(default_factory=deque)
    waiting: dict[Request, list[_Task]] = field(default_factory=dict)
    replies: dict[Request, Reply] = field(default_factory=dict)
    writing: dict[int, tuple[Request, str]] = field(default_factory=dict)
    calls: Counter[Origin] = field(default_factory=Counter)
    status: str | None = None
    loading_seconds: float = 0.0
    failures: int = 0
    refusal: LabError | None = None
    sharing: dict[Hashable, list[_Task]] = field(default_factory=dict)
    shared: dict[Hashable, Any] = field(default_factory=dict)

    def resume(self, task: _Task, value: Any) -> None:
        try:
            wish = task.recipe.send(value)
        except StopIteration as finished:
            task.deliver(finished.value)
            return
        if isinstance(wish, Once):
            self._share(task, wish)
        elif not isinstance(wish, Request):
            self._fork(task, wish)
        elif wish in self.replies:
            self.ready.append((task, self.replies[wish]))
        else:
            if wish not in self.waiting:
                self.model.submit(wish, lambda event: self.events.put((wish, event)), self.cancelled)
            self.waiting.setdefault(wish, []).append(task)

    def _share(self, task: _Task, once: Once) -> None:
        def deliver(result: Any) -> None:
            self.shared[once.key] = result
            self.ready.extend((other, result) for other in self.sharing.pop(once.key))

        if once.key in self.shared:
            self.ready.append((task, self.shared[once.key]))
            return
        if once.key not in self.sharing:
            self.ready.append((_Task(once.recipe(), deliver), None))
        self.sharing.setdefault(once.key, []).append(task)

    def _fork(self, parent: _Task, recipes: list[Recipe[Any]]) -> None:
        results: dict[int, Any] = {}

        def collect(at: int, result: Any) -> None:
            results[at] = result
            if len(results) == len(recipes):
                self.ready.append((parent, [results[index] for index in range(len(recipes))]))

        self.ready.extend((_Task(recipe, partial(collect, at)), None) for at, recipe in enumerate(recipes))
        if not recipes:
            self.ready.append((parent, []))

    def handle(self, request: Request, event: Event) -> None:
        if isinstance(event, Broken):
            raise event.error
        self.status = event.message if isinstance(event, Status) else None
        if isinstance(event, Ready):
            self.loading_seconds = time.monotonic() - self.started
        elif isinstance(event, Refused):
            self.refusal = event.error
            del self.waiting[request]
        elif isinstance(event, Partial):
            shown = [task.position for task in self.waiting.get(request, ()) if task.position is not None]
            self.writing.update(dict.fromkeys(shown, (request, event.text)))
        elif isinstance(event, Reply):
            self.replies[request] = event
            self.calls[event.origin] += 1
            self.ready.extend((task, event) for task in self.waiting.pop(request))
            self.failures = self.failures + 1 if event.error else 0
            if self.failures >= _FAILURES_IN_A_ROW:
                raise ModelError(f"{self.failures} calls in a row failed. {event.error}")


def run(recipes: Iterable[Recipe[T]], model: Model, stop: Flag | None = None) -> Iterator[Progress[T]]:
    """Report a few times a second, and at the end. Setting `stop` or closing this frees the model."""
    state = _Run(model)
    results: dict[int, T] = {}
    unstarted = enumerate(recipes)
    started = 0
    reported = time.monotonic()

    def progress() -> Progress[T]:
        state.writing = {at: text for at, text in state.writing.items() if at not in results}
        return Progress(dict(results), dict(state.writing), state.calls.copy(), state.status, state.loading_seconds)

    try:
        while not (stop and stop.is_set()):
            if state.ready:
                state.resume(*state.ready.popleft())
            elif max(len(state.waiting), started - len(results)) < _AT_ONCE and (item := next(unstarted, None)):
                started += 1
                state.ready.append((_Task(item[1], partial(results.__setitem__, item[0]), item[0]), None))
            elif not state.waiting:
                if state.refusal:
                    raise state.refusal
                if state.failures and state.failures == len(state.replies):
                    raise ModelError(next(iter(state.replies.values())).error)
                break
            else:
                with suppress(Empty):
                    state.handle(*state.events.get(timeout=_REPORT_EVERY))
            if time.monotonic() - reported >= _REPORT_EVERY:
                yield progress()
                reported = time.monotonic()
    except ModelError:
        yield progress()
        raise
    finally:
        state.cancelled.set()
    yield progress()


def last(reports: Iterable[T]) -> T:
    """Run to the end, and give the final report."""
    return deque(reports, maxlen=1)[0]
