"""All of a visitor's work as a report, and the shown run as the other exports."""

import json
from collections.abc import Callable
from datetime import date

from cot_core import InputError
from cot_core.runs.run import Run
from cot_core.store.experiment import Experiment
from cot_core.store.exports import as_csv, as_python, as_workbook
from cot_core.store.score_files import as_latex, as_svg
from cot_core.studies.conducting import studies_among
from cot_ui.web.views.figures import map_figure
from cot_ui.web.views.markup import PLOTLY, STATIC, render
from cot_ui.web.views.results import answers_html, results_html
from cot_ui.web.views.studies import finding_html


def as_report(experiment: Experiment) -> bytes:
    """One page that needs no network: Plotly and the styles are inside."""
    work, shown = experiment.work, experiment.shown
    runs = [work.workspace.correction.of_run(run) if run.study else run for run in experiment.runs]
    others = (run for run in runs if not (shown and run.id == shown.id))
    page = render(
        "report",
        work=work,
        workspaces=[each for each in reversed(work.workspaces) if each is work.workspace or each.cards],
        studies=studies_among(runs),
        runs=[*filter(None, [shown]), *sorted(others, key=lambda run: -run.created)],
        pictures=[picture for picture in reversed(work.pictures) if picture.counts[0] or not picture.question.gold],
        today=date.today().isoformat(),
        style=(STATIC / "style.css").read_text("utf-8") + (STATIC / "report.css").read_text("utf-8"),
        scripts=[PLOTLY.read_text("utf-8"), (STATIC / "plots.js").read_text("utf-8")],
        map_of=lambda workspace: json.dumps(map_figure(workspace)),
        results_html=results_html,
        answers_html=answers_html,
        finding_html=finding_html,
    )
    return page.encode(errors="replace")


def _run_of(experiment: Experiment) -> Run:
    if not experiment.shown:
        raise InputError("There is no comparison to export. Run one, or open one under History.")
    return experiment.shown


def _script(experiment: Experiment, saved_as: str) -> bytes:
    _run_of(experiment)
    return as_python(experiment.shown_runs, saved_as).encode()


# by file ending; each is also told the name of the saved experiment
EXPORTS: dict[str, Callable[[Experiment, str], bytes]] = {
    ".html": lambda experiment, _: as_report(experiment),
    ".csv": lambda experiment, _: as_csv(_run_of(experiment)),
    ".xlsx": lambda experiment, _: as_workbook(_run_of(experiment)),
    ".tex": lambda experiment, _: as_latex(_run_of(experiment).scores),
    ".svg": lambda experiment, _: as_svg(_run_of(experiment).scores),
    ".py": _script,
}
