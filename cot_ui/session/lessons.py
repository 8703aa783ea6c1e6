"""Which lessons a visitor has, and how far they are in each. Nothing here changes a session."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from cot_core.lessons.evidence import Evidence
from cot_core.lessons.lesson import Lesson
from cot_core.lessons.readings import recorded_evidence
from cot_core.lessons.shipped import shipped_lessons
from cot_core.store.class_records import Standing
from cot_ui.session.session import Session

REVEALED_FIELD = "class-revealed"


@dataclass(frozen=True)
class Group:
    """Only the lab's own lessons have numbers."""

    title: str
    lessons: tuple[Lesson, ...]
    kind: Literal["own", "course", "shipped"]

    def without(self, other: "Group") -> "Group":
        taken = {lesson.name for lesson in other.lessons}
        return replace(self, lessons=tuple(lesson for lesson in self.lessons if lesson.name not in taken))


def groups_of(session: Session) -> list[Group]:
    """A visitor's own version stands in for a course's lesson. A student always gets the class's."""
    given, own = given_lessons(session), Group(session.state.course.title, session.state.course.lessons, "own")
    if is_student(session):
        own = own.without(given)
    given = given.without(own)
    shipped = Group("The lab's lessons", tuple(shipped_lessons().values()), "shipped")
    if session.is_lecturer:
        ordered = own, replace(given, title="To be removed when you give the class your changes"), shipped
    else:
        ordered = given, own, shipped
    return [group for group in ordered if group.lessons]


def given_lessons(session: Session) -> Group:
    return Group(session.given_course.title, session.given_course.lessons, "course")


def lessons_of(session: Session) -> dict[str, Lesson]:
    return {lesson.name: lesson for group in groups_of(session) for lesson in group.lessons}


def class_lessons(session: Session) -> dict[str, Lesson]:
    """Those whose predictions the class counts."""
    if not session.classroom:
        return {}
    return {lesson.name: lesson for lesson in given_lessons(session).lessons} | shipped_lessons()


def current_lesson(session: Session) -> Lesson | None:
    return lessons_of(session).get(session.state.lesson or "")


def is_student(session: Session) -> bool:
    return bool(session.classroom) and not session.is_lecturer


def predictions_of(session: Session) -> dict[str, str]:
    """A student's are the class's record, which no file can change. One for an option that is gone counts as none."""
    made, lessons = dict(session.work.predictions), lessons_of(session)
    if session.classroom and is_student(session):
        counted = session.classroom.records.predictions_of(session.id)
        made |= {name: counted.get(name, ("",))[0] for name in class_lessons(session)}
    return {name: option for name, key in made.items() if name in lessons and (option := lessons[name].option_of(key))}


def standing_of(session: Session, lesson: Lesson) -> Standing:
    """Whether this student's prediction is in the tally, and if not, why."""
    made = session.classroom.records.predictions_of(session.id) if session.classroom else {}
    return made[lesson.name][1] if lesson.name in made else Standing.COUNTED


def polls_of(session: Session) -> dict[str, bool]:
    """Whether each lesson that was put to the class is revealed. The latest comes last."""
    polls, lessons = session.classroom.records.polls() if session.classroom else {}, class_lessons(session)
    return {name: is_revealed for name, is_revealed in polls.items() if name in lessons}


def asked_lesson(session: Session) -> str | None:
    """The latest that was put to the class and is not revealed."""
    return next((name for name, is_revealed in reversed(polls_of(session).items()) if not is_revealed), None)


def revealed_lesson(session: Session) -> str | None:
    """The one that was revealed while this student was elsewhere in the lab, until they have seen it."""
    name = session.work.fields.get(REVEALED_FIELD, "")
    return name if polls_of(session).get(name) else None


def tally_of(session: Session, lesson: Lesson) -> Counter[str]:
    tally = session.classroom.records.tally(lesson.name) if session.classroom else Counter()
    return +Counter({option: tally[lesson.key_of(option)] for option in lesson.options})


def evidence_for(session: Session, lesson: Lesson) -> Evidence | None:
    """Once the visitor has predicted, unless the lecturer holds it back. A lecturer who reveals it need not predict."""
    is_revealed = polls_of(session).get(lesson.name)
    if is_revealed is False or not (lesson.name in predictions_of(session) or (is_revealed and session.is_lecturer)):
        return None
    return session.evidence.get(lesson) or recorded_evidence(lesson)
