"""The questions that demonstrations are drawn from. Gold answers get in only where gold is named as the author."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from typing import Final, Literal

import numpy as np

from cot_core.clustering.atlas import Atlas
from cot_core.clustering.embedding import Encoder, Vectors, embed
from cot_core.demos.demo import Demo
from cot_core.errors import InputError
from cot_core.models.runner import Recipe
from cot_core.prompts.prompt import THINK
from cot_core.prompts.prompter import Prompter
from cot_core.questions.question import Question

GOLD: Final = "gold"
_MOST_PASSED_BY = 24  # or a model that finishes no rationale would be asked the whole set
Author = Prompter | Literal["gold"]


class Pool:
    """`author` writes the rationales. `usable` narrows the questions to those that it has one for.

    `outside` has the vectors, by wording, of questions that are asked and are not in the pool. An author
    that `is_recorded` can write nothing new.
    """

    def __init__(
        self,
        atlas: Atlas,
        author: Author,
        usable: frozenset[int] | None = None,
        outside: Mapping[str, Vectors] | None = None,
        is_recorded: bool = False,
    ) -> None:
        self.is_recorded = is_recorded
        self.questions = tuple(question.without_gold() for question in atlas.questions)
        self.clusters, self.encoder = atlas.clusters, atlas.encoder
        self.written: dict[int, Demo] = {}
        self.author, self._usable, self._outside, self._vectors = author, usable, outside or {}, atlas.vectors
        self._positions = {question.wording: at for at, question in enumerate(self.questions)}
        if author == GOLD:
            self.written = {
                at: Demo(self.questions[at], f"{THINK} {known.rationale.removeprefix(THINK)}", known.gold, at, "gold")
                for at, known in enumerate(atlas.questions)
                if known.rationale and known.gold is not None
            }
            self._usable = frozenset(self.written)
            if not self.written:
                raise InputError(f"{atlas.question_set.name} has no question with a gold answer and a gold rationale.")

    def demo(self, position: int) -> Recipe[Demo]:
        """A question with its author's rationale, right or wrong."""
        if position not in self.written:
            if not isinstance(self.author, Prompter):
                raise InputError("That question has no gold rationale.")
            chain = yield from self.author.zero_shot_chain(self.questions[position])
            self.written[position] = Demo.from_chain(self.questions[position], position, chain)
        return self.written[position]

    def first_whole(self, positions: Iterable[int], count: int, avoid: Question | None = None) -> Recipe[list[Demo]]:
        """The first `count` demonstrations that are whole, right or wrong. A failed one among them fails the prompt."""
        candidates = islice(self.distinct(positions, avoid), count + _MOST_PASSED_BY)
        tried: list[Demo] = []
        found: list[Demo] = []
        while batch := list(islice(candidates, count - len(found))):
            tried += yield [self.demo(position) for position in batch]
            found = [demo for demo in tried if demo.is_whole or demo.is_pending]
        return found or [demo for demo in tried if demo.is_refused][:1]

    def distinct(self, positions: Iterable[int], avoid: Question | None = None) -> Iterator[int]:
        """The usable positions in their order, without repeated questions, `avoid` or its duplicates."""
        seen = {avoid.identity} if avoid else set()
        for position in positions:
            is_usable = self._usable is None or position in self._usable
            if is_usable and (identity := self.questions[position].identity) not in seen:
                seen.add(identity)
                yield position

    def by_similarity(self, question: Question) -> list[int]:
        return np.argsort(-(self._vectors @ self.vector(question)), kind="stable").tolist()

    @cached_property
    def by_length(self) -> list[int]:
        return sorted(range(len(self.questions)), key=lambda at: -len(self.questions[at].text.split()))

    def position(self, question: Question) -> int | None:
        return self._positions.get(question.wording)

    def vector(self, question: Question) -> Vectors:
        if (known := self.position(question)) is not None:
            return self._vectors[known]
        if question.wording in self._outside:
            return self._outside[question.wording]
        return _embed_one(question.without_gold(), self.encoder)


@lru_cache(maxsize=64)
def _embed_one(question: Question, encoder: Encoder) -> Vectors:
    return embed([question], encoder=encoder)[0]
