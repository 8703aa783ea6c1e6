"""One forward pass over tokens from many sequences, with no padding.

The tokens lie end to end in a single row, so the linear layers (nearly all of the work) run once
for all of them. Only attention tells them apart: each sequence reads its own keys and values.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

_PLAIN_ATTENTION = {"llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"}


@dataclass(eq=False)
class Row:
    """A sequence, of which the first `filled` tokens have their keys and values in `memory`."""

    tokens: list[int]
    memory: torch.Tensor  # [layers, 2, key-value heads, capacity, head width]
    filled: int = 0

    @property
    def unread(self) -> int:
        return len(self.tokens) - self.filled

    def borrow(self, other: "Row", length: int) -> None:
        """Take over the work that `other` did on the first `length` tokens."""
        self.memory[:, :, :, :length] = other.memory[:, :, :, :length]
        self.filled = length


def can_pack(config: Any) -> bool:
    """Whether the model has plain causal attention, which is all that `_attend` computes."""
    return config.model_type in _PLAIN_ATTENTION and not getattr(config, "sliding_window", None)


class PackedNetwork:
    def __init__(self, network: Any) -> None:
        AttentionInterface.register("cot_lab_packed", _attend)
        network.set_attn_implementation("cot_lab_packed")
        self._network = network
        config = network.config
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self._shape = (config.num_hidden_layers, 2, config.num_key_value_heads, 1, width)
        self.bytes_per_token: int = torch.Size(self._shape).numel() * network.dtype.itemsize

    def new_row(self, tokens: list[int], capacity: int) -> Row:
        shape = (*self._shape[:3], capacity, self._shape[4])
        return Row(list(tokens), torch.empty(shape, dtype=self._network.dtype, device=self._network.device))

    @torch.no_grad()
    def advance(self, work: list[tuple[Row, int]]) -> list[int]:
        """Read the given number of tokens of each row; return the likeliest next token of each."""
        tokens = [token for row, count in work for token in row.tokens[row.filled : row.filled + count]]
        positions = [at for row, count in work for at in range(row.filled, row.filled + count)]
        device = self._network.device
        logits = self._network(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor([count for _, count in work], device=device).cumsum(0) - 1,
            use_cache=False,
            packed_rows=work,
        ).logits
        for row, count in work:
            row.filled += count
        return logits[0].argmax(-1).tolist()


def _attend(
    module: Any,
    query: torch.Tensor,  # [1, heads, tokens, head width]
    key: torch.Tensor,  # [1, key-value heads, tokens, head width]
    value: torch.Tensor,
    attention_mask: None,
    *,
    packed_rows: list[tuple[Row, int]],
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    fresh = torch.cat([key, value])
    heads, width = query.shape[1], query.shape[3]
    outputs = []
    start = 0
    for row, count in packed_rows:
        end = row.filled + count
        memory = row.memory[module.layer_idx, :, :, :end]
        memory[:, :, row.filled :] = fresh[:, :, start : start + count]
        keys, values = memory[:1], memory[1:]
        queries = query[:, :, start : start + count]
        if count == 1:
            # Heads that share their keys become rows of one query, so the keys are read once.
            grouped = queries.reshape(1, key.shape[1], -1, width)
            output = scaled_dot_product_attention(grouped, keys, values, scale=scaling).reshape(1, heads, 1, width)
        else:
            visible = torch.ones(count, end, dtype=torch.bool, device=query.device).tril(row.filled)
            output = scaled_dot_product_attention(queries, keys, values, visible, scale=scaling, enable_gqa=True)
        outputs.append(output)
        start += count
    return torch.cat(outputs, dim=2).transpose(1, 2), None
