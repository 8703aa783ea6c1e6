"""Accuracy as more demonstrations are wrong. It reads gold answers to know which are."""

from collections.abc import Iterable, Sequence

from cot_core.methods.conditions import WRONG_SHARES
from cot_core.runs.run import Run
from cot_core.runs.slips import is_wrong
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import Chart, Finding, Point, answers_to, compared, methods_in, point, verdict
from cot_core.studies.study import Study, StudySettings

_SOURCES = {"each-cluster": "One from each cluster", "own-cluster": "All from the question's cluster"}
CONDITIONS = {
    f"{source}-{share}-wrong": (series, f"{share}%") for source, series in _SOURCES.items() for share in WRONG_SHARES
}
_TESTED = [f"{source}-{share}-wrong" for source in _SOURCES for share in (0, 50, 100)]


def specs(setup: StudySettings, _: Sequence[Run]) -> list[RunSpec]:
    """Cluster by cluster, so that prompts which begin alike follow one another."""
    positions = sorted(setup.graded[: setup.limit], key=setup.atlas.cluster_of.__getitem__)
    return setup.specs(setup.variants(*_TESTED), (setup.atlas.questions[at] for at in positions))


def finding(runs: Sequence[Run]) -> Finding:
    shown = {*_TESTED, *methods_in(runs)}
    points = {name: point(*labels, answers_to(runs, name)) for name, labels in CONDITIONS.items() if name in shown}
    clean, half, spoiled, own_clean, own_half, own_spoiled = map(points.__getitem__, _TESTED)
    tests = compared((half, own_half), (half, clean), (spoiled, own_spoiled))
    sentence = check_demos(runs[0].spec, [clean, own_clean], [spoiled, own_spoiled]) or (
        f"With half of them wrong, diverse demonstrations get {half.value:.0%} right, and those from the question's "
        f"own cluster {own_half.value:.0%}{verdict(tests[0], (half, own_half))}"
    )
    levels = (("Auto-CoT on MultiArith", 0.92),)
    chart = Chart("Wrong demonstrations", "Accuracy", tuple(points.values()), "lines", "Share that is wrong", levels)
    return Finding(sentence, (chart,), tests, notes_on(points.values(), runs[0].spec))


def check_demos(spec: RunSpec, right: Sequence[Point], wrong: Sequence[Point]) -> str:
    """Why the conditions are not what their names say, if that is so."""

    def marks(points: Sequence[Point]) -> set[bool | None]:
        demos = {id(demo): demo for each in points for case in each.cases for demo in case.answer.demos}
        return {is_wrong(demo, spec) for demo in demos.values() if demo.source != "spoiled"}

    if not marks(right[:1]):
        return "The model wrote no right demonstration, so this shows nothing."
    if True in marks(right) or False in marks(wrong):
        return "The marks have changed since the right and wrong demonstrations were chosen, so run the study again."
    return ""


def notes_on(points: Iterable[Point], spec: RunSpec) -> tuple[str, ...]:
    """Where the wrong demonstrations came from, and whether any prompt fell short."""
    prompts, k = [case.answer.demos for each in points for case in each.cases], spec.variants[0].demonstrations.k
    notes = ["The wrong demonstrations are the model's own mistakes."]
    if spoiled := sum(any(demo.source == "spoiled" for demo in demos) for demos in prompts):
        notes[0] += f" Where it made too few, right ones were spoiled: in {spoiled:,} of {len(prompts):,} prompts."
    if (fewest := min(map(len, prompts), default=k)) < k:
        notes.append(f"Too few demonstrations were found: some prompts have {fewest} and not {k}.")
    return tuple(notes)


STUDY = Study(
    "wrong-demos",
    "How much do wrong demonstrations hurt?",
    "Auto-CoT holds up with as many as half of its demonstrations wrong. Those from the question's own cluster do not.",
    specs,
    finding,
    12,
)
