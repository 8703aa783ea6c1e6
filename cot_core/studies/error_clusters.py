"""The frequent-error cluster."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cot_core.methods.conditions import CLUSTER_COUNTS
from cot_core.methods.views import Clusters
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.runs.statistics import SIGNIFICANT, as_p, detectable_excess
from cot_core.studies.findings import Chart, Finding, NoResult, answers_to, point
from cot_core.studies.study import Study, StudySettings

METHOD = "zero-shot-cot-by-cluster"
_PAPER_K, _PAPER_WORST, _PAPER_OVERALL = 8, 0.523, 0.213
_SHUFFLES = 2000


def specs(setup: StudySettings, _: Sequence[Run]) -> list[RunSpec]:
    return setup.specs(replace(setup, seeds=1).variants(METHOD))


def finding(runs: Sequence[Run]) -> Finding:
    run, answers = runs[0], answers_to(runs[:1], METHOD)
    own = {question: run.clusters.get(key) for key, question in run.spec.asked.items()}
    labels = {each.question: view.labels for each in answers if isinstance(view := each.solution.view, Clusters)}
    if any(own[each.question] is None or len(labels.get(each.question, ())) != len(CLUSTER_COUNTS) for each in answers):
        raise NoResult("The run does not have its questions' clusters, so there is no result.")

    def worst_first(cluster_of: Callable[[Answer], int | None]) -> list[list[Answer]]:
        groups: dict[int | None, list[Answer]] = {}
        for answer in answers:
            groups.setdefault(cluster_of(answer), []).append(answer)
        return sorted(groups.values(), key=lambda group: -_wrong(group) / len(group))

    points = []
    for at, k in enumerate(CLUSTER_COUNTS):
        worst, *others = worst_first(lambda answer: labels[answer.question][at])  # noqa: B023
        points.append(point("The worst cluster", str(k), worst, _PAPER_WORST if k == _PAPER_K else None, errors=True))
        points += [point("Other clusters", str(k), group, errors=True) for group in others]
    levels = (("all of MultiArith", _PAPER_OVERALL),)
    chart = Chart("Zero-Shot-CoT's errors in each cluster", "Error rate", tuple(points), "dots", "Clusters (k)", levels)

    groups = worst_first(lambda answer: own[answer.question])
    worst, p_value = groups[0], _p_of_evenness(groups)
    sentence = f"The worst cluster has {_wrong(worst) / len(worst):.0%} of its questions wrong, against "
    sentence += f"{_wrong(answers) / len(answers):.0%} overall"
    whole = [kept for group in groups if (kept := [answer for answer in group if not answer.cut_off])]
    if p_value >= SIGNIFICANT:
        sentence += f", but {len(answers):,} questions are too few to tell that from chance."
    elif whole and _p_of_evenness(whole) < SIGNIFICANT:
        sentence += ", so mistakes are concentrated, which agrees with the paper."
    else:
        sentence += ", but answers that were cut off could explain that."
    test = (
        f"With k = {run.spec.variants[0].demonstrations.k}, the worst cluster "
        f"({run.cluster_names[own[worst[0].question] or 0]}) has {_wrong(worst)} of its {len(worst)} questions wrong. "
        f"Against errors that are spread by chance, {as_p(p_value)}."
    )
    places = {question: at for at, question in enumerate(run.spec.demo_pool.questions)}
    mapped = {places[answer.question]: answer for answer in answers if answer.question in places}
    return Finding(sentence, (chart,), test=test, mapped=mapped)


def _wrong(answers: Sequence[Answer]) -> int:
    return sum(not answer.correct for answer in answers)


def _sensitivity(setup: StudySettings) -> str:
    count, k = setup.count, len(setup.atlas.clusters)
    points = detectable_excess(count, k)
    found = f"one with about {points} points more errors than the others" if points else "no cluster that stands out"
    return f"{count:,} questions in {k} clusters can detect {found}."


def _p_of_evenness(groups: list[list[Answer]]) -> float:
    """Some cluster is always the worst. This is how often shuffled errors lie as unevenly, by chi-square."""
    marks = np.array([not answer.correct for group in groups for answer in group], float)
    sizes = np.array([len(group) for group in groups])
    starts, random = np.cumsum(sizes) - sizes, np.random.default_rng(0)

    def unevenness(errors: np.ndarray) -> float:
        return float((np.add.reduceat(errors, starts) ** 2 / sizes).sum())

    seen = unevenness(marks) - 1e-9
    return (1 + sum(unevenness(random.permutation(marks)) >= seen for _ in range(_SHUFFLES))) / (1 + _SHUFFLES)


STUDY = Study(
    "clusters",
    "Do mistakes gather in one cluster?",
    "Mistakes are concentrated: one cluster of MultiArith has 52% of its questions wrong, against 21% overall.",
    specs,
    finding,
    None,
    from_recording=True,
    sensitivity=_sensitivity,
)
