"""Where each patch lies. A vision encoder's features hardly say, and one head of attention cannot work it out."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

_WAVES = 8
_STRENGTH = 3  # times the spread of the encoder's own features


def places_for(patches: Tensor) -> Tensor:
    """Cosines across and down, for each of one picture's patches [count, width]. Class tokens lie nowhere."""
    side = math.isqrt(len(patches))
    waves = torch.cos(torch.outer((torch.arange(side) + 0.5) / side, torch.arange(1, _WAVES + 1) * torch.pi))
    grid = torch.cat([waves.repeat(side, 1), waves.repeat_interleave(side, 0)], dim=1)
    return pad(grid, (0, 0, len(patches) - len(grid), 0)) * _STRENGTH * patches.std()
