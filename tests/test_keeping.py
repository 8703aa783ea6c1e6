"""No failure, limit or opened file costs a user their work, and the store does not slow down as it fills."""

import csv
import errno
import io
import os
import runpy
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from helpers import ROOT, ScriptedModel, adder, atlas_of, carried_out, spec_on, sums, sums_csv
from sessions import TICKET, do, finish, new_registry
from test_cache import without_privileges

import cot_core
from cot_core.models.protocol import Reply
from cot_core.runs.execution import RunProgress
from cot_core.store import archive, database
from cot_core.store.database import open_database
from cot_core.store.runs import RunStore
from cot_core.store.stored_run import StoredRun
from cot_core.store.work import Upload
from cot_ui.cli.main import main
from cot_ui.session import workspaces
from cot_ui.session.commands import Given, dispatch, multimodal
from cot_ui.session.showing import shown_run
from cot_ui.web import downloads  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_logged_errors")
STORED = ROOT / "tests/stored"


def stored_run(count=12, limit=None, methods=("zero-shot",), script=adder):
    atlas = atlas_of(sums(count))
    RunStore().add(run := carried_out(spec_on(atlas, methods, limit=limit), atlas, ScriptedModel(script)))
    return run


@pytest.fixture
def session(server):
    lab = new_registry(server)
    yield lab.find(TICKET, is_owner=True)
    lab.close()


def exported(session, suffix):
    return do(session, "export-work", suffix=suffix).download.make()


def test_every_export_of_two_runs_side_by_side_has_both_on_the_questions_of_both(session, lab, tmp_path, monkeypatch):
    def check(table):
        rows = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
        assert [(row["variant"], row["id"]) for row in rows] == [(name, key) for key in "12" for name in titles]

    ids, titles = [], ["A: Zero-Shot", "B: Zero-Shot"]
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(4).encode()))
    for count in "23":
        others = {f"method:{name}": "" for name in ("zero-shot-cot", "retrieval", "random", "auto", "manual-cot")}
        do(session, "run-comparison", {**others, "count": count, "order": "first"})
        ids.insert(0, session.workspace.run)
    do(session, "compare-runs", run=ids[1])
    check(exported(session, ".csv"))
    sheet = openpyxl.load_workbook(io.BytesIO(exported(session, ".xlsx")))["Accuracy"]
    assert [(row[7], row[2]) for row in sheet.values][1:] == [(title, 2) for title in titles]
    monkeypatch.chdir(tmp_path)
    for name, suffix in (("sums", ".cotlab"), ("repeat", ".py")):
        Path(name + suffix).write_bytes(exported(session, suffix))
    repeated = runpy.run_path("repeat.py")["comparison"]
    assert (list(repeated.methods), len(repeated.rows)) == (titles, 2)
    for command in (["export", "sums.cotlab"], ["runs", ids[0], "--against", ids[1]]):
        check(Path(lab(*command, "--to", f"{command[0]}.csv")["file"]).read_bytes())
    do(session, "upload-experiment", file=("sums.cotlab", Path("sums.cotlab").read_bytes()))
    assert list(shown_run(session).comparison.methods) == titles


@pytest.mark.parametrize("command", ["runs", "export", "demos"])
def test_a_failed_export_leaves_the_earlier_file(command, tmp_path, monkeypatch, capsys, server):
    def full_disk(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "sums.csv").write_text(sums_csv(2))
    arguments = {
        "runs": [stored_run().id, "--to"],
        "export": [STORED / "format-1.cotlab", "--to"],
        "demos": [tmp_path / "sums.csv", "--model", "m", "--base-url", server.url, "--export"],
    }[command]
    (earlier := tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert (main([command, *map(str, arguments), str(earlier)]), earlier.read_text("utf-8")) == (2, "earlier")
    assert "No space left" in capsys.readouterr().err and len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_a_read_only_home_still_has_its_runs(folder_mode, lab, monkeypatch, capsys):
    with tempfile.TemporaryDirectory() as home:  # pytest's own are closed to other users
        monkeypatch.setenv("COT_LAB_HOME", home)
        run = stored_run()
        lab("runs", run.id)
        open_database().close()
        database._database.cache_clear()
        Path(home, "lab.sqlite").chmod(0o444)
        Path(home).chmod(folder_mode)
        with without_privileges():
            assert [each["id"] for each in lab("runs")["runs"]] == [run.id]
            assert lab("runs", run.id)["methods"]["zero-shot"]["accuracy"] == 1
            assert main(["runs", run.id, "--delete"]) == 2
    assert "cannot be changed" in capsys.readouterr().err


def test_an_unusable_database_is_not_called_empty_and_no_resuming_is_promised(home, server, tmp_path, capsys):
    (home / "lab.sqlite").write_bytes(b"not a database" * 100)
    for command in (["runs"], ["runs", "abc"], ["run", "--resume", "abc"]):
        assert (main(command), "cannot be read" in capsys.readouterr().err) == (2, True)
    (tmp_path / "sums.csv").write_text(sums_csv(2))
    (tmp_path / "a.toml").write_text('questions = "sums.csv"\n[[variants]]\nname = "a"\nmethod = "zero-shot"')
    server.limited = {"is 1 plus"}
    assert main(["run", str(tmp_path / "a.toml"), "--model", "m", "--base-url", server.url]) == 0
    said = capsys.readouterr().err
    assert ("not stored" in said, "tries them again" in said, "--resume" in said) == (True, True, False)


@pytest.mark.parametrize(("shared", "kept"), [(False, 4), (True, 2)])
def test_only_a_shared_lab_drops_sets_and_pictures(server, monkeypatch, shared, kept):
    monkeypatch.setattr(workspaces, "_MOST_KEPT", 2)
    monkeypatch.setattr(multimodal, "MOST_PICTURES", 2)
    session = new_registry(server, shared=shared).find(TICKET, is_owner=True)
    for number, path in enumerate(sorted((ROOT / "assets/images").glob("*.png"))[:4]):
        do(session, "paste-questions", pasted=f"What is {number} plus 1?")
        do(session, "upload-image", file=("mine.png", path.read_bytes()))
    assert len(session.work.workspaces) == kept + (not shared)  # with the one that the lab opens on
    assert sum(picture.name == "mine.png" for picture in session.work.pictures) == kept


def test_opening_an_experiment_keeps_ones_own_columns(session, server):
    other = new_registry(server, shared=True).find("b" * 32, is_owner=False)
    for visitor, name, trigger in ((other, "Same", "Theirs."), (session, "Same", "Mine."), (session, "Own", "Own.")):
        do(visitor, "add-column", {"column-name": name, "column-trigger": trigger})
    for _ in range(2):
        do(session, "upload-experiment", file=("theirs.cotlab", exported(other, ".cotlab")))
        columns = {column.name: column.prompt.trigger for column in session.work.columns}
        assert columns == {"Same": "Mine.", "Own": "Own.", "Same 2": "Theirs."}


def test_a_file_with_a_damaged_run_adds_none(session):
    stored_run()
    whole = zipfile.ZipFile(io.BytesIO(exported(session, ".cotlab")))
    with zipfile.ZipFile(damaged := io.BytesIO(), "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, whole.read(name)[: -9 if name == "runs/1.json" else None])
    dispatch(session, "upload-experiment", {}, Given(file=Upload("a.cotlab", damaged.getvalue())))
    finish(session)
    assert ("damaged" in session.jobs.notices["work"].text, len(session.runs.summaries())) == (True, 1)


def test_a_table_reads_one_run_and_saving_decodes_none_and_has_no_limit_in_all(session, monkeypatch, tmp_path):
    runs, decoded, decode = [stored_run() for _ in range(3)], [], StoredRun.decoded
    do(session, "open-run", run=runs[0].id)
    monkeypatch.setattr(StoredRun, "decoded", lambda run, *check: decoded.append(run) or decode(run, *check))
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    exported(session, ".csv")
    (tmp_path / "all.cotlab").write_bytes(exported(session, ".cotlab"))
    assert len(decoded) == 1
    assert [run.counts for run in cot_core.open_experiment(tmp_path / "all.cotlab").runs] == [
        run.counts for run in runs
    ]


def test_the_counts_follow_failures_and_their_retries():
    whole = stored_run(2)
    failed = stored_run(2, script=lambda _: Reply.failure("m", "busy"))
    run, counts = replace(whole, id="new", answers={}), []
    results = [*failed.results, failed.results[0], whole.results[0], failed.results[0], *whole.results]
    for _ in RunStore().keeping(RunProgress(run, (result,), 0, 0, {}, None, ()) for result in results):
        counts += [(each.answered, each.failed) for each in cot_core.list_runs() if each.id == "new"]
    assert counts == [(0, 1), (0, 2), (0, 2), (1, 1), (1, 1), (1, 1), (2, 0)]


@pytest.mark.parametrize("is_old", [False, True])
def test_deleting_gives_the_disk_back(home, is_old):
    def on_disk():
        return sum(file.stat().st_size for file in home.glob("lab.sqlite*"))

    if is_old:
        (home / "lab.sqlite").write_bytes((STORED / "format-1-lab.sqlite").read_bytes())
    first, second = (stored_run(script=lambda _: os.urandom(20_000).hex() + "\nThe answer is 7.") for _ in range(2))
    RunStore().hide(second.id)
    open_database().collect_garbage()
    full = on_disk()
    RunStore().delete(first.id)
    assert full - on_disk() > 4e5
    open_database().write("UPDATE runs SET deleted = deleted - 4000")
    open_database().collect_garbage()
    assert full - on_disk() > 8e5
