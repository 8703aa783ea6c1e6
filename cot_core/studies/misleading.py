"""Similar or random demonstrations, all right or all wrong. It reads gold answers to know which are."""

from collections.abc import Sequence

from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import Chart, Finding, answers_to, compared, point
from cot_core.studies.study import Study, StudySettings
from cot_core.studies.wrong_demos import check_demos, notes_on

CONDITIONS = {
    f"{method}-{mark}-only": (series, f"All {mark}")
    for method, series in (("retrieval", "Similar questions"), ("random", "Random questions"))
    for mark in ("right", "wrong")
}
_ENDINGS = {
    1: "so wrong look-alikes do more harm than wrong random ones",
    -1: "so wrong random ones do more harm than wrong look-alikes",
    0: "with no clear difference between the two kinds of wrong ones",
}


def specs(setup: StudySettings, _: Sequence[Run]) -> list[RunSpec]:
    return setup.specs(setup.variants(*CONDITIONS))


def finding(runs: Sequence[Run]) -> Finding:
    points = tuple(point(*labels, answers_to(runs, method)) for method, labels in CONDITIONS.items())
    similar_right, similar_wrong, random_right, random_wrong = points
    tests = compared(
        (random_wrong, similar_wrong),
        (similar_wrong, similar_right),
        (random_wrong, random_right),
        (similar_right, random_right),
    )
    sentence = check_demos(runs[0].spec, [similar_right, random_right], [similar_wrong, random_wrong]) or (
        f"Making similar demonstrations wrong takes accuracy from {similar_right.value:.0%} to "
        f"{similar_wrong.value:.0%}, and making random ones wrong takes it from {random_right.value:.0%} to "
        f"{random_wrong.value:.0%}, {_ENDINGS[tests[0].direction]}."
    )
    chart = Chart("Right and wrong demonstrations", "Accuracy", points)
    return Finding(sentence, (chart,), tests, notes_on(points, runs[0].spec))


STUDY = Study(
    "misleading",
    "Do wrong look-alikes mislead?",
    "A wrong demonstration does the most harm to the questions that are like it. The paper argues so, and does not "
    "test it in this way.",
    specs,
    finding,
    24,
)
