"""Where a batch keeps its keys and values. Rows that begin alike share them, without a copy."""

import itertools
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

import torch
from rapidfuzz.distance import Prefix

WORTH_SHARING = 24  # tokens; reading fewer again is cheaper than attending to another segment
_pictures_met = itertools.count()
Segment = Any  # the network's own kind, with a `capacity` in tokens, its `nbytes`, and `grow`


class Span(NamedTuple):
    """The first tokens of a segment."""

    segment: Segment
    length: int


@dataclass(eq=False)
class BatchRow:
    """A sequence. Its first `filled` tokens have been read: those before `start` by other rows."""

    tokens: list[int]
    borrowed: list[Span]
    own: Segment
    lasting: bool = False
    used: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.start = self.filled = sum(span.length for span in self.borrowed)
        self.key = key_of(self.tokens)

    @property
    def unread(self) -> int:
        return len(self.tokens) - self.filled

    def append(self, token: int) -> None:
        self.tokens.append(token)
        self.key += chr(token)

    def in_common(self, prompt: str) -> int:
        """How many first tokens agree with a prompt's key. Its last is left out: reading it gives a new token."""
        return min(Prefix.similarity(prompt, self.key), len(prompt) - 1)

    def lend(self, prompt: str) -> list[Span]:
        """What this row has already read of the prompt with that key."""
        spans, left = [], min(self.in_common(prompt), self.filled)
        for segment, length in (*self.borrowed, Span(self.own, self.filled - self.start)):
            if (lent := min(length, left)) < WORTH_SHARING:
                break
            spans.append(Span(segment, lent))
            left -= lent
        return spans

    def guess(self, count: int) -> list[int]:
        """What followed the last time that the row's final tokens occurred: reasoning repeats its question."""
        tokens = self.tokens
        earlier = [at for at in range(2, len(tokens) - 1) if tokens[at] == tokens[-1]]

        def likeness(at: int) -> tuple[bool, bool, int]:
            return tokens[at - 2 : at] == tokens[-3:-1], tokens[at - 1] == tokens[-2], at

        at = max(earlier, key=likeness, default=len(tokens))
        return tokens[at + 1 : at + 1 + count]


class Chunk(NamedTuple):
    """Tokens that follow a row's filled ones. The last `scored` of them get logits.

    `vectors` are read in place of the tokens that stand for a picture, and are keyed by their place in `tokens`.
    """

    row: BatchRow
    tokens: list[int]
    scored: int
    vectors: Mapping[int, torch.Tensor] = MappingProxyType({})


def key_of(tokens: list[int], pictures: Mapping[int, str] | None = None) -> str:
    """A character for each token. Strings are compared hundreds of times as fast as lists.

    `pictures` has a digest for each position that a picture fills. All pictures have the same tokens, so each
    gets a character of its own.
    """
    characters = list(map(chr, tokens))
    for position, digest in (pictures or {}).items():
        characters[position] = _character_of(digest)
    return "".join(characters)


@lru_cache(maxsize=4096)
def _character_of(digest: str) -> str:
    return chr(2**19 + next(_pictures_met) % 2**19)  # past every vocabulary


def with_vectors(embedded: torch.Tensor, work: list[Chunk]) -> torch.Tensor:
    """The embedded tokens [tokens, width], with the pictures' vectors put in."""
    first = 0
    for chunk in work:
        if chunk.vectors:
            places = torch.tensor([first + at for at in chunk.vectors], device=embedded.device)
            embedded[places] = torch.stack(list(chunk.vectors.values())).to(embedded)
        first += len(chunk.tokens)
    return embedded


def laid_end_to_end(work: list[Chunk]) -> tuple[list[int], list[int], list[int]]:
    """The tokens, each one's position in its row, and where the scored ones lie."""
    tokens: list[int] = []
    positions: list[int] = []
    scored: list[int] = []
    for chunk in work:
        tokens += chunk.tokens
        positions += range(chunk.row.filled, chunk.row.filled + len(chunk.tokens))
        scored += range(len(tokens) - chunk.scored, len(tokens))
    return tokens, positions, scored


def bytes_of(rows: Iterable[BatchRow], also: Iterable[Span] = ()) -> int:
    """Each segment counts once, however many rows share it."""
    segments = {span.segment for span in also}
    for row in rows:
        segments.update([row.own], (span.segment for span in row.borrowed))
    return sum(segment.nbytes for segment in segments)
