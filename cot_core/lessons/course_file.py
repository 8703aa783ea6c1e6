"""A course as one file: its lessons, with all the answers that they show."""

import re
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from cot_core.lessons.lesson import Course, Lesson, Material
from cot_core.lessons.readings import recorded_evidence
from cot_core.store import old_pictures
from cot_core.store.archive import decode_archive, reading_archive, write_archive
from cot_core.store.records import RECORDS, Record
from cot_core.store.soundness import WITH_ORIGIN, checked

FORMAT = 1
SUFFIX = ".cotcourse"
COURSE_RECORDS = (
    Record(
        "Material",
        Material,
        "run study -picture workspace",
        shared=True,
        upgrade=old_pictures.material_fields,
    ),
    Record(
        "Lesson",
        Lesson,
        "name title introduction question options answer explanation material arms example keys changed",
        shared=True,
        upgrade=old_pictures.lesson_fields,
    ),
    Record("Course", Course, "title lessons"),
)
_NAME = re.compile(r"[a-z0-9-]{1,40}-[0-9a-f]{6}")  # so that none is a shipped lesson's name or number
_RUN_ID = re.compile("[0-9a-f]{10}")


def new_name(title: str) -> str:
    words = "-".join(re.findall("[a-z0-9]+", title.lower()))[:40].strip("-")
    return f"{words or 'lesson'}-{secrets.token_hex(3)}"


def save_course(course: Course) -> bytes:
    remedy = "Use runs with fewer questions or columns, or make two courses."
    return write_archive("course", FORMAT, course.within_limit(), remedy, (*RECORDS, *COURSE_RECORDS))


def open_course(path: Path, data: bytes | None = None) -> Course:
    """With `data`, the path only names it. Its replies have the origin `recorded`, whatever the file says."""
    with reading_archive(path, "course", FORMAT, data) as (document, archive):
        course: Course = decode_archive(document, archive, Course, _as_recorded, (*RECORDS, *COURSE_RECORDS))
        for lesson in course.lessons:
            recorded_evidence(lesson)  # what cannot be read is damage, and not a broken page later
        return course.within_limit()


def as_recorded(lesson: Lesson) -> Lesson:
    """As others will get it. One that no file could hold is refused now."""
    return open_course(Path("The lesson"), save_course(Course(lessons=(lesson,)))).lessons[0]


def _as_recorded(value: Any) -> Any:
    if not _is_sound(value):
        raise ValueError(f"unsound {type(value).__name__}")
    return replace(value, origin="recorded") if isinstance(value, WITH_ORIGIN) else checked(value)


def _is_sound(value: Any) -> bool:
    match value:
        case Material():
            return not value.study and bool(value.run and value.run.counts[0] and _RUN_ID.fullmatch(value.run.id))
        case Lesson():
            variants = {variant.name for variant in value.material.run.spec.variants} if value.material.run else set()
            has_arms = set(value.arms) == variants and len(set(value.arms.values())) == len(variants)
            return has_arms and bool(_NAME.fullmatch(value.name))
        case Course():
            return 0 < len(value.lessons) == len({lesson.name for lesson in value.lessons})
    return True
