"""How long a run will still take.

Counting answers would mislead: a run writes its rationales first, shares them, and reads long prompts later. So
the work is counted in characters, and what is left of it is found by a dry run.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest
from statistics import fmean
from threading import Event as Flag
from typing import Any

from rapidfuzz.distance import Prefix

from cot_core.clustering.clusterer import Clusterer
from cot_core.errors import LabError
from cot_core.models.protocol import Event, Listener, Model, Partial, Reply, Request
from cot_core.models.runner import last
from cot_core.runs.dry_run import MOST_CALLS, made_up
from cot_core.runs.execution import OpenModel, RunProgress, execute
from cot_core.runs.run import Run

# What a written character costs, in characters read. A server reads a prompt all at once.
_WRITING_HERE, _WRITING_ON_A_SERVER = 3.5, 30
_PROMPTS_IN_MEMORY, _IDLE_ROWS = 64, 24
_FIRST_AFTER_SECONDS, _GROWTH, _MOST_SHARE_OF_TIME = 2, 1.25, 0.03
_USUAL_CHARACTERS_PER_BUDGETED_TOKEN = 1.2


def with_time_left(
    run: Run, open_model: OpenModel, clusterer: Clusterer, stop: Flag | None = None
) -> Iterator[RunProgress]:
    """`execute`, with `seconds_left` once that can be told."""
    meters: dict[Any, _Meter] = {}
    total: float | None = None
    draining = 0.0
    due, since = float(_FIRST_AFTER_SECONDS), None

    def metered(spec: Any) -> Model:
        return meters.setdefault(spec, _Meter(open_model(spec)))

    for progress in execute(run, open_model if run.spec.illustrations else metered, clusterer, stop):
        done = progress.done if run.spec.illustrations else sum(meter.done for meter in meters.values())
        since = since or ((time.monotonic(), done) if done else None)  # loading is over
        if not since or (elapsed := time.monotonic() - since[0]) < _FIRST_AFTER_SECONDS or done <= since[1]:
            yield progress
            continue
        if run.spec.illustrations:
            total = progress.to_do
        elif elapsed >= due and progress.done < progress.to_do:
            started, (total, draining) = time.monotonic(), _all_work(progress.run, meters, clusterer, stop)
            due = max(elapsed * _GROWTH, elapsed + (time.monotonic() - started) / _MOST_SHARE_OF_TIME)
        left = total and max(0, total - done)
        left = left and left + min(left, draining)  # the allowance is used up as the last replies are written
        yield replace(progress, seconds_left=left and left * elapsed / (done - since[1]))


def _all_work(
    run: Run, meters: dict[Any, "_Meter"], clusterer: Clusterer, stop: Flag | None
) -> tuple[float | None, float]:
    """The run's work in all, and an allowance for its end."""
    rests = {spec: _Rest(meter) for spec, meter in meters.items()}
    with suppress(LabError):
        last(execute(run, rests.__getitem__, clusterer, stop))
        return sum(rest.total for rest in rests.values()), sum(rest.draining for rest in rests.values())
    return None, 0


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
        self.writing = _WRITING_HERE if getattr(model, "is_local", False) else _WRITING_ON_A_SERVER
        self.replies: dict[Request, Reply] = {}
        self.reading: dict[Request, int] = {}
        self.under_way: dict[Request, float] = {}
        self.finished = 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    @property
    def done(self) -> float:
        return self.finished + sum(list(self.under_way.values()))

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def count(event: Event) -> None:
            if isinstance(event, Partial) and event.text:
                self.under_way[request] = read + self.writing * len(event.text)
            elif isinstance(event, Reply):
                self.replies[request] = event
                self.prompts.append(request.prompt + event.text)
                self.finished += read + self.writing * len(event.text) if event.origin == "live" else 0
                self.under_way.pop(request, None)
            listen(event)

        read = self.reading[request] = _new_characters(request, self.prompts)
        self.model.submit(request, count, cancelled)


class _Rest:
    """Stands in for a metered model, and makes up each missing reply at the length that its others have had."""

    def __init__(self, meter: _Meter) -> None:
        self._meter, self._replies, self._prompts = meter, dict(meter.replies), meter.prompts.copy()
        self.total, self._calls, self._writing = meter.finished, 0, list[float]()
        lengths: dict[int, list[int]] = {}
        for request, reply in self._replies.items():
            lengths.setdefault(request.max_tokens, []).append(len(reply.text))
        # The first replies to end are the short ones, so a usual length counts as some more.
        usual = {budget: [budget * _USUAL_CHARACTERS_PER_BUDGETED_TOKEN] * 4 for budget in lengths}
        self._lengths = {budget: fmean([*found, *usual[budget]]) for budget, found in lengths.items()}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._meter.model, name)

    @property
    def draining(self) -> float:
        """The last replies are written in a batch that is mostly empty, and hardly faster for that."""
        return sum(nlargest(_IDLE_ROWS, self._writing)) if getattr(self._meter.model, "is_local", False) else 0

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise LabError("The run is too long to tell.")
        recall = getattr(self._meter.model, "recall", lambda request: None)
        if not (reply := self._replies.get(request) or recall(request)):
            length = int(
                self._lengths.get(request.max_tokens, request.max_tokens * _USUAL_CHARACTERS_PER_BUDGETED_TOKEN)
            )
            reply = Reply(made_up(request).rjust(length, "x"), "stop", self._meter.model.name)
            read = self._meter.reading.get(request) or _new_characters(request, self._prompts)
            self._writing.append(self._meter.writing * length)
            self.total += read + self._writing[-1]
        self._prompts.append(request.prompt + reply.text)
        listen(reply)
