"""Methods by data sets, the paper's main table."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from cot_core.methods.registry import find_methods, method_named
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.replay import logged_run
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import Chart, Finding, Point, answers_to, compared, methods_in, point, verdict
from cot_core.studies.study import Study, StudySettings, paired_sensitivity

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


def specs(setup: StudySettings, _: Sequence[Run]) -> list[RunSpec]:
    if setup.model.is_recording:
        return [logged_run(name).spec for name in dict.fromkeys(setup.benchmarks or BENCHMARKS)]
    methods = [method.name for method in find_methods(setup.methods or PAPER)]
    sets = (setup, *(replace(setup, atlas=atlas, rules=None) for atlas in setup.others))
    return [spec for each in sets for spec in each.specs(each.variants(*methods))]


def finding(runs: Sequence[Run]) -> Finding:
    sets: dict[str, list[Run]] = {}
    for run in runs:
        sets.setdefault(run.spec.demo_pool.name, []).append(run)
    points = {
        (method, name): point(method_named(method).title, name, answers_to(own, method), _paper(method, name))
        for name, own in sets.items()
        for method in methods_in(own)
    }
    pairs = {
        (first, name): (points[first, name], points[second, name])
        for name, (first, second) in product(sets, (("zero-shot-cot", "zero-shot"), ("auto", "zero-shot-cot")))
        if (first, name) in points and (second, name) in points
    }
    tests = dict(zip(pairs, compared(*pairs.values()), strict=True))
    gains = {name: tests[key] for name in sets if (key := ("zero-shot-cot", name)) in tests}
    if len(gains) < len(sets):
        sentence = "; ".join(f"{name}: {_best([p for p in points.values() if p.x == name])}" for name in sets) + "."
    elif len(sets) > 1:
        words = {1: "helps", -1: "hurts", 0: "makes no clear difference"}
        groups = {word: [name for name in gains if gains[name].direction == sign] for sign, word in words.items()}
        effects = "; it ".join(f"{effect} on {', '.join(names)}" for effect, names in groups.items() if names)
        sentence = f"Against answering at once, reasoning in steps {effects}."
    else:
        ((name, gain),) = gains.items()
        steps, direct = pairs["zero-shot-cot", name]
        ending = verdict(gain, (steps, direct), -1 if (steps.paper or 0) < (direct.paper or 0) else 1)
        sentence = f"Reasoning in steps takes accuracy from {direct.value:.0%} to {steps.value:.0%}{ending}"
    shown = list(points.values())
    if not any(each.paper for each in shown):
        known = (method for method in methods_in(runs) if method in PAPER)
        shown += [Point(method_named(method).title, "MultiArith", (), _paper(method, "MultiArith")) for method in known]
    chart = Chart("Methods by data sets", "Accuracy", tuple(shown))
    return Finding(sentence, (chart,), [*tests.values()], (_TRIGGERS,) * runs[0].spec.variants[0].model.is_recording)


def _paper(method: str, data_set: str) -> float | None:
    return PAPER[method][_TITLES.index(data_set)] / 100 if method in PAPER and data_set in _TITLES else None


def _best(points: list[Point]) -> str:
    best = max(points, key=lambda each: each.value or 0)
    rivals = (each.scores.highest.values() for each in points if each.cut_off and each is not best)
    if any(sum(scores) / len(scores) >= (best.value or 0) for scores in rivals):
        return "no method can be named the best, since answers that were cut off could change the order"
    return f"none got more than {best.series}'s {best.value:.0%}"


def _sensitivity(setup: StudySettings) -> str:
    """A recording's table reads whole benchmarks, whatever set is open."""
    return "" if setup.model.is_recording else paired_sensitivity(setup.count)


STUDY = Study(
    "reasoning",
    "Does reasoning help?",
    "Steps lift GPT-3 far above a direct answer on most sets, and Auto-CoT matches written demonstrations.",
    specs,
    finding,
    48,
    from_recording=True,
    sensitivity=_sensitivity,
)
