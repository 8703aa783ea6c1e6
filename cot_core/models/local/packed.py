"""One forward pass over tokens from many sequences, with no padding.

The tokens lie end to end in a single row, so the linear layers (nearly all of the work) run once
for all of them. On a CPU, attention runs once for each segment of keys and values, with the queries of every
row that shares it. A token's results from its segments are then weighed by their shares of its
softmax, which gives exactly the attention over all of them.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from cot_core.models.local.rows import BatchRow, Chunk, Span, laid_end_to_end

_PLAIN_ATTENTION = {"granite", "granitemoehybrid", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"}
_JOINING = {"cuda"}


@dataclass(eq=False)
class Segment:
    memory: torch.Tensor  # [layers, 2, key-value heads, capacity, head width]

    @property
    def capacity(self) -> int:
        return self.memory.shape[3]

    @property
    def nbytes(self) -> int:
        return self.memory.nbytes

    def grow(self, tokens: int) -> None:
        old = self.memory
        self.memory = old.new_empty((*old.shape[:3], self.capacity + tokens, old.shape[4]))
        self.memory[:, :, :, : old.shape[3]] = old


def can_pack(config: Any) -> bool:
    """Whether the model has plain causal attention, which is all that `_Pass` computes."""
    if config.model_type == "granitemoehybrid" and not _is_dense_granite(config):
        return False
    return config.model_type in _PLAIN_ATTENTION and not getattr(config, "sliding_window", None)


def _is_dense_granite(config: Any) -> bool:
    """Its siblings have experts or Mamba layers."""
    attends = all("attention" in kind and "linear" not in kind for kind in config.layer_types)
    return attends and not config.num_local_experts and config.position_embedding_type == "rope"


class PackedNetwork:
    def __init__(self, network: Any) -> None:
        AttentionInterface.register("cot_lab_packed", _attend)
        network.set_attn_implementation("cot_lab_packed")
        self._network = network
        config = network.config
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self._shape = (config.num_hidden_layers, 2, config.num_key_value_heads, 1, width)
        self._group = config.num_attention_heads // config.num_key_value_heads
        self._dtype, self.device = network.dtype, network.device
        self._pass = _JoinedPass if self.device.type in _JOINING else _PartedPass
        self.bytes_per_token: int = torch.Size(self._shape).numel() * self._dtype.itemsize

    def new_row(self, tokens: list[int], borrowed: list[Span], capacity: int) -> BatchRow:
        memory = torch.empty((*self._shape[:3], capacity, self._shape[4]), dtype=self._dtype, device=self.device)
        return BatchRow(tokens, borrowed, Segment(memory))

    @torch.inference_mode()
    def read(self, work: list[Chunk]) -> tuple[torch.Tensor, ...]:
        """Store the tokens' keys and values, and give each reading's logits: [scored, vocabulary]."""
        tokens, positions, scored = laid_end_to_end(work)
        logits = self._network(
            input_ids=torch.tensor([tokens], device=self.device),
            position_ids=torch.tensor([positions], device=self.device),
            logits_to_keep=torch.tensor(scored or [0], device=self.device),
            use_cache=False,
            packed=self._pass(work, self._group, self._dtype, self.device),
        ).logits
        return logits[0, : len(scored)].split([chunk.scored for chunk in work])


class _Pass:
    """Who attends to what: worked out once, and used by every layer."""

    def __init__(self, work: list[Chunk]) -> None:
        self._counts = [len(chunk.tokens) for chunk in work]
        self._slots = []
        self._readers: dict[Segment, list[tuple[int, int]]] = defaultdict(list)  # a token, and how much it sees
        first = 0
        for (row, _, _), count in zip(work, self._counts, strict=True):
            held = row.filled - row.start
            self._slots.append(row.own.memory[:, :, :, held : held + count].unbind())
            for segment, length in row.borrowed:
                self._readers[segment] += [(first + at, length) for at in range(count)]
            self._readers[row.own] += [(first + at, held + at + 1) for at in range(count)]
            first += count

    def store(self, layer: int, fresh: torch.Tensor) -> None:
        """`fresh` is [2, key-value heads, tokens, width]."""
        torch._foreach_copy_([slots[layer] for slots in self._slots], fresh.split(self._counts, dim=2))


class _JoinedPass(_Pass):
    """One masked call over all segments. On a GPU, starting a kernel costs more than the products that this wastes."""

    def __init__(self, work: list[Chunk], group: int, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__(work)
        lengths = [max(length for _, length in pairs) for pairs in self._readers.values()]
        self._parts = [
            part.memory[:, :, :, :length].unbind() for part, length in zip(self._readers, lengths, strict=True)
        ]
        limits = np.zeros((sum(self._counts), len(lengths)), np.int32)  # [tokens, segments]
        for segment, pairs in enumerate(self._readers.values()):
            limits[[token for token, _ in pairs], segment] = [length for _, length in pairs]
        owners = torch.from_numpy(np.repeat(np.arange(len(lengths)), lengths)).to(device)
        places = torch.from_numpy(np.concatenate([np.arange(length) for length in lengths])).to(device)
        seen = places < torch.from_numpy(limits).to(device)[:, owners]  # [tokens, keys]
        self._mask = torch.where(seen, 0.0, -torch.inf).to(dtype).repeat(group, 1)

    def attend(self, layer: int, query: torch.Tensor, scale: float) -> torch.Tensor:
        keys, values = torch.cat([part[layer] for part in self._parts], dim=2)[:, None]
        grouped = query.reshape(1, keys.shape[1], -1, query.shape[-1])
        found = torch.nn.functional.scaled_dot_product_attention(grouped, keys, values, self._mask, scale=scale)
        return found.reshape(query.shape).transpose(1, 2)


class _PartedPass(_Pass):
    """A call for each segment, which computes nothing in vain."""

    def __init__(self, work: list[Chunk], group: int, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__(work)
        readers, first = self._readers, sum(self._counts)
        self._parts = []
        for segment, pairs in readers.items():
            seen = [length for _, length in pairs]
            mask = None
            if min(seen) < max(seen):
                limits = torch.tensor(seen, device=device).repeat_interleave(group)[:, None]
                mask = torch.where(torch.arange(max(seen), device=device) < limits, 0.0, -torch.inf).to(dtype)
            keys, values = segment.memory[:, :, None, :, : max(seen)].unbind(1)
            self._parts.append((keys.unbind(), values.unbind(), mask))
        self._sizes = [len(pairs) * group for pairs in readers.values()]

        order = [token for pairs in readers.values() for token, _ in pairs]
        results: list[list[int]] = [[] for _ in range(first)]
        for at, token in enumerate(order):
            results[token].append(at)
        depth = max(map(len, results))
        self._order = torch.tensor(order, device=device)
        self._results = torch.tensor([found + [-1] * (depth - len(found)) for found in results], device=device)
        self._unused = torch.where(self._results < 0, -torch.inf, 0.0)[..., None]

    def attend(self, layer: int, query: torch.Tensor, scale: float) -> torch.Tensor:
        """`query` is [1, heads, tokens, width]."""
        heads, (tokens, width) = self._parts[0][0][0].shape[1], query.shape[2:]
        # Heads that share their keys become rows of one query, so the keys are read once.
        grouped = query.reshape(heads, -1, tokens, width).transpose(1, 2).index_select(1, self._order)
        queries = grouped.reshape(1, heads, -1, width).split(self._sizes, dim=2)
        found = [
            _attend_to_part(asking, keys[layer], values[layer], mask, scale)
            for asking, (keys, values, mask) in zip(queries, self._parts, strict=True)
        ]
        outputs = torch.cat([output for output, _ in found], dim=2).view(grouped.shape)
        masses = torch.cat([mass for _, mass in found], dim=2).view(grouped.shape[:3])
        shares = (masses[:, self._results] + self._unused).softmax(2)  # [key-value heads, tokens, depth, group]
        merged = (outputs[:, self._results] * shares[..., None]).sum(2).to(query.dtype)
        return merged.transpose(0, 1).reshape(1, tokens, -1, width)


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: None, **given: Any
) -> tuple[torch.Tensor, None]:
    given["packed"].store(module.layer_idx, torch.cat([key, value]))
    return given["packed"].attend(module.layer_idx, query, given["scaling"]), None


def _attend_to_part(
    query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor | None, scale: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention, and the logarithm of its softmax's denominator, which torch's public function keeps to itself."""
    if query.is_cpu:
        return torch._scaled_dot_product_flash_attention_for_cpu(query, keys, values, attn_mask=mask, scale=scale)
    return _in_plain_steps(query, keys, values, mask, scale)


def _in_plain_steps(
    query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor | None, scale: float
) -> tuple[torch.Tensor, torch.Tensor]:
    if query.dtype == torch.float16:  # the products overflow it, though their factors do not
        query, keys = query.float(), keys.float()
    scores = (query * scale @ keys.mT).float() + (0 if mask is None else mask)
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)
