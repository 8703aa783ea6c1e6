"""Which question of a cluster makes the best demonstration."""

from cot_core.studies.findings import Chart, Finding, accuracy, tested, verdict
from cot_core.studies.study import Stages, Study, StudySettings

_PAPER = {"Nearest": 0.937, "Random": 0.892, "Farthest": 0.887}


def conduct(setup: StudySettings) -> Stages[Finding]:
    points = []
    for choice, paper in _PAPER.items():
        points.append(accuracy("Accuracy", choice, (yield from setup.answers(f"each-cluster-{choice.lower()}")), paper))
    points.append(accuracy("Accuracy", "All from one cluster", (yield from setup.answers("one-cluster"))))
    nearest, random, farthest, one = points
    sentence = (
        f"One demonstration from each cluster gets {nearest.value:.0%} right, and all from one cluster "
        f"{one.value:.0%}{verdict(nearest, one)}"
    )
    details = (
        f"Each cluster's nearest question minus all from one cluster: {tested(nearest, one)}. Minus a random one of "
        f"each: {tested(nearest, random)}. Minus the farthest: {tested(nearest, farthest)}."
    )
    chart = Chart("The question taken from each cluster", "Accuracy", tuple(points))
    return Finding(sentence, (chart,), details=details)


STUDY = Study(
    "choice",
    "Which question of a cluster?",
    "The question nearest to a cluster's centre makes the best demonstration, and one from each cluster beats "
    "several from one.",
    conduct,
    24,
)
