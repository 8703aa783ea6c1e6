"""One forward pass over tokens from many sequences, on a GPU.

Starting a kernel costs more there than copying memory. So each layer gathers the keys and values of many rows from
their pages into one padded batch, and attends to it in one call. Only torch's public functions are used.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch

from cot_core.models.local.cuda_graphs import CudaGraphs
from cot_core.models.local.packed import cache_shape, logits_of, use_packed_attention
from cot_core.models.local.pages import PAGE, Pages, page_table, pages_for
from cot_core.models.local.rows import BatchRow, Chunk, Span, laid_end_to_end

# Parts of the budget for keys and values: what is taken at first, and the most that one call gathers.
_FIRST_SHARE, _SHARE_GATHERED = 1 / 8, 1 / 16
# A recorded step is padded to one of a few shapes. It gathers keys for each token, so it suits rows that are writing.
_FEWEST_TOKENS, _PAGES_ROUNDED_TO, _MOST_TOKENS_IN_A_ROW = 16, 16, 2


class _TorchPages(Pages):
    """`memory` is [layers, tokens, 2, key-value heads, head width]. It doubles as it fills, up to the budget."""

    def __init__(self, network: Any, budget: int) -> None:
        layers, *shape = cache_shape(network.config)
        self.memory = torch.empty((layers, 0, *shape), dtype=network.dtype, device=network.device)
        super().__init__(PAGE * layers * torch.Size(shape).numel() * network.dtype.itemsize)
        self._most = budget // self.page_bytes

    def enlarge(self, missing: int) -> int:
        old, added = (
            self.memory,
            max(missing, min(self.count or int(self._most * _FIRST_SHARE), self._most - self.count)),
        )
        self.memory = old.new_empty((len(old), (self.count + added) * PAGE, *old.shape[2:]))
        self.memory[:, : old.shape[1]] = old
        return added

    def copy(self, source: int, target: int) -> None:
        self.memory.narrow(1, target * PAGE, PAGE).copy_(self.memory.narrow(1, source * PAGE, PAGE))


class GatheredNetwork:
    def __init__(self, network: Any, budget: int) -> None:
        use_packed_attention(network)
        self._network, self.device = network, network.device
        self.reset(budget)

    def reset(self, budget: int) -> None:
        """Give back the memory of all keys and values."""
        self._pages, self._pages_recorded = _TorchPages(self._network, budget), 0
        self._graphs: CudaGraphs | None = None
        self.bytes_per_token = self._pages.page_bytes // PAGE
        self._most_keys = int(budget * _SHARE_GATHERED * len(self._pages.memory) / self.bytes_per_token)

    def new_row(self, tokens: list[int], borrowed: list[Span], capacity: int) -> BatchRow:
        return self._pages.new_row(tokens, borrowed, capacity)

    @torch.inference_mode()
    def read(self, work: list[Chunk]) -> torch.Tensor:
        """Store the tokens' keys and values, and give the logits of those that are scored."""
        layout = _Layout(work)
        tokens = max(_FEWEST_TOKENS, 1 << (len(layout.tokens) - 1).bit_length())
        pages = layout.table.shape[1] + -layout.table.shape[1] % _PAGES_ROUNDED_TO
        is_writing = len(layout.tokens) <= max(_FEWEST_TOKENS, _MOST_TOKENS_IN_A_ROW * len(work))
        is_writing &= not any(chunk.vectors for chunk in work)
        if self.device.type == "cuda" and is_writing and tokens * pages * PAGE <= self._most_keys:
            return self._replay(layout, tokens, pages)
        return logits_of(self._network, work, self._attention(layout))

    def _replay(self, layout: "_Layout", tokens: int, pages: int) -> torch.Tensor:
        """Padding repeats the last token, which only stores its keys and values again."""
        if self._graphs is None or self._pages_recorded != self._pages.count:
            step = partial(_token_by_token, self._network, self._pages.memory)
            self._graphs, self._pages_recorded = CudaGraphs(step, self.device), self._pages.count
        numbers = np.column_stack([layout.tokens, layout.positions, layout.table[layout.owners]])
        numbers = np.pad(numbers, ((0, tokens - len(numbers)), (0, 2 + pages - numbers.shape[1])), "edge")
        return self._graphs(numbers).index_select(0, self._send(np.array(layout.scored)))

    def _attention(self, layout: "_Layout") -> "_Attention":
        counts, ends = layout.counts, layout.filled + layout.counts
        batches, places, size = [], np.empty_like(counts), 0
        for rows in _alike(counts.tolist(), ends.tolist(), self._most_keys):
            most, table = int(counts[rows].max()), layout.table[rows, : pages_for(ends[rows].max())]
            given = self._send(np.column_stack([layout.firsts[rows], layout.filled[rows], counts[rows] - 1, table]))
            first, filled, last, pages = given.split([1, 1, 1, table.shape[1]], 1)
            batches.append(_padded(self._network, first, filled, last, pages, most))
            places[rows] = size + np.arange(len(rows)) * most
            size += len(rows) * most
        fresh = layout.table[layout.owners, layout.positions // PAGE] * PAGE + layout.positions % PAGE
        results = (places - layout.filled)[layout.owners] + layout.positions
        return _Attention(self._pages.memory, batches, self._send(fresh), self._send(results))

    def _send(self, numbers: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(numbers.astype(np.int64)).to(self.device)


class _Layout:
    """A step in numbers. `owners` has each token's row, and `table` has each row's pages."""

    def __init__(self, work: list[Chunk]) -> None:
        self.tokens, positions, self.scored = laid_end_to_end(work)
        self.positions, self.counts = np.array(positions), np.array([len(chunk.tokens) for chunk in work])
        self.owners, self.firsts = np.arange(len(work)).repeat(self.counts), self.counts.cumsum() - self.counts
        self.filled = self.positions[self.firsts]
        ends = (self.filled + self.counts).tolist()
        self.table = np.zeros((len(work), pages_for(max(ends))), np.int64)
        for line, chunk, end in zip(self.table, work, ends, strict=True):
            line[: pages_for(end)] = page_table(chunk.row, end)


class _Padded(NamedTuple):
    """Rows that attend in one call."""

    queries: torch.Tensor  # [rows, most queries]: places among the step's tokens
    slots: torch.Tensor  # [rows × most keys]: places in a layer's memory
    mask: torch.Tensor  # [rows, 1, most queries × heads that share their keys, most keys]


def _padded(
    network: Any, first: torch.Tensor, filled: torch.Tensor, last: torch.Tensor, table: torch.Tensor, most: int
) -> _Padded:
    """A row's queries begin at `first` and follow its `filled` tokens; `last` is their number less one.

    Padding repeats a row's own last token. Other memory may hold a NaN, which no mask hides.
    """
    group = network.config.num_attention_heads // network.config.num_key_value_heads
    offsets = (torch.arange(most * group, device=table.device) // group).minimum(last)
    keys = torch.arange(table.shape[1] * PAGE, device=table.device)
    held = keys.minimum(filled + last)
    unseen = keys > (filled + offsets)[:, None, :, None]
    mask = torch.zeros_like(unseen, dtype=network.dtype).masked_fill_(unseen, -torch.inf)
    return _Padded(first + offsets[:, ::group], _slots(table, held).flatten(), mask)


def _slots(table: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    return table.gather(1, positions // PAGE) * PAGE + positions % PAGE


def _token_by_token(network: Any, memory: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
    """Every token's logits. `numbers` has a line for each: the token, its position and its row's pages."""
    tokens, positions, table = numbers[:, :1], numbers[:, 1:2], numbers[:, 2:]
    order = torch.arange(len(numbers), device=numbers.device)
    alone = _padded(network, order[:, None], positions, torch.zeros_like(positions), table, 1)
    attention = _Attention(memory, [alone], _slots(table, positions).flatten(), order)
    return network(input_ids=tokens.T, position_ids=positions.T, use_cache=False, packed=attention).logits[0]


class _Attention(NamedTuple):
    """Who attends to what: worked out once, and used by every layer."""

    memory: torch.Tensor
    batches: list[_Padded]
    fresh: torch.Tensor  # [tokens]: where their keys and values go
    results: torch.Tensor  # [tokens]: their places among the batches' results

    def attend(self, layer: int, query: torch.Tensor, fresh: torch.Tensor, scale: float) -> torch.Tensor:
        """`query` is [1, heads, tokens, width], and `fresh` is [2, key-value heads, tokens, width]."""
        memory, (_, heads, _, width) = self.memory[layer], fresh.shape
        memory[self.fresh] = fresh.permute(2, 0, 1, 3)
        by_token, found = query[0].transpose(0, 1), []
        for queries, slots, mask in self.batches:
            rows, count = queries.shape
            gathered = memory.index_select(0, slots).view(rows, -1, 2, heads, width).permute(2, 0, 3, 1, 4)
            # Heads that share their keys become rows of one query, so the keys are read once.
            asking = by_token[queries].reshape(rows, count, heads, -1).transpose(1, 2).reshape(rows, heads, -1, width)
            if not memory.is_cuda:  # MPS has misread strided inputs
                asking, gathered = asking.contiguous(), gathered.contiguous()
            keys, values = gathered.unbind()
            mixed = torch.nn.functional.scaled_dot_product_attention(asking, keys, values, mask, scale=scale)
            found.append(mixed.reshape(rows, heads, count, -1).transpose(1, 2).reshape(rows * count, -1, width))
        return torch.cat(found).index_select(0, self.results)[None]


def _alike(counts: list[int], ends: list[int], most_keys: int) -> Iterator[list[int]]:
    """The rows in batches that need little padding: with about as many queries, and in the order of their keys."""

    def size_class(row: int) -> int:
        return counts[row].bit_length() // 3

    for _, rows in groupby(sorted(range(len(counts)), key=lambda row: (size_class(row), ends[row])), size_class):
        batch: list[int] = []
        for row in rows:
            if batch and (len(batch) + 1) * ends[row] > most_keys:
                yield batch
                batch = []
            batch.append(row)
        yield batch
