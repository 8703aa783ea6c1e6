"""Prepare inputs and weights for 8-bit products.

A few huge activations would set the scale for all the others. So inputs and weights are rotated alike, which spreads
those values and keeps the product, and each token has its own scale, so that it does not depend on its batch.
"""

from functools import cache

import torch

BLOCK = 64  # of the rotation
_MOST_BLOCKS_MIXED = 16
# Without VNNI, the processor adds each two neighbouring products in 16 bits. Inputs and weights share that room.
# Of 63, 80, 90, 100 and 127 levels, this stays nearest to full precision.
INPUT_LEVELS = 100
_MOST_IN_A_PAIR = (2**15 - 1) // (2 * INPUT_LEVELS) - 1  # of weights; rounding may add one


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
