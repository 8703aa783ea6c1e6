"""How the candidates stand after the rounds of a race, and who goes on. All of it is read from the runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

from cot_core.models.catalog import ModelSpec
from cot_core.optimize.candidates import PLAIN
from cot_core.prompts.chain import Call
from cot_core.runs.results import demo_calls
from cot_core.runs.run import Run
from cot_core.runs.spec import Variant
from cot_core.runs.statistics import Rate


@dataclass(frozen=True)
class Standing:
    """A candidate in the race. `scores` has its accuracy so far, after each round that it ran in."""

    variant: Variant
    scores: tuple[Rate, ...]

    @property
    def score(self) -> Rate:
        return self.scores[-1]


def standings(rounds: Sequence[Run]) -> list[Standing]:
    """Those who lasted longest come first, and among them the most accurate. A tie keeps the order of the list."""
    found = []
    for variant in rounds[0].spec.variants if rounds else ():
        scores = [Rate(0, 0)]
        for run in (run for run in rounds if variant.name in run.comparison.methods):
            own = run.comparison.accuracy(variant.name)
            scores.append(Rate(scores[-1].right + own.right, scores[-1].total + own.total))
        found.append(Standing(variant, tuple(scores[1:])))
    return sorted(found, key=lambda each: (-len(each.scores), -(each.score.value or 0)))


def survivors(rounds: Sequence[Run]) -> list[Variant]:
    """The better half of the last round's challengers, and the plain prompt, which the winner has to beat."""
    challengers = _challengers(rounds)
    kept = {PLAIN, *(each.variant.name for each in challengers[: ceil(len(challengers) / 2)])}
    return [variant for variant in rounds[-1].spec.variants if variant.name in kept]


def winner(rounds: Sequence[Run]) -> Variant:
    """The best challenger, if it leads the plain prompt by a standard error or more. Otherwise the plain prompt."""
    for best in _challengers(rounds)[:1]:
        rows = (row.answers for run in rounds for row in run.comparison.rows)
        marks = [
            (row[best.variant.name].correct, row[PLAIN].correct)
            for row in rows
            if {best.variant.name, PLAIN} <= row.keys()
        ]
        won, lost = marks.count((True, False)), marks.count((False, True))
        if won - lost >= max(1, sqrt(won + lost)):
            return best.variant
    return rounds[0].spec.variant(PLAIN)


def calls_in(runs: Sequence[Run], model: ModelSpec | None = None) -> Iterator[Call]:
    """All that the answers rest on, or those of the variants that use this model alone. One may come more than once."""
    variants = ((run, each) for run in runs for each in run.spec.variants if not model or set(each.models) == {model})
    answers = [answer for run, variant in variants for answer in run.answers_of(variant.name).values()]
    yield from (call for answer in answers for call in answer.calls)
    yield from demo_calls(answers)
    if not model:
        yield from (answer.solution.judging[1] for answer in answers if answer.solution.judging)


def _challengers(rounds: Sequence[Run]) -> list[Standing]:
    """A candidate for which most calls failed cannot be judged."""
    asked = sum(len(run.spec.asked) for run in rounds)
    running = (each for each in standings(rounds) if len(each.scores) == len(rounds))
    return [each for each in running if each.variant.name != PLAIN and 2 * each.score.total > asked]
