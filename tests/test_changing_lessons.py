"""A change to the class's lessons loses no vote and no other change."""

from dataclasses import replace
from pathlib import Path

import pytest
from helpers import wait_until
from hypothesis import given
from hypothesis import strategies as st
from sessions import do, make_lesson, new_registry

from cot_core.lessons.course_file import open_course
from cot_core.lessons.rewording import keys_for, successors
from cot_ui.session.commands import Given, dispatch
from cot_ui.session.lessons import class_lessons, lessons_of, predictions_of, tally_of

pytestmark = pytest.mark.usefixtures("no_logged_errors")
PASSWORD = "only-mine-123"
STORED = Path(__file__).parent / "stored/format-1.cotcourse"
COURSE = open_course(STORED)
SUMS, MAGNETS = (lesson.name for lesson in COURSE.lessons)


@pytest.fixture
def start():
    started = []

    def start(course=COURSE):
        started.append(new_registry(shared=True, lecturer_password=PASSWORD, course=course))
        return lambda letter: started[-1].find(letter * 32, is_owner=False)

    yield start
    for registry in started:
        registry.close()


def signed_in(session):
    do(session, "sign-in", password=PASSWORD)
    return session


def titles(session):
    return [lesson.title for lesson in session.given_course.lessons]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (["Goes up", "Goes down", "Same"], ["Goes up", "Goes down", "Same"]),
        (["No change", "It falls", "It rises"], ["It rises", "It falls", "No change"]),
        (["It falls.", "It rises.", "No change"], ["It rises.", "It falls.", "No change"]),
        (["Who knows", "It rises a lot", "It falls", "No change"], ["It rises a lot", "It falls", "No change"]),
        (["It rises", "It falls", "Level", "Who knows"], ["It rises", "It falls", "Level"]),
        (["It falls", "No change", "Who knows"], [None, "It falls", "No change"]),
    ],
)
def test_an_option_is_followed_through_a_change(new, expected):
    old = ["It rises", "It falls", "No change"]
    assert [successors(old, new).get(option) for option in old] == expected


@given(st.lists(st.lists(st.text("abc", min_size=1, max_size=3), min_size=2, max_size=5, unique=True), max_size=4))
def test_keys_stay_distinct_and_stay_with_an_unchanged_option(changes):
    lesson = replace(COURSE.lessons[0], answer=None)
    for options in changes:
        old, lesson = lesson, replace(lesson, options=tuple(options), keys=keys_for(options, lesson))
        assert all(lesson.key_of(option) == old.key_of(option) for option in options if option in old.options)


def test_votes_outlast_a_rewording_a_restart_and_a_course_file(start):
    browser = start()
    lecturer, student = signed_in(browser("f")), browser("a")
    old = COURSE.lessons[0].options
    for session in (student, lecturer):
        do(session, "predict", lesson=SUMS, choice=str(old.index("Neither")))
    for wording in ("None of them", "No method"):
        make_lesson(lecturer, {"options": "\n".join(old).replace("Neither", wording)}, lesson=SUMS)
        do(lecturer, "give-course")
    assert predictions_of(lecturer) == {SUMS: "No method"}
    browser = start(open_course(Path("saved"), do(lecturer, "download-course").download.make()))
    student = browser("a")
    assert tally_of(student, class_lessons(student)[SUMS]) == {"No method": 1}
    do(student, "hand-in", {"class-name": "Ann"})
    (predicted,) = student.classroom.records.hand_ins()[0].predictions
    assert (predicted.option, predicted.is_right) == ("No method", True)


@pytest.mark.parametrize("stays_signed_in", [True, False])
def test_a_second_browser_adds_its_changes_to_the_newer_lessons(start, stays_signed_in):
    browser = start(None)
    do(office := signed_in(browser("e")), "upload-course", file=(STORED.name, STORED.read_bytes()))
    do(office, "give-course")
    make_lesson(hall := signed_in(browser("f")), {"title": "Older, in the hall"}, lesson=SUMS)
    make_lesson(hall, {"title": "New in the hall"}, run="recorded")
    hall.is_lecturer = stays_signed_in
    make_lesson(office, {"title": "Newer"}, lesson=SUMS)
    make_lesson(office, {"title": "New in the office"}, run="recorded")
    do(office, "remove-lesson", lesson=MAGNETS)
    do(office, "give-course", {"lesson-course-title": "Week 2"})
    do(hall if stays_signed_in else signed_in(hall), "give-course")
    assert (hall.given_course.title, titles(hall)) == ("Week 2", ["Newer", "New in the office", "New in the hall"])
    wait_until(lambda: len(office.state.course.lessons) == 3)
    do(hall, "undo")
    assert hall.state.course.lessons[0].title == "Older, in the hall"


def test_a_stale_copy_from_a_file_gives_way_at_the_sign_in(start):
    browser = start(None)
    for letter in "ef":
        do(browser(letter), "upload-course", file=(STORED.name, STORED.read_bytes()))
    make_lesson(signed_in(browser("e")), {"title": "Newer"}, lesson=SUMS)
    do(browser("e"), "give-course")
    do(signed_in(browser("f")), "give-course")
    assert titles(browser("a"))[0] == "Newer"


def test_the_lecturer_removes_a_lesson_of_the_hosts_course_for_good(start):
    browser = start()
    do(lecturer := signed_in(browser("f")), "remove-lesson", lesson=SUMS)
    do(lecturer, "give-course")
    assert [name in lessons_of(browser(letter)) for letter in "af" for name in (SUMS, MAGNETS)] == [False, True] * 2
    assert titles(start()("a")) == [COURSE.lessons[1].title]
    updated = COURSE.with_lessons(replace(COURSE.lessons[1], title="Updated"))
    assert titles(start(updated)("a")) == ["Updated"]
    assert titles(start(None)("a")) == []


def test_nobody_else_is_told_that_it_was_removed():
    registry = new_registry(course=COURSE)
    do(owner := registry.find("a" * 32, is_owner=True), "upload-course", file=(STORED.name, STORED.read_bytes()))
    assert dispatch(owner, "remove-lesson", {}, Given({"lesson": SUMS})).failed
    assert "cannot be removed" in owner.jobs.notices.pop("page").text
    make_lesson(owner, {"title": "Mine"}, lesson=SUMS)
    do(owner, "remove-lesson", lesson=SUMS)
    assert ("discarded" in owner.state.undo[-1].label, lessons_of(owner)[SUMS].title) == (True, "Who adds best?")
    registry.close()
