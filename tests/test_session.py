"""A visitor's work outlasts their other actions, a restart, and the lab's tidying."""

import shutil
import threading
import time

import pytest
from helpers import ROOT, adder, prompt_of, sums_csv
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sessions import TICKET, do, finish, new_registry

import cot_core
from cot_core import ModelSpec
from cot_core.methods.registry import all_methods
from cot_core.store.work import Upload
from cot_ui.session import registry
from cot_ui.session.commands import Given, dispatch
from cot_ui.session.commands.demos import draft_name
from cot_ui.session.commands.dispatch import _COMMANDS
from cot_ui.session.commands.work import TABS
from cot_ui.web import downloads, views  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_logged_errors")
STORED, MAGNETS = ROOT / "tests/stored", ROOT / "assets/images/magnets.png"


@pytest.fixture
def session(server):
    lab = new_registry(server)
    yield lab.find(TICKET, is_owner=True)
    lab.close()


def edit(session, slot, text):
    demo = session.workspace.cards.selections[slot].demo
    do(session, "edit-card", {draft_name(demo, "rationale"): text}, slot=str(slot))


def rationales(session):
    return [demo.rationale for demo in session.workspace.cards.demos]


def work_a_while(session):
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(3).encode()))
    do(session, "add-column", {"column-name": "Mine", "column-trigger": "Go on.", "column-system": "Be brief."})
    do(session, "run-comparison", {"count": "2"})
    edit(session, 0, "My own words.")
    do(session, "overrule-mark", run=session.workspace.run, variant="auto", question="1", mark="wrong")
    do(session, "ask", {"typed": "How many is 20 and 22?", "expected": "42"})
    do(session, "run-study", {"study": "clusters"})
    do(session, "upload-image", file=("photo.png", MAGNETS.read_bytes()))
    on_the_server = {"vision-model": "m", "vision-on-server": "on"}
    do(session, "run-both-stages", {"image-question": "Do they attract?", **on_the_server})


def check_the_work(session):
    runs = {
        summary.kind: session.run(summary.id) for summary in reversed(session.runs.summaries()) if not summary.study
    }
    assert (session.workspace.dataset.questions.name, rationales(session)[0]) == ("sums.csv", "My own words.")
    assert runs["comparison"].spec.variant("Mine").prompt.system == "Be brief."
    assert runs["comparison"].answers["auto"]["1"].overruled is False
    assert runs["question"].comparison.rows[0].answers["auto"].answer == "42"
    assert ([column.name for column in session.work.columns], len(session.runs.studies("clusters"))) == (["Mine"], 1)
    picture = session.work.picture
    assert (picture.name, picture.question.text, picture.state) == ("photo.png", "Do they attract?", "finished")
    assert all(views.draw(session, tab, {})[1] for tab in TABS)


def test_a_comparison_turns_to_a_question_that_it_asks(server):
    session = new_registry(server).find(TICKET, is_owner=True)
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(6).encode()))
    do(session, "select-question", position="5")
    do(session, "run-comparison", {"count": "1", "order": "first"})
    assert (session.workspace.selected, "Not answered yet" in views.compare.columns(session)) == (0, False)


def test_all_of_the_work_outlasts_a_restart_and_travels_in_a_file_and_a_report(session, server):
    server.script = lambda body: adder(prompt) if isinstance(prompt := prompt_of(body), str) else "They repel."
    work_a_while(session)
    check_the_work(new_registry(server).find("b" * 32, is_owner=True))
    saved, report = (do(session, "export-work", suffix=suffix).download.make() for suffix in (".cotlab", ".html"))
    other = new_registry(server, shared=True).find("c" * 32, is_owner=False)
    do(other, "upload-experiment", file=("mine.cotlab", saved))
    check_the_work(other)
    for part in ("My own words.", "How many is 20 and 22?", "Do they attract?", "data:image/webp", "Be brief."):
        assert part in report.decode()


def test_format_1_of_the_database_opens_whole(home):
    shutil.copy(STORED / "format-1-lab.sqlite", home / "lab.sqlite")
    session = new_registry().find(TICKET, is_owner=True)
    assert not session.problem
    check_the_work(session)


@pytest.mark.parametrize("version", [2, 3])
def test_a_later_format_of_an_experiment_opens_whole(session, version):
    do(session, "upload-experiment", file=("mine.cotlab", (STORED / f"format-{version}.cotlab").read_bytes()))
    check_the_work(session)


def test_opening_a_file_adds_to_the_work_and_can_be_undone(session):
    edit(session, 0, "Mine.")
    do(session, "upload-experiment", file=("old.cotlab", (STORED / "format-1.cotlab").read_bytes()))
    assert (rationales(session)[0], len(session.runs.studies("clusters"))) == ("My own words.", 1)
    do(session, "undo")
    assert (rationales(session)[0], session.work.written) == ("Mine.", {})


def test_work_comes_back_after_sliding_through_many_values_of_k(session):
    edit(session, 0, "Mine.")
    for k in (*range(9, 45), 8):
        do(session, "recluster", {"k": str(k)})
    assert rationales(session)[0] == "Mine."


def test_building_again_keeps_an_edit_and_other_visitors_never_see_it(session, server):
    edit(session, 0, "Mine.")
    do(session, "build-demos")
    assert [text[:5] for text in rationales(session)[:2]] == ["Mine.", "Let's"]
    assert "Adding them" in session.workspace.cards.built[0].demo.rationale
    assert "Mine." not in rationales(new_registry(server).find("b" * 32, is_owner=False))


def test_after_a_change_of_model_every_method_gets_the_new_models_rationales(session):
    do(session, "run-comparison", {"count": "1"})
    authors = session.run(session.workspace.run).authors
    assert [authors[name] for name in ("retrieval", "random", "auto")] == ["m"] * 3
    assert set(session.workspace.cards.authors) == {session.state.model}


def test_a_late_result_lands_on_the_questions_that_it_was_started_for(session, server):
    released, started_on = server.hold(lambda body: "A: The answer" in prompt_of(body)), session.workspace
    dispatch(session, "run-comparison", {"count": "1", "method:auto": ""}, Given())
    running = session.jobs.running["many"]
    dispatch(session, "upload-questions", {}, Given(file=Upload("sums.csv", sums_csv(3).encode())))
    assert session.jobs.running["questions"].done.wait(120)
    released.set()
    assert running.done.wait(120)
    assert (session.workspace.run, session.run(session.workspace_like(started_on).run).state) == (None, "finished")


def test_the_command_line_sees_the_pages_runs(session):
    do(session, "run-comparison", {"count": "1"})
    assert [run.id for run in cot_core.list_runs()] == [session.workspace.run]


def test_an_absent_visitors_run_stops_and_their_key_goes_but_the_owners_stay(server, monkeypatch):
    lab, _ = new_registry(server), server.hold()
    owner, visitor = lab.find(TICKET, is_owner=True), lab.find(TICKET, is_owner=False)
    for each in (owner, visitor):
        each.keys["somewhere"] = "secret"
        dispatch(each, "run-comparison", {}, Given())
    monkeypatch.setattr(registry, "SECONDS_UNTIL_GONE", 0)
    lab.let_go_of_absent()
    assert [("many" in each.jobs.running, bool(each.keys)) for each in (owner, visitor)] == [
        (True, True),
        (False, False),
    ]
    lab.close()


def test_a_shared_session_ends_after_the_stated_time_with_its_runs(server):
    lab = new_registry(server, shared=True, hours_kept=2)
    early, late = (lab.find(letter * 32, is_owner=False) for letter in "ab")
    for each, hours in ((early, 2.1), (late, 1.9)):
        do(each, "ask", {"typed": "How many is 1 and 2?"})
        each.seen = time.time() - hours * 3600
    lab.tidy()
    again = [lab.find(letter * 32, is_owner=False) for letter in "ab"]
    assert [(len(each.runs.summaries()), "typed" in each.work.fields) for each in again] == [(0, False), (1, True)]


def test_a_run_from_a_file_cannot_send_anything_to_a_server_that_was_not_applied(session):
    do(session, "upload-experiment", file=("mine.cotlab", (STORED / "format-2.cotlab").read_bytes()))
    run = session.run(session.workspace.run)
    assert run.spec.variants[0].model not in (ModelSpec(), session.state.model)
    assert dispatch(session, "extend-run", {}, Given({"run": run.id})).failed
    assert "Apply that under Model first" in session.jobs.notices["page"].text


_SLOW = ("pick-sample", "apply-model", "run-study", "run-lesson-live", "run-both-stages", "leave")
_SLOW += ("vary-picture",)
_VALUES = ["", "0", "1", "-1", "9" * 30, "recorded", "auto", "²", "a b c", "steps", "right", ".csv"]
_DATA = [
    "slot",
    "position",
    "run",
    "key",
    "question",
    "variant",
    "value",
    "lesson",
    "choice",
    "column",
    "suffix",
    "row",
]
_FIELDS = ["k", "seed", "count", "typed", "expected", "typed-type", "max_words", "temperature", "base", "column-k"]
_FIELDS += [
    "grid-start",
    "cases",
    "lesson-source",
    "study",
    "study-seeds",
    "model-place",
    "author",
    "test-size",
    "picked",
]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(set(_COMMANDS) - set(_SLOW))),
    st.dictionaries(st.sampled_from(_FIELDS), st.sampled_from(_VALUES), max_size=2),
    st.dictionaries(st.sampled_from(_DATA), st.sampled_from(_VALUES), min_size=6),
    st.sampled_from(["questions", "demos", "compare", "multimodal"]),
)
def test_any_command_with_any_input_works_or_gets_a_plain_error(session, action, drafts, data, tab):
    dispatch(session, action, {"count": "1", **drafts}, Given(data))
    drawn = views.draw(session, tab, {})[1]
    finish(session)
    assert not any("cannot be drawn" in markup for _, markup in drawn.values())
    assert not any("went wrong" in notice.text for notice in session.jobs.notices.values())
    with session.changing():
        session.set_fields(dict.fromkeys(drafts))


def test_missing_kernels_are_told_only_while_the_model_runs_here(session, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr("shutil.which", lambda program: None)
    visitors = session, new_registry(shared=True).find("b" * 32, is_owner=False)
    assert ["no 8-bit kernels" in views.frame.model_panel(each) for each in visitors] == [False, True]


def test_a_demonstration_whose_call_failed_is_not_shown_as_wrong_and_a_first_build_has_nothing_to_undo(session, server):
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(3).encode()))
    do(session, "build-demos")
    assert [undo.label for undo in session.state.undo] == ["sums.csv replaced Word problems."]
    server.limited = {"What is 2 plus"}
    session.set_state(reuse=False)
    do(session, "ask")
    columns = views.compare.columns(session)
    assert ("! failed" in columns, "✗ wrong" in columns, 'class="cross"' in columns) == (True, False, False)


def ask_with_no_cards_until(session, server, is_reached):
    """Auto-CoT's candidates get their rationales, and then wait for their answers."""
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(3).encode()))
    released = server.hold(lambda body: "20 and 22" not in prompt_of(body) and "Therefore" in prompt_of(body))
    ticks = {f"method:{name}": "" for name in all_methods()} | {"method:zero-shot": "on", "method:auto": "on"}
    reached = threading.Event()
    session.listeners.add(lambda: (job := session.jobs.running.get("one")) and is_reached(job) and reached.set())
    dispatch(session, "ask", ticks | {"typed": "How many is 20 and 22?"}, Given({}, "test"))
    assert reached.wait(60)
    columns = views.compare.columns(session)
    released.set()
    finish(session)
    return columns


def test_no_column_waits_for_the_cards_and_they_cost_no_further_call(session, server):
    early = ask_with_no_cards_until(session, server, lambda job: job.preview and job.preview[0].counts[0])
    assert (early.count("<b>42</b>"), early.count("Waiting for the model")) == (1, 1)
    (answer,) = session.run(session.state.focus[0]).answers["auto"].values()
    assert [demo.rationale for demo in answer.demos] == rationales(session) and len(answer.demos) == 2
    prompts = [prompt_of(body) for _, body in server.requests]
    assert len(prompts) == len(set(prompts))


def test_the_columns_can_be_drawn_while_a_question_waits_for_its_cards(session, server):
    session.set_state(reuse=False)
    early = ask_with_no_cards_until(session, server, lambda job: job.status.endswith("clusters. Calls: 2"))
    assert "Not answered yet" in early and len(rationales(session)) == 2
