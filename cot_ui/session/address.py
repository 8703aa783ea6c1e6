"""The query of the page's address, which says where a visitor is. The command `arrive` goes back there."""

from urllib.parse import urlencode

from cot_ui.session.choices import field
from cot_ui.session.session import Session
from cot_ui.session.studies import shown_study


def is_welcome_open(session: Session) -> bool:
    """Something to undo shows that the visitor has begun to work."""
    wish = field(session, "welcome") or ("folded" if session.state.undo else "open")
    return wish == "open" and not session.state.screen


def place_of(session: Session, tab: str) -> dict[str, str]:
    """The first screen has the bare address. `asked` is the run of a question that was asked alone."""
    state, workspace = session.state, session.workspace
    if state.screen:
        return {"lesson": state.lesson} if state.screen == "lesson" and state.lesson else {"screen": state.screen}
    place, selected = {"tab": tab}, workspace.mapped[workspace.selected].id
    if tab == "questions":
        return {} if is_welcome_open(session) else place | {"question": selected}
    if tab == "experiments":
        return place | {"study": shown_study(session)[0]}
    if tab != "compare":
        return place
    place |= {"run": workspace.run} if workspace.run else {}
    if state.focus and (run := session.run_if_any(state.focus[0])) and run.kind == "question":
        return place | {"asked": run.id}
    return place | {"question": state.focus[1] if state.focus else selected}


def address_of(session: Session, tab: str) -> str:
    return urlencode(place_of(session, tab), errors="replace")
