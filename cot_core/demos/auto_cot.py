"""Auto-CoT (Zhang et al., 2022): one demonstration from each cluster of questions.

Walk a cluster from its centre outward, and take the first question whose Zero-Shot-CoT rationale
passes the rules. Unlike the authors' code, this writes a rationale only when the walk gets there.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from threading import Event as Flag

from cot_core.demos.demo import Demo
from cot_core.demos.pool import Pool
from cot_core.demos.rules import Rules
from cot_core.models.runner import Progress, Recipe, run
from cot_core.questions.question import Question

Vet = Callable[[Demo], Recipe[list[str]]]  # further faults of a candidate that passes the rules


@dataclass(frozen=True)
class Rejection:
    """`demo` is None if the question itself failed, so that no rationale was written."""

    position: int
    faults: tuple[str, ...]
    demo: Demo | None = None


@dataclass(frozen=True)
class Selection:
    """One cluster's demonstration (None if it has none), and the nearer candidates that lost."""

    cluster: int | None
    demo: Demo | None
    rejected: tuple[Rejection, ...] = ()
    overruled: bool = False  # the user, and not the walk, decided on `demo`

    @property
    def best_rejected(self) -> Rejection | None:
        """Of those with a rationale: a whole one if possible, then fewest faults, then nearest."""
        ranked = [
            ((r.demo.is_cut_off, r.demo.answer is None, len(r.faults), at), r)
            for at, r in enumerate(self.rejected)
            if r.demo and not r.demo.error
        ]
        return min(ranked, key=lambda pair: pair[0])[1] if ranked else None

    @property
    def failure(self) -> Demo | None:
        """The candidate at which a failed model call ended the walk."""
        last = self.rejected[-1].demo if self.rejected and not self.demo and not self.overruled else None
        return last if last and last.is_pending else None

    @property
    def refusal(self) -> Demo | None:
        """The first candidate, if the model refused every one that it was asked about."""
        asked = [r.demo for r in self.rejected if r.demo and not self.demo and not self.overruled]
        return asked[0] if asked and all(demo.is_refused for demo in asked) else None

    @property
    def unfinished(self) -> bool:
        return bool(self.failure or self.refusal) or not (self.demo or self.rejected or self.overruled)

    def with_best(self) -> "Selection":
        """A rationale that was cut off is not taken, even if it is the best."""
        best = self.best_rejected and self.best_rejected.demo
        return replace(self, demo=best, overruled=True) if best and not best.is_cut_off else self


def failures_in(selections: Collection[Selection]) -> list[Demo]:
    """The failed calls that leave the demonstrations incomplete. Refusals do so only if there are none at all."""
    failures = [selection.failure for selection in selections if selection.failure]
    if failures or any(selection.demo for selection in selections):
        return failures
    return [selection.refusal for selection in selections if selection.refusal]


def demos_in(selections: Collection[Selection]) -> list[Demo]:
    """For a prompt. The failed ones come too, and fail its answer."""
    return [selection.demo for selection in selections if selection.demo] + failures_in(selections)


def select(
    pool: Pool, cluster: int, rules: Rules, avoid: Question | None = None, start: int = 0, vet: Vet | None = None
) -> Recipe[Selection]:
    """`start` passes over that many of the cluster's nearest questions."""
    found = yield from walk(pool, pool.clusters[cluster].members[start:], rules, avoid, vet)
    return replace(found, cluster=cluster)


def walk(
    pool: Pool, positions: Iterable[int], rules: Rules, avoid: Question | None, vet: Vet | None = None
) -> Recipe[Selection]:
    rejected: list[Rejection] = []
    tries = 0
    for position in pool.distinct(positions, avoid):
        if faults := rules.question_faults(pool.questions[position]):
            rejected.append(Rejection(position, tuple(faults)))
            continue
        demo = yield from pool.demo(position)
        faults = rules.rationale_faults(demo)
        if vet and not faults:
            faults = yield from vet(demo)
        if not faults:
            return Selection(None, demo, tuple(rejected))
        rejected.append(Rejection(position, tuple(faults), demo))
        tries += not demo.is_refused
        if tries == rules.max_tries or demo.is_pending:
            break
    if rejected and not any(each.demo for each in rejected):  # all are too long: write one, to have an offer
        demo = yield from pool.demo(rejected[0].position)
        rejected[0] = Rejection(rejected[0].position, (*rejected[0].faults, *rules.rationale_faults(demo)), demo)
    return Selection(None, None, tuple(rejected))


def select_all(pool: Pool, rules: Rules, stop: Flag | None = None) -> Iterator[Progress[Selection]]:
    return run([select(pool, cluster, rules) for cluster in range(len(pool.clusters))], stop=stop)
