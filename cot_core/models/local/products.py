"""A product of 8-bit inputs and weights on OpenVINO, in the wording that is fastest on this processor."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from cot_core.models.local.openvino_compat import compiled, ops, ov, parameter
from cot_core.models.local.rotation import BLOCK, INPUT_LEVELS

Node = Any
_ALL_LEVELS = 127


def multiplier(values: Node, width: int) -> Callable[[np.ndarray, torch.Tensor, torch.Tensor], Node]:
    """Rounds rows of `values`, which lie within 1. The result takes a weight, with its rows' scales and sums."""
    steps = input_levels()
    levels = _as_levels(values, steps)
    if steps == _ALL_LEVELS:
        return partial(_matrix_product, levels, steps)
    # Without VNNI, oneDNN's matrix product lays the weights out anew at every call, and its convolution does not.
    pixels = ops.transpose(ops.reshape(levels, [1, 1, -1, width], False), [0, 3, 1, 2])
    return partial(_convolution, pixels, steps)


@cache
def input_levels() -> int:
    """All 8 bits where the largest product does not overflow. Only a trial tells which kernels oneDNN has chosen."""
    ones, weight = parameter("ones", [-1, BLOCK], np.float32), np.full((BLOCK, BLOCK), 127, np.int8)
    scales = torch.full([BLOCK], 0.5)
    product = _matrix_product(_as_levels(ones, _ALL_LEVELS), _ALL_LEVELS, weight, scales, scales * 127 * BLOCK)
    found = compiled(ov.Model([product], [ones]), "f32", 1)(np.ones((BLOCK, BLOCK), np.float32))[0]
    return _ALL_LEVELS if np.allclose(found, 0.5 * 127 * BLOCK) else INPUT_LEVELS


def constant(values: float | torch.Tensor) -> Node:
    return ops.constant(torch.as_tensor(values).detach().float().numpy())


def _as_levels(values: Node, steps: int) -> Node:
    """−1 to 1 becomes 0 to twice `steps`."""
    return ops.fake_quantize(values, *map(constant, (-1, 255 / steps - 1, 0, 255)), 256)


def _matrix_product(levels: Node, steps: int, weight: np.ndarray, scales: torch.Tensor, sums: torch.Tensor) -> Node:
    widened = _widened(weight, scales[:, None] / steps)
    return ops.matmul(levels, widened, False, True) + constant(-sums[None])


def _convolution(pixels: Node, steps: int, weight: np.ndarray, scales: torch.Tensor, sums: torch.Tensor) -> Node:
    widened = _widened(weight[:, :, None, None], scales[:, None, None, None] / steps)
    found = ops.convolution(pixels, widened, [1, 1], [0, 0], [0, 0], [1, 1]) + constant(-sums[None, :, None, None])
    # In this order the numbers stay where they are. The usual one, channels last, takes a seventh of a step.
    return ops.reshape(ops.transpose(found, [3, 0, 2, 1]), [-1, len(weight)], False)


def _widened(weight: np.ndarray, scales: torch.Tensor) -> Node:
    return ops.convert(ops.constant(weight, shared_memory=True), np.float32) * constant(scales)
