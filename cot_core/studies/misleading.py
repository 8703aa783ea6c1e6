"""Similar or random demonstrations, all right or all wrong. It reads gold answers to know which are."""

from cot_core.studies.findings import Chart, Finding, accuracy, lead, tested
from cot_core.studies.study import Stages, Study, StudySettings
from cot_core.studies.wrong_demos import notes_on

_ENDINGS = {
    1: "so wrong look-alikes do more harm than wrong strangers",
    -1: "so wrong strangers do more harm than wrong look-alikes",
    0: "with no clear difference between the two kinds of wrong ones",
}


def conduct(setup: StudySettings) -> Stages[Finding]:
    points = []
    for series, method in (("Similar questions", "retrieval"), ("Random questions", "random")):
        for mark in ("right", "wrong"):
            points.append(accuracy(series, f"All {mark}", (yield from setup.answers(f"{method}-{mark}-only"))))
    similar_right, similar_wrong, random_right, random_wrong = points
    sentence = (
        f"Wrong demonstrations in place of right ones take accuracy from {similar_right.value:.0%} to "
        f"{similar_wrong.value:.0%} if they are similar, and from {random_right.value:.0%} to "
        f"{random_wrong.value:.0%} if they are random, {_ENDINGS[lead(random_wrong, similar_wrong)[0]]}."
    )
    if not any(case.answer.demos for case in similar_right.cases):
        sentence = "The model wrote no right demonstration, so this shows nothing."
    details = (
        f"Similar ones, wrong minus right: {tested(similar_wrong, similar_right)}. Random ones, wrong minus right: "
        f"{tested(random_wrong, random_right)}. Wrong ones, similar minus random: "
        f"{tested(similar_wrong, random_wrong)}. Right ones, similar minus random: "
        f"{tested(similar_right, random_right)}."
    )
    chart = Chart("Right and wrong demonstrations", "Accuracy", tuple(points))
    return Finding(sentence, (chart,), notes_on(points, setup.atlas.k), details=details)


STUDY = Study(
    "misleading",
    "Do wrong look-alikes mislead?",
    "A wrong demonstration does the most harm to the questions that are like it. The paper argues so, and does not "
    "test it in this way.",
    conduct,
    24,
)
