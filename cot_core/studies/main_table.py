"""Methods by data sets, the paper's main table."""

from dataclasses import replace
from functools import cache

from cot_core.methods.registry import all_methods, find_methods
from cot_core.models.recorded import PREFIX
from cot_core.questions.benchmarks import BENCHMARKS, find_benchmark
from cot_core.runs.replay import replay
from cot_core.studies.findings import Chart, Finding, Point, accuracy, lead, tested, verdict
from cot_core.studies.study import Stages, Study, StudySettings, paired_sensitivity

# GPT-3 (text-davinci-002), in the order of BENCHMARKS.
PAPER = {
    "zero-shot": (22.7, 12.5, 77.0, 22.4, 78.7, 58.8, 72.6, 54.3, 0.2, 53.8),
    "zero-shot-cot": (78.7, 40.7, 74.7, 33.5, 78.7, 63.7, 64.6, 54.8, 57.6, 91.4),
    "few-shot": (33.8, 15.6, 83.3, 24.8, 82.7, 65.7, 79.5, 65.9, 0.2, 57.2),
    "manual-cot": (91.7, 46.9, 81.3, 35.8, 86.6, 68.9, 73.5, 65.4, 59.0, 97.2),
    "random": (87.1, 40.4, 82.7, 31.5, 81.5, 66.7, 71.9, 58.0, 58.2, 95.9),
    "auto": (92.0, 47.9, 84.8, 36.5, 87.0, 69.5, 74.4, 65.4, 59.7, 99.9),
}
_TITLES = [benchmark.title for benchmark in BENCHMARKS.values()]
_TRIGGERS = (
    "Some logs used another answer trigger than the paper's table. In the Zero-Shot logs of StrategyQA and Coin, GPT-3 "
    "mostly gives no yes or no at all. The answers are read anew here, which also moves a figure by a few points."
)


def conduct(setup: StudySettings) -> Stages[Finding]:
    if setup.model.is_recording:
        return _from_logs(setup)
    methods, points = find_methods(setup.methods or PAPER), []
    for each in (setup, *(replace(setup, atlas=atlas, rules=None) for atlas in setup.others)):
        name = each.atlas.question_set.name
        for method in methods:
            points.append(
                accuracy(method.title, name, (yield from each.answers(method.name)), _paper(method.name, name))
            )
    sentence, details = _sentence(points), _details(points)
    if not any(point.paper for point in points):
        points += [Point(m.title, "MultiArith", (), _paper(m.name, "MultiArith")) for m in methods if m.name in PAPER]
    return Finding(sentence, (Chart("Methods by data sets", "Accuracy", tuple(points)),), details=details)


def _from_logs(setup: StudySettings) -> Finding:
    names = setup.benchmarks or BENCHMARKS
    points = [_from_log(name, method) for name in names for method in ("zero-shot", "zero-shot-cot")]
    chart = Chart("Methods by data sets", "Accuracy", tuple(points))
    return Finding(_sentence(points), (chart,), (_TRIGGERS,), details=_details(points))


@cache
def _from_log(benchmark: str, method: str) -> Point:
    """The twenty logs never change, so a class reads them once."""
    title, answers = find_benchmark(benchmark).title, (answer for answer, _ in replay(f"{PREFIX}{benchmark}:{method}"))
    return accuracy(all_methods()[method].title, title, answers, _paper(method, title))


def _paper(method: str, data_set: str) -> float | None:
    return PAPER[method][_TITLES.index(data_set)] / 100 if method in PAPER and data_set in _TITLES else None


def _sentence(points: list[Point]) -> str:
    found = {(point.series, point.x): point for point in points}
    names = list(dict.fromkeys(point.x for point in points))
    if not all((method, names[0]) in found for method in ("Zero-Shot", "Zero-Shot-CoT")):
        return "; ".join(f"{name}: {_best([point for point in points if point.x == name])}" for name in names) + "."
    pairs = [(found["Zero-Shot-CoT", name], found["Zero-Shot", name]) for name in names]
    if len(pairs) > 1:
        words = {1: "helps", -1: "hurts", 0: "makes no clear difference"}
        groups = {word: [pair[0].x for pair in pairs if lead(*pair)[0] == sign] for sign, word in words.items()}
        effects = "; it ".join(f"{effect} on {', '.join(sets)}" for effect, sets in groups.items() if sets)
        return f"Against answering at once, reasoning in steps {effects}."
    steps, direct = pairs[0]
    paper_gains = steps.paper is None or direct.paper is None or steps.paper >= direct.paper
    ending = verdict(steps, direct) if paper_gains else verdict(direct, steps)
    return f"Reasoning in steps takes accuracy from {direct.value:.0%} to {steps.value:.0%}{ending}"


def _best(points: list[Point]) -> str:
    best = max(points, key=lambda point: point.value or 0)
    rivals = (point.with_cut_off_as(1) for point in points if point.cut_off and point is not best)
    if any((rival.value or 0) >= (best.value or 0) for rival in rivals):
        return "no method can be named the best, since answers that were cut off could change the order"
    return f"none got more than {best.series}'s {best.value:.0%}"


def _details(points: list[Point]) -> str:
    found = {(point.series, point.x): point for point in points}
    return " ".join(
        f"{first} minus {second} on {name}: {tested(found[first, name], found[second, name])}."
        for name in dict.fromkeys(point.x for point in points)
        for first, second in (("Zero-Shot-CoT", "Zero-Shot"), ("Auto-CoT", "Zero-Shot-CoT"))
        if (first, name) in found and (second, name) in found
    )


def _sensitivity(setup: StudySettings) -> str:
    """A recording's table reads whole benchmarks, whatever set is open."""
    return "" if setup.model.is_recording else paired_sensitivity(len(setup.asked))


STUDY = Study(
    "reasoning",
    "Does reasoning help?",
    "Steps lift GPT-3 far above a direct answer on most sets, and Auto-CoT matches written demonstrations.",
    conduct,
    48,
    from_recording=True,
    sensitivity=_sensitivity,
)
