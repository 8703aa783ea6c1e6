"""Open, name, extend, compare, mark and delete stored runs."""

import time
from dataclasses import replace

from cot_core import InputError, template_of
from cot_core.runs.run import Run, new_id, side_by_side
from cot_core.store.packs import find_packed, packed_like
from cot_core.store.work import Dataset, Workspace
from cot_ui.session import choices
from cot_ui.session.choices import MAX_RUN, clusterer_for, field, whole_number
from cot_ui.session.commands.dispatch import Download, Given, Response, command
from cot_ui.session.commands.multimodal import show_picture
from cot_ui.session.commands.questions import forget_controls
from cot_ui.session.jobs import Job
from cot_ui.session.opening import workspace_showing
from cot_ui.session.running import carry_out, check_models, check_room, closing_words, own_copy, start_showing
from cot_ui.session.session import Session
from cot_ui.session.showing import run_named
from cot_ui.session.state import Undo
from cot_ui.session.workspaces import new_workspace, turn_to


@command
def open_run(session: Session, given: Given) -> Response:
    if given["run"] not in {job.subject for job in session.jobs.running.values()}:
        session.release(given["run"])  # the command line may have added to it
    run = session.run(given["run"])
    if run.kind == "picture":
        show_picture(session, replace(run, id=new_id()))
        return Response(tab="multimodal", scroll="ways")
    if run.kind == "question":
        session.set_state(focus=(run.id, next(iter(run.spec.asked))))
        return Response(tab="compare", scroll="one")
    if (packed := find_packed(run.id)) and (workspace := workspace_showing(*packed)):
        turn_to_run(session, workspace, run)
    session.set_workspace(session.workspace, run=run.id)
    start_showing(session, run)
    session.jobs.notices.pop("many", None)
    return Response(tab="compare", scroll="run-bar")


@command
def open_its_questions(session: Session, given: Given) -> None:
    run = session.run(given["run"])
    spec, demos = run.spec, run.spec.variants[0].demonstrations

    def work(job: Job) -> None:
        clusterer = clusterer_for(session.workspace, spec.encoder)
        clusterer.report = job.report
        dataset = Dataset(spec.questions, clusterer.vectors(spec.questions.questions))
        pool = spec.pool and Dataset(spec.pool, clusterer.vectors(spec.pool.questions))
        made = new_workspace(clusterer, dataset, demos.k, demos.seed, session.work.workspaces, pool=pool or None)
        with session.changing():
            job.check()
            turn_to_run(session, made, run)

    session.jobs.start("run", work)


@command
def show_row(session: Session, given: Given) -> None:
    run = run_named(session, given["run"])
    if not run or given["key"] not in run.spec.asked:
        raise InputError("That question is not in this run.")
    session.set_state(focus=(run.id, given["key"]))
    workspace = session.workspace
    if run.spec.questions.signature == workspace.questions.signature:
        offset = len(workspace.mapped) - len(workspace.questions)
        session.set_workspace(workspace, selected=offset + run.spec.positions[given["key"]])


@command
def rename_run(session: Session, given: Given) -> None:
    old = session.run(given["run"])
    run, name = own_copy(session, old), field(session, f"draft:name-{old.id}", old.name)
    session.runs.rename(run.id, name)
    session.hold(replace(run, name=" ".join(name.split())))
    session.set_fields({f"draft:name-{old.id}": None})


@command
def delete_run(session: Session, given: Given) -> None:
    summary = next((run for run in session.runs.summaries() if run.id == given["run"]), None)
    if not summary:
        raise InputError("That run is gone already.")
    for place in [place for place, job in session.jobs.running.items() if job.subject == summary.id]:
        session.jobs.stop(place)
    session.runs.hide(summary.id)
    session.release(summary.id)
    session.offer_undo(Undo(f"“{summary.name[:60]}” was deleted.", deleted_run=summary.id))


@command
def compare_runs(session: Session, given: Given) -> Response:
    """With no run, the shown one stands alone again."""
    if given["run"]:
        side_by_side(session.run(session.workspace.run or ""), session.run(given["run"]))
    session.set_state(against=given["run"] or None)
    session.set_fields({"grid-start": None, "spreading": None})
    return Response(scroll="run-bar")


@command
def continue_run(session: Session, given: Given) -> None:
    """Get the answers that are missing, and those that failed."""
    _go_on(session, session.run(given["run"]), "study" if given["job"] == "study" else "many")


@command
def extend_run(session: Session, given: Given) -> None:
    run = session.run(given["run"])
    limit = whole_number(
        field(session, f"draft:extend-{run.id}", extension_of(run)), "The number of questions", 1, MAX_RUN
    )
    if len(run.spec.asked) == len(run.spec.questions):
        raise InputError("This run already has every question of its set.")
    _go_on(session, run.extended(limit))
    session.set_fields({f"draft:extend-{run.id}": None})


@command
def add_variants(session: Session, given: Given) -> None:
    """The columns that are chosen now, and that the run lacks."""
    run, workspace = session.run(given["run"]), session.workspace
    if run.spec.demo_pool.signature != workspace.atlas.question_set.signature:
        raise InputError("Open this run's questions first.")
    new, taken = [], {variant.name for variant in run.spec.variants}
    for variant in choices.variants(session):
        if not any(replace(variant, name=old.name) == old for old in run.spec.variants):
            names = (
                variant.name,
                *(f"{variant.title}: {variant.model.title}{f' {n}' * (n > 1)}" for n in range(1, 102)),
            )
            new.append(replace(variant, name=next(name for name in names if name not in taken)))
            taken.add(new[-1].name)
    if not new:
        raise InputError("This run has all the chosen methods already. Add another under Choose methods and run.")
    _go_on(session, run.extended(variants=new))


@command
def mark_again(session: Session, given: Given) -> None:
    """By the rule that is chosen now. Only a judge makes calls."""
    run, marking = session.run(given["run"]), choices.marking(session)
    if run.id in {job.subject for job in session.jobs.running.values()}:
        raise InputError("Wait until this run has ended, or stop it.")
    if marking == run.spec.marking:
        raise InputError("This run is marked by that rule already. Change it under How answers are marked.")
    if marking.judge:
        _go_on(session, run.marked_by(marking))
    else:
        session.runs.save_spec(run := own_copy(session, run).marked_by(marking))
        session.hold(run)


@command
def overrule_mark(session: Session, given: Given) -> None:
    run, name, key = session.run(given["run"]), given["variant"], given["question"]
    if not (answer := run.answers_of(name).get(key)) or answer.error:
        raise InputError("There is no answer to mark.")
    run, mark = own_copy(session, run), {"right": True, "wrong": False}.get(given["mark"])
    session.runs.overrule(run.id, name, key, mark)
    session.hold(run.with_results([(name, key, replace(answer, overruled=mark))]))


@command
def download_template(session: Session, given: Given) -> Response:
    script = template_of(session.workspace.correction.of_run(session.run(given["run"])), given["variant"]).script
    return Response(download=Download("prompt.py", lambda: script.encode(errors="replace")))


def turn_to_run(session: Session, workspace: Workspace, run: Run) -> None:
    """What the visitor has made on the same questions stays."""
    known = session.workspace_like(workspace)
    if workspace.key != session.workspace.key:
        session.offer_undo(Undo(f"{run.spec.questions.name} is now open.", workspace=session.workspace))
        session.jobs.stop("questions")
        forget_controls(session)
        turn_to(session, known or workspace)
    now = session.workspace
    is_recorded = any(now.cards == packed.cards for packed in packed_like(now))
    cards = (workspace.cards or now.cards) if is_recorded else (now.cards or workspace.cards)
    session.set_workspace(now, run=run.id, cards=cards and cards.on(now.atlas.question_set))


def extension_of(run: Run) -> int:
    return min(2 * len(run.spec.asked), len(run.spec.questions), MAX_RUN)


def _go_on(session: Session, run: Run, place: str = "many") -> None:
    run.spec.check_methods()
    check_room(session)
    check_models(session, run)
    run = replace(own_copy(session, session.run(run.id)), spec=run.spec, answers=run.answers)
    session.runs.save_spec(run)
    session.hold(run)

    def work(job: Job) -> str | None:
        started = time.monotonic()
        done = carry_out(session, job, run, lambda _: None, is_new=False)
        return closing_words(done, started) if run.kind == "comparison" else None

    session.jobs.start(place if run.kind == "comparison" else "one", work, subject=run.id)
