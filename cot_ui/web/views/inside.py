"""One rationale, step by step, over whichever tab it was opened from."""

from cot_ui.session.commands.inside import place_of, step_draft
from cot_ui.session.inspections import model_for, opened, parent_of
from cot_ui.session.session import Session
from cot_ui.web.views.registry import render_for, view


@view()
def inside(session: Session) -> str:
    if not (inspection := opened(session)):
        return ""
    model, place = model_for(session, inspection), place_of(inspection)
    parent = parent_of(session, inspection)
    return render_for(
        session, "inside", inspection=inspection, parent=parent, model=model, place=place, step_draft=step_draft
    )
