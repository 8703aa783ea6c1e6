"""Accuracy as more demonstrations are wrong. It reads gold answers to know which are."""

from collections.abc import Iterable

from cot_core.methods.conditions import WRONG_SHARES
from cot_core.questions.question import Question
from cot_core.studies.findings import Chart, Finding, Point, accuracy, tested, verdict
from cot_core.studies.study import Stages, Study, StudySettings

_DIVERSE, _SAME = "One from each cluster", "All from the question's cluster"


def conduct(setup: StudySettings) -> Stages[Finding]:
    points = {}
    for series, source in ((_DIVERSE, "each-cluster"), (_SAME, "own-cluster")):
        for share in WRONG_SHARES:
            answers = yield from setup.answers(f"{source}-{share}-wrong", _by_cluster(setup))
            points[series, share] = accuracy(series, f"{share}%", answers)
    clean, half, same = points[_DIVERSE, 0], points[_DIVERSE, 50], points[_SAME, 50]
    sentence = (
        f"With half of them wrong, diverse demonstrations get {half.value:.0%} right, and those from the question's "
        f"own cluster {same.value:.0%}{verdict(half, same)}"
    )
    details = (
        f"Half wrong, diverse minus own cluster: {tested(half, same)}. Diverse ones, half wrong minus none wrong: "
        f"{tested(half, clean)}. All wrong, diverse minus own cluster: "
        f"{tested(points[_DIVERSE, 100], points[_SAME, 100])}."
    )
    if not any(case.answer.demos for case in clean.cases):
        sentence = "The model wrote no right demonstration, so this shows nothing."
    levels = (("Auto-CoT on MultiArith", 0.92),)
    chart = Chart("Wrong demonstrations", "Accuracy", tuple(points.values()), "lines", "Share that is wrong", levels)
    return Finding(sentence, (chart,), notes_on(points.values(), setup.atlas.k), details=details)


def notes_on(points: Iterable[Point], k: int) -> tuple[str, ...]:
    """Where the wrong demonstrations came from, and whether any prompt fell short."""
    prompts = [case.answer.demos for point in points for case in point.cases]
    notes = ["The wrong demonstrations are the model's own mistakes."]
    if spoiled := sum(any(demo.source == "spoiled" for demo in demos) for demos in prompts):
        notes[0] += f" Where it made too few, right ones were spoiled: in {spoiled:,} of {len(prompts):,} prompts."
    if (fewest := min(map(len, prompts), default=k)) < k:
        notes.append(f"Too few demonstrations were found: some prompts have {fewest} and not {k}.")
    return tuple(notes)


def _by_cluster(setup: StudySettings) -> list[Question]:
    """So that prompts which begin alike meet."""
    return [
        setup.atlas.questions[at] for at in sorted(setup.graded[: setup.limit], key=setup.atlas.cluster_of.__getitem__)
    ]


STUDY = Study(
    "wrong-demos",
    "Wrong demonstrations",
    "Auto-CoT holds up with as many as half of its demonstrations wrong. Those from the question's own cluster do not.",
    conduct,
    12,
)
