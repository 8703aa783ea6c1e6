"""Which run and which answers the page shows. Nothing here changes a session."""

from cot_core import InputError, Question, QuestionSet
from cot_core.runs.run import Run, side_by_side
from cot_ui.session.session import Session


def shown_run(session: Session) -> Run | None:
    """The workspace's run, together with the one that is set beside it."""
    run, other = as_marked(session, session.workspace.run, "shown"), as_marked(session, session.state.against, "beside")
    if not (run and other):
        return run
    try:
        return session.memo("side by side", (run, other), lambda: side_by_side(run, other))
    except InputError:  # the workspace has turned to other questions
        return run


def as_marked(session: Session, run_id: str | None, place: str) -> Run | None:
    """By the gold answers that are open. A pack's run, or one from another copy of the file, may have had others."""
    workspace, run = session.workspace, session.run_if_any(run_id)
    inputs = run, workspace.dataset, workspace.pool
    return run and session.memo(f"marked {place}", inputs, lambda: workspace.correction.of_run(run))


def run_named(session: Session, run_id: str) -> Run | None:
    """A stored run, or the two that are shown as one."""
    shown = shown_run(session)
    return shown if shown and shown.id == run_id else as_marked(session, run_id, "named")


def in_focus(session: Session) -> tuple[Run, str] | None:
    """The run and the question id whose answers Compare shows."""
    if (focus := session.state.focus) and (run := run_named(session, focus[0])) and focus[1] in run.spec.asked:
        return run, focus[1]
    return answers_to(session, session.workspace.mapped[session.workspace.selected])


def answers_to(session: Session, question: Question) -> tuple[Run, str] | None:
    """From the shown run, or from when the question was asked alone, whichever is newer."""
    found = []
    if shown := shown_run(session):
        keys = session.memo("keys", (shown,), lambda: {row.question.wording: row.key for row in shown.comparison.rows})
        found += [(shown, keys[question.wording])] if question.wording in keys else []
    wanted = ("question", QuestionSet("", (question,)).signature)
    alone = (run.id for run in session.runs.summaries() if (run.kind, run.signature) == wanted and run.answered)
    others = session.state.opened.earlier_runs if session.state.opened else ()  # those may be another student's
    if run := as_marked(session, next((run_id for run_id in alone if run_id not in others), None), "alone"):
        found.append((run, next(iter(run.spec.asked))))
    return max(found, key=lambda pair: pair[0].created, default=None)
