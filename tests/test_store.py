"""Stored data, and what is exported from it. A file in tests/stored is never made anew: it stands for users' own."""

import csv
import io
import json
import runpy
import shutil
import sqlite3
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace

import openpyxl
import pytest
from helpers import ODD, ROOT, ScriptedModel, adder, sums
from hypothesis import given, settings
from hypothesis import strategies as st

import cot_core
from cot_core import DemoSettings, InputError, MethodSettings, ModelSpec, Question, QuestionSet, Rules, RunSpec, Variant
from cot_core.methods.registry import all_methods
from cot_core.store.database import open_database
from cot_core.store.experiment import Experiment
from cot_core.store.experiment_file import save_experiment
from cot_core.store.runs import RunStore
from cot_core.studies.conducting import finding_of
from cot_ui.session.opening import opening_work
from cot_ui.web.views.report import EXPORTS

STORED = ROOT / "tests/stored"
FORMAT_1 = STORED / "format-1.cotlab"
FOR_NUMBERS = [name for name, method in all_methods().items() if "number" in method.answer_types]


def experiment_on(questions, server, methods, key=""):
    given = {"settings": MethodSettings(samples=2), "demonstrations": DemoSettings(2)}
    variants = [Variant(name, name, ModelSpec("m", server.url), **given) for name in methods]
    run = cot_core.run(RunSpec(QuestionSet("mine", tuple(questions)), None, variants, 3, True), keys={server.url: key})
    work = opening_work()
    return Experiment(replace(work, workspaces=(replace(work.workspace, run=run.id),)), (run,))


def rewritten(tmp_path, change, source=FORMAT_1):
    with (
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(tmp_path / "changed.cotlab", "w", zipfile.ZIP_DEFLATED, 1) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == "experiment.json" else old.read(name))
    return tmp_path / "changed.cotlab"


def test_a_format_1_cache_still_answers_every_method(home):
    shutil.copy(STORED / "format-1-replies.sqlite", home / "replies.sqlite")
    model, quick = cot_core.open_model("m", base_url="http://127.0.0.1:1/v1"), {"batch_size": 1, "policy_epochs": 1}
    questions = QuestionSet("sums", tuple(sums()))
    released = """zero-shot zero-shot-cot retrieval random auto few-shot manual-cot equation-only dots-only
        rationale-after self-consistency complexity least-to-most program streaming prompt-pg""".split()  # noqa: SIM905
    found = cot_core.compare(questions, released, model, limit=2, k=2, settings=MethodSettings(2, **quick))
    assert (set(found.calls), found.failures()) == ({"cached"}, {})


def test_a_format_1_file_keeps_the_questions_that_were_asked_alone():
    experiment = cot_core.open_experiment(STORED / "format-1-recorded.cotlab")
    assert [(run.kind, len(run.comparison.rows)) for run in experiment.runs] == [
        ("comparison", 6),
        *[("question", 1)] * 2,
    ]
    assert experiment.work.workspace.cards.selections[0].demo.source == "spoiled"


def test_a_stored_run_opens_as_it_was_made(server):
    server.script = lambda body: f"{ODD} \U0001f600 ```python\nans = 100\n``` The answer is 100."
    made = experiment_on(sums(), server, FOR_NUMBERS).run
    opened = cot_core.open_run(made.id)
    assert (opened.spec, opened.answers, opened.clusters) == (made.spec, made.answers, made.clusters)


def test_one_owner_cannot_open_or_change_anothers_run(server):
    run, other = experiment_on(sums(), server, ["zero-shot"]).run, RunStore(owner="someone else")
    for attempt in (other.open, other.delete, lambda run_id: other.rename(run_id, "mine now")):
        with pytest.raises(InputError, match="There is no run"):
            attempt(run.id)
    assert (other.summaries(), len(cot_core.list_runs())) == ([], 1)


def test_a_deleted_run_leaves_nothing_behind(server):
    RunStore().delete(experiment_on(sums(), server, ["auto"]).run.id)
    assert [open_database().read(f"SELECT * FROM {table}") for table in ("runs", "results", "blobs")] == [[]] * 3


def test_an_unusable_database_is_left_alone_and_the_run_goes_on(home, server):
    (home / "lab.sqlite").write_bytes(damaged := b"not a database" * 100)
    assert experiment_on(sums(), server, ["zero-shot"]).run.state == "finished"
    assert ((home / "lab.sqlite").read_bytes(), "cannot be used" in open_database().problem) == (damaged, True)


def test_a_script_that_the_first_release_exported_still_runs():
    experiment = cot_core.open_experiment(FORMAT_1)
    given = {"k": 2, "rules": Rules(), "demos": experiment.demos, "settings": experiment.settings}
    comparison = cot_core.compare(experiment.questions, ["auto"], ScriptedModel(), limit=12, **given)
    assert sum("My own words." in answer.prompt for answer in comparison.answers("auto")) == 11


def test_a_format_1_file_opens_whole():
    experiment = cot_core.open_experiment(FORMAT_1)
    answers = experiment.comparison.rows[0].answers
    views = {answer.solution.view.kind for answer in answers.values() if answer.solution.view}
    assert views == {"votes", "sub_questions", "program", "arrival", "corpus", "training"}
    assert (len(experiment.questions), experiment.atlas.k, experiment.settings.samples) == (12, 2, 2)
    assert (experiment.demos[0].rationale, experiment.demos[0].source) == ("My own words.", "edited")
    assert experiment.settings.written[0].rationale == "Count them."
    assert (answers["zero-shot"].prompt[:11], answers["zero-shot"].origins) == ("Q: What is ", ["saved"])
    assert experiment.comparison.accuracy("zero-shot-cot").value == 1
    assert [(runs[0].study.name, len(finding_of(runs).mapped)) for runs in experiment.studies] == [("clusters", 12)]
    assert all(export(experiment, "saved.cotlab") for export in EXPORTS.values())


def test_saving_again_loses_nothing(tmp_path):
    first = cot_core.open_experiment(FORMAT_1)
    (tmp_path / "again.cotlab").write_bytes(save_experiment(first))
    second = cot_core.open_experiment(tmp_path / "again.cotlab")
    assert [(run.spec, run.answers) for run in first.runs] == [(run.spec, run.answers) for run in second.runs]
    assert first.work.workspace.cards == second.work.workspace.cards
    assert finding_of(first.studies[0]) == finding_of(second.studies[0])
    assert (first.rules, first.settings, first.work.written) == (second.rules, second.settings, second.work.written)
    assert ((first.atlas.vectors == second.atlas.vectors).all(), first.atlas.clusters) == (True, second.atlas.clusters)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace('"format":1', '"format":99'), "newer version"),
        (lambda text: text[:-50], "damaged"),
        (lambda text: text.replace('"position":0', '"position":999'), "damaged"),
        (lambda text: text.replace('["Rules",', '["Popen",'), "damaged"),
        (lambda text: text + " " * 301_000_000, "unpacks to more than"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        cot_core.open_experiment(rewritten(tmp_path, change))


@settings(max_examples=50)
@given(st.integers(0), st.integers(0), st.sampled_from([None, -1, 10**6, "text", [], {}, {"value": 0}]))
def test_any_changed_field_opens_or_gives_a_plain_error(tmp_path_factory, value, field, replacement):
    def change(text):
        document = json.loads(text)
        cells = document["values"][value % len(document["values"])][1]
        cells[list(cells)[field % len(cells)]] = replacement
        return json.dumps(document)

    try:
        assert len(cot_core.open_experiment(rewritten(tmp_path_factory.getbasetemp(), change)).questions) == 12
    except InputError as error:
        assert "changed.cotlab" in str(error)


def test_the_script_repeats_the_run_and_no_file_holds_the_key(server, tmp_path, monkeypatch, capsys):
    experiment = experiment_on(sums(), server, ["auto", "self-consistency"], "sk-secret")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's.cotlab").write_bytes(save_experiment(experiment))
    files = {suffix: export(experiment, "it's.cotlab") for suffix, export in EXPORTS.items()}
    assert b"sk-secret" not in b"".join([*files.values(), zipfile.ZipFile("it's.cotlab").read("experiment.json")])
    (tmp_path / "repeat.py").write_bytes(files[".py"])
    repeated = runpy.run_path("repeat.py")["comparison"]
    assert set(repeated.calls) == {"cached"}
    assert [row.answers["auto"].prompt for row in repeated.rows] == [
        row.answers["auto"].prompt for row in experiment.comparison.rows
    ]


def test_formulas_stay_text_in_spreadsheets(server, lab, tmp_path):
    server.script = lambda body: "=SUM(A1) \x07\uffff The answer is -5."
    questions = [Question("@id", f"{start}{ODD}", gold="-5") for start in ("=SUM(A1) ", "+1 ", "-2 ")]
    experiment = experiment_on(questions, server, ["zero-shot"])
    (tmp_path / "saved.cotlab").write_bytes(save_experiment(experiment))
    for name in ("out.xlsx", "out.csv"):
        lab("export", tmp_path / "saved.cotlab", "--to", tmp_path / name)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["Answers"]
    assert {cell.value for cell in sheet["B"][1:]} == {question.text for question in questions}
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert {row["question"] for row in rows} == {f"'{question.text}" for question in questions}
    assert {(row["id"], row["answer"], row["output"][:5]) for row in rows} == {("'@id", "-5", "'=SUM")}


def test_a_killed_run_leaves_the_cache_whole_and_goes_on(server, home, lab, tmp_path):
    halfway, released = threading.Event(), threading.Event()

    def script(body):
        if len(server.requests) > 24 and not released.is_set():
            halfway.set()
            released.wait(60)
        return [{"text": adder(body["prompt"]), "finish_reason": "stop"}]

    server.script = script
    (tmp_path / "p.jsonl").write_text("".join(json.dumps({"prompt": f"Q: {n} and 1?\nA:"}) + "\n" for n in range(50)))
    flags = ["generate", tmp_path / "p.jsonl", "--model", "m", "--base-url", server.url]
    with subprocess.Popen([sys.executable, ROOT / "app.py", *flags]) as process:
        assert halfway.wait(60)
        process.kill()
    released.set()
    cache = sqlite3.connect(home / "replies.sqlite")
    (kept,), before = cache.execute("SELECT count(*) FROM replies").fetchone(), len(server.requests)
    assert (cache.execute("PRAGMA integrity_check").fetchone(), 20 <= kept < 50) == (("ok",), True)
    assert lab(*flags)["outputs"] == [f" Adding them gives {n + 1}." for n in range(50)]
    assert len(server.requests) - before <= 50 - kept + 3  # a request may still have been on its way
