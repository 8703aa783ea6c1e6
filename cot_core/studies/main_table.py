"""Methods by data sets, the paper's main table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from cot_core.methods.registry import find_methods, method_named
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.replay import logged_run
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import Chart, Finding, Point, answers_to, compared, methods_in, point, verdict
from cot_core.studies.method_table import PAPER, MethodTable, in_paper
from cot_core.studies.study import Study, StudySettings, paired_sensitivity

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
        (method, name): point(method_named(method).title, name, answers_to(own, method), in_paper(method, name))
        for name, own in sets.items()
        for method in methods_in(own)
    }
    # Where most replies hold no answer, the score is that of the prompt's wording, and not of the method.
    unreadable = frozenset(
        at
        for at, each in points.items()
        if 2 * sum(c.answer.outcome == "no_answer" for c in each.cases) > len(each.cases)
    )
    pairs = {
        (first, name): (points[first, name], points[second, name])
        for name, (first, second) in product(sets, (("zero-shot-cot", "zero-shot"), ("auto", "zero-shot-cot")))
        if {(first, name), (second, name)} <= points.keys() - unreadable
    }
    tests = dict(zip(pairs, compared(*pairs.values()), strict=True))
    gains = {name: tests[key] for name in sets if (key := ("zero-shot-cot", name)) in tests}
    untold = [name for name in sets if {("zero-shot", name), ("zero-shot-cot", name)} & unreadable]
    if not gains or len(gains) + len(untold) < len(sets):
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
    if untold:
        sentence += f" On {' and '.join(untold)}, steps cannot be judged: most replies on one side hold no answer."
    shown = list(points.values())
    if not any(each.paper for each in shown):
        known = (method for method in methods_in(runs) if method in PAPER)
        shown += [
            Point(method_named(method).title, "MultiArith", (), in_paper(method, "MultiArith")) for method in known
        ]
    chart = Chart("Methods by data sets", "Accuracy", tuple(shown))
    table = MethodTable({at: each.scores for at, each in points.items()}, unreadable) if len(sets) > 1 else None
    notes = (*[_TRIGGERS] * runs[0].spec.variants[0].model.is_recording, *_on_demonstrations(runs))
    return Finding(sentence, (chart,), [*tests.values()], notes, table=table)


def _on_demonstrations(runs: Sequence[Run]) -> Iterator[str]:
    written: dict[str | None, dict[str, None]] = {}
    for run in runs:
        for variant in (each for each in run.spec.variants if each.method in ("few-shot", "manual-cot")):
            written.setdefault(run.authors[variant.name], {})[run.spec.demo_pool.name] = None
    for author, names in written.items():
        yield f"On {', '.join(names)}, the written demonstrations come from {author}".rstrip(".") + "."
    for method in (each for each in map(method_named, methods_in(runs)) if each.reads_answers):
        yield f"{method.title} reads the gold answers of the other questions. The paper's methods read none."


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
