"""Go to where an address points: on opening the page, and on Back and Forward."""

from cot_core import InputError
from cot_core.studies.conducting import STUDIES
from cot_ui.session.address import place_of
from cot_ui.session.commands.dispatch import Given, Response, command
from cot_ui.session.commands.lessons import open_lesson
from cot_ui.session.commands.runs import open_run, show_row, turn_to_run
from cot_ui.session.commands.work import TABS, open_screen
from cot_ui.session.jobs import Notice
from cot_ui.session.session import Session
from cot_ui.session.showing import shown_run
from cot_ui.session.workspaces import draw_map


@command
def arrive(session: Session, given: Given) -> Response:
    """A bare address leaves a returning visitor where they were, unless they came to it by Back."""
    draw_map(session)
    tab = given["tab"] if given["tab"] in TABS else session.state.tab
    session.jobs.notices.pop("page", None)
    try:
        if given["lesson"]:
            open_lesson(session, given)
        elif given["screen"] and given["screen"] != session.state.screen:
            open_screen(session, Given({"screen": given["screen"].replace("lesson-form", "lessons")}))
        elif given["tab"]:
            _go_to(session, tab, given)
        elif given["back"] and not given["screen"]:
            tab = open_screen(session, Given({"screen": "welcome"})).tab
    except InputError as error:  # the page still needs its tab, to be drawn at all
        session.jobs.notices["lesson" if given["lesson"] else "page"] = Notice(str(error), "error")
    return Response(tab=tab)


def _go_to(session: Session, tab: str, given: Given) -> None:
    """What is already shown is left alone, so that a reload changes nothing."""
    session.show_screen("")

    def is_new(name: str) -> bool:
        return given[name] not in ("", place_of(session, tab).get(name))

    if is_new("study") and given["study"] in STUDIES:
        session.set_fields({"study": given["study"], "cases": None})
    for name in filter(is_new, ("run", "asked")):
        if not (run := session.run_if_any(given[name])):
            raise InputError("The run in this link is not here. It was deleted, or it belongs to another browser.")
        showing = [each for each in session.work.workspaces if each.run == run.id]
        if showing and showing[-1].key[3:] != session.workspace.key[3:]:
            turn_to_run(session, showing[-1], run)
        open_run(session, Given({"run": run.id}))
    if is_new("question"):
        _show_question(session, tab, given["question"])


def _show_question(session: Session, tab: str, key: str) -> None:
    workspace, run = session.workspace, shown_run(session)
    if tab == "compare" and run and key in run.spec.asked:
        show_row(session, Given({"run": run.id, "key": key}))
    elif positions := [at for at, question in enumerate(workspace.mapped) if question.id == key]:
        session.set_workspace(workspace, selected=positions[-1])
        session.set_state(focus=None)
