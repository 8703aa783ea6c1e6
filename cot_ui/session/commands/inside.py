"""Look inside a rationale, and branch off from it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from cot_core import InputError
from cot_core.chains.inspection import Inspection
from cot_core.chains.trace import MOST_STEPS, Change, Trace, answer_early, branch_off, start_of
from cot_core.models import runner
from cot_core.runs.dry_run import DryRun
from cot_ui.session import choices
from cot_ui.session.commands.dispatch import Given, Response, command
from cot_ui.session.inspections import in_sight, kept, model_for
from cot_ui.session.jobs import Job
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo

MOST_BRANCHES = 24
_MOST_WITHOUT_BRANCHES = 20
_Result = TypeVar("_Result")


def step_draft(inspection: Inspection, step: int) -> str:
    return f"draft:step-{inspection.key}-{step}"


def rationale_draft(inspection: Inspection) -> str:
    return f"draft:rationale-{inspection.key}"


def place_of(inspection: Inspection) -> str:
    """Each has its own, so that opening one does not stop the work on another."""
    return f"inside-{inspection.key}"


@command
def look_inside(session: Session, given: Given) -> None:
    """The answers after each step come at once if they are stored. Else no model is loaded until the user asks."""
    keep(session, found := _in_sight(session, given))
    session.set_fields({"inside": found.key})
    if found.trace.early or len(found.trace.cuts) > MOST_STEPS or place_of(found) in session.jobs.running:
        return
    spec = model_for(session, found)

    def work(job: Job) -> None:
        progress = runner.last(runner.run([answer_early(found.trace, DryRun(session.open_model(spec)))]))
        if not progress.calls["live"]:
            _land(session, job, found, lambda trace: replace(trace, early=progress.results[0].early))

    session.jobs.start(place_of(found), work)


@command
def answer_each_step(session: Session, given: Given) -> None:
    inspection = _named(session, given)
    spec = model_for(session, inspection)

    def work(job: Job) -> None:
        early = _carry_out(job, answer_early(inspection.trace, session.open_model(spec))).early
        _land(session, job, inspection, lambda trace: replace(trace, early=early))

    session.jobs.start(place_of(inspection), work, queue=True)


@command
def write_on(session: Session, given: Given) -> Response:
    inspection = _named(session, given)
    trace = inspection.trace
    step = choices.whole_number(given["step"], "The step", 0, len(trace.checked.steps) - 1)
    change: Any = given["changeTo"]
    text = choices.field(session, step_draft(inspection, step), trace.checked.steps[step].text)
    _branch_off(session, inspection, step, change, text)
    return Response(scroll="inside-branches")


@command
def rewrite_rationale(session: Session, given: Given) -> None:
    """Infer the answer from the user's own version of the whole rationale. The original stays."""
    check_room(session)
    keep(session, inspection := _in_sight(session, given))
    text = choices.field(session, rationale_draft(inspection), inspection.trace.rationale)
    _branch_off(session, inspection, 0, "rewritten", text)


def _branch_off(session: Session, inspection: Inspection, step: int, change: Change, text: str) -> None:
    trace, spec = inspection.trace, model_for(session, inspection)
    start_of(trace.checked, step, change, text)  # so that a refusal comes before the model loads
    if len(trace.branches) >= MOST_BRANCHES:
        raise InputError(f"A rationale can have {MOST_BRANCHES} branches. Remove one.")

    def work(job: Job) -> None:
        latest = kept(session, inspection.key) or inspection  # with the tries that landed while this job waited
        branch = _carry_out(job, branch_off(latest.trace, session.open_model(spec), step, change, text))
        _land(session, job, inspection, lambda now: now.with_branch(branch))

    session.jobs.start(place_of(inspection), work, queue=True)


@command
def remove_branch(session: Session, given: Given) -> None:
    inspection = _named(session, given)
    others = tuple(branch for branch in inspection.trace.branches if branch.key != given["branch"])
    session.offer_undo(Undo("A branch was removed.", inspection=inspection))
    keep(session, replace(inspection, trace=replace(inspection.trace, branches=others)))


def keep(session: Session, inspection: Inspection) -> None:
    """One with branches is the user's work, and is never dropped."""
    others = [each for each in session.work.inspections if each.key != inspection.key]
    dropped = [each for each in others if not each.trace.branches][:-_MOST_WITHOUT_BRANCHES]
    session.set_work(inspections=(*(each for each in others if each not in dropped), inspection))


def merge(session: Session, inspection: Inspection) -> None:
    """Add its branches to those that the same rationale has."""
    mine = kept(session, inspection.key) or inspection
    trace = mine.trace
    for branch in inspection.trace.branches:
        trace = trace.with_branch(branch)
    keep(session, replace(mine, trace=trace))


def _in_sight(session: Session, given: Given) -> Inspection:
    key = given["inspection"]
    found = kept(session, key) or next((i for i in in_sight(session, given["question"]) if i and i.key == key), None)
    if not found:
        raise InputError("That rationale is gone.")
    return found


def _named(session: Session, given: Given) -> Inspection:
    check_room(session)
    if not (found := kept(session, given["inspection"])):
        raise InputError("That rationale is gone.")
    return found


def _carry_out(job: Job, recipe: runner.Recipe[_Result]) -> _Result:
    for progress in runner.run([recipe], stop=job.stop):
        job.report(progress.status or "The model is writing", None, progress.writing.get(0))
    job.check()
    return progress.results[0]


def _land(session: Session, job: Job, inspection: Inspection, change: Callable[[Trace], Trace]) -> None:
    with session.changing():
        job.check()
        now = kept(session, inspection.key) or inspection
        keep(session, replace(now, trace=change(now.trace)))
