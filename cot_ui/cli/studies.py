"""The commands that check the paper's claims: on a recording, in a study, and by distilling."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from cot_core import InputError, Marking, QuestionSet
from cot_core.api import studies as api
from cot_core.clustering.atlas import Atlas
from cot_core.clustering.projection import pca_layout
from cot_core.models.stored import StoredModel
from cot_core.runs.replay import replay as read_again
from cot_core.runs.run import Run
from cot_core.runs.statistics import Scores, differences
from cot_core.store.experiment import Experiment
from cot_core.store.work import Dataset, Work, Workspace
from cot_core.studies.conducting import STUDIES, capped_at, count_calls, failures_in
from cot_core.studies.study import Study, StudySettings
from cot_core.training import distillation
from cot_core.writing import write_whole
from cot_ui.cli.choices import marking_of, method_settings, model_of, rules_of, spec_of, with_judge
from cot_ui.cli.documents import described, of_difference, of_study
from cot_ui.cli.reading import open_questions
from cot_ui.cli.runs import own_server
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
    """Run or continue one of the studies."""
    chosen = STUDIES[arguments.name]
    if arguments.to:
        api.check_ending(arguments.to, ".html")
    model = model_of(arguments, questions := open_questions(arguments, terminal))
    setup, allowance = _settings(chosen, questions, model, arguments, terminal), capped_at(arguments.max_calls)
    open_model = with_judge(model, setup.marking, arguments)
    total, new = count_calls(chosen, setup, open_model)
    cost = f"About {total:,} model calls, {new:,} of them new. The cap is {arguments.max_calls:,} new ones."
    cost = f"{cost} {(sensitivity := chosen.sensitivity(setup))}".strip()
    if arguments.dry_run:
        return Result({"calls": total, "new_calls": new, "sensitivity": sensitivity}, cost)
    terminal.say(cost)
    found = api.conducted(
        chosen,
        setup,
        lambda spec: open_model(spec).within(allowance),
        terminal.progress,
        own_server(arguments),
        lambda run: terminal.say(f"Run {run.id}. If it is interrupted, run the same command to continue it."),
    )
    terminal.warn_of_failures(failures_in(found.runs), "Run the same command to try them again.")
    if arguments.to and arguments.to.suffix.lower() == ".html":
        write_whole(arguments.to, _report(found.runs, setup.atlas))
    elif arguments.to:
        api.export(found, arguments.to, rows=arguments.rows)
    shown = of_study(found.runs)
    document = {**shown.document, "model": model.name, "seeds": setup.seeds, "model_calls": found.model_calls}
    has_failed = any(run.counts[1] > run.counts[0] for run in found.runs)
    return Result(document, f"{shown.text}\nModel: {model.name}", 2 if has_failed else 0)


def _settings(
    chosen: Study, questions: QuestionSet, model: StoredModel, arguments: Namespace, terminal: Terminal
) -> StudySettings:
    marking, methods = marking_of(arguments, Marking()), arguments.methods.split(",") if arguments.methods else ()
    clustering = arguments.k, arguments.seed, arguments.encoder
    setup = api.settings_for(
        chosen, questions, spec_of(arguments, questions), *clustering, methods, arguments.also, terminal.progress
    )
    limit = arguments.limit if arguments.limit is not None or model.is_recording else chosen.usual_limit
    return replace(
        setup,
        rules=rules_of(arguments, questions, model),
        limit=None if limit == "all" else limit,
        seeds=arguments.seeds,
        settings=method_settings(arguments),
        marking=marking,
    )


def _report(runs: Sequence[Run], atlas: Atlas) -> bytes:
    from cot_ui.web.views.report import as_report

    workspace = Workspace(Dataset(atlas.question_set, atlas.vectors), atlas, pca_layout(atlas.vectors))
    return as_report(Experiment(Work((workspace,)), runs))


def distill(arguments: Namespace, terminal: Terminal) -> Result:
    """Train a small model on a teacher's right chains, and compare it with itself untuned and on answers alone."""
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
        max_tokens=arguments.max_tokens,
        report=terminal.progress,
    )
    first, *others = *(student.scores for student in found.students.values()), found.untuned
    lines = [f"{found.chains} right chains for {found.trained_on} questions. On the held-out ones:"]
    lines += [f"  The teacher, {_in_words(found.teacher)}", *(f"  {_in_words(each)}" for each in (first, *others))]
    tests = differences([(first, other) for other in others])
    lines += [f"{test.a} against {test.b}: {described(test)}" for test in tests]
    lines += [f"Use {name} with --model {s.folder} --methods {s.method}" for name, s in found.students.items()]
    document = {
        "students": {
            name: {**_of_scores(student.scores), "folder": str(student.folder), "method": student.method}
            for name, student in found.students.items()
        },
        "teacher": _of_scores(found.teacher),
        "untuned": _of_scores(found.untuned),
        "differences": list(map(of_difference, tests)),
    }
    return Result({**document, "chains": found.chains, "trained_on": found.trained_on}, "\n".join(lines))


def _in_words(scores: Scores) -> str:
    rate, (low, high) = scores.rate, scores.rate.interval
    interval = f"95% interval {low:.0%} to {high:.0%}"
    return f"{scores.name}: {rate.right:.0f}/{rate.total}, {interval}, {len(scores.cut_off)} cut off"


def _of_scores(scores: Scores) -> dict[str, object]:
    rate = scores.rate
    return {"n": rate.total, "accuracy": rate.value, "interval": rate.interval, "cut_off": len(scores.cut_off)}
