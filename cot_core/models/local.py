"""A language model that runs in this process, through transformers and torch."""

import gc
import threading
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

from cot_core.errors import LabError, ModelError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.models.jobs import Job, Vocabulary
from cot_core.models.protocol import Broken, Budget, Listener, Ready, Reply, Request, Status

_Submission = tuple[Request, Listener, threading.Event]
_models: "WeakSet[LocalModel]" = WeakSet()


class LocalModel:
    """Loads on the first request, in place of any idle one. One thread serves all its runs."""

    chats = False
    budget = Budget(reasoning=256, answer=16)

    def __init__(self, name: str) -> None:
        self.name = name
        self._inbox: SimpleQueue[_Submission] = SimpleQueue()
        self._lock = threading.Lock()
        self._working = False
        self._loaded: tuple[Any, Vocabulary] | None = None
        _models.add(self)

    def fingerprint(self) -> str:
        with heavy_imports():
            from cot_core.models.hardware import describe
        return f"local {self.name} {hub.version(self.name)} {describe()}"

    def unload_if_idle(self) -> None:
        with self._lock:
            if not self._working:
                self._loaded = None

    def _ready(self, listen: Listener) -> tuple[Any, Vocabulary]:
        def report(message: str) -> None:
            if not threading.main_thread().is_alive():  # or Ctrl+C would wait for the download
                raise ModelError("The program is ending.")
            listen(Status(message))

        if self._loaded is None:
            for other in list(_models):
                other.unload_if_idle()
            gc.collect()
            self._loaded = _load(self.name, report)
            listen(Ready())
        return self._loaded

    def submit(self, request: Request, listen: Listener, cancelled: threading.Event) -> None:
        with self._lock:
            self._inbox.put((request, listen, cancelled))
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, name="local-model", daemon=False).start()

    def _work(self) -> None:
        runs: dict[threading.Event, Listener] = {}
        # Not a daemon, since torch aborts the process if it is killed at exit; so it leaves by itself.
        while threading.main_thread().is_alive():
            try:
                self._read_inbox(runs)
                busy = self._loaded is not None and self._loaded[0].step()
            except Exception as error:
                self._loaded, busy = None, False
                cause = error if isinstance(error, LabError) else ModelError(f"{self.name} failed: {error}")
                for listen in runs.values():
                    listen(Broken(cause))
                runs.clear()
            with self._lock:
                if not busy and self._inbox.empty():
                    self._working = False
                    return

    def _read_inbox(self, runs: dict[threading.Event, Listener]) -> None:
        while True:
            try:
                request, listen, cancelled = self._inbox.get_nowait()
            except Empty:
                return
            if cancelled.is_set():
                continue
            runs[cancelled] = listen
            engine, vocabulary = self._ready(listen)
            prompt = vocabulary.tokenizer.encode(request.prompt, verbose=False)
            if not prompt:
                listen(Reply.failure(self.name, "The prompt is empty."))
            elif len(prompt) + request.max_tokens > vocabulary.context:
                problem = (
                    f"The prompt has {len(prompt):,} tokens and the reply may need {request.max_tokens:,}, but "
                    f"{self.name} holds {vocabulary.context:,}. Use fewer or shorter demonstrations."
                )
                listen(Reply.failure(self.name, problem))
            else:
                engine.add(Job(request, listen, cancelled, vocabulary, prompt))


def _load(name: str, report: hub.Report) -> tuple[Any, Vocabulary]:
    folder = hub.fetch(name, report)
    report(f"Loading {name}")
    with heavy_imports():
        quiet_transformers()
        from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

        from cot_core.models.engines import BatchEngine, SerialEngine
        from cot_core.models.hardware import place
        from cot_core.models.packed import can_pack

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
    network = place(network, narrow=can_pack(config))
    engine = BatchEngine(network) if can_pack(config) else SerialEngine(network)
    return engine, Vocabulary(name, tokenizer, frozenset(ends), context)
