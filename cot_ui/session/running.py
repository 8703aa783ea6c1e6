"""Carry a run out for a session."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cot_core import InputError, ModelError
from cot_core.clustering.clusterer import Clusterer
from cot_core.runs.execution import OpenModel, execute
from cot_core.runs.run import Result, Run
from cot_core.store.work import Workspace
from cot_ui.session.choices import clusterer_for, models_on_offer
from cot_ui.session.jobs import Job
from cot_ui.session.session import Session
from cot_ui.session.words import counted, duration

MOST_STORED_BYTES = 10_000_000_000  # on a shared lab, for all visitors
_ANSWERS_DRAWN_AT_ONCE, _SECONDS_BETWEEN_DRAWINGS = 300, 2
# Each report redraws a page, on the cores that the model needs. So the runs of a class share five reports a second.
_SECONDS_FOR_EACH_OTHER_RUN = 0.2
_under_way: set[Job] = set()


def check_room(session: Session) -> None:
    if session.hosting.shared and session.database.size > MOST_STORED_BYTES:
        raise InputError("The lab's storage is full. Delete a run, or tell its host.")


def check_models(session: Session, run: Run) -> None:
    """A run from a file could name any server."""
    for model in run.spec.models:
        if model not in models_on_offer(session).values():
            where = f" on {model.base_url}" if model.base_url else ""
            limit = f", with at most {model.max_tokens} tokens" if model.max_tokens else ""
            raise InputError(f"This run uses {model.name}{where}{limit}. Apply that under Model first.")


def own_copy(session: Session, run: Run) -> Run:
    """A pack's run is everyone's, so the page turns to a copy."""
    if (copy := session.runs.own_copy(run)) is run:
        return run
    session.hold(copy)
    for workspace in [workspace for workspace in session.work.workspaces if workspace.run == run.id]:
        session.set_workspace(workspace, run=copy.id)
    if (focus := session.state.focus) and focus[0] == run.id:
        session.set_state(focus=(copy.id, focus[1]))
    return copy


def start_showing(session: Session, run: Run) -> None:
    """The answers under a comparison's scores are its own, so the page turns to a question that it asks."""
    workspace, asked = session.workspace, run.spec.asked
    session.set_state(against=None, focus=None)
    session.set_fields({"grid-start": None, "spreading": None})
    if workspace.run != run.id or workspace.mapped[workspace.selected].wording in {q.wording for q in asked.values()}:
        return
    key = next(iter(asked))
    if run.spec.questions.signature == workspace.questions.signature:
        first = len(workspace.mapped) - len(workspace.questions)
        session.set_workspace(workspace, selected=first + run.spec.positions[key])
    else:
        session.set_state(focus=(run.id, key))


def carry_out(
    session: Session,
    job: Job,
    run: Run,
    show: Callable[[Run], None],
    *,
    is_new: bool,
    reuse: bool | None = None,
    workspace: Workspace | None = None,
    clusterer: Clusterer | None = None,
    open_model: OpenModel | None = None,
) -> Run:
    """A new run is shown, under the lock, once it has an answer. Until then the last result stays.

    `workspace` or `clusterer` has its questions embedded already, if the open workspace does not.
    `open_model` takes the place of the session's, to cap the calls.
    """
    clusterer = clusterer or clusterer_for(workspace or session.workspace, run.spec.encoder)
    clusterer.report, job.subject = job.report, run.id
    open_model = open_model or partial(session.open_model, reuse=reuse)
    reports = session.runs.keeping(execute(run, open_model, clusterer, job.stop))
    started = drawn = time.monotonic()
    reported = -math.inf
    is_shown, progress, fresh = not is_new, None, list[Result]()

    def land() -> Run:
        nonlocal is_shown, drawn
        assert progress
        with session.changing():
            # Only the new answers are taken, since the visitor may have renamed or marked the run meanwhile.
            now = session.run_if_any(run.id) or run
            now = replace(
                now.with_results(fresh),
                clusters=progress.run.clusters,
                cluster_names=progress.run.cluster_names,
                calls=progress.run.calls,
            )
            session.hold(now)
            fresh.clear()
            if not is_shown and now.counts[0] and not job.stop.is_set():
                show(now)
                is_shown = True
        drawn = time.monotonic()
        return now

    try:
        _under_way.add(job)
        for progress in reports:
            fresh += progress.new
            is_small = progress.to_do <= _ANSWERS_DRAWN_AT_ONCE
            if fresh and (is_small or time.monotonic() - drawn > _SECONDS_BETWEEN_DRAWINGS):
                land()
            seconds, share = time.monotonic() - started, progress.done / max(1, progress.to_do)
            calls = ", ".join(f"{count:,} {origin}" for origin, count in progress.run.calls.items()) or "none yet"
            text = f"{progress.done:,} of {counted(progress.to_do, 'answer')} in {duration(seconds)}. Calls: {calls}."
            if left := progress.seconds_left:
                text, share = f"{text} About {duration(left)} left.", seconds / (seconds + left)
            preview = (progress.run, progress.writing) if run.kind == "question" else None
            pause = max(0 if preview or progress.status else 1, _SECONDS_FOR_EACH_OTHER_RUN * (len(_under_way) - 1))
            job.check()
            if progress.new or seconds - reported >= pause:
                reported = seconds
                job.report(progress.status or text, None if progress.status else share, preview)
    finally:
        _under_way.discard(job)
        if progress and not session.is_over:
            run = land() if session.run_if_any(run.id) else run
            if is_new and not run.counts[0] and session.run_if_any(run.id):
                with session.changing():
                    session.runs.delete(run.id)
                    session.release(run.id)
    if is_new and not run.counts[0]:
        cause = run.comparison.failures().most_common(1)[0][0] if run.counts[1] else ""
        raise ModelError(f"No question was answered, so your earlier result is still shown. {cause}")
    return run


def closing_words(run: Run, started: float) -> str:
    answered, failed, _ = run.counts
    seconds = duration(time.monotonic() - started)
    if failed:
        return f"Not complete: {failed:,} of {counted(answered + failed, 'answer')} failed, in {seconds}."
    return f"Done: {counted(len(run.spec.asked), 'question')} in {seconds}."
