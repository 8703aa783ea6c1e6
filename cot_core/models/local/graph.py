"""A transformers decoder as an OpenVINO graph, with 8-bit weights and products."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from cot_core.models.local.openvino_compat import ops, ov, paged_attention, parameter
from cot_core.models.local.products import Node, constant, input_levels, multiplier
from cot_core.models.local.rotation import BLOCK, blocks_mixed, mixing, rotate, weight_scales

_ROWS_AT_ONCE = 256
_TABLES = ("past_lens", "subsequence_begins", "block_indices", "block_indices_begins")


class Decoder:
    """`weight_of` gives a layer's weight. `memory` has a byte for each weight of the linear layers."""

    def __init__(self, network: Any, weight_of: Callable[[Any], torch.Tensor], memory: np.ndarray) -> None:
        self._network, self._weight_of, self._memory = network, weight_of, memory
        self._width = network.model.layers[0].self_attn.head_dim
        self._tables = {name: parameter(name, [-1], np.int32) for name in _TABLES}
        self._tables["max_context_len"] = parameter("max_context_len", [], np.int32)
        self._rotary = [parameter(name, [-1, 1, 1, self._width], np.float32) for name in ("cos", "sin")]
        self._pages: list[Node] = []

    def graph(self) -> Any:
        """From embedded tokens, end to end in one row, to the logits of the `scored` ones."""
        config = self._network.config
        embedded = parameter("embedded", [-1, config.hidden_size], np.float32)
        scored, layers = parameter("scored", [-1], np.int32), self._network.model.layers
        # Granite scales its embeddings, what each layer adds, and its logits.
        hidden = _scaled(embedded, getattr(config, "embedding_multiplier", 1))
        damping = getattr(config, "residual_multiplier", 1)
        for layer in layers:
            norms_first = hasattr(layer, "input_layernorm")  # OLMo 2 normalises what comes out instead
            mixed = self._attend(_norm(hidden, layer.input_layernorm) if norms_first else hidden, layer.self_attn)
            if layer is layers[-1]:  # nothing more is needed of the other tokens
                hidden, mixed = ops.gather(hidden, scored, 0), ops.gather(mixed, scored, 0)
            (attended,) = self._linear(mixed, layer.self_attn.o_proj)
            if norms_first:
                hidden = hidden + _scaled(attended, damping)
                fed = self._feed_forward(_norm(hidden, layer.post_attention_layernorm), layer)
                hidden = hidden + _scaled(fed, damping)
            else:
                hidden = hidden + _norm(attended, layer.post_attention_layernorm)
                hidden = hidden + _norm(self._feed_forward(hidden, layer), layer.post_feedforward_layernorm)
        hidden = _scaled(_norm(hidden, self._network.model.norm), 1 / getattr(config, "logits_scaling", 1))
        (logits,) = self._linear(hidden, self._network.lm_head)
        return ov.Model([logits], [embedded, scored, *self._rotary, *self._tables.values(), *self._pages])

    def _attend(self, hidden: Node, attention: Any) -> Node:
        query, key, value = self._linear(hidden, attention.q_proj, attention.k_proj, attention.v_proj)
        config = self._network.config
        query = self._positioned(query, config.num_attention_heads, getattr(attention, "q_norm", None), attention)
        key = self._positioned(key, config.num_key_value_heads, getattr(attention, "k_norm", None), attention)
        # Each head of the keys is a sequence of its own, so that its pages can lie side by side: see `Pages`.
        heads, group = config.num_key_value_heads, config.num_attention_heads // config.num_key_value_heads
        by_head = [_swapped(query, -1, heads, group * self._width)]
        by_head += [_swapped(part, -1, heads, self._width) for part in (key, value)]
        mixed, pages = paged_attention(attention.layer_idx, by_head, self._tables, self._width, attention.scaling)
        self._pages += pages
        return _reshape(_swapped(mixed, heads, -1, group * self._width), heads * group * self._width)

    def _positioned(self, flat: Node, heads: int, norm: Any, attention: Any) -> Node:
        if norm:  # over each head or over all, as its size says
            flat = _norm(_reshape(flat, len(norm.weight)), norm)
        if not getattr(attention, "use_rope", True):
            return flat
        # OpenVINO makes one kernel of exactly this wording.
        cos, sin = self._rotary
        by_head = _reshape(flat, heads, 1, self._width)
        first, second = ops.variadic_split(by_head, 3, [self._width // 2] * 2).outputs()
        return by_head * cos + ops.concat([ops.multiply(second, constant(-1)), first], -1) * sin

    def _feed_forward(self, hidden: Node, layer: Any) -> Node:
        if mlp := getattr(layer, "shared_mlp", None):  # Granite 4 keeps both halves in one matrix
            (gate, up), peak = self._products(hidden, [mlp.input_linear], parts=2)
        else:
            (gate, up), peak = self._products(hidden, [layer.mlp.gate_proj, layer.mlp.up_proj])
        # `up` gets its peak after the next product, where the rows are shorter.
        down = mlp.output_linear if mlp else layer.mlp.down_proj
        (fed,), peaks = self._products(ops.swish(gate * peak) * up, [down], times=peak)
        return fed * peaks

    def _linear(self, hidden: Node, *layers: Any) -> list[Node]:
        products, peak = self._products(hidden, layers)
        return [product * peak for product in products]

    def _products(
        self, hidden: Node, layers: Sequence[Any], parts: int = 1, times: Node = None
    ) -> tuple[list[Node], Node]:
        """Layers with one input, which is rotated and rounded once. Each output lacks the factor that is returned."""
        count = blocks_mixed(layers[0].in_features)
        within = ops.matmul(_reshape(hidden, BLOCK), constant(mixing(BLOCK)), False, True)
        rotated = ops.matmul(constant(mixing(count)), _reshape(within, count, BLOCK), False, False)
        rotated = _reshape(rotated, layers[0].in_features)
        peak = ops.maximum(ops.negative(ops.reduce_min(rotated, [-1], True)), constant(1e-12))
        peak = ops.maximum(peak, ops.reduce_max(rotated, [-1], True))
        multiply = multiplier(rotated * ops.power(peak, constant(-1)), layers[0].in_features)
        factor = peak if times is None else peak * times
        outputs = []
        for layer in layers:
            biases = [None] * parts if layer.bias is None else layer.bias.chunk(parts)
            for part, bias in zip(self._weight_of(layer).chunk(parts), biases, strict=True):
                output = multiply(*self._rounded(part))
                outputs.append(output if bias is None else output + constant(bias) / factor)
        return outputs, factor

    def _rounded(self, weight: torch.Tensor) -> tuple[np.ndarray, torch.Tensor, torch.Tensor]:
        """The rotated weight in 8 bits, with each row's scale and sum."""
        rounded, self._memory = np.split(self._memory, [weight.numel()])
        rounded, scales, sums = rounded.reshape(weight.shape), [], []
        for rows, into in zip(weight.split(_ROWS_AT_ONCE), torch.from_numpy(rounded).split(_ROWS_AT_ONCE), strict=True):
            rotated = rotate(rows.float())
            scales.append(weight_scales(rotated, input_levels()))
            into.copy_(rotated.div_(scales[-1][:, None]).round_())
            sums.append(rotated.sum(1) * scales[-1])
        return rounded, torch.cat(scales), torch.cat(sums)


def _norm(hidden: Node, norm: Any) -> Node:
    mean_square = ops.reduce_mean(ops.power(hidden, constant(2)), [-1], True)
    inverse = ops.power(ops.sqrt(mean_square + constant(norm.variance_epsilon)), constant(-1))
    return constant(norm.weight) * ops.multiply(hidden, inverse)


def _scaled(values: Node, factor: float) -> Node:
    return values if factor == 1 else values * constant(factor)


def _reshape(values: Node, *last: int) -> Node:
    return ops.reshape(values, [-1, *last], False)


def _swapped(values: Node, outer: int, inner: int, width: int) -> Node:
    """Rows of that `width`, in the order of `inner` first."""
    return _reshape(ops.transpose(ops.reshape(values, [outer, inner, width], False), [1, 0, 2]), width)
