"""Which question of a cluster makes the best demonstration."""

from collections.abc import Sequence

from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import Chart, Finding, answers_to, compared, point, verdict
from cot_core.studies.study import Study, StudySettings

# method: its label, and the paper's figure
CONDITIONS = {
    "each-cluster-nearest": ("Nearest", 0.937),
    "each-cluster-random": ("Random", 0.892),
    "each-cluster-farthest": ("Farthest", 0.887),
    "one-cluster": ("All from one cluster", None),
}


def specs(setup: StudySettings, _: Sequence[Run]) -> list[RunSpec]:
    return setup.specs(setup.variants(*CONDITIONS))


def finding(runs: Sequence[Run]) -> Finding:
    points = tuple(point("Accuracy", x, answers_to(runs, method), paper) for method, (x, paper) in CONDITIONS.items())
    nearest, random, farthest, one = points
    tests = compared((nearest, one), (nearest, random), (nearest, farthest))
    sentence = (
        f"One demonstration from each cluster gets {nearest.value:.0%} right, and all from one cluster "
        f"{one.value:.0%}{verdict(tests[0], (nearest, one))}"
    )
    return Finding(sentence, (Chart("The question taken from each cluster", "Accuracy", points),), tests)


STUDY = Study(
    "choice",
    "Which question of a cluster makes the best demonstration?",
    "The question nearest to a cluster's centre makes the best demonstration, and one from each cluster beats "
    "several from one.",
    specs,
    finding,
    24,
)
