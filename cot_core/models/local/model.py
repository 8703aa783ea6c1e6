"""A language model that runs in this process, through transformers and torch."""

import logging
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from cot_core.errors import LabError, ModelError
from cot_core.loading import heavy_imports, quiet_transformers, return_memory
from cot_core.models import hub
from cot_core.models.local.kernels import NO_KERNELS
from cot_core.models.local.placement import Placement
from cot_core.models.protocol import Broken, Budget, Listener, Ready, Request, Status
from cot_core.models.queue import RequestQueue

if TYPE_CHECKING:
    from cot_core.models.local.jobs import Vocabulary

_SECONDS_OF_GRACE, _SECONDS_TO_FINISH = 5, 2
_models: "WeakSet[LocalModel]" = WeakSet()
_log = logging.getLogger(__name__)
_latest: list["LocalModel"] = []


class LocalModel:
    """Loads on the first request, in place of any idle one. One thread serves all its runs."""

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
        _models.add(self)

    @property
    def batch_rows(self) -> int:
        """How many replies it can write at a time, once it is loaded."""
        return engine.rows if (engine := self._engine) else 1

    def fingerprint(self) -> str:
        with heavy_imports():
            from cot_core.models.local.hardware import describe
        return f"local {self.name} {hub.version(self.name)} {describe()}"

    def submit(self, request: Request, listen: Listener, cancelled: threading.Event) -> None:
        with self._lock:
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
        if _latest != [self]:  # it was at work when another was loaded; its run may yet have a next call
            timer = threading.Timer(_SECONDS_OF_GRACE, self._unload_if_replaced)
            timer.daemon = True
            timer.start()

    def _step(self) -> bool:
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

        for other in list(_models):
            if other._engine is not None:  # it may have given its last reply only just now
                other._idle.wait(_SECONDS_TO_FINISH)
            other._unload_if_idle()
        network, vocabulary = load_network(self.name, report, self._placement.device)
        from cot_core.models.local.engines import new_engine

        self._engine = new_engine(network, vocabulary, self._queue, self._placement.shrunk)
        self._placement.loaded(vocabulary.precision)
        _latest[:] = [self]
        return_memory()
        self._queue.tell_everyone(Ready())

    def _unload_if_replaced(self) -> None:
        if _latest != [self]:
            self._unload_if_idle()

    def _unload_if_idle(self) -> None:
        with self._lock:
            if self._working or self._engine is None:
                return
            self._engine = None
            self._placement.unloaded()
        return_memory()


def load_network(name: str, report: hub.Report, device: str) -> tuple[Any, "Vocabulary"]:
    folder = hub.fetch(name, report)
    report(f"Loading {name}")
    with heavy_imports():
        quiet_transformers()
        from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

        from cot_core.models.local import hardware, linear
        from cot_core.models.local.jobs import Vocabulary
        from cot_core.models.local.packed import can_pack

        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            network = kind.from_pretrained(folder, dtype="auto", trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"Cannot load {name} as a language model: {cause}") from error
    ends = network.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
    context = getattr(config.get_text_config(), "max_position_embeddings", None) or 4096
    size = network.get_input_embeddings().weight.shape[0]
    vocabulary, packs = Vocabulary(name, tokenizer, frozenset(ends), context, size=size), can_pack(config)
    if packs and hardware.wants_eight_bits(network, device):
        if hardware.suits_openvino(network):
            with heavy_imports():
                from cot_core.models.local.paged import PagedNetwork
            weight_of = hardware.weights_from(folder, network)
            width = sum(layer.self_attn.k_proj.out_features for layer in network.model.layers)
            budget = hardware.batch_bytes("cpu", 2 * width * 2)  # keys and values, in 16 bits
            vocabulary = replace(vocabulary, engine="OpenVINO, 8 bits", precision="8 bits")
            return PagedNetwork(network, weight_of, budget), vocabulary
        if linear.available():
            vocabulary = replace(vocabulary, engine="FBGEMM, 8 bits", precision="8 bits")
        else:
            _log.warning(NO_KERNELS)
            report(f"Loading {name}. {NO_KERNELS}")
    network = hardware.place(network, device, narrow=packs, folder=folder)
    precision = vocabulary.precision or hardware.precision_name(network.dtype)
    engine = vocabulary.engine if device == "cpu" else f"{device.upper()}, {precision}"
    return network, replace(vocabulary, engine=engine, precision=precision)
