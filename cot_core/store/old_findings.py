"""Read the findings that earlier releases stored, with their words and charts, as the runs that they came from.

A finding kept each answer under a point of a chart. It did not keep the model's address or the methods' settings.
"""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, product, repeat

import numpy as np

from cot_core.clustering.atlas import DEFAULT_SEED, Atlas
from cot_core.clustering.projection import Layout
from cot_core.errors import LabError
from cot_core.methods.conditions import CLUSTER_COUNTS
from cot_core.methods.method import Solution
from cot_core.methods.registry import all_methods
from cot_core.methods.settings import MethodSettings
from cot_core.methods.views import Clusters
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Reply, Request
from cot_core.models.recorded import PREFIX
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Prompt
from cot_core.questions.benchmarks import BENCHMARKS, load_benchmark
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.results import Answer
from cot_core.runs.run import Run, StudyPart
from cot_core.runs.spec import MAX_VARIANTS, DemoSettings, RunSpec, Variant
from cot_core.store.work import Workspace
from cot_core.studies import cluster_choice, error_clusters, faithfulness, misleading, wrong_demos
from cot_core.studies.conducting import STUDIES, run_name
from cot_core.studies.study import variant_name


@dataclass(frozen=True)
class Case:
    answer: Answer
    score: float
    remark: str = ""


@dataclass(frozen=True)
class Point:
    series: str
    x: str
    cases: tuple[Case, ...]
    paper: float | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    measure: str
    points: tuple[Point, ...]
    kind: str = "bars"
    across: str = ""
    levels: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Finding:
    sentence: str
    charts: tuple[Chart, ...]
    notes: tuple[str, ...] = ()
    mapped: Mapping[int, Answer] | None = None
    failures: tuple[tuple[str, int], ...] = ()
    details: str = ""
    main: int = 0


@dataclass(frozen=True, eq=False)
class StudyResult:
    study: str
    questions: str
    seeds: int
    finding: Finding
    places: tuple[tuple[float, float], ...] = ()
    projection: str = ""
    recording: str = ""


_Condition = tuple[str, bool]  # a method, and whether its rationales are the gold ones
_LABELLED = {
    **{labels: name for name, labels in (misleading.CONDITIONS | wrong_demos.CONDITIONS).items()},
    **{labels: name for name, labels in (faithfulness.CUTS | faithfulness.SLIPS).items()},
    **{("Accuracy", x): name for name, (x, _) in cluster_choice.CONDITIONS.items()},
    ("Cut short", "The whole chain"): "zero-shot-cot",
}


def runs_among(retired: Iterable[tuple[object, object]], source: str) -> list[Run]:
    """From a decoder's retired fields: a workspace's findings, and one that Undo could have brought back.

    The ids come from `source`, so that a pack's runs have the same ones each time that it is opened.
    """

    def id_of(*parts: object) -> str:
        return hashlib.sha256(repr((source, *parts)).encode()).hexdigest()[:10]

    found: dict[StudyResult, Atlas] = {}
    for holder, old in retired:
        parts = old if isinstance(old, tuple) else ()
        workspace = next((each for each in (holder, *parts) if isinstance(each, Workspace)), None)
        results = [each for each in parts if workspace and isinstance(each, StudyResult)]
        new = dict.fromkeys(results, workspace.atlas) if workspace else {}
        found = found | new if workspace is holder else new | found  # those that were replaced are the older
    runs = [
        run
        for number, (result, atlas) in enumerate(found.items())
        for run in _runs_of(result, atlas, StudyPart(result.study, id_of("study", number)))
    ]
    return [replace(run, id=id_of(at), created=time.time() - (len(runs) - at) / 100) for at, run in enumerate(runs)]


def _runs_of(result: StudyResult, atlas: Atlas, part: StudyPart) -> Iterator[Run]:
    sets: dict[str, dict[_Condition, list[Answer]]] = {}
    for chart in result.finding.charts:
        for point in (point for point in chart.points if point.cases):
            own = sets.setdefault(point.x if result.study == "reasoning" else result.questions, {})
            earlier = own.get(condition := _condition(result.study, point), [])
            # Only streaming has several points to a condition. In faithfulness, the last chart has all of one.
            own[condition] = [*earlier * (result.study == "streaming"), *(case.answer for case in point.cases)]
    causes = chain.from_iterable(repeat(*failure) for failure in result.finding.failures)
    for name, answers in sets.items():
        if result.study == "faithfulness" and not result.finding.failures:
            _add_chains_with_no_calculation(answers)
        if result.study == "clusters":
            yield _clusters_run(result, atlas, part)
        else:
            yield from _runs_on(result, name, answers, atlas, part, causes)


def _add_chains_with_no_calculation(answers: dict[_Condition, list[Answer]]) -> None:
    """Those are in no chart of slips. Their answer under that condition was the whole chain's."""
    slips = [answers.setdefault((name, False), []) for name in faithfulness.SLIPS]
    planted = {answer.question for own in slips for answer in own}
    plain = [each for each in answers["zero-shot-cot", False] if each.answer and each.question not in planted]
    for own in slips:
        own += plain


def _condition(study: str, point: Point) -> _Condition:
    if study == "clusters":
        return error_clusters.METHOD, False
    if labelled := _LABELLED.get((point.series, point.x)):
        return labelled, False
    method = {method.title: method.name for method in all_methods().values()}[point.series]
    if study != "similarity":
        return method, False
    ending = "-unused" if point.x.endswith("demonstrations") else "-right-only" * point.x.startswith("Right")
    return method + ending, point.x.startswith("Gold")


def _runs_on(
    result: StudyResult,
    name: str,
    answers: Mapping[_Condition, list[Answer]],
    atlas: Atlas,
    part: StudyPart,
    causes: Iterator[str],
) -> Iterator[Run]:
    """A question's second answer under a condition is the second seed's. The gaps are the answers that failed."""
    benchmark = next((key for key, each in BENCHMARKS.items() if result.recording and each.title == name), "")
    pool = _pool(result, name, atlas, benchmark)
    first = next(iter(answers.values()))[0]
    model = ModelSpec(f"{PREFIX}{benchmark}" if benchmark else first.calls[0].reply.model)
    k, seed = (BENCHMARKS[benchmark].k, DEFAULT_SEED) if benchmark else (atlas.k, atlas.seed)
    size = re.search(r"first batch of (\d+)", result.finding.sentence)
    settings = MethodSettings(batch_size=int(size[1])) if size else MethodSettings()
    questions = QuestionSet(name, tuple(dict.fromkeys(each.question for own in answers.values() for each in own)))
    if result.study == "streaming":  # the order makes the batches, and Zero-Shot-CoT has the fewest gaps
        order = (each.question for each in max(answers.values(), key=len))
        questions = QuestionSet(name, tuple(dict.fromkeys((*order, *questions.questions))))
    found: dict[Variant, dict[Question, Answer]] = {}
    for (method, gold), own in (pair for pair in answers.items() if pair[1]):
        counts = Counter(answer.question for answer in own)
        seeds = [(seed + step) % 2**32 for step in range(max(counts.values()))]
        variants = [
            Variant(
                variant_name(method, gold, each if seeds[1:] else None),
                method,
                model,
                settings=settings,
                demonstrations=demos,
            )
            for each in seeds
            for demos in [DemoSettings(k, each, "gold" if gold else None)]
        ]
        found |= {variant: {} for variant in variants}
        for answer in own:
            counts[answer.question] -= 1
            found[variants[-1 - counts[answer.question]]][answer.question] = answer if pool else _unplaced(answer)
    for start in range(0, len(found), MAX_VARIANTS):
        spec = RunSpec(questions, pool, list(found)[start : start + MAX_VARIANTS], seed=seed, encoder=atlas.encoder)
        results = [
            (variant.name, key, given)
            for variant, (key, question) in product(spec.variants, spec.asked.items())
            if (given := found[variant].get(question) or _failed(question, model, next(causes, None)))
        ]
        run = Run(spec, run_name(STUDIES[result.study], spec), study=part).with_results(results)
        if pool is atlas.question_set:
            at = {question.wording: position for position, question in enumerate(atlas.questions)}
            clusters = {key: atlas.cluster_of[at[q.wording]] for key, q in spec.asked.items() if q.wording in at}
            run = replace(run, clusters=clusters, cluster_names=atlas.names)
        yield run


def _clusters_run(result: StudyResult, atlas: Atlas, part: StudyPart) -> Run:
    """The chart has each question's cluster under each k."""
    mapped, labels = result.finding.mapped or {}, dict[Question, list[int]]()
    for k in CLUSTER_COUNTS:
        for label, point in enumerate(point for point in result.finding.charts[0].points if point.x == str(k)):
            for case in point.cases:
                labels.setdefault(case.answer.question, []).append(label)
    answers = [
        replace(answer, solution=replace(answer.solution, view=Clusters(tuple(labels[answer.question]))))
        for answer in mapped.values()
    ]
    (run,) = _runs_on(result, result.questions, {(error_clusters.METHOD, False): answers}, atlas, part, iter(()))
    points = np.array(result.places if run.spec.pool else [result.places[at] for at in mapped], np.float32)
    run = replace(run, study=replace(part, layout=Layout(points, "UMAP" if result.projection == "UMAP" else "PCA")))
    if run.clusters:
        return run
    k, named = run.spec.variants[0].demonstrations.k, re.search(r"worst cluster \((.*?)\)", result.finding.details)
    names = (named[1] if named else "Cluster 1", *(f"Cluster {number}" for number in range(2, k + 1)))
    column = CLUSTER_COUNTS.index(k)
    return replace(run, clusters={key: labels[q][column] for key, q in run.spec.asked.items()}, cluster_names=names)


def _pool(result: StudyResult, name: str, atlas: Atlas, benchmark: str) -> QuestionSet | None:
    """Only `similarity` cannot do without it: it marks the demonstrations."""
    if result.recording:
        with suppress(LabError):
            return load_benchmark(benchmark) if result.study == "similarity" else None
        return None
    is_own = result.study != "reasoning" or name == result.finding.charts[0].points[0].x
    return atlas.question_set if is_own else None


def _unplaced(answer: Answer) -> Answer:
    demos = tuple(replace(demo, position=None) for demo in answer.demos)
    return replace(answer, solution=replace(answer.solution, demos=demos))


def _failed(question: Question, model: ModelSpec, cause: str | None) -> Answer | None:
    if cause is None:
        return None
    return Answer(question, Solution(Chain((Call(Request("", 0), Reply.failure(model.name, cause), Prompt()),), None)))
