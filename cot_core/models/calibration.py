"""Turn stage 2's chances into probabilities that come true as often as they say.

Stage 2 follows the rationale, so by itself it is near 100% even where the rationale is wrong. What the model
makes of the question with no rationale tells those cases apart. The choice itself is never changed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_LEAST_CHANCE = 1e-3  # below it, stage 2's chances are noise
_MOST_SUPPORT = 10  # in log-odds
_BINS = 10


@dataclass(frozen=True)
class Reading:
    """Each option's chance after the rationale and, if the model can tell, `unaided` by one."""

    chances: tuple[float, ...]
    unaided: tuple[float, ...] = ()

    @property
    def support(self) -> float:
        """The unaided log-odds of the option that stage 2 chose."""
        if not self.unaided:
            return 0.0
        chosen = self.chances.index(max(self.chances))
        others = sum(chance for at, chance in enumerate(self.unaided) if at != chosen)
        odds = math.log(max(self.unaided[chosen], 1e-30) / max(others, 1e-30))
        return max(-_MOST_SUPPORT, min(_MOST_SUPPORT, odds))


@dataclass(frozen=True)
class Calibration:
    """The chances are raised to the power `exp(base + slope × support)`."""

    base: float
    slope: float

    def probabilities(self, reading: Reading) -> tuple[float, ...]:
        power = math.exp(self.base + self.slope * reading.support)
        most = max(reading.chances)
        odds = [max(chance / most, _LEAST_CHANCE) ** power for chance in reading.chances]
        return tuple(odd / sum(odds) for odd in odds)


def fit_calibration(readings: Sequence[Reading], answers: Sequence[int]) -> Calibration:
    """The one under which the right answers are likeliest. The model must not have been trained on them."""
    from scipy.optimize import minimize

    def surprise(values: Sequence[float]) -> float:
        found = map(Calibration(*values).probabilities, readings)
        return -sum(math.log(max(chances[answer], 1e-9)) for chances, answer in zip(found, answers, strict=True))

    best = minimize(surprise, [-1.0, 0.0], bounds=[(-5, 0.5), (0, 0.5)])
    return Calibration(*(round(float(value), 4) for value in best.x))


def calibration_error(confidences: Sequence[float], marks: Sequence[bool]) -> float:
    """The expected calibration error: how far confidence is from accuracy, over ten equal bins."""
    bins = np.minimum((np.array(confidences) * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, np.array(confidences) - np.array(marks))).sum() / len(marks))
