"""The work in calls that are still to be answered, when nobody knows how long their replies will be."""

import random
from collections.abc import Mapping, Sequence
from heapq import heapreplace
from typing import NamedTuple

import numpy as np

# Replies' lengths, in characters for each token of their budget. They count beside those that a run has seen.
_USUAL_LENGTHS = (0.42, 0.55, 0.62, 0.68, 0.73, 0.77, 0.83, 0.88, 0.94, 1.02, 1.1, 1.18, 1.31, 1.45, 1.74, 3.6)
_MOST_TRIALS, _MOST_DRAWS = 25, 20_000


class Call(NamedTuple):
    """Its `unread` and `written` characters so far, and the positions of the calls whose replies it `needs`."""

    budget: int
    unread: int
    written: int
    needs: Sequence[int]


def work_in(calls: Sequence[Call], lengths: Mapping[int, Sequence[int]], rows: int) -> np.ndarray:
    """Characters to read, characters to write, and steps: in a step, each reply in the batch gains a character.

    `lengths` are those of the finished replies, by their budget. The batch has that many `rows`.
    """
    count = max(1, min(_MOST_TRIALS, _MOST_DRAWS // (1 + len(calls))))
    trials = [_trial(calls, lengths, rows, random.Random(seed)) for seed in range(count)]
    return np.array([sum(call.unread for call in calls), *np.mean(trials, axis=0)])


def _trial(
    calls: Sequence[Call], lengths: Mapping[int, Sequence[int]], rows: int, chance: random.Random
) -> tuple[float, float]:
    """The characters and the steps, with one draw of each reply's length."""
    budgets = {call.budget for call in calls}
    known = {budget: [*lengths.get(budget, ()), *(budget * each for each in _USUAL_LENGTHS)] for budget in budgets}
    rests = [0.0] * len(calls)
    # The first replies to end are the short ones, so those under way count too, each as long as a longer one.
    for at in sorted(range(len(calls)), key=lambda at: -calls[at].written):
        budget, _, written, _ = calls[at]
        if written:
            known[budget].append(chance.choice([each for each in known[budget] if each > written] or [written]))
        rests[at] = (known[budget][-1] if written else chance.choice(known[budget])) - written
    busy_for, ends = [0.0] * rows, list[float]()
    for call, rest in zip(calls, rests, strict=True):
        ends.append(max([0 if call.written else busy_for[0], *(ends[at] for at in call.needs)]) + rest)
        heapreplace(busy_for, busy_for[0] + rest)
    return sum(rests), max(ends, default=0)
