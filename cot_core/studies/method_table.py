"""Methods by data sets as one table, beside the paper's, with differences pooled over the sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from statistics import fmean

from cot_core.methods.registry import method_named
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.statistics import SIGNIFICANT, Difference, Scores, differences

# GPT-3 (text-davinci-002), in the order of BENCHMARKS.
PAPER = {
    "zero-shot": (22.7, 12.5, 77.0, 22.4, 78.7, 58.8, 72.6, 54.3, 0.2, 53.8),
    "zero-shot-cot": (78.7, 40.7, 74.7, 33.5, 78.7, 63.7, 64.6, 54.8, 57.6, 91.4),
    "few-shot": (33.8, 15.6, 83.3, 24.8, 82.7, 65.7, 79.5, 65.9, 0.2, 57.2),
    "manual-cot": (91.7, 46.9, 81.3, 35.8, 86.6, 68.9, 73.5, 65.4, 59.0, 97.2),
    "random": (87.1, 40.4, 82.7, 31.5, 81.5, 66.7, 71.9, 58.0, 58.2, 95.9),
    "auto": (92.0, 47.9, 84.8, 36.5, 87.0, 69.5, 74.4, 65.4, 59.7, 99.9),
}
_TITLES = [benchmark.title for benchmark in BENCHMARKS.values()]
_CLAIMS = _STEPS, _AUTOMATIC = ("zero-shot-cot", "zero-shot"), ("auto", "manual-cot")
_PAIRS = (
    _STEPS,
    ("manual-cot", "few-shot"),
    ("auto", "zero-shot-cot"),
    _AUTOMATIC,
    ("auto", "random"),
    ("verified-retrieval", "auto"),
)


def in_paper(method: str, data_set: str) -> float | None:
    return PAPER[method][_TITLES.index(data_set)] / 100 if method in PAPER and data_set in _TITLES else None


@dataclass(frozen=True)
class MethodTable:
    """A table of accuracies.

    cells: the scores, by method and set.
    unreadable: the cells where most replies hold no answer. They say nothing about a method, and are not pooled.
    """

    cells: Mapping[tuple[str, str], Scores]
    unreadable: frozenset[tuple[str, str]] = frozenset()

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _ in self.cells))

    @property
    def sets(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self.cells))

    @cached_property
    def pooled(self) -> list[tuple[Difference, float | None]]:
        """Over the questions of all sets, each with the paper's mean difference on the same sets, if it has one."""
        usable = self.cells.keys() - self.unreadable
        shared = {pair: [name for name in self.sets if {(each, name) for each in pair} <= usable] for pair in _PAIRS}
        pairs = [(a, b, names) for (a, b), names in shared.items() if names]
        tests = differences([(self._joined(a, names), self._joined(b, names)) for a, b, names in pairs])
        return list(zip(tests, (_papers_gap(*pair) for pair in pairs), strict=True))

    @property
    def sentence(self) -> str:
        """On the paper's two claims: that steps help, and that Auto-CoT matches written demonstrations."""
        claims = [tuple(method_named(method).title for method in pair) for pair in _CLAIMS]
        found = (_in_words(each) for each, _ in self.pooled if (each.a, each.b) in claims)
        return f"Over {len(self.sets)} benchmarks, {' '.join(found)}"

    def _joined(self, method: str, names: list[str]) -> Scores:
        cases = (
            ((name, key), score, key in cell.cut_off)
            for name in names
            for cell in [self.cells[method, name]]
            for key, score in cell.by_question.items()
        )
        return Scores(method_named(method).title, cases)


def _in_words(found: Difference) -> str:
    if found.p >= SIGNIFICANT:
        return f"{found.a} and {found.b} are likely within {ceil(100 * found.margin)} points of each other."
    side, doubt = "above" if found.value > 0 else "below", ", but answers that were cut off could explain that"
    return f"{found.a} is {100 * abs(found.value):.0f} points {side} {found.b}{doubt * found.is_in_doubt}."


def _papers_gap(first: str, second: str, names: list[str]) -> float | None:
    pairs = [(in_paper(first, name), in_paper(second, name)) for name in names]
    gaps = [a - b for a, b in pairs if a is not None and b is not None]
    return fmean(gaps) if len(gaps) == len(names) else None
