"""One forward pass over tokens from many sequences, in 8 bits on OpenVINO. Keys and values lie in pages."""

import math
import mmap
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from cot_core.models.local.graph import Decoder
from cot_core.models.local.openvino_compat import compiled, ov
from cot_core.models.local.pages import PAGE, Pages, page_table
from cot_core.models.local.rows import BatchRow, Chunk, Span, laid_end_to_end, with_vectors

_PAGES_IN_A_STRETCH = 16


class _OpenVinoPages(Pages):
    """Every layer's keys and values. A page takes memory only once it has been written.

    OpenVINO reads one head at a time, and waits for memory at each jump. So a head's share of a page, its block,
    lies next to its share of the following page.
    """

    def __init__(self, request: Any, heads: int, budget: int) -> None:
        self._request, self.heads = request, heads
        self._arrays = {
            port.any_name: np.zeros((0, *port.partial_shape[1:].to_shape()), port.element_type.to_dtype())
            for port in request.get_compiled_model().inputs
            if "_cache." in port.any_name
        }
        super().__init__(heads * sum(array.itemsize * math.prod(array.shape[1:]) for array in self._arrays.values()))
        self._budget = budget

    def blocks(self, pages: list[int]) -> np.ndarray:
        """[heads, pages]"""
        stretch, place = np.divmod(pages, _PAGES_IN_A_STRETCH)
        return (stretch * self.heads + np.arange(self.heads)[:, None]) * _PAGES_IN_A_STRETCH + place

    def copy(self, source: int, target: int) -> None:
        sources, targets = self.blocks([source, target]).T
        for array in self._arrays.values():
            array[targets] = array[sources]

    def enlarge(self, missing: int) -> int:
        """At first, and for a single row that is larger than the budget."""
        count = max(missing, self._budget // self.page_bytes // (8 if self.count else 1))
        count += -count % _PAGES_IN_A_STRETCH
        for name, old in self._arrays.items():
            shape = (len(old) + count * self.heads, *old.shape[1:])
            # np.zeros may take memory that the heap has used before, and then writes to all of it.
            self._arrays[name] = new = np.ndarray(shape, old.dtype, mmap.mmap(-1, math.prod(shape) * old.itemsize))
            new[: len(old)] = old
            self._request.set_tensor(name, ov.Tensor(new, shared_memory=True))
        return count


class PagedNetwork:
    device = torch.device("cpu")

    def __init__(self, network: Any, weight_of: Callable[[Any], torch.Tensor], budget: int) -> None:
        self._table, self._rotary = weight_of(network.model.embed_tokens).clone(), network.model.rotary_emb
        # OpenVINO copies the weights into its own layout, yet holds on to ours. In a file, those cost no memory.
        with tempfile.TemporaryFile() as file:
            file.truncate(sum(layer.weight.numel() for layer in network.modules() if type(layer) is torch.nn.Linear))
            spare = mmap.mmap(file.fileno(), 0)
        graph = Decoder(network, weight_of, np.frombuffer(spare, np.int8)).graph()
        self._request = compiled(graph, "f32", torch.get_num_threads(), KV_CACHE_PRECISION="f16").create_infer_request()
        self._pages = _OpenVinoPages(self._request, network.config.num_key_value_heads, budget)
        self.bytes_per_token = self._pages.page_bytes // PAGE
        self.read([Chunk(self.new_row([0], [], 1), [0], 1)])  # the first pass makes the copy
        with suppress(AttributeError):  # Windows trims unused pages by itself
            spare.madvise(mmap.MADV_DONTNEED)

    def new_row(self, tokens: list[int], borrowed: list[Span], capacity: int) -> BatchRow:
        return self._pages.new_row(tokens, borrowed, capacity)

    @torch.no_grad()
    def read(self, work: list[Chunk]) -> torch.Tensor:
        """Store the tokens' keys and values, and give the logits of those that are scored."""
        tokens, positions, scored = laid_end_to_end(work)
        embedded = with_vectors(self._table[tokens].float(), work)
        cos, sin = (part[0, :, None, None].numpy() for part in self._rotary(embedded, torch.tensor([positions])))
        ends = [chunk.row.filled + len(chunk.tokens) for chunk in work]
        tables = [page_table(chunk.row, end) for chunk, end in zip(work, ends, strict=True)]
        heads = self._pages.heads  # each is a sequence of its own
        numbers = {
            "scored": scored or [0],
            "past_lens": [chunk.row.filled for chunk in work] * heads,
            "subsequence_begins": np.cumsum([0, *[len(chunk.tokens) for chunk in work] * heads]),
            "block_indices": self._pages.blocks([number for table in tables for number in table]).ravel(),
            "block_indices_begins": np.cumsum([0, *[len(table) for table in tables] * heads]),
            "max_context_len": max(ends),
        }
        inputs = {name: np.array(values, np.int32) for name, values in numbers.items()}
        logits = self._request.infer({"embedded": embedded.numpy(), "cos": cos, "sin": sin, **inputs})[0]
        return torch.from_numpy(logits)[: len(scored)]
