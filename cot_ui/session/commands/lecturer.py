"""What only the lecturer can do. Each command here but the sign-in begins with `require_lecturer`."""

from dataclasses import replace

from cot_core import InputError
from cot_core.lessons.class_workbook import class_workbook
from cot_core.lessons.merging import versions_of
from cot_core.store.experiment_file import SUFFIX
from cot_core.store.work import Upload
from cot_ui.session.classroom import Classroom
from cot_ui.session.commands.courses import catch_up, titled_course
from cot_ui.session.commands.dispatch import Download, Given, Response, command
from cot_ui.session.commands.lessons import open_lesson
from cot_ui.session.commands.work import upload_experiment
from cot_ui.session.jobs import Job
from cot_ui.session.join_link import reachable
from cot_ui.session.lessons import REVEALED_FIELD, class_lessons, tally_of
from cot_ui.session.session import Session
from cot_ui.session.words import as_file_stem, counted


def require_lecturer(session: Session) -> Classroom:
    if not (session.classroom and session.is_lecturer):
        raise InputError("Only the lecturer can do that. Sign in under Hand in.")
    return session.classroom


@command
def sign_in(session: Session, given: Given) -> Response:
    """The password comes with the command, and is in no field, so it is never stored."""
    if not session.classroom:
        raise InputError("This lab has no class. Its host starts one with COT_LAB_LECTURER_PASSWORD.")
    session.classroom.check_password(given["password"], session.id)
    session.is_lecturer, session.address = True, reachable(given["address"])
    session.classroom.records.set_apart(session.id)  # what they tried before they signed in
    catch_up(session)
    session.classroom.redraw(lecturers_only=True)
    session.show_screen("class")
    return Response(scroll="ways")


@command
def sign_out(session: Session, given: Given) -> None:
    require_lecturer(session)
    session.is_lecturer = False


@command
def ask_class(session: Session, given: Given) -> Response:
    """The result is held back until it is revealed. To ask `again` clears the tally."""
    classroom = require_lecturer(session)
    classroom.records.set_poll(_lesson_name(session, given), revealed=False, afresh=bool(given["again"]))
    classroom.redraw()
    return open_lesson(session, given)


@command
def reveal_result(session: Session, given: Given) -> Response:
    classroom = require_lecturer(session)
    classroom.records.set_poll(name := _lesson_name(session, given), revealed=True)

    def tell(student: Session) -> None:
        if not student.is_lecturer and (student.state.screen, student.state.lesson) != ("lesson", name):
            student.set_fields({REVEALED_FIELD: name})

    classroom.redraw(change=tell)
    return open_lesson(session, given)


@command
def give_course(session: Session, given: Given) -> None:
    """The class gets the changes that were made in this browser. Those from another stay."""
    classroom = require_lecturer(session)
    titled_course(session)  # so that a wrong title is refused at once

    def work(job: Job) -> str:
        job.report("Giving the lessons to the class")
        with classroom.giving:
            with session.changing():
                course = catch_up(session)
            classroom.set_course(course)
            with session.changing():
                session.set_state(class_course=versions_of(course))
        classroom.redraw(change=_catch_up_if_lecturer)
        return f"The class now has {counted(len(course.lessons), 'lesson')} of yours."

    session.jobs.start("course", work)


@command
def open_hand_in(session: Session, given: Given) -> Response:
    """As any saved experiment: its runs are added to the lecturer's."""
    name, data = require_lecturer(session).records.experiment_in(given["handIn"])
    upload_experiment(session, replace(given, file=Upload(_file_name(name), data)))
    session.show_screen("")
    return Response(tab="compare", scroll="ways")


@command
def download_hand_in(session: Session, given: Given) -> Response:
    name, data = require_lecturer(session).records.experiment_in(given["handIn"])
    return Response(download=Download(_file_name(name), lambda: data))


@command
def delete_hand_in(session: Session, given: Given) -> None:
    classroom = require_lecturer(session)
    classroom.records.delete_hand_in(given["handIn"])
    classroom.redraw()


@command
def download_class(session: Session, given: Given) -> Response:
    hand_ins = require_lecturer(session).records.hand_ins()
    tallies = {lesson: tally_of(session, lesson) for lesson in class_lessons(session).values()}
    return Response(download=Download("class.xlsx", lambda: class_workbook(hand_ins, tallies)))


@command
def clear_class(session: Session, given: Given) -> None:
    classroom = require_lecturer(session)
    classroom.records.clear()
    classroom.redraw()


def _catch_up_if_lecturer(session: Session) -> None:
    if session.is_lecturer:
        catch_up(session)


def _lesson_name(session: Session, given: Given) -> str:
    if given["lesson"] not in class_lessons(session):
        raise InputError("The class does not have this lesson. Give it your lessons first.")
    return given["lesson"]


def _file_name(student: str) -> str:
    return as_file_stem(student, "hand-in") + SUFFIX
