"""The commands that check the paper's claims: on a recording, in a study, and by distilling."""

from argparse import Namespace
from collections import Counter
from dataclasses import replace

from cot_core import InputError, Marking, QuestionSet, load_benchmark, load_sample
from cot_core.api.runs import carry_on
from cot_core.clustering.atlas import Atlas, build_atlas, check_settings
from cot_core.clustering.embedding import embed, encoder_for
from cot_core.clustering.projection import pca_layout
from cot_core.models.protocol import Origin
from cot_core.models.stored import StoredModel
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.replay import replay as read_again
from cot_core.runs.run import Run
from cot_core.runs.statistics import Rate, Scores, differences
from cot_core.store.experiment import Experiment
from cot_core.store.exports import as_csv, as_workbook
from cot_core.store.runs import RunStore
from cot_core.store.work import Dataset, Work, Workspace
from cot_core.studies.conducting import STUDIES, capped_at, conduct, count_calls, failures_in
from cot_core.studies.study import Study, StudySettings
from cot_core.training import distillation
from cot_core.writing import write_whole
from cot_ui.cli.choices import marking_of, method_settings, model_of, rules_of, spec_of, with_judge
from cot_ui.cli.documents import of_difference, of_study
from cot_ui.cli.reading import open_questions
from cot_ui.cli.runs import new_run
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
    """Run one of the paper's studies, or go on with it."""
    chosen, store = STUDIES[arguments.name], RunStore()
    if arguments.to and arguments.to.suffix.lower() not in (".csv", ".xlsx", ".html"):
        raise InputError("The name after --to must end in .csv, .xlsx or .html.")
    model = model_of(arguments, questions := open_questions(arguments, terminal))
    setup, allowance = _settings(chosen, questions, model, arguments, terminal), capped_at(arguments.max_calls)
    open_model = with_judge(model, setup.marking, arguments)
    total, new = count_calls(chosen, setup, open_model)
    cost = f"About {total:,} model calls, {new:,} of them new. The cap is {arguments.max_calls:,} new ones."
    cost = f"{cost} {(sensitivity := chosen.sensitivity(setup))}".strip()
    if arguments.dry_run:
        return Result({"calls": total, "new_calls": new, "sensitivity": sensitivity}, cost)
    terminal.say(cost)
    calls = Counter[Origin]()

    def carry_out(run: Run) -> Run:
        store.add_or_update(run := replace(run, own_server=new_run(run.spec, "", arguments).own_server))
        terminal.say(f"Run {run.id}. If it is interrupted, the same command goes on.")
        done = carry_on(
            run, lambda spec: open_model(spec).within(allowance), terminal.progress, setup.clusterer_for(run)
        )
        calls.update(done.calls)
        return done

    earlier = [store.open(run.id) for run in next(iter(store.studies(chosen.name)), ())]
    runs = conduct(chosen, setup, carry_out, earlier)
    terminal.warn_of_failures(failures_in(runs), "The same command tries them again.")
    if arguments.to:
        write_whole(arguments.to, _exported(runs, setup.atlas, arguments.to.suffix.lower()))
    shown = of_study(runs)
    document = {**shown.document, "model": model.name, "seeds": setup.seeds, "model_calls": calls["live"]}
    has_failed = any(run.counts[1] > run.counts[0] for run in runs)
    return Result(document, f"{shown.text}\nModel: {model.name}", 2 if has_failed else 0)


def _settings(
    chosen: Study, questions: QuestionSet, model: StoredModel, arguments: Namespace, terminal: Terminal
) -> StudySettings:
    def atlas_of(questions: QuestionSet) -> Atlas:
        vectors = embed(questions.questions, terminal.progress, encoder)
        return build_atlas(questions, vectors, arguments.k, arguments.seed, encoder)

    check_settings(arguments.k, arguments.seed)
    marking = marking_of(arguments, Marking())
    encoder = encoder_for(arguments.encoder, questions.questions)
    names = [name.strip().lower() for name in arguments.also.split(",") if name.strip()]
    if (names or arguments.methods) and chosen.name != "reasoning":
        raise InputError("--also and --methods are for the study “reasoning”.")
    limit = arguments.limit if arguments.limit is not None or model.is_recording else chosen.usual_limit
    given = rules_of(arguments, questions, model), limit, arguments.seeds, method_settings(arguments)
    setup = StudySettings(atlas_of(questions), spec_of(arguments, questions), *given, marking=marking)
    if model.is_recording:
        return replace(setup, benchmarks=names)
    others = [atlas_of(load_benchmark(name) if name in BENCHMARKS else load_sample(name)) for name in names]
    return replace(setup, others=others, methods=arguments.methods.split(",") if arguments.methods else ())


def _exported(runs: list[Run], atlas: Atlas, suffix: str) -> bytes:
    if suffix != ".html":
        return (as_csv if suffix == ".csv" else as_workbook)(*runs)
    from cot_ui.web.views.report import as_report

    workspace = Workspace(Dataset(atlas.question_set, atlas.vectors), atlas, pca_layout(atlas.vectors))
    return as_report(Experiment(Work((workspace,)), runs))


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
