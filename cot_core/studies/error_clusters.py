"""The frequent-error cluster."""

from statistics import fmean

import numpy as np

from cot_core.clustering.atlas import cluster_outward
from cot_core.runs.statistics import SIGNIFICANT, as_p, detectable_excess
from cot_core.studies.findings import Case, Chart, Finding, Point
from cot_core.studies.study import Stages, Study, StudySettings

_PAPER_K, _PAPER_WORST, _PAPER_OVERALL = 8, 0.523, 0.213
_SHUFFLES = 2000


def conduct(setup: StudySettings) -> Stages[Finding]:
    atlas, positions = setup.atlas, setup.graded[: setup.limit]
    found = yield from setup.answers("zero-shot-cot", seeds=1)
    answers = {at: answer for at, answer in zip(positions, found, strict=True) if not answer.error}
    wrong = {at: not answer.correct for at, answer in answers.items()}

    def by_error_rate(clusters: tuple[tuple[int, ...], ...]) -> list[list[int]]:
        groups = filter(None, ([at for at in cluster if at in wrong] for cluster in clusters))
        return sorted(groups, key=lambda group: -fmean(wrong[at] for at in group))

    points = []
    for k in range(2, 11):
        for rank, group in enumerate(by_error_rate(cluster_outward(atlas.vectors, k, atlas.seed))):
            cases = tuple(Case(answers[at], float(wrong[at])) for at in group)
            paper = _PAPER_WORST if (k, rank) == (_PAPER_K, 0) else None
            points.append(Point("Other clusters" if rank else "The worst cluster", str(k), cases, paper))
    levels = (("all of MultiArith", _PAPER_OVERALL),)
    chart = Chart("Zero-Shot-CoT's errors in each cluster", "Error rate", tuple(points), "dots", "Clusters (k)", levels)

    groups = by_error_rate(tuple(cluster.members for cluster in atlas.clusters))
    worst, p_value = groups[0], _p_of_evenness([[wrong[at] for at in group] for group in groups])
    name = ", ".join(atlas.clusters[atlas.cluster_of[worst[0]]].keywords)
    sentence = f"The worst cluster has {fmean(wrong[at] for at in worst):.0%} of its questions wrong, against "
    sentence += f"{fmean(wrong.values()):.0%} overall"
    whole = [marks for group in groups if (marks := [wrong[at] for at in group if not answers[at].cut_off])]
    if p_value < SIGNIFICANT and not (whole and _p_of_evenness(whole) < SIGNIFICANT):
        sentence += ", but answers that were cut off could explain that."
    elif p_value < SIGNIFICANT:
        sentence += ", so mistakes gather, which agrees with the paper."
    else:
        sentence += f", but {len(wrong):,} questions are too few to tell that from chance."
    details = (
        f"With k = {atlas.k}, the worst cluster ({name}) has {sum(wrong[at] for at in worst)} of its {len(worst)} "
        f"questions wrong. Against errors that are spread by chance, {as_p(p_value)}."
    )
    return Finding(sentence, (chart,), mapped=answers, details=details)


def _sensitivity(setup: StudySettings) -> str:
    count, k = len(setup.asked), len(setup.atlas.clusters)
    points = detectable_excess(count, k)
    found = f"one with about {points} points more errors than the others" if points else "no cluster that stands out"
    return f"{count:,} questions in {k} clusters can detect {found}."


def _p_of_evenness(groups: list[list[bool]]) -> float:
    """Some cluster is always the worst. This is how often shuffled errors lie as unevenly, by chi-square."""
    marks, sizes = np.concatenate(groups).astype(float), np.array([len(group) for group in groups])
    starts, random = np.cumsum(sizes) - sizes, np.random.default_rng(0)

    def unevenness(errors: np.ndarray) -> float:
        return float((np.add.reduceat(errors, starts) ** 2 / sizes).sum())

    seen = unevenness(marks) - 1e-9
    return (1 + sum(unevenness(random.permutation(marks)) >= seen for _ in range(_SHUFFLES))) / (1 + _SHUFFLES)


STUDY = Study(
    "clusters",
    "The frequent-error cluster",
    "Mistakes gather: one cluster of MultiArith has 52% of its questions wrong, against 21% overall.",
    conduct,
    None,
    from_recording=True,
    sensitivity=_sensitivity,
)
