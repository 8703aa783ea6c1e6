"""Make lessons of one's own, and save and open them as a course."""

from contextlib import suppress
from dataclasses import replace

from cot_core import InputError
from cot_core.lessons.course_file import SUFFIX, as_recorded, open_course, save_course
from cot_core.lessons.lesson import Course, Lesson
from cot_core.lessons.merging import merged, versions_of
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
    if not (original := next((each for each in session.given_course.lessons if each.name == lesson.name), None)):
        label = f"“{lesson.title}” was removed."
    elif session.is_lecturer:
        label = f"“{lesson.title}” will be removed when you give the class your changes."
    elif original.wording == lesson.wording:
        raise _not_yours(lesson)
    else:
        label = f"Your changes to “{lesson.title}” were discarded. The lesson itself comes with this lab."
    _set_course(session, replace(course, lessons=others), label)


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
            _take_up(session, course, f"{path.name} was opened.")
        return f"Opened “{course.title}”, with {counted(len(course.lessons), 'lesson')}."

    session.jobs.start("course", work)


def catch_up(session: Session) -> Course:
    """Bring into a lecturer's lessons what the class has got since, from another browser or from the lab's start."""
    with suppress(InputError):  # a half-typed title must not stop a sign-in
        titled_course(session)
    seen, mine, theirs = session.state.class_course, session.state.course, session.given_course
    course = merged(seen or {}, mine, theirs)
    session.set_state(class_course=versions_of(theirs))
    if list(versions_of(course).items()) != list(versions_of(mine).items()):
        # An older Undo would bring back lessons that do not have these changes.
        session.set_state(undo=tuple(undo for undo in session.state.undo if not undo.course))
        before, after = versions_of(mine), versions_of(course)
        is_lost = any(
            name not in after or before[name] not in (after[name], (seen or {}).get(name))
            for name in (lesson.name for lesson in mine.lessons)
        )
        _set_course(session, course, "The class's newer lessons replaced some of yours." if is_lost else "")
        session.set_fields({"lesson-course-title": None})
    return session.state.course


def _take_up(session: Session, course: Course, undo_label: str) -> None:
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
    if found := next((lesson for lesson in session.given_course.lessons if lesson.name == given["lesson"]), None):
        raise _not_yours(found)
    raise InputError("That lesson is gone.")


def _not_yours(lesson: Lesson) -> InputError:
    return InputError(f"“{lesson.title}” is part of this lab's course, so it cannot be removed.")
