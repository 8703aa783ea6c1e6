"""Linear layers with narrow weights: two on torch's FBGEMM kernels for x86, and one for any processor.

Writing text on a CPU is bound by reading the weights, so fewer bytes is the main gain.
"""

import threading
import warnings
from functools import cache

import torch

_kernels = torch.ops.quantized
BLOCK = 64  # of the rotation
_MOST_BLOCKS_MIXED = 16
# Without VNNI, the processor adds each two neighbouring products in 16 bits. Inputs and weights share that room.
INPUT_LEVELS = 100
_MOST_IN_A_PAIR = (2**15 - 1) // (2 * INPUT_LEVELS) - 1  # of weights; rounding may add one
_ROWS_AT_ONCE = 16_384
_WEIGHTS_IN_CACHE, _WEIGHTS_ON_A_GPU = 2**18, 2**26
_latest = threading.local()

# torch deprecates these kernels; requirements.txt keeps to the versions that have them.
warnings.filterwarnings("ignore", message=".*quantized tensor creation functions.*")


def available() -> bool:
    """The engine may be called x86 in a build without FBGEMM, and the operators exist in every build."""
    engines = torch.backends.quantized
    return engines.engine in ("x86", "fbgemm") and "fbgemm" in engines.supported_engines


class WideningLinear(torch.nn.Module):
    """16-bit weights, widened to 32 a block at a time: half the memory, and no emulated 16-bit arithmetic."""

    weight: torch.Tensor
    bias: torch.Tensor | None

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.register_buffer("weight", weight.detach())  # no parameter, so it keeps its type
        self.register_buffer("bias", None if bias is None else bias.detach().float())

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        rows = hidden.float().reshape(-1, hidden.shape[-1])
        blocks = self.weight.split(max(64, (_WEIGHTS_IN_CACHE if rows.is_cpu else _WEIGHTS_ON_A_GPU) // rows.shape[1]))
        output = torch.cat([rows @ block.float().T for block in blocks], -1).view(*hidden.shape[:-1], -1)
        return output if self.bias is None else output.add_(self.bias)


class HalfLinear(torch.nn.Module):
    """16-bit weights and 32-bit arithmetic: a checkpoint published in 16 bits loses next to nothing."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        bias = None if bias is None else bias.detach().float()
        self.packed = _kernels.linear_prepack_fp16(weight.detach().float(), bias)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return _kernels.linear_dynamic_fp16(hidden, self.packed)


class Int8Linear(torch.nn.Module):
    """8-bit weights and arithmetic.

    torch's own dynamic quantization takes one scale for a whole batch, which a few huge
    activations ruin. Here each token has its own scale, so it does not depend on its batch, and
    inputs and weights are rotated alike, which spreads the huge values and keeps their product.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.bias = None if bias is None else bias.detach().float()
        # In parts, so that a vocabulary-sized layer is never whole in 32 bits.
        self.parts = [_pack(rotate(rows.float())) for rows in weight.detach().split(_ROWS_AT_ONCE)]

    @staticmethod
    def fits(weight: torch.Tensor) -> bool:
        return weight.shape[1] % BLOCK == 0

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        hidden, peak = _scaled(hidden)
        multiply = _kernels.linear_with_input_q_dq_qweight_dq_output_fp32
        outputs = [multiply(hidden, 1 / INPUT_LEVELS, INPUT_LEVELS, part) for part in self.parts]
        output = (torch.cat(outputs, -1) if len(outputs) > 1 else outputs[0]).mul_(peak)
        return output if self.bias is None else output.add_(self.bias)


def _scaled(hidden: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Rotated and brought to within 1, with each token's peak. Queries, keys and values share this work."""
    if getattr(_latest, "given", None) is not hidden:
        rotated = rotate(hidden)
        peak = torch.maximum(rotated.amax(-1, keepdim=True), -rotated.amin(-1, keepdim=True)).clamp_min_(1e-12)
        _latest.given, _latest.scaled = hidden, (rotated.div_(peak), peak)
    return _latest.scaled


def _pack(weight: torch.Tensor) -> object:
    scales = weight_scales(weight, INPUT_LEVELS)
    levels = weight.div_(scales[:, None]).round_().to(torch.int8)
    zeros = torch.zeros(len(scales), dtype=torch.long)
    return _kernels.linear_prepack(torch._make_per_channel_quantized_tensor(levels, scales.double(), zeros, 0), None)


def weight_scales(rotated: torch.Tensor, input_levels: int) -> torch.Tensor:
    """For each row, the finest step whose products with inputs of that many levels cannot overflow."""
    scales = rotated.abs().amax(1).clamp_min(1e-12) / 127
    if input_levels > INPUT_LEVELS:  # only with VNNI
        return scales
    return scales.maximum((rotated[:, ::2] + rotated[:, 1::2]).abs().amax(1) / _MOST_IN_A_PAIR)


def rotate(values: torch.Tensor) -> torch.Tensor:
    """Within each block, and then across neighbouring blocks, or one block's huge value would set the scale for all."""
    count = blocks_mixed(values.shape[-1])
    within = values.reshape(-1, BLOCK) @ mixing(BLOCK)
    return (mixing(count) @ within.view(-1, count, BLOCK)).reshape(values.shape)


@cache
def blocks_mixed(width: int) -> int:
    return max(count for count in range(1, _MOST_BLOCKS_MIXED + 1) if width // BLOCK % count == 0)


@cache
def mixing(size: int) -> torch.Tensor:
    """Orthogonal, with entries of about one size: Hadamard's matrix, or Hartley's where there is none."""
    if size % 2:
        angles = torch.outer(*[torch.arange(size, dtype=torch.float32)] * 2) * (2 * torch.pi / size)
        return (angles.cos() + angles.sin()) / size**0.5
    return torch.kron(torch.tensor([[1, 1], [1, -1]], dtype=torch.float32), mixing(size // 2)) / 2**0.5
