"""A CUDA card or an Apple GPU, played by the CPU, that is as strict about devices as a real one.

Tensors that were sent to it say so, and mixing them with the CPU's fails. It runs none of a GPU's kernels, so it shows
nothing about their speed or their rounding.
"""

import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import Mock, patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from cot_core.models.local import cuda_graphs, hardware

_CPU = torch.device("cpu")
_MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "type_as", "view_as", "expand_as", "backward"}
_WAIT_FOR_THE_CARD = {"item", "tolist", "__bool__", "__int__", "__float__", "cpu", "nonzero", "tensor"}
_NEED_THE_CPU = {"numpy", "__array__"}


def is_on_gpu(tensor):
    """The mark is on the storage, so that views, `.data` and parameters all share it."""
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "on_gpu", False)


def _tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _sent(value):
    for tensor in _tensors(value):
        tensor.untyped_storage().on_gpu = True
    return value


class PretendGpu(TorchFunctionMode):
    """`fault(name, arguments)` is called before each operation on the GPU, and may raise. `calls` counts them."""

    def __init__(self, kind):
        super().__init__()
        self.device, self.calls, self.fault = torch.device(kind, 0), 0, lambda name, arguments: None

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        if name == "__get__":
            return self._attribute(function, arguments[0])
        if name in ("to", "cpu", "cuda"):
            return self._move(name, arguments[0], arguments[1:], options)
        if name in ("__set__", "device", "_parse_to"):
            return function(*arguments, **options)
        given = _tensors((arguments, options))
        on_gpu = any(map(is_on_gpu, given))
        if on_gpu:
            self._check(name, arguments, given)
        if options.get("device") is not None:
            on_gpu = torch.device(options["device"]).type == self.device.type
            options["device"] = _CPU if on_gpu else options["device"]
            if name == "as_tensor" and given and is_on_gpu(given[0]) != on_gpu:
                arguments = (given[0].clone(), *arguments[1:])
        if name in _MAY_MIX or not on_gpu:
            result = function(*arguments, **options)
            return _sent(result) if name == "type_as" and is_on_gpu(arguments[1]) else result
        self.calls += 1
        self.fault(name, arguments)
        return self._without_doubles(_sent(function(*arguments, **options)))

    def _attribute(self, getter, tensor):
        name, value = getattr(getter.__self__, "__name__", ""), getter(tensor)
        if name not in ("device", "is_cpu", "is_cuda", "is_mps", "grad") or not is_on_gpu(tensor):
            return value
        return {"device": self.device, "grad": _sent(value)}.get(name, name == f"is_{self.device.type}")

    def _move(self, name, tensor, arguments, options):
        copy = options.pop("copy", False)
        if name != "to":
            arguments, options = (name,), {}
        elif arguments and isinstance(like := arguments[0], torch.Tensor):
            arguments = (self.device if is_on_gpu(like) else _CPU, like.dtype)
        device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
        to_gpu = device.type == self.device.type if device else is_on_gpu(tensor)
        if to_gpu:
            self.fault("to", (tensor,))
        moved = tensor.to(_CPU if to_gpu else device, dtype, copy=copy or to_gpu != is_on_gpu(tensor))
        return self._without_doubles(_sent(moved)) if to_gpu else moved

    def _check(self, name, arguments, given):
        if name in _NEED_THE_CPU:
            raise TypeError(f"can't convert a tensor on {self.device} to numpy")
        if name in ("__getitem__", "__setitem__") and is_on_gpu(arguments[0]):
            given = _tensors(arguments[2:])  # indices may be on the CPU
        if name not in _MAY_MIX and any(tensor.ndim and not is_on_gpu(tensor) for tensor in given):
            raise RuntimeError(f"Expected all tensors to be on the same device in {name}")

    def _without_doubles(self, result):
        if self.device.type == "mps" and any(tensor.dtype == torch.float64 for tensor in _tensors(result)):
            raise AssertionError("Apple's GPU has no float64")
        return result


class _Rerunner(TorchFunctionMode):
    """Stands in for a CUDA graph, which runs again on the same input, and in which nothing may wait for the card."""

    def record(self, step, given):
        with self:
            step(given)
        return partial(step, given)

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, given = function.__name__, _tensors((arguments, options))
        is_masked = name == "__getitem__" and any(index.dtype == torch.bool for index in given[1:])
        if is_masked or name in _WAIT_FOR_THE_CARD or (name == "to" and not is_on_gpu(given[0])):
            raise AssertionError(f"{name} cannot be recorded in a CUDA graph")
        return function(*arguments, **(options or {}))


@contextmanager
def pretending(kind, *, bfloat16=False, free_bytes=10**9):
    """In this thread, and in all that start meanwhile."""
    gpu, run = PretendGpu(kind), threading.Thread.run

    def run_with_the_gpu(thread):
        with gpu:
            run(thread)

    answers = {
        "torch.cuda.is_available": kind == "cuda",
        "torch.backends.mps.is_available": kind == "mps",
        "torch.backends.mps.is_built": kind == "mps",
        "torch.accelerator.current_accelerator": torch.device(kind),
        "torch.accelerator.current_stream": Mock(is_capturing=lambda: False),
        "torch.mps.empty_cache": None,
        "torch.cuda.is_bf16_supported": bfloat16,
        "torch.cuda.mem_get_info": (free_bytes, free_bytes),
        "torch.cuda.get_device_name": "Pretend card",
        "torch.cuda.device_count": 1,
        "torch.cuda.current_device": 0,
        "torch.cuda.set_device": None,
        "torch.cuda.is_current_stream_capturing": False,
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch(name, lambda *_, answer=answer, **__: answer))
        stack.enter_context(patch.object(threading.Thread, "run", run_with_the_gpu))
        stack.enter_context(patch("torch.Event", Mock))
        stack.enter_context(patch.object(cuda_graphs, "_Recorder", _Rerunner))
        stack.callback(hardware._fault_of.cache_clear)
        hardware._fault_of.cache_clear()
        yield stack.enter_context(gpu)
