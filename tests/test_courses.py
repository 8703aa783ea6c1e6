"""A lecturer's own lessons, and the course file."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from helpers import ODD, sums_csv
from hypothesis import given, settings
from hypothesis import strategies as st
from sessions import TICKET, do, make_lesson, new_registry

from cot_core import InputError
from cot_core.lessons.course_file import open_course
from cot_core.lessons.readings import recorded_evidence
from cot_core.models.local.model import LocalModel
from cot_core.models.protocol import Reply
from cot_core.questions.table import MAX_BYTES
from cot_ui.cli.main import main
from cot_ui.session.hosting import Hosting
from cot_ui.session.lesson_form import POLL, lesson_form
from cot_ui.settings import ModelSettings
from cot_ui.web import views

pytestmark = pytest.mark.usefixtures("no_logged_errors")
STORED = Path(__file__).parent / "stored/format-1.cotcourse"
ONLY_TWO = {f"method:{name}": "" for name in ("retrieval", "random", "auto")}


@pytest.fixture
def session(server):
    registry = new_registry(server)
    yield registry.find(TICKET, is_owner=True)
    registry.close()


def saved(session):
    return do(session, "download-course").download.make()


def with_document(change):
    """The stored course, with its document changed."""
    with zipfile.ZipFile(STORED) as old, zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == "course.json" else old.read(name))
    return data.getvalue()


def test_a_run_becomes_a_lesson_that_another_lab_shows_with_no_model(session, server):
    table = sums_csv(8).replace("answer\n", "answer,pupil\n").replace("100\n", "100,PRIVATE\n")
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", table.encode()))
    do(session, "run-comparison", {**ONLY_TWO, "method:few-shot": "on"})
    texts = dict.fromkeys(("title", "introduction", "question", "explanation"), f"{ODD} {{questions}}")
    make_lesson(session, {**texts, "options": f" {ODD}\n\nNo ", "answer": "No", "column-0": "", "example": "3"})
    file, asked = saved(session), len(server.requests)
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        assert not any(b"PRIVATE" in archive.read(name) for name in archive.namelist())

    other = new_registry(shared=True).find("b" * 32, is_owner=False)
    do(other, "upload-course", file=("mine.cotcourse", file))
    do(other, "open-lesson")
    do(other, "predict", choice="1")
    shown = views.lessons.lesson(other)
    assert all(part in shown for part in ("✓ You predicted right", "recorded · m", "{questions}", "&lt;img src=x"))
    assert "<img src=x" not in shown + views.lessons.lesson_list(other) + views.frame.ways(other)
    evidence = recorded_evidence(other.state.course.lessons[0])
    assert [(bar.label, bar.rate.right) for bar in evidence.bars] == [("Zero-Shot-CoT", 8), ("Few-Shot", 8)]
    assert evidence.question.id == "3"
    do(other, "explore-lesson")
    assert ("Accuracy on 8 questions" in views.compare.results(other), other.runs.summaries()) == (True, [])
    do(other, "overrule-mark", run=other.workspace.run, variant="few-shot", question="3", mark="wrong")
    assert [run.name[:7] for run in other.runs.summaries()] == ["My copy"]
    assert (evidence.material.run.comparison.accuracy("few-shot").right, len(server.requests)) == (8, asked)


def test_the_form_offers_the_answer_that_the_data_bear_out(session):
    do(session, "make-lesson", run="recorded")
    form = lesson_form(session)
    assert form.values["answer"] == "There is no clear winner"
    do(session, "", {f"{form.prefix}column-{at}": "" for at in (2, 3, 4)})
    assert (lesson_form(session).values["answer"], len(lesson_form(session).options)) == ("Zero-Shot-CoT", 3)


@pytest.mark.parametrize(
    ("typed", "refusal"),
    [
        ({"explanation": " "}, "The explanation is empty"),
        ({"title": "x" * 121}, "121 characters, and can have 120"),
        ({"options": "One"}, "from 2 to 8 options"),
        ({"options": "One\nOne"}, "Two options are the same"),
        ({"options": "One\nTwo"}, "Choose the right option"),
        ({"question": "a\x00b"}, "not text"),
        ({f"column-{at}": "" for at in range(5)}, "Tick at least one column"),
    ],
)
def test_a_form_that_is_wrong_says_why_and_keeps_its_text(session, typed, refusal):
    with pytest.raises(AssertionError):
        make_lesson(session, {"introduction": "Mine", **typed})
    assert refusal in session.jobs.notices["test"].text
    assert (session.state.course.lessons, lesson_form(session).values["introduction"]) == ((), "Mine")


def test_lessons_are_changed_moved_removed_and_brought_back_and_outlast_a_restart(session, server):
    do(session, "upload-course", file=(STORED.name, STORED.read_bytes()))
    first, second = session.state.course.lessons
    make_lesson(session, {"title": "Changed?", "answer": POLL}, lesson=first.name)
    do(session, "move-lesson-up", lesson=second.name)
    do(session, "remove-lesson", lesson=first.name)
    again = new_registry(server).find(TICKET, is_owner=True)
    assert [lesson.name for lesson in again.state.course.lessons] == [second.name]
    do(again, "undo", {"lesson-course-title": "Week 2"})
    course = open_course(Path("saved"), saved(again))
    assert (course.title, [(each.name, each.title, each.answer) for each in course.lessons]) == (
        "Week 2",
        [(second.name, second.title, second.answer), (first.name, "Changed?", None)],
    )


def test_the_stored_course_opens_whole_and_can_be_named_on_the_command_line():
    hosting = Hosting.from_environment(ModelSettings(), shared=True, course=STORED)
    sums, magnets = hosting.course.lessons
    assert (hosting.course.title, sums.title, sums.options[sums.answer]) == ("Week 1", "Who adds best?", "Neither")
    assert [(bar.rate.right, bar.rate.total) for bar in recorded_evidence(sums).bars] == [(4, 4), (4, 4)]
    assert [sample.answer.origins for sample in recorded_evidence(magnets).samples] == [["recorded"]] * 2
    visitor = new_registry(shared=True, course=hosting.course).find(TICKET, is_owner=False)
    do(visitor, "arrive", lesson=magnets.name)
    assert 'class="pictured"' in views.lessons.lesson(visitor)


@pytest.mark.parametrize(
    ("file", "refusal"),
    [
        (lambda: STORED.read_bytes()[:-99], "damaged"),
        (lambda: b"", "damaged"),
        (lambda: STORED.with_name("format-2.cotlab").read_bytes(), "not a course"),
        (lambda: with_document(lambda text: text.replace('"format": 1', '"format": 2')), "newer version"),
        (lambda: with_document(lambda text: text.replace("Who adds best?", "x" * 200)), "can have 120"),
        (lambda: with_document(lambda text: text.replace("Who adds best?", r"\\ud800")), "damaged|not text"),
        (lambda: with_document(lambda text: text.replace("who-adds-best-", "steps?")), "damaged"),
        (lambda: with_document(lambda text: text + " " * 300_000_000), "unpacks to more than 300 MB"),
        (lambda: bytes(MAX_BYTES + 1), "larger than 50 MB"),
    ],
)
def test_a_damaged_or_oversized_file_gets_a_clear_refusal(file, refusal, tmp_path):
    (path := tmp_path / "bad.cotcourse").write_bytes(file())
    with pytest.raises(InputError, match=f"^bad.cotcourse.*({refusal})"):
        open_course(path)


def test_a_bad_course_ends_the_start_and_the_deployment(tmp_path, capsys):
    (path := tmp_path / "bad.cotcourse").write_text("no zip")
    for command in ([], ["deploy", "me/lab", "--dry-run"]):
        assert main([*command, "--course", str(path)]) == 2
        assert "bad.cotcourse is not a course" in capsys.readouterr().err


@settings(max_examples=60)
@given(st.data())
def test_a_course_with_any_value_changed_is_refused_or_can_be_drawn(data):
    def change(text):
        document = json.loads(text)
        name = data.draw(st.sampled_from([key for key, blob in document["shared"].items() if blob[2:8] in kinds]))
        record = json.loads(document["shared"][name])
        (values,) = record.values()
        at = data.draw(st.integers(0, len(values) - 1))
        values[at] = data.draw(st.sampled_from([None, "", ODD, -1, 99, [], [ODD, "b"], {"map": [["x", "y"]]}]))
        document["shared"][name] = json.dumps(record)
        return json.dumps(document)

    kinds = ("Lesson", "Materi", "Pictur")
    try:
        course = open_course(Path("changed"), with_document(change))
    except InputError:
        return
    for lesson in course.lessons:
        assert "<img src=x" not in "".join(views.lessons.evidence_html(recorded_evidence(lesson)))


def test_a_run_on_pictures_becomes_a_lesson_with_its_picture_and_runs_again(session, monkeypatch):
    def submit(model, request, listen, cancelled):
        is_caption = "Describe" in request.transcript
        text = " some bars." if is_caption else "I see it." if request.images else "I guess."
        listen(Reply("AB"[bool(request.images)] if request.options else text, "stop", "glancing"))

    monkeypatch.setattr(LocalModel, "submit", submit)
    do(session, "vary-picture")
    make_lesson(session, {}, picture=session.work.picture.id)
    before = views.lessons.lesson(session)
    assert ('class="pictured"' in before, "I see it." in before) == (True, False)
    do(session, "predict", choice="0")
    shown = views.lessons.lesson(session)
    assert all(part in shown for part in ("I see it.", "(Picture: The image shows some bars.)", "recorded · glancing"))
    assert shown.count('class="pictured"') == 2  # its own, and the other
    do(session, "run-lesson-live")
    assert "live · glancing" in views.lessons.lesson(session)
    do(session, "show-recording")
    assert do(session, "explore-lesson").tab == "multimodal"
    assert "recorded · glancing" in views.multimodal.picture_answers(session)
