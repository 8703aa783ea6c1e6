"""A lecturer and students, through the page's own requests to a real server."""

import inspect
import io
from pathlib import Path

import openpyxl
import pytest
from helpers import ODD, lab_here
from sessions import new_registry
from wire import Caller

from cot_core import InputError, open_experiment
from cot_ui.session import registry
from cot_ui.session.commands import lecturer as lecturers_commands
from cot_ui.session.commands.dispatch import _COMMANDS
from cot_ui.session.join_link import join_link, reachable
from cot_ui.settings import ModelSettings

pytestmark = pytest.mark.usefixtures("no_logged_errors")
PASSWORD = "only-mine-123"
COURSE = Path(__file__).parent / "stored/format-1.cotcourse"


@pytest.fixture
def start(server, home):
    yield lambda: lab_here(ModelSettings("m", server.url), shared=True, lecturer_password=PASSWORD)
    assert not any(PASSWORD.encode() in file.read_bytes() for file in home.iterdir() if file.is_file())


@pytest.fixture
def lab(start):
    with start() as running:
        yield running


def signed_in(url, password=PASSWORD, caller=None):
    caller = caller or Caller(url)
    caller.give("open-screen", screen="class")
    caller.give("sign-in", place="class", password=password, address="https://lab.example/week/")
    return caller


def sees(caller, view):
    return caller.when_done("questions", view)


def predict(caller, choice, lesson="steps"):
    caller.give("open-lesson", lesson=lesson)
    caller.give("predict", choice=str(choice), lesson=lesson)
    return sees(caller, "lesson")


def hand_in(caller, name, note=""):
    caller.give("open-screen", screen="class")
    caller.give("hand-in", {"class-name": name, "class-note": note}, "hand-in")
    return sees(caller, "classroom")


def workbook(lecturer):
    book = openpyxl.load_workbook(io.BytesIO(lecturer.give("download-class").content))
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    return {sheet.title: list(sheet.values)[1:] for sheet in book}


def test_the_tally_is_live_and_the_result_waits_for_the_reveal(lab):
    lecturer, first, second, late = signed_in(lab.url), *(Caller(lab.url) for _ in range(3))
    predict(lecturer, 1)  # a rehearsal, which is not counted and does not show
    lecturer.give("ask-class", lesson="steps")
    assert "Next to nothing It rises, to less than double It more than doubles 0 predictions" in sees(
        lecturer, "lesson"
    )
    assert "Your lecturer asks: What does" in sees(first, "alerts")
    assert "https://lab.example/week/?lesson=steps" in sees(lecturer, "lesson")
    assert "when the lecturer reveals it" in predict(first, 0)
    lecturer.look("questions", wait=True)
    assert "1 prediction from the class" in lecturer.text("lesson")
    predict(first, 2)
    predict(second, 2)
    first.give("explore-lesson")
    first.give("open-screen", screen="lessons")
    sees(first, "lesson-list")
    for part in ("80%", "predicted wrong", "predicted right", "tally-chart"):
        assert part not in "".join(first.heard + second.heard)
    lecturer.give("reveal-result", lesson="steps")
    second.look("questions", wait=True)
    tally = "Next to nothing 1 It rises, to less than double 0 It more than doubles ✓ right 1"
    assert all(part in second.text("lesson") for part in (tally, "✓ You predicted right", "80%"))
    assert "not counted" not in second.text("lesson")
    assert "has revealed the result: What does" in sees(first, "alerts")  # who had turned to the list
    first.give("open-lesson", lesson="steps")
    first.give("open-screen", screen="lessons")
    assert sees(first, "alerts") == sees(second, "alerts") == ""
    assert all(part in predict(late, 2) for part in (tally, "came after the reveal, so it was not counted"))
    lecturer.give("ask-class", lesson="steps", again="yes")
    assert 'data-action="predict"' in (sees(second, "lesson") and second.views["lesson"])


def test_hand_ins_and_lessons_outlast_a_restart_and_go_into_one_workbook(start, tmp_path):
    with start() as lab:
        lecturer, first, second = signed_in(lab.url), Caller(lab.url), Caller(lab.url)
        lecturer.upload("upload-course", COURSE.name, COURSE.read_bytes(), "course")
        lecturer.give("open-screen", screen="lessons")
        sees(lecturer, "lesson-list")
        lecturer.give("give-course", place="course")
        assert "The class now has 2 lessons" in sees(lecturer, "lesson-list")
        assert "Who adds best?" in predict(first, 0, "")
        predict(first, 2)
        first.give("close-lesson")
        only_one = {f"method:{name}": "" for name in ("zero-shot-cot", "retrieval", "random", "auto")}
        first.give("ask", {**only_one, "typed": "How many is 20 and 22?", "expected": "42"}, "one")
        first.when_done("compare", "ask-bar")
        assert "Give your name" in hand_in(first, " ")
        assert "Handed in as =1+1" in hand_in(first, "=1+1", "=SUM(A1:A9) secret")
        second.upload("upload-experiment", "home.cotlab", second.give("export-work", suffix=".cotlab").content, "work")
        assert "with 1 run" in sees(second, "work-panel")
        hand_in(second, ODD)
        assert not any(part in "".join(second.heard) for part in ("=1+1", "secret", "20 and 22"))
        first.http.post("lab/logout")
    with start() as lab:
        back = Caller(lab.url, ticket=lecturer.ticket)
        lecturer = signed_in(lab.url)
        assert "Hand-ins (2)" in sees(lecturer, "classroom")
        assert "<img src=x" not in lecturer.views["classroom"]
        sheets = workbook(lecturer)
        assert [(row[1], *row[3:]) for row in sheets["Hand-ins"]] == [
            ("=1+1", "=SUM(A1:A9) secret", 2, 1, 1),
            (ODD, None, 0, 0, 0),
        ]
        assert [row[3:] for row in sheets["Predictions"]] == [("Zero-Shot", "wrong"), ("It more than doubles", "right")]
        assert sheets["Runs"] == [
            (1, "=1+1", "1. How many is 20 and 22?", "Zero-Shot", "m", "live", 1, 1, 0, "finished")
        ]
        assert ("Who adds best?", "Zero-Shot", 1, "wrong") in sheets["Tally"]
        work = lab.registry.find(lecturer.ticket, is_owner=False).classroom.records.hand_ins()[0]
        (path := tmp_path / "work.cotlab").write_bytes(lecturer.give("download-hand-in", handIn=work.id).content)
        assert [run.name for run in open_experiment(path).runs] == ["=1+1: How many is 20 and 22?"]
        lecturer.give("open-hand-in", handIn=work.id)
        lecturer.when_done("compare", "work-panel")
        assert "=1+1: How many is 20 and 22?" in lecturer.text("runs")
        back.give("open-screen", screen="class")
        assert "Hand in your work" in sees(back, "classroom")
        lecturer.give("clear-class")
        assert set(map(len, workbook(lecturer).values())) == {0}


def test_a_student_gets_nothing_from_any_of_the_lecturers_commands(lab):
    owner, student = Caller(lab.url), Caller(lab.url)
    predict(owner, 0)
    hand_in(owner, "Private name", "Private note")
    classroom = lab.registry.find(owner.ticket, is_owner=False).classroom
    before = classroom.records.hand_ins()
    names = [name for name, work in _COMMANDS.items() if inspect.getmodule(work) is lecturers_commands]
    assert len(names) > 8
    for name in set(names) - {"sign-in"}:
        forged = {"is_lecturer": "on", "class-address": "http://127.0.0.1/"}
        reply = student.give(name, forged, "page", lesson="steps", handIn=before[0].id, password=PASSWORD)
        assert "X-Lab-File" not in reply.headers
        assert "Only the lecturer can do that" in sees(student, "alerts")
        student.upload(name, "x", b"x")
        assert "Only the lecturer can do that" in sees(student, "alerts")
    for screen in ("class", "lessons"):
        student.give("open-screen", screen=screen)
        student.look("questions")
    assert "Private" not in "".join(student.heard)
    assert (classroom.records.hand_ins(), classroom.records.polls()) == (before, {})


def test_guesses_are_limited_and_a_sign_in_ends_with_the_page(lab, monkeypatch):
    guesser = Caller(lab.url)
    said = [sees(signed_in(lab.url, guess, guesser), "classroom") for guess in (*"abcd", "", PASSWORD)]
    assert ["not the lecturer's password" in text for text in said] == [True] * 5 + [False]
    assert "too many wrong passwords" in said[-1]
    lecturer = signed_in(lab.url)
    assert "Hand-ins (0)" in sees(lecturer, "classroom")
    assert PASSWORD not in "".join(lecturer.heard) + lecturer.http.get("config").text
    monkeypatch.setattr(registry, "SECONDS_UNTIL_GONE", 0)
    lab.registry.let_go_of_absent()
    assert "Hand-ins" not in sees(lecturer, "classroom")
    monkeypatch.setattr("cot_ui.session.classroom._GUESSES_IN_ALL", 5)
    assert "too many wrong passwords" in sees(signed_in(lab.url), "classroom")


@pytest.mark.parametrize("passwords", [("short", ""), ("the-same-word", "the-same-word")])
def test_a_password_that_students_could_know_is_refused(passwords):
    with pytest.raises(InputError, match="COT_LAB_LECTURER_PASSWORD"):
        new_registry(lecturer_password=passwords[0], password=passwords[1])


def test_the_join_link_is_one_that_a_phone_can_open(monkeypatch):
    monkeypatch.setattr("cot_ui.session.join_link._network_address", lambda: "192.0.2.7")
    assert reachable("http://localhost:7860/") == "http://192.0.2.7:7860/"
    assert join_link(" https://lab.example?x=1#y", "steps") == "https://lab.example/?lesson=steps"
    for address in ("", "javascript:alert(1)", "http://me:word@lab.example", "http://[", "http://a b", "http://a:x"):
        with pytest.raises(InputError):
            join_link(address)
