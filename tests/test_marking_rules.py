"""A run that is marked within a tolerance, or by a judging model."""

from dataclasses import replace

import pytest
from helpers import ODD, FakeServer, ScriptedModel, atlas_of, carried_out, prompt_of, spec_on
from hypothesis import given
from hypothesis import strategies as st
from sessions import TICKET, do, new_registry

import cot_core
from cot_core import InputError, Marking, ModelSpec, Question, QuestionSet
from cot_core.models.protocol import Reply
from cot_core.runs.marking import Judgement
from cot_core.store.exports import as_csv
from cot_ui.session.words import marking_facts
from cot_ui.web import views

QUIZ = (
    "question,answer\nWhich city is the Big Apple?,New York\nWhich city is eternal?,Rome\nWhich has a Louvre?,Paris\n"
)
REPLIES = {"Apple": "NYC", "eternal": "Milan", "Louvre": "Paris"}


def answering_and_judging(prompt):
    if "<reply>" in prompt:
        return f"It is the same city. {ODD}\n**Verdict: right**" if "NYC" in prompt else "Another city.\nVerdict: wrong"
    return next(f" {reply}." for word, reply in REPLIES.items() if word in prompt)


@pytest.fixture
def quiz(server, tmp_path):
    server.script = lambda body: answering_and_judging(prompt_of(body))
    (tmp_path / "q.csv").write_text(QUIZ)
    return "compare", tmp_path / "q.csv", "--methods", "zero-shot", "--model", "m", "--base-url", server.url


@pytest.mark.parametrize(
    ("output", "gold", "kind", "right"),
    [
        ("105", "100", "number", True),
        ("95", "100", "number", True),
        ("105.1", "100", "number", False),
        ("-9.6", "-10", "number", True),
        ("0.01", "0", "number", False),
        ("The answer is 61%.", "62%", "text", True),
        ("The answer is 61 kg.", "62 m", "text", False),
        ("The answer is 9 March.", "9 October", "text", False),
    ],
)
def test_a_number_is_right_within_the_tolerance(output, gold, kind, right):
    assert cot_core.score(output, gold, kind, tolerance=0.05)[1] is right
    assert not cot_core.score(output, gold, kind)[1]


@pytest.mark.parametrize("tolerance", [-0.1, 5, float("nan"), "5%"])
def test_a_tolerance_is_a_share(tolerance):
    with pytest.raises(InputError, match="must be a share"):
        Marking(tolerance)


def test_a_stored_run_names_its_rule_and_is_marked_again_with_no_call(lab, server, tmp_path):
    (tmp_path / "q.csv").write_text("question,answer\nWhat is 50 and 52?,100\nWhat is 50 and 60?,100\n")
    (tmp_path / "s.toml").write_text(
        'questions = "q.csv"\ntolerance = 0.05\n[[variants]]\nname = "a"\nmethod = "zero-shot"'
    )
    model = "--model", "m", "--base-url", server.url, "--no-cache"
    made = lab("run", tmp_path / "s.toml", *model)
    assert (lab("runs", made["run"])["methods"]["a"]["accuracy"], "within 5%" in made["marking"]["rule"]) == (0.5, True)
    again = lab("run", "--resume", made["run"], "--tolerance", "10%", *model)
    assert (again["methods"]["a"]["accuracy"], again["model_calls"]) == (1, 0)
    assert b"within 10%" in as_csv(cot_core.open_run(made["run"]))


def test_the_judge_sees_only_what_does_not_match_and_its_reason_is_kept(lab, server, quiz):
    made = lab(*quiz, "--judge", "big")
    rows = lab("runs", made["run"])["methods"]["zero-shot"]["rows"]
    assert [row["correct"] for row in rows] == [True, False, True]
    assert [row["judgement"] and row["judgement"]["reason"][:12] for row in rows] == [
        "It is the sa",
        "Another city",
        None,
    ]
    assert (made["marking"]["judge"], [body["model"] for _, body in server.requests].count("big")) == ("big", 2)
    assert not [body for _, body in server.requests if body["model"] == "m" and "Rome" in prompt_of(body)]


def test_the_key_does_not_go_to_a_judge_on_another_server(lab, quiz, monkeypatch):
    monkeypatch.setenv("COT_LAB_API_KEY", "sk-secret")
    with FakeServer() as other:
        other.script = lambda body: "Verdict: wrong"
        lab(*quiz, "--judge", "m", "--judge-base-url", other.url)
    assert [headers["Authorization"] == "Bearer sk-secret" for headers, _ in other.requests] == [False, False]


def test_a_judge_that_fails_or_gives_no_verdict_makes_no_wrong_answer(lab, server, quiz):
    usual = server.script
    server.script = lambda body: (
        usual(body) if body["model"] == "m" else (400, "no") if "NYC" in prompt_of(body) else "Hard to say."
    )
    made = lab(*quiz, "--judge", "big", "--no-cache")
    found = made["methods"]["zero-shot"]
    assert ([row["outcome"] for row in found["rows"]], found["n"]) == (["failed", "ungraded", "right"], 1)
    server.script = usual
    again = lab("run", "--resume", made["run"], "--no-cache")
    assert (again["state"], again["model_calls"]) == ("finished", 1)


def test_a_verdict_does_not_outlive_its_gold_answer_or_its_judge():
    atlas = atlas_of([Question("1", "Which city is the Big Apple?", "text", gold="New York")], 1)
    spec = replace(spec_on(atlas, ["zero-shot"]), marking=Marking(judge=ModelSpec("big")))
    run = carried_out(spec, atlas, ScriptedModel(answering_and_judging))
    corrected = run.on(QuestionSet("test", (replace(atlas.questions[0], gold="Boston"),)), None)
    runs = run, corrected, run.marked_by(Marking(judge=ModelSpec("other"))), run.marked_by(Marking())
    assert [(each.results[0][2].correct, each.state) for each in runs] == [
        (True, "finished"),
        (None, "unfinished"),
        (None, "unfinished"),
        (False, "finished"),
    ]


def test_python_takes_a_judge_beside_the_model():
    questions = QuestionSet("q", (Question("1", "Which city is the Big Apple?", "text", gold="New York"),))
    judge = ScriptedModel(lambda prompt: Reply("The same. Verdict: right", "stop", "big"))
    found = cot_core.compare(questions, ["zero-shot"], ScriptedModel(answering_and_judging), judge=judge)
    assert (found.answers("zero-shot")[0].judgement, len(judge.prompts)) == (Judgement(True, "The same."), 1)


def test_the_page_marks_a_run_again_and_shows_the_reason_as_text(server, quiz):
    registry = new_registry(server)
    session = registry.find(TICKET, is_owner=True)
    do(session, "upload-questions", {"k": "1"}, ("q.csv", QUIZ.encode()))
    others = dict.fromkeys((f"method:{name}" for name in ("zero-shot-cot", "retrieval", "random", "auto")), "")
    do(session, "run-comparison", others)
    do(session, "mark-again", {"judge": f"m {server.url}"}, run=session.workspace.run)
    assert "by m as the judge" in (results := views.compare.results(session)) and "1 of 2 judged right" in results
    do(session, "show-row", run=session.workspace.run, key="1")
    assert "Judged right.</b> It is the same city. &lt;img" in views.compare.columns(session)
    registry.close()


def test_a_set_of_mixed_types_says_what_each_figure_is_about():
    atlas = atlas_of([Question("1", "What is 1 and 1?", gold="3"), Question("2", "Name 5.", "text", gold="5")])
    facts = marking_facts(carried_out(spec_on(atlas, ["zero-shot"]), atlas).comparison, "zero-shot")
    assert facts == ["numbers 0/1", "text 1/1", "on the text answers alone, exact match 100%, F1 100%"]


@given(st.text(max_size=80), st.sampled_from(["right", "wrong"]), st.sampled_from(["Verdict: {}", "**Verdict:** {}."]))
def test_the_last_verdict_counts_whatever_comes_before(reason, verdict, form):
    reply = f'The reply says "Verdict: right". {reason}\n{form.format(verdict)}'
    assert Judgement.read(reply).is_right is (verdict == "right")
