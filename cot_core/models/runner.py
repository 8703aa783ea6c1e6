"""One runner for every method: it batches, shares, reports and cancels their model calls.

A recipe is a generator. It yields a request and is sent the Reply; or a list of recipes, and is
sent their results; or a Once. What it returns is its result.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event as Flag
from typing import Any, Generic, NamedTuple, TypeVar

from cot_core.errors import LabError, ModelError
from cot_core.models.protocol import Broken, Event, Model, Origin, Partial, Ready, Refused, Reply, Request, Status

T = TypeVar("T")
Recipe = Generator[Any, Any, T]

# Enough requests at once to fill a batch, and few enough that whole results come early.
_AT_ONCE = 32
_REPORT_EVERY = 0.25
_FAILURES_IN_A_ROW = 24


class Addressed(NamedTuple):
    """A request with the model that is to answer it. A bare Request goes to the model that `run` is given."""

    model: Model
    request: Request


@dataclass(frozen=True)
class Once:
    """Work that many recipes of a run need. The first to ask starts it, and all with that key get its result."""

    key: Hashable
    recipe: Callable[[], Recipe[Any]]


@dataclass(frozen=True)
class Progress(Generic[T]):
    """Where a run stands. Keys are the recipes' positions, and `results` are in the order of their arrival.

    `writing` is the reply under way, with the words that it goes on from. `outages` are of the models given up on.
    """

    results: Mapping[int, T]
    writing: Mapping[int, tuple[str, str]]
    calls: Counter[Origin]
    status: str | None
    loading_seconds: float
    outages: tuple[LabError, ...]


@dataclass(eq=False)
class _Task:
    recipe: Recipe[Any]
    deliver: Callable[[Any], None]
    position: int | None = None  # None for a recipe inside another


@dataclass
class _Link:
    """How it is going with one model."""

    cancelled: Flag = field(default_factory=Flag)
    failures: int = 0
    outage: LabError | None = None


@dataclass
class _Run:
    model: Model | None
    persevere: bool
    started: float = field(default_factory=time.monotonic)
    links: dict[Model, _Link] = field(default_factory=dict)
    events: SimpleQueue[tuple[Addressed, Event]] = field(default_factory=SimpleQueue)
    ready: deque[tuple[_Task, Any]] = field(default_factory=deque)
    waiting: dict[Addressed, list[_Task]] = field(default_factory=dict)
    turn: Model | None = None  # the local model that is in memory
    held: dict[Model, deque[tuple[_Task, Addressed]]] = field(default_factory=dict)  # for the other local models
    replies: dict[Addressed, Reply] = field(default_factory=dict)
    writing: dict[int, tuple[str, str]] = field(default_factory=dict)
    calls: Counter[Origin] = field(default_factory=Counter)
    status: str | None = None
    loading_seconds: float = 0.0
    refusal: LabError | None = None
    sharing: dict[Hashable, list[_Task]] = field(default_factory=dict)
    shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def at_once(self) -> int:
        """A GPU or a large server has a far larger batch to fill."""
        at_work = (model for model in self.links if model is self.turn or not getattr(model, "is_local", False))
        return max([_AT_ONCE, *(getattr(model, "batch_rows", 0) for model in at_work)])

    def resume(self, task: _Task, value: Any) -> None:
        try:
            wish = task.recipe.send(value)
        except StopIteration as finished:
            task.deliver(finished.value)
            return
        if isinstance(wish, Request):
            assert self.model
            wish = Addressed(self.model, wish)
        if isinstance(wish, Once):
            self._share(task, wish)
        elif isinstance(wish, Addressed):
            self.send(task, wish)
        else:
            self._fork(task, wish)

    def send(self, task: _Task, call: Addressed) -> None:
        model = call.model
        link = self.links.get(model) or self.links.setdefault(model, _Link())
        is_local = getattr(model, "is_local", False)
        self.turn = self.turn or (model if is_local else None)
        if call in self.replies:
            self.ready.append((task, self.replies[call]))
        elif link.outage:
            self.ready.append((task, Reply.failure(model.name, str(link.outage))))
        elif is_local and model is not self.turn:
            self.held.setdefault(model, deque()).append((task, call))
        else:
            if call not in self.waiting:
                try:
                    request = call.request if task.position is None else replace(call.request, watched=True)
                    model.submit(request, lambda event: self.events.put((call, event)), link.cancelled)
                except ModelError as error:
                    self.events.put((call, Broken(error)))
            self.waiting.setdefault(call, []).append(task)

    def release(self) -> bool:
        """Send a request that was held back for the model whose turn it now is."""
        if self.turn not in self.held or len(self.waiting) >= self.at_once:
            return False
        self.send(*self.held[self.turn].popleft())
        if not self.held[self.turn]:
            del self.held[self.turn]
        return True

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

    def handle(self, call: Addressed, event: Event) -> None:
        link = self.links[call.model]
        if link.outage:
            return
        self.status = event.message if isinstance(event, Status) else None
        if isinstance(event, Broken):
            self._give_up(call.model, event.error)
        elif isinstance(event, Ready):
            self.loading_seconds = time.monotonic() - self.started
        elif isinstance(event, Refused):
            self.refusal = event.error
            del self.waiting[call]
        elif isinstance(event, Partial):
            shown = [task.position for task in self.waiting.get(call, ()) if task.position is not None]
            self.writing.update(dict.fromkeys(shown, (call.request.lead, event.text)))
        elif isinstance(event, Reply):
            self.replies[call] = event
            self.calls[event.origin] += not event.error
            self.ready.extend((task, event) for task in self.waiting.pop(call))
            # A recording that lacks a prompt is not failing. Nor is a model that has no room for a longer reply.
            is_failing = event.error and event.origin == "live" and not (event.refused and call.request.raised)
            link.failures = link.failures + 1 if is_failing else 0
            if link.failures >= _FAILURES_IN_A_ROW:
                self._give_up(call.model, ModelError(f"{link.failures} calls in a row failed. {event.error}"))

    def _give_up(self, model: Model, error: LabError) -> None:
        if not self.persevere:
            raise error
        self.links[model].outage = error
        self.links[model].cancelled.set()
        for call in [call for call in self.waiting if call.model is model]:
            self.ready.extend((task, Reply.failure(model.name, str(error))) for task in self.waiting.pop(call))


def run(
    recipes: Iterable[Recipe[T]], model: Model | None = None, stop: Flag | None = None, *, persevere: bool = False
) -> Iterator[Progress[T]]:
    """Report a few times a second, and at the end. Setting `stop` or closing this frees the models.

    A model that can answer nothing ends the run, unless it is to `persevere`: then that model's calls fail.
    Local models take turns, and each does all that it can before the next is loaded.
    """
    state = _Run(model, persevere)
    results: dict[int, T] = {}
    unstarted = enumerate(recipes)
    started = 0
    reported = time.monotonic()

    def progress() -> Progress[T]:
        state.writing = {at: text for at, text in state.writing.items() if at not in results}
        outages = tuple(link.outage for link in state.links.values() if link.outage)
        return Progress(dict(results), dict(state.writing), +state.calls, state.status, state.loading_seconds, outages)

    def has_room() -> bool:
        return len(state.waiting) < state.at_once and (bool(state.held) or started - len(results) < state.at_once)

    try:
        while not (stop and stop.is_set()):
            if state.ready:
                state.resume(*state.ready.popleft())
            elif state.release():
                pass
            elif has_room() and (item := next(unstarted, None)):
                started += 1
                state.ready.append((_Task(item[1], partial(results.__setitem__, item[0]), item[0]), None))
            elif state.waiting:
                with suppress(Empty):
                    state.handle(*state.events.get(timeout=_REPORT_EVERY))
            elif state.held:
                state.turn = next(iter(state.held))
            elif state.refusal:
                raise state.refusal
            elif not persevere and state.replies and all(reply.error for reply in state.replies.values()):
                raise ModelError(next(iter(state.replies.values())).error)
            else:
                break
            if time.monotonic() - reported >= _REPORT_EVERY:
                yield progress()
                reported = time.monotonic()
    except ModelError:
        yield progress()
        raise
    finally:
        for link in state.links.values():
            link.cancelled.set()
    yield progress()


def last(reports: Iterable[T]) -> T:
    """Run to the end, and give the final report."""
    return deque(reports, maxlen=1)[0]
