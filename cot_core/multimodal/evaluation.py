"""Have an engine answer many questions."""

from collections.abc import Iterator, Sequence

from cot_core.models.hub import Report
from cot_core.multimodal.calibration import Calibration, fit_calibration
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Engine, Rationale, Verdict

_BATCH = 24
_BATCH_CHARACTERS = 16_000
_FEWEST_TO_CALIBRATE = 50


def batches_of(items: Sequence[Item]) -> Iterator[list[int]]:
    """The items' positions, from short to long, so that a batch has little padding."""

    def length(at: int) -> int:
        asked = items[at].asked
        return len(asked.question) + len(asked.context) + sum(map(len, asked.choices))

    order, done = sorted(range(len(items)), key=length), 0
    while waiting := order[done : done + _BATCH]:
        yield (batch := waiting[: max(1, _BATCH_CHARACTERS // length(waiting[-1]))])
        done += len(batch)


def solve_all(engine: Engine, items: Sequence[Item], report: Report) -> list[tuple[Rationale, Verdict]]:
    def tell(step: str = "") -> None:
        report(f"Questions done: {len(found)} of {len(items)}{step and f'. {step}'}")

    found: dict[int, tuple[Rationale, Verdict]] = {}
    for batch in batches_of(items):
        tell()
        found.update(zip(batch, engine.solve([items[at].problem() for at in batch], tell), strict=True))
    return [found[at] for at in range(len(items))]


def calibrated(engine: Engine, held_out: Sequence[Item], report: Report) -> Calibration | None:
    """None if the questions are too few."""
    if len(held_out) < _FEWEST_TO_CALIBRATE:
        return None
    solved = solve_all(engine, held_out, lambda message: report(f"Calibrating. {message}"))
    readings = [verdict.reading for _, verdict in solved if verdict.reading]
    return fit_calibration(readings, [item.answer for item in held_out])
