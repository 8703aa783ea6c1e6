"""Search for the best prompt, and save a column as a prompt."""

import re

from cot_core.optimize.result import SearchResult
from cot_core.optimize.saved_prompt import prompt_of
from cot_core.optimize.search import search
from cot_core.runs.execution import OpenModel
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec
from cot_core.store.prompt_file import SUFFIX, prompt_bytes
from cot_core.store.runs import SEARCH
from cot_ui.session.choices import clusterer_for
from cot_ui.session.commands.dispatch import Download, Given, Response, command
from cot_ui.session.jobs import Job
from cot_ui.session.running import carry_out, check_models, check_room
from cot_ui.session.searches import search_settings
from cot_ui.session.session import Session


@command
def find_best_prompt(session: Session, given: Given) -> None:
    """It goes on with the last search, if that is the same and is not finished."""
    settings, clusterer = search_settings(session), clusterer_for(session.workspace)
    check_room(session)
    check_models(session, Run(RunSpec(settings.questions, None, settings.candidates, marking=settings.marking)))

    def work(job: Job) -> str | None:
        def one(run: Run, within_budget: OpenModel) -> Run:
            job.check()
            session.runs.add_or_update(run)
            with session.changing():
                session.hold(run)
            is_new = not run.counts[0]
            return carry_out(
                session, job, run, lambda _: None, is_new=is_new, clusterer=clusterer, open_model=within_budget
            )

        earlier = [session.run(run.id) for run in next(iter(session.runs.studies(SEARCH)), ())]
        found = SearchResult(tuple(search(settings, session.open_model, one, earlier)))
        failures = found.runs[-1].comparison.failures().most_common(1)
        return (
            None if found.is_finished or not failures else f"The search stopped, because calls failed. {failures[0][0]}"
        )

    session.jobs.start("search", work)


@command
def save_prompt(session: Session, given: Given) -> Response:
    run, workspace = session.workspace.correction.of_run(session.run(given["run"])), session.workspace
    variant = run.spec.variant(given["variant"])
    name = re.sub(r"[^a-z0-9]+", "-", variant.title.lower()).strip("-")[:60] or "prompt"
    clusterer = clusterer_for(workspace, run.spec.encoder)
    return Response(download=Download(name + SUFFIX, lambda: prompt_bytes(prompt_of(run, variant.name, clusterer))))
