"""Where each model of this process runs. The page reads it, so torch is imported only when a model asks."""

import logging
import os
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from cot_core.errors import InputError
from cot_core.loading import heavy_imports, return_memory

DEVICES = ("auto", "cpu", "cuda", "mps")
_OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC_FAILED|Invalid buffer size")
_GPU_FAULT = re.compile(r"CUDA|CUBLAS|cuDNN|CUDNN|MPS|HIP")
_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class InUse(NamedTuple):
    """A loaded model's device and precision, in words, and what to tell the user if the GPU let it down."""

    hardware: str
    notice: str


in_use: dict[str, InUse] = {}


def wanted_device() -> str:
    chosen = os.environ.get("COT_LAB_DEVICE", "").strip().lower() or "auto"
    if chosen not in DEVICES:
        raise InputError(f"The device must be one of {', '.join(DEVICES)}, not “{chosen}”.")
    return chosen


def is_out_of_memory(error: Exception) -> bool:
    """A GPU's memory. torch has no one class for it on CUDA, in cuBLAS and on MPS."""
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))


def is_gpu_fault(error: Exception) -> bool:
    return is_out_of_memory(error) or (
        isinstance(error, RuntimeError | TypeError) and bool(_GPU_FAULT.search(str(error)))
    )


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")[:200] or type(error).__name__


class Placement:
    """One model's device: the best one until that fails it, and then the CPU."""

    def __init__(self, model: str) -> None:
        self._model, self._has_left_gpu, self._notice = model, False, ""

    @property
    def device(self) -> str:
        with heavy_imports():
            from cot_core.models.local import hardware
        return "cpu" if self._has_left_gpu else hardware.best_device()

    def loaded(self, precision: str) -> None:
        from cot_core.models.local import hardware

        notice = self._notice if self._has_left_gpu else hardware.why_not_the_gpu()
        in_use[self._model] = InUse(f"{hardware.device_name(self.device)}, {precision}", notice)

    def unloaded(self) -> None:
        """The next load tries the GPU again."""
        self._has_left_gpu = False
        in_use.pop(self._model, None)

    def shrunk(self) -> None:
        self._say(f"The GPU's memory ran out, so {self._model} continues in smaller batches.")

    def on_any_device(self, work: Callable[[], _Result], unload: Callable[[], None]) -> _Result:
        """If the GPU fails, `unload` the model and do the work again, which must load it on `device`."""
        try:
            return work()
        except Exception as error:
            if not is_gpu_fault(error) or self.device == "cpu":
                raise
            cause = "'s memory ran out" if is_out_of_memory(error) else f" failed ({first_line(error)})"
        self._has_left_gpu = True
        self._say(f"The GPU{cause}, so {self._model} continues on the CPU, which is slower.")
        unload()  # only now, when the error no longer holds the tensors
        return_memory()
        return work()

    def _say(self, notice: str) -> None:
        if notice != self._notice:
            _log.warning(notice)
        self._notice = notice
        if self._model in in_use:
            in_use[self._model] = in_use[self._model]._replace(notice=notice)
