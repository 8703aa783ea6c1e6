"""How long a run will still take.

Counting answers would mislead: a run writes its rationales first, shares them, and reads long prompts later. So
the work is counted in characters read, characters written and steps, and what is left of it is found by a dry run.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from threading import Event as Flag
from typing import Any

import numpy as np
from rapidfuzz.distance import Prefix

from cot_core.clustering.clusterer import Clusterer
from cot_core.errors import LabError
from cot_core.models.protocol import Event, Listener, Model, Partial, Reply, Request
from cot_core.models.runner import last
from cot_core.runs.dry_run import MADE_UP_NAME, MOST_CALLS, made_up
from cot_core.runs.execution import OpenModel, RunProgress, execute
from cot_core.runs.run import Run
from cot_core.runs.schedule import Call, work_in

# The cost of a character read, of one written, and of a step. A server reads a prompt all at once.
_COSTS_HERE, _COSTS_ON_A_SERVER = np.array([1, 1.7, 14]), np.array([1, 30, 0])
_PROMPTS_IN_MEMORY, _USUAL_ROWS = 64, 32
_FIRST_AFTER_SECONDS, _MOST_SHARE_OF_TIME = 2, 0.03
_TRUSTED_FOR = 0.15  # of the time that has passed, or of what is left if that is less


def with_time_left(
    run: Run, open_model: OpenModel, clusterer: Clusterer, stop: Flag | None = None
) -> Iterator[RunProgress]:
    """`execute`, with `seconds_left` once that can be told."""
    meters: dict[Any, _Meter] = {}
    total: float | None = None
    due, since = 0.0, None

    def metered(spec: Any) -> Model:
        return meters.setdefault(spec, _Meter(open_model(spec)))

    for progress in execute(run, open_model if run.spec.illustrations else metered, clusterer, stop):
        done = progress.done if run.spec.illustrations else sum(meter.done @ meter.costs for meter in meters.values())
        since = since or ((time.monotonic(), done) if done else None)  # loading is over
        if not since or (elapsed := time.monotonic() - since[0]) < _FIRST_AFTER_SECONDS or done <= since[1]:
            yield progress
            continue
        seconds_for_each = elapsed / (done - since[1])
        if run.spec.illustrations:
            total = progress.to_do
        elif progress.done == progress.to_do:
            total = done
        elif elapsed >= due:
            started, rest = time.monotonic(), _work_left(progress.run, meters, clusterer, stop)
            total, trusted = rest and done + rest, _TRUSTED_FOR * min(elapsed, (rest or inf) * seconds_for_each)
            due = elapsed + max(trusted, (time.monotonic() - started) / _MOST_SHARE_OF_TIME)
        yield replace(progress, seconds_left=total and float(max(0, total - done) * seconds_for_each))


def _work_left(run: Run, meters: dict[Any, "_Meter"], clusterer: Clusterer, stop: Flag | None) -> float | None:
    rests = {spec: _Rest(meter) for spec, meter in meters.items()}
    with suppress(LabError):
        last(execute(run, rests.__getitem__, clusterer, stop))
        return sum(work_in(rest.calls, rest.lengths, rest.rows) @ rest.costs for rest in rests.values())
    return None


def _new_characters(request: Request, earlier: deque[str]) -> int:
    """A model does not read again what a recent prompt began with."""
    prompt = request.prompt
    shared = max((Prefix.similarity(prompt, other) for other in earlier.copy()), default=0)
    earlier.append(prompt)
    return len(prompt) - shared


class _Meter:
    """A model that counts the work of its live calls. A prompt counts as read when its reply begins."""

    def __init__(self, model: Model) -> None:
        self.model, self.prompts = model, deque[str](maxlen=_PROMPTS_IN_MEMORY)
        self.costs = _COSTS_HERE if getattr(model, "is_local", False) else _COSTS_ON_A_SERVER
        self.replies: dict[Request, Reply] = {}
        self.reading: dict[Request, int] = {}
        self.written: dict[Request, int] = {}  # of the replies under way
        self.done = np.zeros(3)
        self._full_batches = deque[int](maxlen=_USUAL_ROWS)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    @property
    def rows(self) -> int:
        """How many replies this run gets at a time: memory, other runs and the model's kind may allow fewer."""
        return max(self._full_batches.copy(), default=_USUAL_ROWS)

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def count(event: Event) -> None:
            if (isinstance(event, Partial) and event.text) or (isinstance(event, Reply) and event.origin == "live"):
                before, self.written[request] = self.written.get(request), len(event.text)
                new = len(event.text) - (before or 0)
                self.done += (read if before is None else 0, new, new / len(self.written))
            if isinstance(event, Reply):
                waiting = len(self.reading) - len(self.replies) - len(self.written)
                if request in self.written and waiting > 1:
                    self._full_batches.append(len(self.written))
                self.replies[request] = event
                self.prompts.append(request.prompt + event.text)
                self.written.pop(request, None)
            listen(event)

        read = self.reading[request] = _new_characters(request, self.prompts)
        self.model.submit(request, count, cancelled)


class _Rest:
    """Stands in for a metered model, and lists the calls that it has yet to answer."""

    def __init__(self, meter: _Meter) -> None:
        self._meter, self._replies, self._prompts = meter, dict(meter.replies), meter.prompts.copy()
        self._written, self._count = dict(meter.written), 0
        self._named: dict[str, int] = {}
        self._exchanges: list[tuple[str, str]] = []
        self.calls: list[Call] = []
        self.lengths: dict[int, list[int]] = {}
        for request, reply in self._replies.items():
            if not reply.error:
                self.lengths.setdefault(request.max_tokens, []).append(len(reply.text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._meter, name)

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        self._count += 1
        if self._count > MOST_CALLS:
            raise LabError("The run is too long to tell.")
        recall = getattr(self._meter.model, "recall", lambda request: None)
        reply = self._replies.get(request) or recall(request) or self._made_up(request)
        self._prompts.append(request.prompt + reply.text)
        listen(reply)

    def _made_up(self, request: Request) -> Reply:
        """A prompt that holds a made-up reply's name has to wait for that reply."""
        needs = [self._named[name] for name in MADE_UP_NAME.findall(request.prompt) if name in self._named]
        # A follow-up goes first, while the model still remembers the prompt that it continues.
        remembered = deque([*self._prompts, *("".join(self._exchanges[at]) for at in needs)])
        written = self._written.get(request, 0)
        unread = 0 if written else self._meter.reading.get(request) or _new_characters(request, remembered)
        text = " " + made_up(request).rjust(request.max_tokens, "x")
        self._named |= dict.fromkeys(MADE_UP_NAME.findall(text), len(self.calls))
        self._exchanges.append((request.prompt, text))
        self.calls.append(Call(request.max_tokens, unread, written, needs))
        return Reply(text, "stop", self._meter.model.name)
