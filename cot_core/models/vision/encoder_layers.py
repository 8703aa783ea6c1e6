"""The parts of a transformer encoder as OpenVINO nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cot_core.models.local.openvino_compat import ops

Node = Any


class EncoderLayers:
    """A layer is named as in `weights`. States are [batch, tokens, width], with no padding."""

    def __init__(self, weights: Mapping[str, np.ndarray], heads: int, epsilon: float) -> None:
        self._weights, self._heads, self._epsilon = weights, heads, epsilon

    def attend(self, hidden: Node, projections: Sequence[str]) -> Node:
        """The `projections` give the queries, the keys and the values."""
        width, heads_first = len(self._weights[f"{projections[0]}.weight"]), [0, 2, 1, 3]
        by_head = [0, 0, self._heads, width // self._heads]
        parts = [
            ops.transpose(ops.reshape(self.linear(hidden, name), by_head, True), heads_first) for name in projections
        ]
        return ops.reshape(ops.transpose(ops.scaled_dot_product_attention(*parts), heads_first), [0, 0, width], True)

    def linear(self, hidden: Node, name: str) -> Node:
        weight = ops.convert(ops.constant(self._weights[f"{name}.weight"]), np.float32)
        return ops.matmul(hidden, weight, False, True) + self._row(f"{name}.bias")

    def norm(self, hidden: Node, name: str) -> Node:
        normed = ops.mvn(hidden, ops.constant([-1]), True, self._epsilon, "INSIDE_SQRT")
        return normed * self._row(f"{name}.weight") + self._row(f"{name}.bias")

    def _row(self, name: str) -> Node:
        return ops.constant(self._weights[name].astype(np.float32)[None, None])
