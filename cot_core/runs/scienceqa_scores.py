"""Score a two-stage engine on ScienceQA, as the Multimodal-CoT paper does."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from rapidfuzz.distance import Indel

from cot_core.errors import InputError
from cot_core.models.hub import Report
from cot_core.multimodal.calibration import calibration_error
from cot_core.multimodal.evaluation import solve_all
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Engine
from cot_core.questions.question import LETTERS
from cot_core.runs.statistics import Rate

_SLICES: dict[str, Callable[[Item], bool]] = {
    "NAT": lambda item: item.subject == "natural science",
    "SOC": lambda item: item.subject == "social science",
    "LAN": lambda item: item.subject == "language science",
    "TXT": lambda item: bool(item.asked.context),
    "IMG": lambda item: item.image is not None and not item.image_is_an_option,
    "NO": lambda item: not item.asked.context and (item.image is None or item.image_is_an_option),
    "G1-6": lambda item: item.grade is not None and item.grade <= 6,
    "G7-12": lambda item: item.grade is not None and item.grade >= 7,
}


@dataclass(frozen=True)
class Answered:
    item: Item
    rationale: str
    answer: str | None
    probabilities: tuple[float, ...] = ()
    is_rationale_cut: bool = False

    @property
    def correct(self) -> bool:
        return self.answer == LETTERS[self.item.answer]


@dataclass(frozen=True)
class Evaluation:
    rows: tuple[Answered, ...]

    @property
    def accuracy(self) -> Rate:
        return _rate(self.rows)

    @property
    def cut_off(self) -> int:
        """The answers that are not right and came from an unfinished rationale."""
        return sum(row.is_rationale_cut and not row.correct for row in self.rows)

    @property
    def slices(self) -> dict[str, Rate]:
        """The paper's, where the data says which questions belong to them."""
        rates = {name: _rate([row for row in self.rows if has(row.item)]) for name, has in _SLICES.items()}
        return {name: rate for name, rate in rates.items() if rate.total}

    @property
    def calibration_error(self) -> float | None:
        rows = [row for row in self.rows if row.probabilities]
        return calibration_error([max(r.probabilities) for r in rows], [r.correct for r in rows]) if rows else None

    @property
    def rouge_l(self) -> float | None:
        """The mean over the questions that have a solution."""
        scores = [rouge_l(row.rationale, row.item.solution) for row in self.rows if row.item.solution]
        return fmean(scores) if scores else None


def rouge_l(written: str, reference: str) -> float:
    """The F1 of the longest common subsequence of words, which is their normalised Indel similarity."""
    ours, theirs = (re.findall(r"\w+", text.casefold()) for text in (written, reference))
    return Indel.normalized_similarity(ours, theirs)


def with_shuffled_images(items: Sequence[Item], seed: int) -> list[Item]:
    """Each picture, with its caption, goes to another question."""
    order = [at for at, item in enumerate(items) if item.image]
    if len(order) < 2:
        raise InputError("Shuffling needs at least two questions with an image.")
    random.Random(seed).shuffle(order)
    shuffled = list(items)
    for at, source in zip(order, order[1:] + order[:1], strict=True):
        asked = replace(items[at].asked, caption=items[source].asked.caption)
        shuffled[at] = replace(items[at], asked=asked, image=items[source].image)
    return shuffled


def evaluate(engine: Engine, items: Sequence[Item], report: Report) -> Evaluation:
    solved = zip(items, solve_all(engine, items, report), strict=True)
    rows = (Answered(item, why.text, said.answer, said.probabilities, why.cut_off) for item, (why, said) in solved)
    return Evaluation(tuple(rows))


def _rate(rows: Sequence[Answered]) -> Rate:
    return Rate(sum(row.correct for row in rows), len(rows))
