"""A language or vision-language model that runs in this process, through transformers and torch."""

import json
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakSet

from cot_core.errors import LabError, ModelError
from cot_core.loading import heavy_imports, return_memory
from cot_core.models import hub
from cot_core.models.local.placement import Placement
from cot_core.models.protocol import Broken, Budget, Listener, Ready, Request, Sight, Status
from cot_core.models.queue import RequestQueue
from cot_core.models.vision.adapter import adapter_of

_SECONDS_OF_GRACE, _SECONDS_TO_FINISH = 5, 2
_models: "WeakSet[LocalModel]" = WeakSet()
_latest: dict[object, "LocalModel"] = {}  # of each kind


class LocalModel:
    """Loads on the first request, in place of any idle one of its kind. One thread serves all its runs."""

    chats, is_local = False, True
    budget = Budget(reasoning=256, answer=16)

    def __init__(self, name: str) -> None:
        self.name = name
        self._queue = RequestQueue()
        self._lock = threading.Lock()
        self._working = False
        self._idle = threading.Event()
        self._engine: Any = None
        self._placement = Placement(name)
        self._has_vision = self._needs_vision = False
        _models.add(self)

    @property
    def batch_rows(self) -> int:
        """How many replies it can write at a time, once it is loaded."""
        return engine.rows if (engine := self._engine) else 1

    @cached_property
    def sight(self) -> Sight | None:
        """Told from the model's settings, with no weights fetched."""
        if adapter := adapter_of(self.name):
            return Sight(tuned=True, calibration=adapter.calibration)
        with suppress(OSError, ValueError):  # loading it will say what is wrong
            if "vision_config" in json.loads((hub.settings_folder(self.name) / "config.json").read_bytes()):
                return Sight()
        return None

    def fingerprint(self) -> str:
        with heavy_imports():
            from cot_core.models.local.hardware import describe
        return f"local {self.name} {self._version()} {describe()}"

    def _version(self) -> str:
        return version_of(self.name, self.sight)

    @property
    def _kind(self) -> object:
        """One model of each kind stays loaded, so that turning to a picture does not unload the language model."""
        return type(self), bool(self.sight)

    def submit(self, request: Request, listen: Listener, cancelled: threading.Event) -> None:
        with self._lock:
            self._needs_vision |= bool(request.images)
            self._queue.join(request, listen, cancelled)
            if not self._working:
                self._working = True
                self._idle.clear()
                threading.Thread(target=self._work, name="local-model", daemon=False).start()
            elif self._engine is None:
                listen(Status(f"Loading {self.name}"))

    def _work(self) -> None:
        # Not a daemon, since torch aborts the process if it is killed at exit; so it leaves by itself.
        while threading.main_thread().is_alive():
            try:
                busy = self._placement.on_any_device(self._step, self._start_over)
                self._queue.show_places()
            except Exception as error:
                self._engine, busy = None, False
                cause = error if isinstance(error, LabError) else ModelError(f"{self.name} failed: {error}")
                self._queue.tell_everyone(Broken(cause))
            with self._lock:
                if not busy and not self._queue.peek():
                    self._working = False
                    self._idle.set()
                    break
        if self not in _latest.values():  # it was at work when another was loaded; its run may yet have a next call
            timer = threading.Timer(_SECONDS_OF_GRACE, self._unload_if_replaced)
            timer.daemon = True
            timer.start()

    def _step(self) -> bool:
        if self._engine is not None and self._needs_vision and not self._has_vision:
            self._start_over()
        if self._engine is None and self._queue.peek():
            self._take_the_others_place()
        return self._engine is not None and self._engine.step()

    def _start_over(self) -> None:
        self._engine = None
        self._queue.put_back()

    def _take_the_others_place(self) -> None:
        def report(message: str) -> None:
            if not threading.main_thread().is_alive():  # or Ctrl+C would wait for the download
                raise ModelError("The program is ending.")
            self._queue.tell_everyone(Status(message))

        for other in [other for other in list(_models) if other._engine is not None and other._kind == self._kind]:
            other._idle.wait(_SECONDS_TO_FINISH)  # it may have given its last reply only just now
            other._unload_if_idle()
        self._engine, precision = self._load(report)
        self._placement.loaded(precision)
        _latest[self._kind] = self
        return_memory()
        self._queue.tell_everyone(Ready())

    def _load(self, report: hub.Report) -> tuple[Any, str]:
        """An engine that works off the queue, and its precision in words."""
        folder, vision = fetch_weights(self.name, report), self._needs_vision
        with heavy_imports():
            from cot_core.models.local.engines import new_engine
            from cot_core.models.local.networks import load_network
        network, vocabulary = load_network(self.name, folder, self._placement.device, vision=vision)
        self._has_vision = bool(vocabulary.encoder)
        if vision and not self._has_vision:
            self._needs_vision = False
            raise ModelError(f"{self.name} cannot see pictures.")
        return new_engine(network, vocabulary, self._queue, self._placement.shrunk), vocabulary.precision

    def _unload_if_replaced(self) -> None:
        if self not in _latest.values():
            self._unload_if_idle()

    def _unload_if_idle(self) -> None:
        with self._lock:
            if self._working or self._engine is None:
                return
            self._engine = None
            self._placement.unloaded()
        return_memory()


def version_of(name: str, sight: Sight | None) -> str:
    """A vision model's replies depend on how its pictures are cut, too."""
    adapter = adapter_of(name)
    files = hub.version(adapter.base_model) + hub.version(str(adapter.folder)) if adapter else hub.version(name)
    return files + (" with tiles" if sight else "")


def fetch_weights(name: str, report: hub.Report) -> Path:
    """The folder of the model, or of the one that its adapter is for."""
    adapter = adapter_of(name)
    folder = hub.fetch(adapter.base_model if adapter else name, report)
    report(f"Loading {name}")
    return folder
