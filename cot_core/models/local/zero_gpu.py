"""The host's model on a ZeroGPU Space, where a GPU is lent to a forked worker for one call at a time.

A visitor's waiting requests go to the worker together, in that visitor's context, which is how the
Space knows whose quota to charge.
"""

import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from threading import Event as Flag
from typing import Any

from cot_core.errors import ModelError
from cot_core.models.local.engines import new_engine
from cot_core.models.local.model import LocalModel, fetch_weights, version_of
from cot_core.models.local.networks import load_network
from cot_core.models.local.placement import InUse, in_use
from cot_core.models.protocol import Broken, Event, Listener, Partial, Reply, Request, Status
from cot_core.models.queue import RequestQueue

_SECONDS_LENT, _SECONDS_USED = 40, 30
_SECONDS_TO_GATHER = 0.1


class ZeroGpuModel:
    """Make it before the page is launched: that is when ZeroGPU takes over the weights."""

    chats, budget = LocalModel.chats, LocalModel.budget

    def __init__(self, name: str, lend: Callable[..., Any], device: str = "cuda") -> None:
        """`lend` is `spaces.GPU`."""
        self.name, self._device = name, device
        self._network, self._vocabulary = load_network(name, fetch_weights(name, print), device)
        self.sight = LocalModel(name).sight if self._vocabulary.encoder else None
        in_use[name] = InUse(f"ZeroGPU, {self._vocabulary.precision}", "")
        self._lock = threading.Lock()
        self._waiting: dict[Flag, list[tuple[Request, Listener]]] = {}

        def on_the_gpu(requests: list[Request]) -> Iterator[list[tuple[int, Event]]]:
            yield from self._write(requests)

        self._on_the_gpu = lend(duration=_SECONDS_LENT)(on_the_gpu)

    def fingerprint(self) -> str:
        return f"zero-gpu {self.name} {version_of(self.name, self.sight)} {self._device}"

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        with self._lock:
            if cancelled not in self._waiting:
                threading.Thread(target=contextvars.copy_context().run, args=(self._serve, cancelled)).start()
            self._waiting.setdefault(cancelled, []).append((request, listen))

    def _serve(self, cancelled: Flag) -> None:
        left: list[tuple[Request, Listener]] = []
        while True:
            time.sleep(_SECONDS_TO_GATHER)
            with self._lock:
                batch, self._waiting[cancelled] = [*left, *self._waiting[cancelled]], []
                if not batch or cancelled.is_set():
                    del self._waiting[cancelled]
                    return
            try:
                left = self._take_a_turn(batch, cancelled)
            except Exception as error:  # a spent quota, above all
                batch[0][1](Broken(ModelError(f"The Space's GPU did not answer: {error}")))
                left = []

    def _take_a_turn(self, batch: list[tuple[Request, Listener]], cancelled: Flag) -> list[tuple[Request, Listener]]:
        """Gives what the turn was too short for."""
        batch[0][1](Status("Waiting for a GPU"))
        unanswered = dict(enumerate(batch))
        for events in self._on_the_gpu([request for request, _ in batch]):
            if cancelled.is_set():
                return []
            for at, event in events:
                batch[at][1](event)
                if isinstance(event, Reply):
                    del unanswered[at]
        if len(unanswered) == len(batch):
            raise ModelError(f"no reply was finished in {_SECONDS_USED} seconds.")
        return list(unanswered.values())

    def _write(self, requests: list[Request]) -> Iterator[list[tuple[int, Event]]]:
        """In the worker. All that goes in and out is pickled."""
        queue, run, events = RequestQueue(), Flag(), list[tuple[int, Event]]()

        def hear(at: int, event: Event) -> None:
            if isinstance(event, Partial | Reply):
                events.append((at, event))

        for at, request in enumerate(requests):
            queue.join(request, partial(hear, at), run)
        engine, deadline = new_engine(self._network, self._vocabulary, queue), time.monotonic() + _SECONDS_USED
        busy = True
        while busy and time.monotonic() < deadline:
            busy = engine.step()
            yield events[:]
            events.clear()
