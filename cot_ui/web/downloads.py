"""The command behind Save experiment and the exports. It is here because a report is drawn by the views."""

from cot_core import InputError
from cot_core.store.experiment_file import SUFFIX, save_experiment
from cot_ui.session.commands.dispatch import Download, Given, Response, command
from cot_ui.session.commands.work import experiment_of, file_stem
from cot_ui.session.jobs import Notice
from cot_ui.session.session import Session
from cot_ui.web.views.report import EXPORTS


@command
def export_work(session: Session, given: Given) -> Response:
    suffix, stem = given["suffix"], file_stem(session)
    if suffix not in (SUFFIX, *EXPORTS):
        raise InputError("The lab has no such export.")
    name = {SUFFIX: stem, ".py": f"repeat-{stem}"}.get(suffix, f"{stem}-results") + suffix
    hint = f" It reads {stem}{SUFFIX}, so save the experiment too." if suffix == ".py" else ""

    def make() -> bytes:
        experiment = experiment_of(session)
        if suffix == SUFFIX:
            data = save_experiment(experiment, session.runs.stored, limited=session.hosting.shared)
        else:
            data = EXPORTS[suffix](experiment, stem + SUFFIX)
        with session.changing():
            session.jobs.notices["work"] = Notice(f"{name} is in your downloads.{hint}")
        return data

    return Response(download=Download(name, make))
