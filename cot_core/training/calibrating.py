"""Fit a trained model's probabilities to questions that it was not trained on."""

from collections.abc import Sequence

from cot_core.errors import ModelError
from cot_core.methods.two_stage import reading_of
from cot_core.models.calibration import Calibration, fit_calibration
from cot_core.models.catalog import ModelSpec, new_local_model
from cot_core.models.hub import Report
from cot_core.questions.question import LETTERS, Question, QuestionSet
from cot_core.runs.execution import execute
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec, Variant

_FEWEST_QUESTIONS = 50


def calibrated(name: str, held_out: Sequence[Question], report: Report) -> Calibration | None:
    """None if the questions are too few."""
    if len(held_out) < _FEWEST_QUESTIONS:
        return None
    model = new_local_model(name)  # not the shared one, which would remember that it has no calibration
    variant = Variant("trained", "two-stage", ModelSpec(name))
    spec = RunSpec(QuestionSet("", tuple(held_out)), None, [variant], encoder="english")
    for progress in execute(Run(spec, kind="picture"), lambda _: model):
        report(progress.status or f"Calibrating: {progress.done} of {progress.to_do} questions")
    if progress.outages:
        raise ModelError(f"The model could not be calibrated. {progress.outages[0]}")
    answers = progress.run.comparison.answers("trained")
    pairs = [(reading, each.question.gold or "") for each in answers if (reading := reading_of(each.calls))]
    return fit_calibration([reading for reading, _ in pairs], [LETTERS.index(gold) for _, gold in pairs])
