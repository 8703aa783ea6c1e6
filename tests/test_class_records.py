"""Whose votes and work the class has, and what of them is shown."""

import io
import zipfile

import openpyxl
import pytest
from helpers import adder, lab_here, prompt_of, sums_csv, wait_until
from sessions import do, finish, make_lesson, new_registry
from wire import Caller

from cot_core.lessons.anonymity import without_names
from cot_ui.session import registry as registry_module
from cot_ui.session.commands import Given, dispatch
from cot_ui.session.lessons import class_lessons, predictions_of, tally_of
from cot_ui.session.showing import answers_to
from cot_ui.web import views

pytestmark = pytest.mark.usefixtures("no_logged_errors")
PASSWORD = "only-mine-123"
ONLY_ZERO_SHOT = {f"method:{name}": "" for name in ("zero-shot-cot", "retrieval", "random", "auto")}
SUMS = sums_csv(4).encode()


@pytest.fixture
def registry(server):
    made = new_registry(server, shared=True, lecturer_password=PASSWORD)
    yield made
    made.close()


def browser(registry, letter):
    return registry.find(letter * 32, is_owner=False)


@pytest.fixture
def lecturer(registry):
    do(session := browser(registry, "f"), "sign-in", password=PASSWORD)
    return session


def vote(session, choice):
    do(session, "open-lesson", lesson="steps")
    do(session, "predict", lesson="steps", choice=str(choice))


def tally(session):
    lesson = class_lessons(session)["steps"]
    return [tally_of(session, lesson)[option] for option in lesson.options]


def hand_in(session, name):
    do(session, "hand-in", {"class-name": name})
    return session.classroom.records.hand_ins()[-1]


@pytest.mark.parametrize("ending", ["log out", "stay away"])
def test_the_next_student_on_a_browser_has_nothing_of_the_last(registry, lecturer, ending):
    vote(first := browser(registry, "a"), 0)
    hand_in(first, "Ann Abel")
    if ending == "log out":
        registry.end(first.id)
    else:
        first.seen -= registry.hosting.hours_kept * 3600 + registry_module.SECONDS_UNTIL_GONE
        registry.tidy()
    do(second := browser(registry, "a"), "open-screen", screen="class")
    assert "Ann" not in views.classroom.classroom(second)
    assert (predictions_of(second), hand_in(second, "Ben").predictions) == ({}, ())
    vote(second, 2)
    assert tally(lecturer) == [1, 0, 1]
    assert [(each.name, len(each.predictions)) for each in lecturer.classroom.records.hand_ins()] == [
        ("Ann Abel", 1),
        ("Ben", 0),
    ]


def test_logging_out_after_a_restart_deletes_the_work():
    with lab_here(shared=True, password="sesame") as lab:
        first = Caller(lab.url, "sesame")
        first.give("", {"typed": "My private question"})
    with lab_here(shared=True, password="sesame") as lab:
        Caller(lab.url, ticket=first.ticket).http.post("lab/logout").raise_for_status()
        assert "private" not in Caller(lab.url, "sesame", first.ticket).when_done("compare", "question-form")


def test_a_poll_counts_neither_those_who_have_seen_the_result_nor_the_lecturer(registry):
    lecturer, early, fresh = (browser(registry, letter) for letter in "fab")
    vote(lecturer, 0)
    vote(early, 1)
    do(lecturer, "sign-in", password=PASSWORD)
    assert tally(lecturer) == [0, 1, 0]
    do(lecturer, "ask-class", lesson="steps")
    vote(early, 2)
    vote(fresh, 2)
    do(lecturer, "ask-class", lesson="steps")  # from a second page, say
    assert tally(lecturer) == [0, 0, 1]
    assert ["not in the tally" in views.lessons.lesson(each) for each in (early, fresh)] == [True, False]
    assert [(each.option, each.is_late) for each in hand_in(early, "Early").predictions] == [
        ("It rises, to less than double", False)
    ]
    do(lecturer, "ask-class", lesson="steps", again="yes")
    do(lecturer, "sign-out")
    for session in (lecturer, early):
        vote(session, 0)
    assert tally(lecturer) == [1, 0, 0]


def test_a_run_that_is_under_way_gets_no_score_and_failures_are_named(registry, lecturer, server):
    do(student := browser(registry, "a"), "upload-questions", ONLY_ZERO_SHOT, ("sums.csv", SUMS))
    released = server.hold(lambda body: "is 3 plus" in prompt_of(body))
    server.script = lambda body: (400, "no") if "is 3 plus" in prompt_of(body) else adder(prompt_of(body))
    dispatch(student, "run-comparison", {}, Given())
    wait_until(lambda: [run.answered for run in student.runs.summaries()] == [3])
    dispatch(student, "hand-in", {"class-name": "Ann"}, Given())
    wait_until(lambda: "hand-in" not in student.jobs.running)
    assert "1 unfinished run" in student.jobs.notices["hand-in"].text
    released.set()
    finish(student)
    assert "3 of 3" not in views.classroom.classroom(lecturer)
    student.jobs.notices.clear()
    hand_in(student, "Ann")
    server.script = lambda body: adder(prompt_of(body))
    do(student, "run-comparison")
    hand_in(student, "Ann")
    book = openpyxl.load_workbook(io.BytesIO(do(lecturer, "download-class").download.make()))
    unfinished = (None, None, None, "unfinished: 3 of 4 questions answered")
    rows = [row[6:] for row in list(book["Runs"].values)[1:]]
    assert (rows[:2], rows[-1]) == ([unfinished, (3, 3, 0, "1 of 4 failed, and are not graded")], (4, 4, 0, "finished"))


@pytest.mark.parametrize("way", ["open-hand-in", "upload-experiment"])
def test_the_second_hand_in_shows_nothing_of_the_first(registry, lecturer, server, way):
    def open_(work):
        file = do(lecturer, "download-hand-in", handIn=work.id).download
        do(lecturer, way, file=(file.name, file.make()), handIn=work.id)

    first, second = browser(registry, "a"), browser(registry, "b")
    do(lecturer, "use-written", {"written:number": "Q: How many?\nA: Mine. The answer is 1."})
    for student in (first, second):
        do(student, "upload-questions", {"k": "1"}, ("sums.csv", SUMS))
    do(first, "use-written", {"written:number": "Q: How many?\nA: By Ann. The answer is 2.", "max_words": "7"})
    do(first, "build-demos")
    do(first, "add-column", {"column-name": "Pirate"})
    do(first, "ask", ONLY_ZERO_SHOT)
    works = hand_in(first, "Ann"), hand_in(second, "Ben")

    def shown(session):
        work, asked = session.work, answers_to(session, session.workspace.mapped[0])
        parts = work.workspace.cards, work.columns, work.fields.get("max_words"), asked
        return work.written["number"][0].rationale, [bool(part) for part in parts]

    open_(works[0])
    assert shown(lecturer) == ("By Ann.", [True] * 4)
    restarted = new_registry(server, shared=True, lecturer_password=PASSWORD)
    do(lecturer := browser(restarted, "f"), "sign-in", password=PASSWORD)
    open_(works[1])
    assert shown(lecturer) == ("Mine.", [False] * 4)
    open_(works[0])
    do(lecturer, "use-written", {"written:number": "Q: How many?\nA: Changed. The answer is 3."})
    open_(works[1])
    assert shown(lecturer) == ("Changed.", [False] * 4)
    restarted.close()


def test_a_lesson_from_a_hand_in_bears_no_students_name(registry, lecturer):
    student = browser(registry, "a")
    do(student, "upload-questions", ONLY_ZERO_SHOT, ("zuleika-homework.csv", SUMS))
    do(student, "split-pool")
    do(student, "add-column", {"column-name": "Zuleika's prompt", "column-trigger": "Go."})
    do(student, "run-comparison")
    do(lecturer, "open-hand-in", handIn=hand_in(student, "Zuleika Dobson").id)
    make_lesson(lecturer, {})
    (lesson,) = lecturer.state.course.lessons
    assert list(lesson.arms.values()) == ["Zero-Shot", "A student's prompt"]
    do(lecturer, "give-course")
    with zipfile.ZipFile(io.BytesIO(do(lecturer, "download-course").download.make())) as file:
        assert not [name for name in file.namelist() if b"uleika" in file.read(name) or b"Dobson" in file.read(name)]
    other = browser(registry, "b")
    for action in ("open-lesson", "predict", "explore-lesson"):
        do(other, action, lesson=lesson.name, choice="0")
    page = str([views.draw(other, tab, {}) for tab in ("questions", "compare")])
    assert ("Accuracy on 2 questions" in page, "uleika" in page) == (True, False)


def test_only_a_whole_name_is_taken_out_of_a_label():
    labels = ("Ann Abel v2", "ann_prompt", "Planning", "王芳的提示")
    assert [without_names(label, ["Ann Abel", "王芳"]) for label in labels] == [
        "A student v2",
        "A student_prompt",
        "Planning",
        "A student的提示",
    ]
