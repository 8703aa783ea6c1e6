"""What the page shows: a value in, HTML out. Importing a module registers its views."""

import logging
from collections.abc import Mapping

from cot_core.store.codec import digest
from cot_ui.session.address import address_of
from cot_ui.session.session import Session
from cot_ui.web.views import (
    classroom,
    compare,
    courses,
    demos,
    frame,
    inside,
    lessons,
    multimodal,
    question_list,
    questions,
    search,
    studies,
)
from cot_ui.web.views.markup import render
from cot_ui.web.views.registry import VIEWS, View

_MODULES = (
    frame,
    lessons,
    courses,
    classroom,
    questions,
    demos,
    compare,
    question_list,
    search,
    studies,
    multimodal,
    inside,
)
_log = logging.getLogger(__name__)


def draw(session: Session, tab: str, known: Mapping[str, str]) -> tuple[int, dict[str, tuple[str, str]]]:
    """The session's revision, and the digest and HTML of each view in sight whose digest is not the `known` one."""
    with session.lock:
        in_sight = ("",) if session.state.screen else ("", tab)
        drawn = {view.name: _draw(session, view) for view in VIEWS if view.tab in in_sight}
        drawn["address"] = (address := address_of(session, tab)), address
        return session.revision, {name: both for name, both in drawn.items() if both[0] != known.get(name)}


def _draw(session: Session, view: View) -> tuple[str, str]:
    try:
        html = view.draw(session)
    except Exception:  # the other views still let the visitor save their work
        _log.exception("The view %s cannot be drawn", view.name)
        html = render("broken")
    return session.memo(f"digest of {view.name}", (html,), lambda: digest(html.encode(errors="replace"))), html
