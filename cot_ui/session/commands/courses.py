"""Make lessons of one's own, and save and open them as a course."""

from dataclasses import replace

from cot_core import InputError
from cot_core.lessons.course_file import SUFFIX, as_recorded, open_course, save_course
from cot_core.lessons.lesson import Course, Lesson
from cot_ui.session.choices import field
from cot_ui.session.commands.dispatch import Download, Given, Response, as_file, command
from cot_ui.session.jobs import Job
from cot_ui.session.lesson_form import lesson_form
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo
from cot_ui.session.words import as_file_stem, counted


@command
def make_lesson(session: Session, given: Given) -> Response:
    """Open the form on a run, on a picture, or on a lesson that is to be changed."""
    kind = next((kind for kind in ("run", "picture") if given[kind]), "lesson")
    session.set_fields({"lesson-source": f"{kind} {given[kind][:200]}"})
    lesson_form(session)
    session.jobs.notices.pop("lesson-form", None)
    session.show_screen("lesson-form")
    return Response(scroll="ways")


@command
def save_lesson(session: Session, given: Given) -> Response:
    form = lesson_form(session)
    lesson = form.lesson()
    session.state.course.with_lessons(lesson)  # so that a full course is refused at once
    check_room(session)

    def work(job: Job) -> None:
        job.report("Keeping the answers with the lesson")
        kept = lesson if form.old else as_recorded(lesson)
        with session.changing():
            job.check()
            course = session.state.course.with_lessons(kept)
            if session.state.screen == "lesson-form":
                session.set_state(lesson=kept.name)
                session.show_screen("lesson")
            _set_course(session, course, f"The lesson was {'changed' if form.old else 'saved'}.")
            session.set_fields({name: None for name in session.work.fields if name.startswith(form.prefix)})

    session.jobs.start("lesson-form", work)
    return Response(scroll="ways")


@command
def remove_lesson(session: Session, given: Given) -> None:
    lesson, course = _own(session, given), session.state.course
    others = tuple(other for other in course.lessons if other is not lesson)
    _set_course(session, replace(course, lessons=others), f"“{lesson.title}” was removed.")


@command
def move_lesson_up(session: Session, given: Given) -> None:
    lessons = list(session.state.course.lessons)
    at = lessons.index(_own(session, given))
    lessons.insert(max(0, at - 1), lessons.pop(at))
    _set_course(session, replace(session.state.course, lessons=tuple(lessons)))


@command
def download_course(session: Session, given: Given) -> Response:
    if not (course := titled_course(session)).lessons:
        raise InputError("You have no lesson of your own yet.")
    stem = as_file_stem(course.title, "course")
    return Response(download=Download(stem + SUFFIX, lambda: save_course(course)))


@command
def upload_course(session: Session, given: Given) -> None:
    """Its lessons are added to the visitor's own."""
    check_room(session)

    def work(job: Job) -> str:
        job.report("Opening")
        with as_file(given.upload) as path:
            course = open_course(path)
        with session.changing():
            job.check()
            take_up(session, course, f"{path.name} was opened.")
        return f"Opened “{course.title}”, with {counted(len(course.lessons), 'lesson')}."

    session.jobs.start("course", work)


def take_up(session: Session, course: Course, undo_label: str = "") -> None:
    """The first course brings its title."""
    mine = session.state.course
    _set_course(session, mine.with_lessons(*course.lessons) if mine.lessons else course, undo_label)
    if not mine.lessons:
        session.set_fields({"lesson-course-title": None})


def titled_course(session: Session) -> Course:
    """The visitor's own, under the title that its box holds."""
    course = session.state.course
    session.set_state(course=replace(course, title=field(session, "lesson-course-title", course.title).strip()))
    return session.state.course


def _set_course(session: Session, course: Course, undo_label: str = "") -> None:
    if undo_label:
        session.offer_undo(Undo(undo_label, course=session.state.course))
    session.set_state(course=course)


def _own(session: Session, given: Given) -> Lesson:
    if found := next((lesson for lesson in session.state.course.lessons if lesson.name == given["lesson"]), None):
        return found
    raise InputError("That lesson is gone.")
