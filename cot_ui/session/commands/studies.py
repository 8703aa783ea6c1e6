"""Run a study."""

import time

from cot_core.store.work import StudyResult, Workspace
from cot_core.studies.conducting import STUDIES, conduct, count_calls
from cot_ui.session.commands.dispatch import Given, command
from cot_ui.session.jobs import Job
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo
from cot_ui.session.studies import StudyChoice, study_cap, study_choice
from cot_ui.session.words import duration


@command
def run_study(session: Session, given: Given) -> None:
    chosen, cap, workspace = study_choice(session), study_cap(session), session.workspace
    check_room(session)

    def work(job: Job) -> str:
        started = time.monotonic()
        result = conduct_for(session, job, chosen, workspace, cap)
        with session.changing():
            job.check()
            if old := keep_study(session, workspace, result):
                session.offer_undo(Undo("The study's last result was replaced.", study=(workspace, old)))
        return f"{'Not complete' if result.finding.failures else 'Done'}, in {duration(time.monotonic() - started)}."

    session.jobs.start("study", work)


def conduct_for(
    session: Session, job: Job, chosen: StudyChoice, workspace: Workspace, cap: int, reuse: bool | None = None
) -> StudyResult:
    job.report("Reading the questions")
    study, settings, started = STUDIES[chosen.study], chosen.settings(), time.monotonic()
    model = session.open_model(chosen.model, reuse=reuse)
    total = 0 if model.is_recording else count_calls(study, settings, model, job.stop)[0]
    for step in conduct(study, settings, model, cap, job.stop):
        done = step.calls.total()
        text = f"{done:,} of about {max(done, total):,} calls in {duration(time.monotonic() - started)}"
        job.report(step.status or text, None if step.status else done / max(done, total, 1))
    job.check()
    assert step.finding
    return chosen.result(settings, step.finding, lambda: (session.workspace_like(workspace) or workspace).layout)


def keep_study(session: Session, workspace: Workspace, result: StudyResult) -> StudyResult | None:
    """Gives the result that it replaces."""
    known = {(old.study, old.recording): old for old in (session.workspace_like(workspace) or workspace).studies}
    session.set_workspace(workspace, studies=tuple((known | {(result.study, result.recording): result}).values()))
    session.set_fields({"cases": None})
    return known.get((result.study, result.recording))
