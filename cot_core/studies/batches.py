"""Streaming Auto-CoT, batch by batch."""

from collections.abc import Sequence
from dataclasses import replace

from cot_core.errors import InputError
from cot_core.methods import streaming, zero_shot_cot
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import Chart, Finding, NoResult, answers_to, compared, point, verdict
from cot_core.studies.study import Study, StudySettings, paired_sensitivity

_FEWEST_BATCHES = 4
_METHODS = (streaming.METHOD, zero_shot_cot.METHOD)
_LEVELS = (("Auto-CoT on MultiArith", 0.92), ("Zero-Shot-CoT on MultiArith", 0.787))


def specs(setup: StudySettings, _: Sequence[Run]) -> list[RunSpec]:
    if setup.count < 2:
        raise InputError("Streaming needs at least 2 questions with a gold answer.")
    setup = replace(setup, settings=replace(setup.settings, batch_size=_batch_size(setup)))
    return setup.specs(setup.variants(*(method.name for method in _METHODS)))


def finding(runs: Sequence[Run]) -> Finding:
    size = runs[0].spec.variants[0].settings.batch_size
    batch_of = {question: at // size + 1 for at, question in enumerate(runs[0].spec.asked.values())}
    points, later = [], []
    for method in _METHODS:
        answers, batches = answers_to(runs[:1], method.name), dict[int, list[Answer]]()
        for answer in answers:
            batches.setdefault(batch_of[answer.question], []).append(answer)
        points += [point(method.title, str(batch), own) for batch, own in sorted(batches.items())]
        later.append(point(method.title, "Later batches", (each for each in answers if batch_of[each.question] > 1)))
    if not all(each.cases for each in later):
        raise NoResult("There is no answer after the first batch, so there is no result.")
    tests = compared((later[0], later[1]))
    sentence = (
        f"After the first batch of {size}, streaming Auto-CoT gets {later[0].value:.0%} right and Zero-Shot-CoT "
        f"{later[1].value:.0%}{verdict(tests[0], later)}"
    )
    return Finding(sentence, (Chart("Batch by batch", "Accuracy", tuple(points), "lines", "Batch", _LEVELS),), tests)


def _batch_size(setup: StudySettings) -> int:
    return max(1, min(setup.settings.batch_size, setup.count // _FEWEST_BATCHES))


STUDY = Study(
    "streaming",
    "Do earlier questions help later ones?",
    "When questions arrive 30 at a time, the earlier ones are enough to lift the later ones above Zero-Shot-CoT.",
    specs,
    finding,
    48,
    sensitivity=lambda setup: paired_sensitivity(setup.count - _batch_size(setup), "later questions"),
)
