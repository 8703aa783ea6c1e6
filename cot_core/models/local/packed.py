"""One forward pass over tokens from many sequences, with no padding.

The tokens lie end to end in a single row, so the linear layers (nearly all of the work) run once
for all of them. On a CPU, attention runs once for each segment of keys and values, with the queries of every
row that shares it. A token's results from its segments are then weighed by their shares of its
softmax, which gives exactly the attention over all of them.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AttentionInterface

from cot_core.models.local.rows import BatchRow, Chunk, Span, laid_end_to_end, with_vectors

_PLAIN_ATTENTION = {"granite", "granitemoehybrid", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"}
# torch's public function keeps the logarithm of the softmax's denominator to itself.
_attention_and_mass = torch._scaled_dot_product_flash_attention_for_cpu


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
    is_plain = config.model_type in _PLAIN_ATTENTION and not getattr(config, "sliding_window", None)
    return is_plain and not depends_on_its_batch(config)


def _is_dense_granite(config: Any) -> bool:
    """Its siblings have experts or Mamba layers."""
    attends = all("attention" in kind and "linear" not in kind for kind in config.layer_types)
    return attends and not config.num_local_experts and config.position_embedding_type == "rope"


def depends_on_its_batch(config: Any) -> bool:
    """`longrope` chooses its frequencies by the longest sequence that it is given."""
    return "longrope" in str(getattr(config.get_text_config(), "rope_parameters", ""))


def cache_shape(config: Any) -> tuple[int, int, int, int]:
    """Of one token's keys and values: [layers, 2, key-value heads, head width]."""
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return config.num_hidden_layers, 2, config.num_key_value_heads, width


def use_packed_attention(network: Any) -> None:
    AttentionInterface.register("cot_lab_packed", _attend)
    network.set_attn_implementation("cot_lab_packed")


@torch.inference_mode()
def logits_of(network: Any, work: list[Chunk], attention: Any) -> torch.Tensor:
    """[scored tokens, vocabulary]. Each layer calls `attention.attend`."""
    tokens, positions, scored = laid_end_to_end(work)
    embedded = network.get_input_embeddings()(torch.tensor(tokens, device=network.device))
    return network(
        inputs_embeds=with_vectors(embedded, work)[None],
        position_ids=torch.tensor([positions], device=network.device),
        logits_to_keep=torch.tensor(scored or [0], device=network.device),
        use_cache=False,
        packed=attention,
    ).logits[0, : len(scored)]


class PackedNetwork:
    device = torch.device("cpu")

    def __init__(self, network: Any) -> None:
        use_packed_attention(network)
        self._network, self._dtype, self._shape = network, network.dtype, cache_shape(network.config)
        self._group = network.config.num_attention_heads // network.config.num_key_value_heads
        self.bytes_per_token: int = torch.Size(self._shape).numel() * self._dtype.itemsize

    def new_row(self, tokens: list[int], borrowed: list[Span], capacity: int) -> BatchRow:
        memory = torch.empty((*self._shape[:3], capacity, self._shape[3]), dtype=self._dtype)
        return BatchRow(tokens, borrowed, Segment(memory))

    def read(self, work: list[Chunk]) -> torch.Tensor:
        """Store the tokens' keys and values, and give the logits of those that are scored."""
        return logits_of(self._network, work, _Pass(work, self._group, self._dtype))


class _Pass:
    """Who attends to what: worked out once, and used by every layer."""

    def __init__(self, work: list[Chunk], group: int, dtype: torch.dtype) -> None:
        self._counts = [len(chunk.tokens) for chunk in work]
        self._slots = []
        readers: dict[Segment, list[tuple[int, int]]] = defaultdict(list)  # a token, and how much it sees
        first = 0
        for (row, *_), count in zip(work, self._counts, strict=True):
            held = row.filled - row.start
            self._slots.append(row.own.memory[:, :, :, held : held + count].unbind())
            for segment, length in row.borrowed:
                readers[segment] += [(first + at, length) for at in range(count)]
            readers[row.own] += [(first + at, held + at + 1) for at in range(count)]
            first += count

        self._parts = []
        for segment, pairs in readers.items():
            seen = [length for _, length in pairs]
            mask = None
            if min(seen) < max(seen):
                limits = torch.tensor(seen).repeat_interleave(group)[:, None]
                mask = torch.where(torch.arange(max(seen)) < limits, 0.0, -torch.inf).to(dtype)
            keys, values = segment.memory[:, :, None, :, : max(seen)].unbind(1)
            self._parts.append((keys.unbind(), values.unbind(), mask))
        self._sizes = [len(pairs) * group for pairs in readers.values()]

        order = [token for pairs in readers.values() for token, _ in pairs]
        results: list[list[int]] = [[] for _ in range(first)]
        for at, token in enumerate(order):
            results[token].append(at)
        depth = max(map(len, results))
        self._order = torch.tensor(order)
        self._results = torch.tensor([found + [-1] * (depth - len(found)) for found in results])
        self._unused = torch.where(self._results < 0, -torch.inf, 0.0)[..., None]

    def attend(self, layer: int, query: torch.Tensor, fresh: torch.Tensor, scale: float) -> torch.Tensor:
        """`query` is [1, heads, tokens, width], and `fresh` is [2, key-value heads, tokens, width]."""
        torch._foreach_copy_([slots[layer] for slots in self._slots], fresh.split(self._counts, dim=2))
        heads, (tokens, width) = self._parts[0][0][0].shape[1], query.shape[2:]
        # Heads that share their keys become rows of one query, so the keys are read once.
        grouped = query.reshape(heads, -1, tokens, width).transpose(1, 2).index_select(1, self._order)
        queries = grouped.reshape(1, heads, -1, width).split(self._sizes, dim=2)
        found = [
            _attention_and_mass(asking, keys[layer], values[layer], attn_mask=mask, scale=scale)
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
    return given["packed"].attend(module.layer_idx, query, torch.cat([key, value]), given["scaling"]), None
