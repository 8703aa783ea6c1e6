"""The class: the lecturer's screen, and a student's."""

from dataclasses import dataclass
from functools import lru_cache

import segno

from cot_core import InputError
from cot_ui.session.choices import field
from cot_ui.session.commands.student import MOST_NAME
from cot_ui.session.join_link import join_link
from cot_ui.session.lessons import class_lessons, polls_of, predictions_of, tally_of
from cot_ui.session.session import Session
from cot_ui.web.views.registry import render_for, view


@dataclass(frozen=True)
class Invitation:
    """A link and its QR code, or else what is wrong with the address."""

    link: str = ""
    code: str = ""
    problem: str = ""


@view()
def classroom(session: Session) -> str:
    """What is read from the class's records depends on who asks, so a student's template never holds another's."""
    if session.state.screen != "class":
        return ""
    if not session.classroom:  # the lab was started again without one
        return render_for(session, "no-class")
    records, lessons = session.classroom.records, class_lessons(session)
    if not session.is_lecturer:
        made = [name for name in predictions_of(session) if name in lessons]
        values = {"predictions": len(made), "runs": len(session.runs.summaries()), "most_name": MOST_NAME}
        return render_for(session, "student", hand_ins=records.hand_ins(session.id), **values)
    return render_for(
        session,
        "lecturer",
        invitation=invitation(session),
        tallies={lesson: tally_of(session, lesson) for lesson in lessons.values()},
        polls=polls_of(session),
        hand_ins=records.hand_ins(),
    )


def invitation(session: Session, lesson: str = "") -> Invitation:
    try:
        return _invitation(join_link(field(session, "class-address", session.address), lesson))
    except InputError as error:
        return Invitation(problem=str(error))


@lru_cache(maxsize=16)
def _invitation(link: str) -> Invitation:
    """Dark on white in either theme, or some cameras cannot read it."""
    return Invitation(link, segno.make_qr(link).svg_data_uri(scale=8, light="#fff"))
