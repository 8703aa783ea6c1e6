"""Linear layers with 16-bit weights: one on torch's FBGEMM kernels for x86, and one for any device.

Writing text on a CPU is bound by reading the weights, so fewer bytes is the main gain.
"""

import torch

_kernels = torch.ops.quantized
_WEIGHTS_IN_CACHE, _WEIGHTS_ON_A_GPU = 2**18, 2**26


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
