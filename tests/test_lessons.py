"""The shipped lessons say what their data show, and can be run again."""

import re
from dataclasses import replace

import pytest
from helpers import prompt_of
from sessions import TICKET, do, new_registry

from cot_core.lessons.live import LIVE_QUESTIONS
from cot_core.lessons.readings import live_evidence, recorded_evidence
from cot_core.lessons.shipped import definitions, facts_of, first_example, shipped_lessons
from cot_ui.session.commands import Given, dispatch
from cot_ui.web import views

pytestmark = pytest.mark.usefixtures("no_logged_errors")
ENTRIES = {entry["name"]: entry for entry in definitions()["lesson"]}


@pytest.fixture
def session(server):
    registry = new_registry(server)
    yield registry.find(TICKET, is_owner=True)
    registry.close()


def disagreements(entry, material):
    """What the lesson says, and the material does not bear out."""
    lesson, facts = shipped_lessons()[entry["name"]], facts_of(entry, material)
    option = recorded_evidence(replace(lesson, material=material)).option
    return [claim for claim in entry["claims"] if not eval(claim, {}, facts)] + ["answer"] * (option != lesson.answer)


@pytest.mark.parametrize("name", ENTRIES)
def test_the_data_bear_out_the_answer_and_the_explanation(name):
    entry, lesson = ENTRIES[name], shipped_lessons()[name]
    assert entry["claims"]
    assert disagreements(entry, lesson.material) == []
    assert not re.search(r"(?<!:\.)\d", entry["introduction"] + entry["explanation"]), (
        "a figure must come from the data"
    )
    assert lesson.title.endswith("?")
    assert "example" not in entry or recorded_evidence(lesson).question.id == entry["example"]


@pytest.mark.parametrize(
    ("name", "swapped"),
    [("steps", "zero-shot-cot"), ("written", "manual-cot"), ("examples", "auto"), ("chance", "manual-cot")],
)
def test_other_data_would_be_noticed(name, swapped):
    material = shipped_lessons()[name].material
    run = replace(material.run, answers={**material.run.answers, swapped: material.run.answers["zero-shot"]})
    assert "answer" in disagreements(ENTRIES[name], replace(material, run=run))


def test_the_first_screen_and_the_examples_show_what_their_words_say():
    def marks(name):
        return [sample.answer.correct for sample in recorded_evidence(shipped_lessons()[name]).samples]

    assert [sample.answer.correct for sample in first_example()] == [False, True]
    assert marks("steps") == marks("written") == marks("similarity") == [False, True]
    assert recorded_evidence(shipped_lessons()["similarity"]).samples[0].remark.endswith("became 12 + 12 = 24.")
    steps = recorded_evidence(lesson := shipped_lessons()["wrong-step"]).exhibits
    assert tuple(label for label, _ in steps) == lesson.options


@pytest.mark.parametrize(
    ("link", "name"),
    [
        *zip(
            "12345678",
            ("steps", "written", "similarity", "diversity", "examples", "voting", "vision", "chance"),
            strict=True,
        ),
        (" Chance", "chance"),
    ],
)
def test_links_that_were_given_out_still_open_their_lesson(session, link, name):
    do(session, "arrive", lesson=link)
    assert (session.state.screen, session.state.lesson) == ("lesson", name)


def test_a_link_to_no_lesson_leads_to_the_list(session):
    assert dispatch(session, "arrive", {}, Given({"lesson": "<b>"})).tab == "questions"
    assert "There is no lesson “&lt;b&gt;”" in views.lessons.lesson(session)
    assert "Is the difference real?" in views.lessons.lesson_list(session)


def test_nothing_of_the_result_is_sent_before_a_prediction_and_the_first_one_stands(session):
    # An option that the lesson had once, and a lesson that the lab had once.
    session.set_work(predictions={"steps": "It adds a few points", "spoiling": "It collapses"})
    do(session, "open-lesson", lesson="steps")
    assert not re.search("80%|Why|✓|✗", views.lessons.lesson(session))
    assert dispatch(session, "explore-lesson", {}, Given()).failed
    for choice in "02":
        dispatch(session, "predict", {}, Given({"choice": choice}))
    assert "✗ Not this time" in (shown := views.lessons.lesson(session))
    assert 'aria-label="predicted wrong"' in shown and "predicted right" not in shown
    do(session, "forget-predictions")
    do(session, "predict", choice="2")
    assert "✓ You predicted right" in views.lessons.lesson(session)


@pytest.mark.parametrize("name", [name for name in ENTRIES if name != "vision"])
def test_a_live_run_asks_every_arm_of_one_model(session, server, name, monkeypatch):
    for module in ("cot_core.lessons.live", "cot_ui.session.commands.lessons"):
        monkeypatch.setattr(f"{module}.LIVE_QUESTIONS", 2)
    monkeypatch.setattr("cot_core.methods.conditions._FEWEST_TRIES", 4)
    monkeypatch.setattr("cot_core.methods.conditions._TRIES_FOR_EACH", 1)
    lesson = shipped_lessons()[name]
    do(session, "open-lesson", lesson=name)
    do(session, "predict", choice="0")
    do(session, "run-lesson-live")
    evidence = session.evidence[lesson]
    demos = [demo for answer in evidence.answers for demo in answer.demos if demo.chain]
    calls = [call for each in (*evidence.answers, *(demo.chain for demo in demos)) for call in each.calls]
    assert {(call.reply.model, call.reply.origin) for call in calls} == {("m", "live")}
    assert name == "diversity" or len(evidence.bars) == len(recorded_evidence(lesson).bars)
    assert "This is your live run" in views.lessons.lesson(session)
    tab = do(session, "explore-lesson").tab
    assert "live · m" in views.draw(session, tab, {})[1]["results" if tab == "compare" else "finding"][1]


def test_the_shipped_weights_still_do_what_the_lesson_on_vision_says(session):
    lesson = shipped_lessons()["vision"]
    do(session, "open-lesson", lesson="vision")
    do(session, "predict", choice="0")
    do(session, "run-lesson-live")
    assert disagreements(ENTRIES["vision"], session.evidence[lesson].material) == []
    assert do(session, "explore-lesson").tab == "multimodal"
    assert [answer.origins for _, _, answer in session.work.picture.results] == [["live"], ["live"]]


def test_a_live_run_with_failed_answers_leaves_the_recording(session, server):
    server.script = lambda body: (400, "too long") if "step by step" in prompt_of(body) else " 3."
    do(session, "open-lesson", lesson="steps")
    do(session, "predict", choice="0")
    with pytest.raises(AssertionError):
        do(session, "run-lesson-live")
    assert "so the recording is shown" in session.jobs.notices["lesson"].text
    assert (session.evidence, len(server.requests) >= 2 * LIVE_QUESTIONS) == ({}, True)


def test_a_live_run_that_comes_out_otherwise_is_read_as_such():
    lesson = shipped_lessons()["steps"]
    run = lesson.material.run
    level = replace(run, answers={**run.answers, "zero-shot": run.answers["zero-shot-cot"]})
    evidence = live_evidence(lesson, replace(lesson.material, run=level))
    assert (lesson.options[evidence.option], evidence.sentence.count("80%")) == ("Next to nothing", 2)


def test_the_lesson_on_vision_does_not_say_which_rationale_had_the_picture_until_the_guess(session):
    do(session, "open-lesson", lesson="vision")
    before = views.lessons.lesson(session)
    assert all(text in before for text in ("north and north", "north and south"))
    assert not re.search("<img|, with(out)? the picture|Correct answer", before)
    do(session, "predict", choice="0")
    assert re.search(
        "predicted right.*<img.*Rationale A, without the picture", views.lessons.lesson(session), re.DOTALL
    )


def test_a_prediction_that_was_stored_under_an_options_first_wording_still_counts(session):
    session.set_work(predictions={"examples": "It stays about level"})
    do(session, "open-lesson", lesson="examples")
    assert "You predicted right:</b> It stays about the same" in views.lessons.lesson(session)
