"""Take a lesson. Only exploring its result touches the visitor's own work."""

from dataclasses import replace

from cot_core import InputError, ModelError, ModelSpec
from cot_core.lessons.evidence import Evidence
from cot_core.lessons.lesson import Lesson, Material
from cot_core.lessons.live import LIVE_QUESTIONS, live_spec
from cot_core.lessons.readings import live_evidence
from cot_core.lessons.shipped import shipped_lessons
from cot_core.runs.run import Run
from cot_core.store.packs import find_packed
from cot_core.studies.conducting import DEFAULT_CAP
from cot_ui.session.choices import whole_number
from cot_ui.session.commands.dispatch import Given, Response, command
from cot_ui.session.commands.runs import open_run, turn_to_run
from cot_ui.session.commands.studies import conduct_for
from cot_ui.session.jobs import Job
from cot_ui.session.lessons import (
    REVEALED_FIELD,
    asked_lesson,
    class_lessons,
    current_lesson,
    evidence_for,
    is_student,
    lessons_of,
    predictions_of,
    revealed_lesson,
)
from cot_ui.session.running import carry_out, check_models, check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo
from cot_ui.session.studies import StudyChoice, picking_field


@command
def open_lesson(session: Session, given: Given) -> Response:
    """By its name or its number. With neither, the one that the class is asked, or else the first that is left."""
    lessons, wanted, made = lessons_of(session), given["lesson"].strip().lower(), predictions_of(session)
    numbers = {str(number): name for number, name in enumerate(shipped_lessons(), 1)}
    left = [*(name for name in lessons if name not in made), *lessons]
    name = numbers.get(wanted, wanted) or asked_lesson(session) or left[0]
    if name not in lessons:
        session.show_screen("lessons")
        raise InputError(f"There is no lesson “{wanted[:40]}” here. Pick one below, or open the course that has it.")
    if name != session.state.lesson:
        session.jobs.stop("lesson")
        session.jobs.notices.pop("lesson", None)
    if name == revealed_lesson(session):
        session.set_fields({REVEALED_FIELD: None})
    session.set_state(lesson=name)
    session.show_screen("lesson")
    return Response(scroll="lesson")


@command
def close_lesson(session: Session, given: Given) -> Response:
    session.jobs.stop("lesson")
    session.jobs.notices.pop("lesson", None)
    session.set_state(lesson=None)
    session.show_screen("")
    return Response(scroll="ways")


@command
def predict(session: Session, given: Given) -> Response:
    """The button names its lesson, since another page of this visitor may have turned to the next."""
    lesson = lessons_of(session).get(given["lesson"]) or _current(session)
    picked = lesson.key_of(lesson.options[whole_number(given["choice"], "The prediction", 0, len(lesson.options) - 1)])
    if lesson.name not in predictions_of(session):
        if session.classroom and is_student(session) and lesson.name in class_lessons(session):
            session.classroom.records.predict(lesson.name, session.id, picked, apart=session.state.has_taught)
            session.classroom.redraw(lecturers_only=True)
        session.set_work(predictions={**session.work.predictions, lesson.name: picked})
    return Response(scroll="outcome")


@command
def forget_predictions(session: Session, given: Given) -> None:
    """Those that the class has counted stay."""
    session.offer_undo(Undo("Your predictions were cleared.", predictions=session.work.predictions))
    session.set_work(predictions={})


@command
def run_lesson_live(session: Session, given: Given) -> None:
    """Every arm, on one model and with no stored reply."""
    (lesson, _), model = _with_result(session), live_model(session)
    material = lesson.material
    run = Run(live_spec(lesson, model), f"Lesson “{lesson.title}” · live", material.run.kind) if material.run else None
    check_room(session)
    if run:
        check_models(session, run)

    def again(job: Job) -> Material:
        if run:
            done = carry_out(session, job, run, lambda _: None, is_new=True, reuse=False, workspace=material.workspace)
            if done.state != "finished":  # or the arms would be scored on different questions
                causes = done.comparison.failures().most_common(1)
                raise ModelError(f"Some answers failed, so the recording is shown. {causes[0][0] if causes else ''}")
            return replace(material, run=done)
        assert material.study and material.study[0].study and material.workspace
        chosen = StudyChoice(material.study[0].study.name, material.workspace.atlas, model, LIVE_QUESTIONS)
        runs = conduct_for(session, job, chosen, material.workspace.layout, DEFAULT_CAP, reuse=False)
        return replace(material, study=tuple(runs))

    def work(job: Job) -> None:
        evidence = live_evidence(lesson, again(job))
        with session.changing():
            job.check()
            session.evidence[lesson] = evidence

    session.jobs.start("lesson", work)


@command
def show_recording(session: Session, given: Given) -> None:
    session.evidence.pop(_current(session), None)


@command
def explore_lesson(session: Session, given: Given) -> Response:
    """Open what the card shows in its tab."""
    evidence = _with_result(session)[1]
    material = evidence.material
    session.show_screen("")
    if material.study and (part := material.study[0].study) and material.workspace:
        open_run(session, Given({"run": material.workspace.run or ""}))
        session.set_fields({"study": part.name, "study-on": None, "cases": None})
        session.set_fields({picking_field(session): part.id})
        response = Response(tab="experiments", scroll="ways")
    else:
        response = _open_its_run(session, evidence)
    return response


def live_model(session: Session) -> ModelSpec:
    return session.hosting.host.spec if session.state.model.is_recording else session.state.model


def _open_its_run(session: Session, evidence: Evidence) -> Response:
    run, workspace = evidence.material.run, evidence.material.workspace
    assert run
    if workspace and not find_packed(run.id):
        turn_to_run(session, workspace, run)
    response = open_run(session, Given({"run": run.id}))
    if not evidence.key or run.kind == "picture":
        return response
    session.set_state(focus=(run.id, evidence.key))
    return replace(response, scroll="ways")


def _current(session: Session) -> Lesson:
    if lesson := current_lesson(session):
        return lesson
    raise InputError("Open a lesson first.")


def _with_result(session: Session) -> tuple[Lesson, Evidence]:
    if evidence := evidence_for(session, lesson := _current(session)):
        return lesson, evidence
    raise InputError("The result of this lesson is not shown yet.")
