"""The list of lessons, and the open one with its evidence."""

from cot_core.lessons.evidence import Evidence
from cot_core.lessons.lesson import Lesson
from cot_core.lessons.live import LIVE_QUESTIONS, live_spec
from cot_core.lessons.readings import recorded_evidence
from cot_core.store.class_records import Standing
from cot_ui.session.commands.lessons import live_model
from cot_ui.session.lessons import (
    class_lessons,
    current_lesson,
    evidence_for,
    groups_of,
    polls_of,
    predictions_of,
    standing_of,
    tally_of,
)
from cot_ui.session.session import Session
from cot_ui.session.words import counted
from cot_ui.web.views.classroom import invitation
from cot_ui.web.views.markup import provenance, render
from cot_ui.web.views.registry import render_for, view
from cot_ui.web.views.sentences import finding


@view()
def lesson_list(session: Session) -> str:
    """Also where a lesson's screen leads once that lesson is gone."""
    screen = session.state.screen
    if not (screen == "lessons" or (screen == "lesson" and not current_lesson(session))):
        return ""
    own, theirs = ([each.wording for each in course.lessons] for course in (session.state.course, session.given_course))
    return render_for(
        session,
        "lesson-list",
        groups=groups_of(session),
        predictions=predictions_of(session),
        polls=polls_of(session),
        is_given=own == theirs,
        hosts={} if session.is_lecturer else {each.name: each.wording for each in session.given_course.lessons},
    )


@view()
def lesson(session: Session) -> str:
    if session.state.screen != "lesson" or not (current := current_lesson(session)):
        return render_for(session, "lesson", lesson=None)
    evidence, recorded, polls = evidence_for(session, current), recorded_evidence(current), polls_of(session)
    is_counted = current.name in class_lessons(session)
    groups, standing = groups_of(session), standing_of(session, current)
    everything = [each for group in groups for each in group.lessons]
    return render_for(
        session,
        "lesson",
        lesson=current,
        group=next(group for group in groups if current in group.lessons),
        following=next(iter(everything[everything.index(current) + 1 :]), None),
        predictions=predictions_of(session),
        polls=polls,
        recorded=recorded,
        evidence=evidence,
        shown=evidence and session.memo("evidence", (evidence,), lambda: evidence_html(evidence)),
        weighed=_weighed(evidence) if evidence and evidence.bars and not recorded.facts else "",
        origin=evidence and origin_of(evidence),
        live=evidence and _live_words(session, current),
        is_counted=is_counted,
        is_apart=standing != Standing.COUNTED,
        is_late=standing == Standing.LATE,
        tally=tally_of(session, current) if is_counted and (session.is_lecturer or polls.get(current.name)) else None,
        invitation=invitation(session, current.name)
        if session.is_lecturer and polls.get(current.name) is False
        else None,
    )


def evidence_html(evidence: Evidence, *, can_open: bool = True) -> tuple[str, str]:
    """Its chart, and its example."""
    return render("lesson-chart", evidence=evidence), render("lesson-example", evidence=evidence, can_open=can_open)


def origin_of(evidence: Evidence) -> str:
    return provenance(call for answer in evidence.answers for call in answer.calls)


def _weighed(evidence: Evidence) -> str:
    """Whether the differences in a run are more than chance. A shipped lesson's own sentence says so."""
    return finding(run) if (run := evidence.material.run) else ""


def _live_words(session: Session, lesson: Lesson) -> str:
    model = live_model(session)
    spec = live_spec(lesson, model) if lesson.material.run else None
    models = " and ".join(each.title for each in spec.models) if spec else model.title
    asked = counted(len(spec.asked) if spec else LIVE_QUESTIONS, "question")
    return f"A live run repeats all of this on {asked}, with {models}. That can take minutes on a CPU."
