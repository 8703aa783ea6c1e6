"""Run a study."""

import time
from collections.abc import Sequence

from cot_core import InputError
from cot_core.clustering.projection import Layout
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Model
from cot_core.runs.run import Run
from cot_core.store.exports import scores_as_csv
from cot_core.store.score_files import as_latex
from cot_core.studies.conducting import STUDIES, capped_at, conduct
from cot_core.studies.result import ConductedStudy
from cot_ui.session.commands.dispatch import Download, Given, Response, command
from cot_ui.session.jobs import Job
from cot_ui.session.running import carry_out, check_room
from cot_ui.session.session import Session
from cot_ui.session.studies import StudyChoice, picking_field, shown_result, shown_study, study_cap, study_choice
from cot_ui.session.words import duration


@command
def run_study(session: Session, given: Given) -> None:
    """It goes on with the last one, if that is the same and is not finished."""
    chosen, cap, layout = study_choice(session), study_cap(session), session.workspace.layout
    picking = picking_field(session)
    check_room(session)

    def work(job: Job) -> str:
        started = time.monotonic()
        last = next(iter(session.runs.studies(chosen.study)), ())
        runs = conduct_for(session, job, chosen, layout, cap, earlier=[session.run(run.id) for run in last])
        with session.changing():
            job.check()
            session.set_fields({picking: None, "cases": None})
        is_complete = all(run.state == "finished" for run in runs)
        return f"{'Done' if is_complete else 'Not complete'}, in {duration(time.monotonic() - started)}."

    session.jobs.start("study", work)


@command
def export_study(session: Session, given: Given) -> Response:
    """The table of the result that is shown."""
    shown, write = shown_result(session), {".csv": scores_as_csv, ".tex": as_latex}.get(given["suffix"])
    if not (shown and write and (scores := ConductedStudy(shown[0]).scores)):
        raise InputError("There is no such table to export.")
    return Response(download=Download(f"{shown_study(session)[0]}-table{given['suffix']}", lambda: write(scores)))


def conduct_for(
    session: Session,
    job: Job,
    chosen: StudyChoice,
    layout: Layout,
    cap: int,
    *,
    earlier: Sequence[Run] = (),
    reuse: bool | None = None,
) -> list[Run]:
    job.report("Reading the questions")
    settings, allowance = chosen.settings(layout), capped_at(cap)

    def capped(model: ModelSpec) -> Model:
        return session.open_model(model, reuse=reuse).within(allowance)

    def one(run: Run) -> Run:
        session.runs.add_or_update(run)
        with session.changing():
            session.hold(run)
        is_new, clusterer = not run.counts[0], settings.clusterer_for(run)
        return carry_out(session, job, run, lambda _: None, is_new=is_new, clusterer=clusterer, open_model=capped)

    runs = conduct(STUDIES[chosen.study], settings, one, earlier)
    job.check()
    return runs
