"""A run stores replies. Its answers and marks follow the questions as they now are."""

from dataclasses import replace

import pytest
from helpers import ScriptedModel, atlas_of, carried_out, prompt_of, spec_on, sums
from sessions import TICKET, do, new_registry

import cot_core
from cot_core import QuestionSet
from cot_core.methods.registry import all_methods
from cot_core.runs.correction import Correction
from cot_core.runs.run import side_by_side
from cot_ui.session.showing import shown_run
from cot_ui.web import downloads, views  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_logged_errors")
FOR_BOTH = [name for name, method in all_methods().items() if {"number", "text"} <= set(method.answer_types)]
ONLY_AUTO = {**{f"method:{name}": "" for name in all_methods()}, "method:auto": "on", "count": "8"}


def eggs(prompt):
    """Right, in words that only the reader of numbers takes for the gold answer."""
    total = int(prompt.rpartition("What is ")[2].split()[0]) + 100
    if prompt.endswith("```python\n"):
        return f"ans = 'there are {total} eggs'"
    return f" there are {total} eggs." if prompt.endswith(" is") else f" We add. The answer is there are {total} eggs."


def sheet(name="eggs.csv", rows=range(8), off=0):
    """The column that looks like the gold answers holds a topic. Those of `total` are `off` by so much."""
    lines = "".join(f"What is {n} plus 100?,adding eggs,{n + 100 + off}\n" for n in rows)
    return name, f"question,answer,total\n{lines}".encode()


def copy(name="fixed.csv", rows=range(8), off=0):
    return name, sheet(name, rows, off)[1].replace(b"answer,total", b"topic,answer")


@pytest.fixture
def session(server):
    server.script = lambda body: eggs(prompt_of(body))
    lab = new_registry(server)
    yield lab.find(TICKET, is_owner=True)
    lab.close()


def right(run):
    return run.comparison.accuracy("auto").right


def test_every_methods_answers_are_read_again_when_the_type_changes():
    texts = [replace(question, answer_type="text", gold="adding") for question in sums()]
    atlas, quick = atlas_of(texts), {"samples": 2, "policy_epochs": 1, "policy_questions": 4, "batch_size": 2}
    run = carried_out(spec_on(atlas, FOR_BOTH, limit=3, **quick), atlas, ScriptedModel(eggs))
    assert {answer.correct for _, _, answer in run.results} == {False}
    corrected = Correction(QuestionSet("other", tuple(sums()))).of_run(run)
    assert {(name, a.answer) for name, _, a in corrected.results} == {(n, f"10{at}") for n in FOR_BOTH for at in "012"}
    assert corrected.answers["self-consistency"]["1"].solution.view.tally == [("101", 2)]
    assert {answer.correct for _, _, answer in side_by_side(corrected, run).results} == {True}
    assert Correction(atlas.question_set).of_run(corrected).answers == run.answers


def test_correcting_the_gold_column_reaches_runs_cards_single_questions_and_files(session, server, tmp_path):
    do(session, "upload-questions", {"k": "2"}, sheet())
    do(session, "run-comparison", ONLY_AUTO)
    do(session, "ask")
    run_id, calls = session.workspace.run, len(server.requests)
    assert right(shown_run(session)) == 0
    do(session, "correct-columns", {"role:gold": "total"})
    (tmp_path / "saved.cotlab").write_bytes(do(session, "export-work", suffix=".cotlab").download.make())
    saved = cot_core.open_experiment(tmp_path / "saved.cotlab")
    assert [right(run) for run in (shown_run(session), cot_core.open_run(run_id), *saved.runs[1:])] == [8, 8, 8, 1]
    assert all(demo.answer.isdecimal() for demo in session.workspace.cards.demos)
    for tab in ("demos", "compare"):
        page = str(views.draw(session, tab, {}))
        assert ("✓ right" in page, "✗ wrong" in page) == (True, False)
    assert len(server.requests) == calls
    do(session, "undo")
    assert (right(cot_core.open_run(run_id)), "eggs" in session.workspace.cards.demos[0].answer) == (0, True)


@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("fixed", [None, copy(), copy(rows=range(8, 0, -1))], ids=["column", "copy", "changed copy"])
def test_no_old_mark_stays_however_the_correction_comes(session, fixed, is_split):
    do(session, "upload-questions", {"k": "2"}, sheet())
    if is_split:
        do(session, "split-pool", {"test-size": "4"})
    do(session, "run-comparison", ONLY_AUTO)
    run_id = session.workspace.run
    do(session, "upload-questions" if fixed else "correct-columns", {"role:gold": "total"}, fixed)
    run, now = cot_core.open_run(run_id), {question.text for question in session.workspace.dataset.questions.questions}
    answers = [answer for answer in run.comparison.answers("auto") if answer.question.text in now]
    assert {answer.correct for answer in answers} == {True}
    assert {question.gold for question in run.spec.demo_pool.questions if question.text in now} <= {
        str(total) for total in range(100, 109)
    }


def test_a_quiz_without_its_key_or_another_set_corrects_nothing(session):
    do(session, "upload-questions", {"k": "2"}, copy())
    do(session, "run-comparison", ONLY_AUTO)
    run_id = session.workspace.run
    do(session, "upload-questions", file=("quiz.txt", "\n".join(question.text for question in sums(8)).encode()))
    do(session, "upload-questions", file=copy("other.csv", range(6, 14), off=1))
    assert right(cot_core.open_run(run_id)) == 8


def test_someone_elses_gold_answers_never_change_a_stored_run(session, server):
    other = new_registry(server, shared=True).find("b" * 32, is_owner=False)
    do(other, "upload-questions", {"k": "2"}, copy(off=1))
    do(session, "upload-questions", {"k": "2"}, copy())
    do(session, "run-comparison", ONLY_AUTO)
    run_id, saved = session.workspace.run, do(other, "export-work", suffix=".cotlab").download.make()
    do(session, "upload-experiment", file=("theirs.cotlab", saved))
    do(session, "paste-questions", pasted="What is 1 and 1?")
    do(session, "undo")
    assert right(cot_core.open_run(run_id)) == 8


def test_a_study_takes_the_corrected_gold_answers(session):
    def shown():
        return views.studies.finding(session) + do(session, "export-work", suffix=".html").download.make().decode()

    do(session, "upload-questions", {"k": "2"}, copy("wrong.csv", off=1))
    do(session, "run-study", {"study": "clusters"})
    assert shown().count("100% overall") == 2
    do(session, "upload-questions", file=copy())
    assert shown().count("against 0% overall") == 2


def test_a_recorded_run_is_marked_by_the_copy_that_is_open(session):
    questions = session.workspace.questions.questions
    rows = "".join(f'"{question.text}",-1\n' for question in questions)
    assert right(shown_run(session)) > 30
    do(session, "upload-questions", file=("mine.csv", f"question,answer\n{rows}".encode()))
    assert (shown_run(session).id, right(shown_run(session))) == ("recorded", 0)
