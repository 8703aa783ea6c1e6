"""A visitor's session, driven by its commands with no browser."""

from cot_core.models.catalog import LARGER_MODEL
from cot_core.store.database import open_database
from cot_core.store.work import Upload
from cot_ui.session.commands import Given, dispatch
from cot_ui.session.hosting import Hosting
from cot_ui.session.lesson_form import lesson_form
from cot_ui.session.registry import Registry
from cot_ui.settings import ModelSettings

TICKET = "a" * 32


def new_registry(server=None, **hosting):
    return Registry(
        Hosting(ModelSettings("m", server.url) if server else ModelSettings(LARGER_MODEL), **hosting), open_database()
    )


def finish(session):
    """The map is left to itself."""
    while jobs := [job for place, job in list(session.jobs.running.items()) if place != "map"]:
        assert jobs[0].done.wait(120)


def do(session, action, drafts=None, file=None, **data):
    response = dispatch(session, action, drafts or {}, Given(data, "test", file and Upload(*file)))
    finish(session)
    assert not [notice.text for notice in session.jobs.notices.values() if notice.kind == "error"]
    return response


def make_lesson(session, typed, **source):
    """Of the run that is shown, unless another source is named."""
    do(session, "make-lesson", **(source or {"run": session.workspace.run}))
    prefix = lesson_form(session).prefix
    do(session, "save-lesson", {prefix + part: text for part, text in {"explanation": "Because.", **typed}.items()})
