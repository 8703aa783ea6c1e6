"""Demonstrations and comparisons as JSON and as text. Outside scripts rely on the JSON's names."""

from collections.abc import Sequence
from dataclasses import asdict

from cot_core.api.runs import Demonstrations
from cot_core.demos.demo import Demo
from cot_core.methods.views import Verification, View
from cot_core.runs.marking import Marking
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.scores import Score
from cot_core.runs.statistics import Difference, as_p
from cot_core.studies.conducting import failures_in
from cot_core.studies.findings import Point
from cot_core.studies.result import ConductedStudy
from cot_ui.cli.terminal import Result
from cot_ui.session.words import marking_facts


def of_demos(found: Demonstrations, model: str) -> Result:
    demos, clusters, lines = [], [], []
    for index, (selection, cluster) in enumerate(zip(found.selections, found.atlas.clusters, strict=True)):
        rejected = [
            {"question": found.atlas.questions[rejection.position].text, "faults": list(rejection.faults)}
            for rejection in selection.rejected
        ]
        best = None if selection.demo else selection.with_best().demo
        clusters.append(
            {
                "size": len(cluster.members),
                "error_rate": found.error_rate(index),
                "keywords": list(cluster.keywords),
                "rejected": rejected,
                "best_candidate": _demo(best) if best else None,
            }
        )
        lines.append(f"Cluster {index}: {', '.join(cluster.keywords)} ({len(cluster.members)} questions)")
        if selection.demo:
            demos.append({**_demo(selection.demo), "cluster": index, "passed_rules": not selection.overruled})
        lines.append(selection.demo.text if selection.demo else "No candidate passes the rules.")
        lines += [f"  rejected: {'; '.join(rejection.faults)}" for rejection in selection.rejected[:10]] + [""]
    lines.append(f"{len(found.written)} rationales by {model}")
    document = {"demos": demos, "clusters": clusters, "rationales_used": len(found.written), "model": model}
    return Result(document, "\n".join(lines))


def of_run(run: Run) -> Result:
    comparison, methods, lines = run.comparison, {}, []
    titles = {variant.name: variant.title for variant in run.spec.variants}
    width = max(20, *map(len, titles.values())) + 1
    for variant in run.spec.variants:
        name, author = variant.name, run.authors[variant.name]
        rate, failed, overlap = comparison.accuracy(name), comparison.failed(name), comparison.overlap(name)
        by_type = comparison.by_type(name)
        methods[name] = {
            "accuracy": rate.value,
            "interval": rate.interval if rate.total else None,
            "n": rate.total,
            "failed": failed,
            "cut_off": (cut_off := comparison.cut_off(name)),
            "method": variant.method,
            "pictures": variant.prompt.pictures,
            "model": variant.model.name,
            "rationales_from": author,
            "reads_pool_answers": variant.reads_answers,
            "cost": asdict(comparison.answering_cost(name)),
            "demo_cost": asdict(comparison.demo_cost(name)),
            "rows": [of_answer(answer) for answer in comparison.answers(name)],
            "by_type": {kind: {"accuracy": each.value, "n": each.total} for kind, each in by_type.items()},
            **({"confusion": asdict(confusion)} if (confusion := comparison.confusion(name)) else {}),
            **({"exact_match": overlap[0], "f1": overlap[1]} if overlap else {}),
        }
        low, high = rate.interval
        facts = [
            f"{rate.value:6.1%}  {rate.right}/{rate.total}, 95% interval {low:.0%} to {high:.0%}"
            if rate.total
            else ", ".join(answer.answer or "-" for answer in comparison.answers(name)),
            *marking_facts(comparison, name),
            failed and f"{len(failed)} failed",
            cut_off and f"{len(cut_off)} cut off at the token limit",
            variant.model.title,
            author and f"rationales by {author}",
            variant.reads_answers and "reads the pool's answers",
        ]
        lines.append(f"{titles[name]:{width}}{'; '.join(str(fact) for fact in facts if fact)}")
    differences = comparison.differences()
    lines += [f"{titles[found.a]} minus {titles[found.b]}: {described(found)}" for found in differences]
    lines += [f"Marked by {run.spec.marking.title}."] * (run.spec.marking != Marking())
    stored = "".join(f", {count} {origin}" for origin, count in comparison.calls.items() if origin != "live")
    lines.append(f"Run {run.id}, {run.state}: {comparison.calls['live']} live calls{stored}")
    document = {
        "run": run.id,
        "name": run.name,
        "state": run.state,
        "marking": of_marking(run.spec.marking),
        "methods": methods,
        "differences": list(map(of_difference, differences)),
        "failures": [{"cause": cause, "count": count} for cause, count in comparison.failures().most_common()],
        "model": comparison.model,
        "model_calls": comparison.calls["live"],
    }
    return Result(document, "\n".join(lines))


def of_study(runs: Sequence[Run]) -> Result:
    study = ConductedStudy(tuple(runs))
    finding, lines, scores = study.finding, [], iter(study.scores)
    for chart in finding.charts:
        lines.append(f"{chart.title}: {chart.measure.lower()}")
        for point in chart.points:
            low, high = point.rate.interval
            ours = f"{point.value:6.1%} ({low:.0%} to {high:.0%}) of {point.rate.total}" if point.cases else "not run"
            paper = "" if point.paper is None else f"; the paper's GPT-3: {point.paper:.1%}"
            cut_off = f", {point.cut_off} cut off at the token limit" if point.cut_off else ""
            lines.append(f"  {point.x:22}{point.series:33}{ours}{cut_off}{paper}")
    pooled = of_pooled(finding.table.pooled if finding.table else ())
    lines += [*pooled.text.splitlines(), finding.sentence, *filter(None, [finding.details]), *finding.notes]
    lines += [f"Marked by {runs[0].spec.marking.title}."] * (runs[0].spec.marking != Marking())
    document: dict[str, object] = {
        "study": runs[0].study and runs[0].study.name,
        "runs": [run.id for run in runs],
        "sentence": finding.sentence,
        "details": finding.details,
        "differences": list(map(of_difference, finding.differences)),
        **pooled.document,
        "notes": finding.notes,
        "charts": [
            {"title": c.title, "measure": c.measure, "points": [_point(p, next(scores)) for p in c.points]}
            for c in finding.charts
        ],
        "failures": [{"cause": cause, "count": count} for cause, count in failures_in(runs).most_common()],
        "cut_off": finding.cut_off,
        "marking": of_marking(runs[0].spec.marking),
    }
    return Result(document, "\n".join([*lines, f"Runs: {', '.join(run.id for run in runs)}"]))


def of_pooled(pooled: Sequence[tuple[Difference, float | None]]) -> Result:
    lines = [
        f"Pooled, {found.a} minus {found.b}: {_figures(found)}"
        + "; answers that were cut off could explain it" * found.is_in_doubt
        for found, _ in pooled
    ]
    return Result({"pooled": [of_difference(found) | {"paper": paper} for found, paper in pooled]}, "\n".join(lines))


def _point(point: Point, score: Score) -> dict[str, object]:
    return {
        "series": point.series,
        "x": point.x,
        "value": point.value,
        "interval": point.rate.interval if point.cases else None,
        "n": point.rate.total,
        "cut_off": point.cut_off,
        "paper": point.paper,
        "by_seed": {str(seed): value for seed, value in score.by_seed.items()},
        "sd": score.sd,
        "rows": [{"id": c.answer.question.id, "answer": c.answer.answer, "score": c.score} for c in point.cases],
    }


def of_marking(marking: Marking) -> dict[str, object]:
    return {"rule": marking.title, "tolerance": marking.tolerance, "judge": marking.judge and marking.judge.name}


def of_difference(found: Difference) -> dict[str, object]:
    derived = ("value", "interval", "questions_needed", "winner")
    return asdict(found) | {name: getattr(found, name) for name in derived}


def described(found: Difference) -> str:
    if found.cut_off_could_explain:
        gap = f"{100 * found.value:+.1f} points on {found.n:,}"
        return f"no winner, since answers that were cut off could explain the {gap}. Raise --max-tokens to settle it"
    text, needed = _figures(found), found.questions_needed
    return f"{text}; about {needed:,} questions would settle it" if needed and not found.is_clear else text


def _figures(found: Difference) -> str:
    low, high = (100 * end for end in found.interval)
    return f"{100 * found.value:+.1f} points ({low:+.1f} to {high:+.1f}) on {found.n:,}, Holm-corrected {as_p(found.p)}"


def _demo(demo: Demo) -> dict[str, object]:
    return {"question": demo.question.words, "rationale": demo.rationale, "answer": demo.answer}


def of_answer(answer: Answer) -> dict[str, object]:
    return {
        "id": answer.question.id,
        "prompt": answer.prompt,
        "output": answer.output,
        "answer": answer.answer,
        "correct": answer.correct,
        "gold": answer.question.gold,
        "outcome": answer.outcome,
        "cut_off": answer.cut_off,
        "overruled": answer.overruled is not None,
        "asked_for_final_answer": answer.solution.chain.clarified,
        "judgement": asdict(answer.judgement) if answer.judgement else None,
        "origins": answer.origins,
        "engines": list(dict.fromkeys(call.reply.engine for call in answer.calls if call.reply.engine)),
        "error": answer.error,
        "work": _work(answer.solution.view),
    }


def _work(view: View | None) -> dict[str, object] | None:
    if isinstance(view, Verification):  # its chains are the same for every row, and many
        return {"kind": view.kind, "verified": list(map(len, view.rounds)), "unverified": len(view.unverified)}
    return asdict(view) if view else None
