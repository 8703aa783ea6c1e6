"""The form on which a run or a picture becomes a lesson."""

from cot_core import InputError
from cot_core.lessons.readings import reading_of
from cot_ui.session import lesson_form as forms
from cot_ui.session.session import Session
from cot_ui.web.views.lessons import evidence_html, origin_of
from cot_ui.web.views.registry import render_for, view

_MOST_TO_PICK_FROM = 300


@view()
def lesson_form(session: Session) -> str:
    if session.state.screen != "lesson-form":
        return ""
    try:
        form = forms.lesson_form(session)
    except InputError as error:  # its run has been deleted
        return render_for(session, "lesson-form", form=None, problem=str(error))
    run, example = form.material.run, form.values["example"]

    def preview() -> tuple[object, ...]:
        evidence = reading_of("")(form.material, form.arms, example)
        rows = sorted(run.comparison.rows, key=lambda row: not row.disagree(form.arms)) if run else []
        listed = [row for at, row in enumerate(rows) if at < _MOST_TO_PICK_FROM or row.question == evidence.question]
        examples = {
            row.question.id: f"{'They differ: ' * row.disagree(form.arms)}{row.question.text[:140]}" for row in listed
        }
        return evidence, evidence_html(evidence, can_open=False), origin_of(evidence), examples

    evidence, shown, origin, examples = session.memo("preview", (run, form.arms, example), preview)
    values = {"evidence": evidence, "shown": shown, "origin": origin, "examples": examples}
    return render_for(session, "lesson-form", form=form, poll=forms.POLL, **values)
