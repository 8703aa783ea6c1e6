"""The Questions tab."""

from cot_core.clustering.atlas import MAX_K
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.questions.samples import GENERATORS, SAMPLES
from cot_ui.session.commands.questions import most_upload_bytes, unread_upload, upload_to_correct
from cot_ui.session.searches import verified_rounds
from cot_ui.session.session import Session
from cot_ui.session.showing import answers_to
from cot_ui.web.views.figures import demo_positions, explorer_data
from cot_ui.web.views.registry import render_for, view


@view("questions")
def source(session: Session) -> str:
    dataset = session.workspace.dataset
    own = (each.dataset.questions for each in reversed(session.work.workspaces) if not each.dataset.sample)
    sets = {f"own:{questions.signature}": f"Yours: {questions.name} ({len(questions):,})" for questions in own}
    return render_for(
        session,
        "source",
        sets=sets | SAMPLES | {name: f"Benchmark: {benchmark.title}" for name, benchmark in BENCHMARKS.items()},
        current=dataset.sample or f"own:{dataset.questions.signature}",
        generators=GENERATORS,
        most_bytes=most_upload_bytes(session),
        most_clusters=MAX_K,
        uploads={of: upload_to_correct(session, of_pool=of == "pool") for of in ("set", "pool")},
        unread={of: unread_upload(session, of_pool=of == "pool") for of in ("set", "pool")},
    )


@view("questions")
def summary(session: Session) -> str:
    return render_for(session, "summary", benchmark=BENCHMARKS.get(session.workspace.dataset.sample))


@view("questions")
def explorer(session: Session) -> str:
    """JSON, and not HTML."""
    workspace, verified = session.workspace, [at for at, found in verified_rounds(session).items() if found is not None]
    inputs = workspace.atlas, workspace.test, workspace.layout, demo_positions(workspace), verified
    return session.memo("explorer", inputs, lambda: explorer_data(workspace, verified))


@view("questions")
def detail(session: Session) -> str:
    question = session.workspace.mapped[session.workspace.selected]
    run, key = answers_to(session, question) or (None, "")
    row = next((row for row in run.comparison.rows if row.key == key), None) if run else None
    return render_for(session, "detail", question=question, run=run, row=row)
