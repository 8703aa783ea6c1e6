"""Choose the device and the precision, and place a model's weights accordingly."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from safetensors import safe_open

from cot_core.errors import InputError
from cot_core.loading import on_zero_gpu, return_memory
from cot_core.models.local import device_lock, kernels, linear
from cot_core.models.local.placement import first_line, wanted_device
from cot_core.models.local.rotation import BLOCK

_LARGE = 10**9  # parameters
_SMALL_BUT_STEADY = {"granitemoehybrid"}  # docs/measurements.md has what 8 bits cost it
_BATCH_BYTES, _BATCH_TOKENS = 1_200_000_000, 7000
_SHARE_OF_MEMORY = 0.6  # of what is free, for weights in 32 bits
_ROUNDS_OF_PACKING = 4  # so that the old weights and the packed ones are never both whole
_log = logging.getLogger(__name__)

# On an H100, cuDNN's attention builds a plan for each new shape, and every step has one.
torch.backends.cuda.enable_cudnn_sdp(False)


def best_device() -> str:
    """The GPU, unless the user asked for the CPU or the GPU cannot compute."""
    gpu = _gpu()
    return gpu if gpu and not _fault_of(gpu) else "cpu"


def why_not_the_gpu() -> str:
    """A sentence, if there is a GPU that cannot be used."""
    return _fault_of(gpu) if (gpu := _gpu()) else ""


def _gpu() -> str | None:
    wanted = wanted_device()
    if wanted == "cpu" or on_zero_gpu():  # torch claims a GPU there, but only `zero_gpu` may use it
        return None
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
    if wanted not in ("auto", found):
        raise InputError(f"torch {torch.__version__} finds no {wanted} device here. Use the device auto or cpu.")
    return found


@cache
def _fault_of(gpu: str) -> str:
    """torch calls a card available even if it was built without kernels for it, as for a GTX 10 or a V100."""
    try:
        with device_lock.using(gpu):
            ones = torch.ones(8, 8, device=gpu)
            float((ones @ ones).sum())
    except RuntimeError as error:
        _log.warning(fault := f"torch cannot use this GPU ({first_line(error)}), so models run on the CPU.")
        return fault
    return ""


def device_name(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name().removeprefix("NVIDIA ").removeprefix("GeForce ")
    return "Apple GPU" if device == "mps" else "CPU"


def precision_name(dtype: torch.dtype) -> str:
    return "bfloat16" if dtype == torch.bfloat16 else "32 bits"


def compute_dtype(device: str) -> torch.dtype:
    """Never float16, which many models overflow: the default one, T5 and Gemma among them."""
    return torch.bfloat16 if device != "cpu" and has_bfloat16(device) else torch.float32


def has_bfloat16(device: str) -> bool:
    """In its own instructions. Emulated, as on a T4 or an M1, it is slower than 32 bits."""
    if precision() == "full":
        return False
    if device == "cuda":  # asking would start CUDA, which ZeroGPU's fork does not survive
        return on_zero_gpu() or torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and _cpu_has("avx512_bf16")


def _cpu_has(instructions: str) -> bool:
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()  # older torch cannot tell
    return bool(capabilities.get(instructions))


def to_device(network: Any, device: str) -> Any:
    with device_lock.using(device):
        return network.to(device, compute_dtype(device))


def precision() -> str:
    """`auto` allows 8 bits and bfloat16 where they are faster; `full` keeps to 32 bits."""
    chosen = os.environ.get("COT_LAB_PRECISION", "auto")
    if chosen not in ("auto", "full"):
        raise InputError(f"COT_LAB_PRECISION must be auto or full, not “{chosen}”.")
    return chosen


def describe() -> str:
    """All that decides a model's arithmetic on this machine."""
    device = best_device()
    return f"{device} {compute_dtype(device)} {precision()} fbgemm={linear.available()}"


def wants_eight_bits(network: Any, device: str, *, steady: bool = False) -> bool:
    """A small model gets them only if it is `steady`: known to lose little by them."""
    suits = steady or network.num_parameters() > _LARGE or network.config.model_type in _SMALL_BUT_STEADY
    return device == "cpu" and precision() == "auto" and suits


def suits_openvino(network: Any) -> bool:
    """Of a model that can be packed: whether OpenVINO is here, and `graph.py` can build it."""
    widths = [layer.in_features for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    return kernels.has_openvino() and network.config.hidden_act == "silu" and not any(n % BLOCK for n in widths)


def batch_bytes(device: str, bytes_per_token: int = 0) -> int:
    """The memory for keys and values, of running and of finished requests together.

    A model with large keys gets more where there is room, or it would read its weights for a few rows at a time.
    """
    if device == "cuda":
        return _free_memory(device) // 2
    return max(_BATCH_BYTES, min(_BATCH_TOKENS * bytes_per_token, _free_memory(device) // 4))


def _free_memory(device: str) -> int:
    if device == "cuda":
        return torch.cuda.mem_get_info()[0]
    return psutil.virtual_memory().available  # Apple's GPU shares it


def place(network: Any, device: str, *, narrow: bool, folder: Path | None = None) -> Any:
    """Move a model to a device. `narrow` allows its linear layers to be packed; `folder` is its source."""
    dtype, saving = compute_dtype(device), wants_eight_bits(network, device)
    if device == "cpu" and narrow and linear.available():
        _narrow(network, folder)
    elif saving and has_bfloat16(device):
        dtype = torch.bfloat16
    elif dtype == torch.float32 and not on_zero_gpu() and _is_too_large_for_32_bits(network, device):
        _widen_as_needed(network)
    for parameter in network.parameters():
        # Parameters only: rotary frequencies are buffers, and must stay in 32 bits.
        parameter.data = parameter.data.to(dtype)
    with device_lock.using(device):
        return network.to(device).eval()


def _is_too_large_for_32_bits(network: Any, device: str) -> bool:
    return 4 * network.num_parameters() > _SHARE_OF_MEMORY * _free_memory(device)


def weights_from(folder: Path | None, network: Any) -> Callable[[Any], torch.Tensor]:
    """Reads a layer's weight through a mapping of its own. The network's would keep the whole file in memory."""
    files = {key: file for file in (folder.glob("*.safetensors") if folder else ()) for key in _open(file).keys()}  # noqa: SIM118
    keys = {id(parameter): key for key, parameter in network.named_parameters()}  # a replaced weight must be let go

    def weight_of(layer: Any) -> torch.Tensor:
        key = keys[id(layer.weight)]
        return _open(files[key]).get_tensor(key) if key in files else layer.weight.detach()

    return weight_of


def _widen_as_needed(network: Any) -> None:
    for name, layer in list(network.named_modules()):
        if type(layer) is torch.nn.Linear and layer.weight.dtype != torch.float32:
            network.set_submodule(name, linear.WideningLinear(layer.weight, layer.bias))


def _narrow(network: Any, folder: Path | None) -> None:
    weight_of = weights_from(folder, network)

    def replace(name: str) -> None:
        layer = network.get_submodule(name)
        weight = weight_of(layer)
        if isinstance(layer, torch.nn.Embedding):
            network.set_submodule(name, _StoredEmbedding(weight))
        elif weight.dtype != torch.float32:
            network.set_submodule(name, linear.HalfLinear(weight, layer.bias))

    names = [name for name, layer in network.named_modules() if isinstance(layer, torch.nn.Linear | torch.nn.Embedding)]
    with ThreadPoolExecutor(2) as pool:  # packing a layer keeps only one core busy
        for some in np.array_split(names, _ROUNDS_OF_PACKING):
            list(pool.map(replace, some.tolist()))
            return_memory()


def _open(file: Path) -> Any:
    return safe_open(file, "pt")


class _StoredEmbedding(torch.nn.Module):
    """Keeps the table in the checkpoint's precision. The copy lets go of the mapped file."""

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        self.table = table.clone()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.table[tokens].float()
