"""Have an engine answer many questions."""

from collections.abc import Sequence

from cot_core.models.hub import Report
from cot_core.multimodal.calibration import Calibration, fit_calibration
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Engine, Rationale, Verdict

_BATCH = 24
_BATCH_CHARACTERS = 16_000
_FEWEST_TO_CALIBRATE = 50


def solve_all(engine: Engine, items: Sequence[Item], report: Report) -> list[tuple[Rationale, Verdict]]:
    def length(at: int) -> int:
        asked = items[at].asked
        return len(asked.question) + len(asked.context) + sum(map(len, asked.choices))

    def tell(step: str = "") -> None:
        report(f"Questions done: {len(found)} of {len(items)}{step and f'. {step}'}")

    order = sorted(range(len(items)), key=length)  # so that a batch has little padding
    found: dict[int, tuple[Rationale, Verdict]] = {}
    while waiting := order[len(found) : len(found) + _BATCH]:
        tell()
        batch = waiting[: max(1, _BATCH_CHARACTERS // length(waiting[-1]))]
        found.update(zip(batch, engine.solve([items[at].problem() for at in batch], tell), strict=True))
    return [found[at] for at in range(len(items))]


def calibrated(engine: Engine, held_out: Sequence[Item], report: Report) -> Calibration | None:
    """None if the questions are too few."""
    if len(held_out) < _FEWEST_TO_CALIBRATE:
        return None
    solved = solve_all(engine, held_out, lambda message: report(f"Calibrating. {message}"))
    readings = [verdict.reading for _, verdict in solved if verdict.reading]
    return fit_calibration(readings, [item.answer for item in held_out])
