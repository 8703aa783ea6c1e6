"""Streaming Auto-CoT, batch by batch."""

from dataclasses import replace

from cot_core.errors import InputError, ModelError
from cot_core.methods import streaming, zero_shot_cot
from cot_core.runs.results import Answer
from cot_core.studies.findings import Chart, Finding, accuracy, answered, tested, verdict
from cot_core.studies.study import Stages, Study, StudySettings, paired_sensitivity

_FEWEST_BATCHES = 4


def conduct(setup: StudySettings) -> Stages[Finding]:
    asked = setup.asked
    if len(asked) < 2:
        raise InputError("Streaming needs at least 2 questions with a gold answer.")
    size = _batch_size(setup)
    setup = replace(setup, settings=replace(setup.settings, batch_size=size))
    batch_of = {question: at // size for at, question in enumerate(asked)}
    points, later = [], []
    for method in (streaming.METHOD, zero_shot_cot.METHOD):
        batches: dict[int, list[Answer]] = {}
        for answer in answered((yield from setup.answers(method.name))):
            batches.setdefault(batch_of[answer.question], []).append(answer)
        points += [accuracy(method.title, str(batch + 1), answers) for batch, answers in batches.items()]
        later.append(accuracy("", "", [answer for batch, answers in batches.items() if batch for answer in answers]))
    if not all(point.cases for point in later):
        raise ModelError("Every answer after the first batch failed, so there is no result.")
    sentence = (
        f"After the first batch of {size}, streaming Auto-CoT gets {later[0].value:.0%} right and Zero-Shot-CoT "
        f"{later[1].value:.0%}{verdict(*later)}"
    )
    levels = (("Auto-CoT on MultiArith", 0.92), ("Zero-Shot-CoT on MultiArith", 0.787))
    chart = Chart("Batch by batch", "Accuracy", tuple(points), "lines", "Batch", levels)
    return Finding(sentence, (chart,), details=f"On those batches, streaming minus Zero-Shot-CoT: {tested(*later)}.")


def _batch_size(setup: StudySettings) -> int:
    return max(1, min(setup.settings.batch_size, len(setup.asked) // _FEWEST_BATCHES))


STUDY = Study(
    "streaming",
    "Streaming",
    "When questions arrive 30 at a time, the earlier ones are enough to lift the later ones above Zero-Shot-CoT.",
    conduct,
    48,
    sensitivity=lambda setup: paired_sensitivity(len(setup.asked) - _batch_size(setup), "later questions"),
)
