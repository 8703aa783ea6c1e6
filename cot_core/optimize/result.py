"""What a search found. It is worked out from the search's runs whenever it is shown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cot_core.errors import InputError
from cot_core.optimize import race
from cot_core.optimize.candidates import PLAIN
from cot_core.runs.results import Cost
from cot_core.runs.run import Run
from cot_core.runs.spec import Variant
from cot_core.runs.statistics import LEVEL, Difference, Rate, questions_to_show


@dataclass(frozen=True)
class Price:
    """What a million tokens cost, in any currency: those that the model reads, and those that it writes."""

    prompt: float
    output: float

    @classmethod
    def read(cls, text: str) -> "Price":
        """From two numbers, such as `0.15, 0.60`, or from one for both."""
        try:
            parts = re.split(r"[\s/;]+|,(?=\s|\d+\.)", re.sub(r"[$€£]", "", text))
            numbers = [float(part.replace(",", ".")) for part in parts if part]
        except ValueError:
            numbers = []
        if not (1 <= len(numbers) <= 2 and all(0 <= number < 1e6 for number in numbers)):
            raise InputError("Give the price of a million input and output tokens as two numbers, such as 0.15 0.60.")
        return cls(numbers[0], numbers[-1])

    def of(self, cost: Cost) -> float | None:
        """None if the server did not count the tokens."""
        if cost.prompt_tokens is None or cost.output_tokens is None:
            return None
        return (cost.prompt_tokens * self.prompt + cost.output_tokens * self.output) / 1e6


@dataclass(frozen=True, eq=False)
class SearchResult:
    """`runs` are the rounds of the race and then, if the search got that far, the test."""

    runs: tuple[Run, ...]

    @property
    def test(self) -> Run | None:
        return next((run for run in self.runs if run.search and run.search.is_test), None)

    @property
    def rounds(self) -> list[Run]:
        return [run for run in self.runs if run is not self.test]

    @property
    def is_finished(self) -> bool:
        return bool(self.test and self.test.state != "unfinished" and self.score.total)

    @cached_property
    def candidates(self) -> list[race.Standing]:
        """With their accuracy on the validation questions."""
        return race.standings(self.rounds)

    @property
    def winner(self) -> Variant | None:
        return self.test.spec.variants[0] if self.test else None

    @property
    def score(self) -> Rate:
        """The winner's, on the test."""
        return self.test.comparison.accuracy(self.test.spec.variants[0].name) if self.test else Rate(0, 0)

    @property
    def baseline(self) -> Rate:
        """The plain prompt's, on the test."""
        return self.test.comparison.accuracy(PLAIN) if self.test else Rate(0, 0)

    @property
    def gain(self) -> Difference | None:
        """The winner minus the plain prompt, on the test. None if they are the same prompt."""
        found = self.test.comparison.differences() if self.test and self.winner else []
        return next((each for each in found if self.winner and (each.a, each.b) == (self.winner.name, PLAIN)), None)

    @property
    def recommended(self) -> str:
        """The winner's name, or the plain prompt's if the winner did no better on the test."""
        return self.gain.a if self.gain and self.gain.value > 0 else PLAIN

    @cached_property
    def cost(self) -> Cost:
        """Of the whole search, with the calls that the cache answered."""
        return Cost.of(race.calls_in(self.runs))

    @property
    def verdict(self) -> str:
        if not (self.is_finished and self.winner):
            return "The search is not finished. Start it again with the same settings to continue."
        gain, count = self.gain, self.score.total
        scores = f"{self.score.value:.1%} of {count:,} test questions right"
        if not gain:
            found = f"Nothing beat the plain prompt, Zero-Shot-CoT, so use that. It got {scores}."
            return found + _too_few(count, questions_to_show(LEVEL), f"show a gain of {100 * LEVEL:.0f} points")
        scores += f", against {self.baseline.value:.1%} for the plain prompt, Zero-Shot-CoT"
        if gain.value <= 0:
            found = f"Use the plain prompt. “{self.winner.title}” won the race, but got {scores}."
            return found + _too_few(count, questions_to_show(LEVEL), f"show a gain of {100 * LEVEL:.0f} points")
        if gain.is_clear:
            return f"The best prompt is “{self.winner.title}”. It got {scores}."
        found = f"“{self.winner.title}” is ahead, but that may be chance. It got {scores}."
        return found + _too_few(count, gain.questions_needed or questions_to_show(gain.value), "settle it")


def _too_few(count: int, needed: int, aim: str) -> str:
    return f" It would take about {needed:,} test questions to {aim}." if needed > 1.1 * count else ""


def searches_among(runs: Iterable[Run]) -> list[SearchResult]:
    found: dict[str, list[Run]] = {}
    for run in runs:
        if run.search:
            found.setdefault(run.search.id, []).append(run)
    return [SearchResult(tuple(sorted(own, key=lambda run: run.created))) for own in found.values()]


def cost_in_words(cost: Cost, price: Price | None) -> str:
    parts = [f"{cost.calls:,} calls"]
    if cost.prompt_tokens is not None and cost.output_tokens is not None:
        parts.append(f"{cost.prompt_tokens:,} tokens read and {cost.output_tokens:,} written")
    if price and (money := price.of(cost)) is not None:
        parts.append(f"{money:,.{2 if money >= 1 else 4}f} at your price")
    return ", ".join(parts)
