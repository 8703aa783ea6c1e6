"""Keys and values in pages of a fixed size, so that a row grows without a copy and rows share their prefix."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable
from heapq import heappop, heappush

from cot_core.models.local.rows import BatchRow, Span

PAGE = 32  # tokens; OpenVINO fixes it


class Pages(ABC):
    """Hands out page numbers. A subclass holds the memory."""

    def __init__(self, page_bytes: int) -> None:
        self.page_bytes = page_bytes
        self.free: list[int] = []
        self.count = 0

    @abstractmethod
    def enlarge(self, missing: int) -> int:
        """Make room for at least that many more pages, and give their number."""

    @abstractmethod
    def copy(self, source: int, target: int) -> None: ...

    def take(self, count: int) -> list[int]:
        if count > len(self.free):
            added = self.enlarge(count)
            self.give_back(range(self.count, self.count + added))
            self.count += added
        return [heappop(self.free) for _ in range(count)]  # the lowest, so that unused pages stay untouched

    def give_back(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            heappush(self.free, number)

    def new_row(self, tokens: list[int], borrowed: list[Span], capacity: int) -> BatchRow:
        """Only whole pages are shared. The row gets a copy of the page in which it parts from its lender."""
        rest = borrowed[-1].length % PAGE if borrowed else 0
        own = PagedSegment(self, rest + capacity)
        if rest:
            *borrowed, (lender, length) = borrowed
            self.copy(lender.numbers[length // PAGE], own.numbers[0])
            borrowed += [Span(lender, length - rest)] * (length > rest)
        row = BatchRow(tokens, borrowed, own)
        row.filled += rest
        return row


class PagedSegment:
    """Its pages are free again when the last row lets go of it."""

    def __init__(self, pages: Pages, tokens: int) -> None:
        self._pages = pages
        self.numbers: list[int] = []
        weakref.finalize(self, pages.give_back, self.numbers)
        self.grow(tokens)

    @property
    def capacity(self) -> int:
        return len(self.numbers) * PAGE

    @property
    def nbytes(self) -> int:
        return len(self.numbers) * self._pages.page_bytes

    def grow(self, tokens: int) -> None:
        self.numbers += self._pages.take(pages_for(tokens))


def page_table(row: BatchRow, tokens: int) -> list[int]:
    """The pages of the row's first `tokens`."""
    table: list[int] = []
    for segment, length in row.borrowed:
        table += segment.numbers[: length // PAGE]
    return (table + row.own.numbers)[: pages_for(tokens)]


def pages_for(tokens: int) -> int:
    return -(-tokens // PAGE)
