"""The commands that check the paper's claims: on a recording, in a study, and by distilling."""

from argparse import Namespace
from dataclasses import replace

from cot_core import InputError, QuestionSet, load_benchmark, load_sample
from cot_core.clustering.atlas import Atlas, build_atlas, check_settings
from cot_core.clustering.embedding import embed, encoder_for
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.replay import replay as read_again
from cot_core.runs.statistics import Rate, Scores, differences
from cot_core.studies.conducting import STUDIES, conduct, count_calls
from cot_core.studies.findings import Finding, Point
from cot_core.studies.study import StudySettings
from cot_core.training import distillation
from cot_ui.cli.choices import method_settings, model_of, rules_of, spec_of
from cot_ui.cli.documents import of_difference
from cot_ui.cli.reading import open_questions
from cot_ui.cli.terminal import Result, Terminal


def replay(arguments: Namespace, terminal: Terminal) -> Result:
    """Read every answer of a GPT-3 log again, from its raw text."""
    rows = [
        {
            "question": entry.question,
            "output": answer.output,
            "answer": answer.answer,
            "gold": answer.question.gold,
            "correct": bool(answer.correct),
            "logged_answer": entry.logged or None,
            "logged_correct": entry.logged == entry.gold,
            "completion": entry.completion,
        }
        for answer, entry in read_again(arguments.log)
    ]
    ours, logged = (sum(bool(row[name]) for row in rows) / len(rows) for name in ("correct", "logged_correct"))
    lines = [
        f"{'+' if row['correct'] else '-'} {str(row['completion']).strip()[:60]!r}: read as {row['answer']}, "
        f"logged as {row['logged_answer']}, gold {row['gold']}"
        for row in rows
        if row["correct"] != row["logged_correct"]
    ]
    lines.append(f"{ours:.2%} of {len(rows):,} right; by the log's own parser, {logged:.2%}")
    return Result({"accuracy": ours, "logged_accuracy": logged, "rows": rows}, "\n".join(lines))


def study(arguments: Namespace, terminal: Terminal) -> Result:
    """Run one of the paper's studies."""
    chosen, model = STUDIES[arguments.name], model_of(arguments)
    check_settings(arguments.k, arguments.seed)

    def atlas_of(questions: QuestionSet) -> Atlas:
        vectors = embed(questions.questions, terminal.progress, encoder)
        return build_atlas(questions, vectors, arguments.k, arguments.seed, encoder)

    questions = open_questions(arguments, terminal)
    encoder = encoder_for(arguments.encoder, questions.questions)
    limit = arguments.limit if arguments.limit is not None or model.is_recording else chosen.usual_limit
    rules, settings = rules_of(arguments, questions, model), method_settings(arguments)
    setup = StudySettings(atlas_of(questions), spec_of(arguments), rules, limit, arguments.seeds, settings)
    names = [name.strip().lower() for name in arguments.also.split(",") if name.strip()]
    if (names or arguments.methods) and chosen.name != "reasoning":
        raise InputError("--also and --methods are for the study “reasoning”.")
    if model.is_recording:
        setup = replace(setup, benchmarks=names)
    else:
        others = [atlas_of(load_benchmark(name) if name in BENCHMARKS else load_sample(name)) for name in names]
        setup = replace(setup, others=others, methods=arguments.methods.split(",") if arguments.methods else ())
    total, new = count_calls(chosen, setup, model)
    cost = f"About {total:,} model calls, {new:,} of them new. The cap is {arguments.max_calls:,} new ones."
    cost = f"{cost} {(sensitivity := chosen.sensitivity(setup))}".strip()
    if arguments.dry_run:
        return Result({"calls": total, "new_calls": new, "sensitivity": sensitivity}, cost)
    terminal.say(cost)
    for step in conduct(chosen, setup, model, arguments.max_calls):
        terminal.progress(step.status or f"Calls: {step.calls.total():,} of about {total:,}")
    assert step.finding
    terminal.warn_of_failures(dict(step.finding.failures), "Run it again to retry them.")
    document = {"study": chosen.name, "model": model.name, "seeds": setup.seeds, "model_calls": step.calls["live"]}
    return Result(document | _document(step.finding), _text(step.finding, model.name))


def distill(arguments: Namespace, terminal: Terminal) -> Result:
    """Train a small T5 on a teacher's right chains, beside one that learns only the answers."""
    teacher = model_of(arguments)
    if teacher.is_recording and arguments.samples != 1:
        raise InputError("A recording holds one chain for each question, so --samples must be 1.")
    found = distillation.distill(
        open_questions(arguments, terminal),
        teacher,
        arguments.out,
        student=arguments.student,
        samples=arguments.samples,
        epochs=arguments.epochs,
        seed=arguments.seed,
        report=terminal.progress,
    )
    students = {
        name: {
            **_rate(_accuracy(student.marks)),
            "cut_off": student.cut_off,
            "folder": str(student.folder),
            "method": student.method,
        }
        for name, student in found.students.items()
    }
    lines = [f"{found.chains} right chains for {found.trained_on} questions. On the held-out ones:"]
    scores = {name: (student.marks, student.cut_off) for name, student in found.students.items()}
    for name, (marks, cut_off) in {teacher.name: (found.teacher, found.teacher_cut_off), **scores}.items():
        rate = _accuracy(marks)
        low, high = rate.interval
        lines.append(f"{name}: {rate.right}/{rate.total}, 95% interval {low:.0%} to {high:.0%}, {cut_off} cut off")
    lines += [f"Use {name} with --model {s.folder} --methods {s.method}" for name, s in found.students.items()]
    first, second = (
        Scores(name, ((at, int(mark), False) for at, mark in enumerate(student.marks)))
        for name, student in found.students.items()
    )
    document = {
        "students": students,
        "teacher": {**_rate(_accuracy(found.teacher)), "cut_off": found.teacher_cut_off},
        "differences": list(map(of_difference, differences([(first, second)]))),
    }
    return Result({**document, "chains": found.chains, "trained_on": found.trained_on}, "\n".join(lines))


def _accuracy(marks: tuple[bool, ...]) -> Rate:
    return Rate(sum(marks), len(marks))


def _rate(rate: Rate) -> dict[str, object]:
    return {"n": rate.total, "accuracy": rate.value, "interval": rate.interval}


def _document(finding: Finding) -> dict[str, object]:
    def of_point(point: Point) -> dict[str, object]:
        rows = [
            {"id": case.answer.question.id, "answer": case.answer.answer, "score": case.score} for case in point.cases
        ]
        measured = {"value": point.value, "interval": point.interval if point.cases else None}
        return {
            "series": point.series,
            "x": point.x,
            **measured,
            "n": len(point.by_question),
            "cut_off": point.cut_off,
            "paper": point.paper,
            "rows": rows,
        }

    charts = [{"title": c.title, "measure": c.measure, "points": list(map(of_point, c.points))} for c in finding.charts]
    failures = [{"cause": cause, "count": count} for cause, count in finding.failures]
    words = {"sentence": finding.sentence, "details": finding.details}
    return {**words, "notes": finding.notes, "charts": charts, "failures": failures, "cut_off": finding.cut_off}


def _text(finding: Finding, model: str) -> str:
    lines = []
    for chart in finding.charts:
        lines.append(f"{chart.title}: {chart.measure.lower()}")
        for point in chart.points:
            low, high = point.interval
            ours = (
                f"{point.value:6.1%} ({low:.0%} to {high:.0%}) of {len(point.by_question)}"
                if point.cases
                else "not run"
            )
            paper = "" if point.paper is None else f"; the paper's GPT-3: {point.paper:.1%}"
            cut_off = f", {point.cut_off} cut off at the token limit" if point.cut_off else ""
            lines.append(f"  {point.x:22}{point.series:33}{ours}{cut_off}{paper}")
    return "\n".join([*lines, finding.sentence, *filter(None, [finding.details]), *finding.notes, f"Model: {model}"])
