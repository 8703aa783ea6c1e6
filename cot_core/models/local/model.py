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
        _models.add(self)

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
                if self._engine is None and self._queue.peek():
                    self._take_the_others_place()
                busy = self._engine is not None and self._engine.step()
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

    def _take_the_others_place(self) -> None:
        def report(message: str) -> None:
            if not threading.main_thread().is_alive():  # or Ctrl+C would wait for the download
                raise ModelError("The program is ending.")
            self._queue.tell_everyone(Status(message))

        for other in list(_models):
            if other._engine is not None:  # it may have given its last reply only just now
                other._idle.wait(_SECONDS_TO_FINISH)
            other._unload_if_idle()
        network, vocabulary = load_network(self.name, report)
        from cot_core.models.local.engines import new_engine

        self._engine = new_engine(network, vocabulary, self._queue)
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
        return_memory()


def load_network(name: str, report: hub.Report, device: str | None = None) -> tuple[Any, "Vocabulary"]:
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
    vocabulary, packs = Vocabulary(name, tokenizer, frozenset(ends), context), can_pack(config)
    if packs and hardware.wants_eight_bits(network, device or hardware.best_device()):
        if hardware.suits_openvino(network):
            with heavy_imports():
                from cot_core.models.local.paged import PagedNetwork
            weight_of = hardware.weights_from(folder, network)
            width = sum(layer.self_attn.k_proj.out_features for layer in network.model.layers)
            budget = hardware.batch_bytes("cpu", 2 * width * 2)  # keys and values, in 16 bits
            return PagedNetwork(network, weight_of, budget), replace(vocabulary, engine="OpenVINO, 8 bits")
        if linear.available():
            vocabulary = replace(vocabulary, engine="FBGEMM, 8 bits")
        else:
            _log.warning(NO_KERNELS)
            report(f"Loading {name}. {NO_KERNELS}")
    # Packed attention keeps its scores in 32 bits.
    return hardware.place(network, narrow=packs, fits_float16=packs, folder=folder, device=device), vocabulary
