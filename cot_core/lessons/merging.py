"""Bring two copies of a course together, each of which may have been changed since they were last alike."""

import json
from collections.abc import Mapping

from cot_core.lessons.lesson import Course, Lesson
from cot_core.store.codec import digest

Versions = Mapping[str, str]  # a digest of each lesson by its name, in their order, and the course's title
_TITLE = "title"  # no lesson's name, since those end in digits


def versions_of(course: Course | None) -> dict[str, str]:
    return {_TITLE: course.title, **{lesson.name: _version(lesson) for lesson in course.lessons}} if course else {}


def merged(base: Versions, mine: Course, theirs: Course) -> Course:
    """A change on one side holds. Where both changed a lesson the later one wins, and a change beats a removal."""
    own, other = ({lesson.name: lesson for lesson in course.lessons} for course in (mine, theirs))
    is_reordered = [name for name in own if name in base] != [name for name in base if name in own]
    names = dict.fromkeys((*own, *other) if is_reordered else (*other, *own))
    lessons = (_survivor(base.get(name), own.get(name), other.get(name)) for name in names)
    is_retitled = mine.title != base.get(_TITLE, Course().title)
    title = mine.title if not theirs.lessons or (mine.lessons and is_retitled) else theirs.title
    return Course(title, tuple(filter(None, lessons)))


def _survivor(base: str | None, mine: Lesson | None, theirs: Lesson | None) -> Lesson | None:
    changed = [lesson for lesson in (theirs, mine) if lesson and _version(lesson) != base]
    if changed:
        return max(changed, key=lambda lesson: lesson.changed)
    return mine if mine and theirs else None


def _version(lesson: Lesson) -> str:
    return digest(json.dumps(lesson.wording).encode())
