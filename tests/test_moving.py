"""Work moves from the cache folder to the data folder, and none is lost on the way."""

import errno
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import ROOT, atlas_of, carried_out, spec_on, sums
from sessions import TICKET, do, new_registry

import cot_core
from cot_core import paths, relocation
from cot_core.store import database
from cot_core.store.packs import all_packs
from cot_core.store.runs import RunStore
from cot_core.training.distillation import trained_students

STORED = ROOT / "tests/stored"


def restart():
    database.open_database().close()
    for remembered in (database._database, relocation.move_work):
        remembered.cache_clear()


@pytest.fixture(params=["cache/cot-lab", "data/Cache"], ids=["apart", "nested as on Windows"])
def folders(tmp_path, monkeypatch, request):
    """The cache folder as the first release left it, and the data folder."""
    monkeypatch.delenv("COT_LAB_HOME")
    cache, data = tmp_path / request.param, tmp_path / "data"
    monkeypatch.setattr(paths, "user_cache_path", lambda name: cache)
    monkeypatch.setattr(paths, "user_data_path", lambda name: data)
    for file in ("students/sums/answer-only/config.json", "trained/abc/model.json", "replies.sqlite"):
        (cache / file).parent.mkdir(parents=True, exist_ok=True)
        (cache / file).write_text("{}")
    (cache / "packs").mkdir()
    shutil.copy(STORED / "format-1.cotpack", cache / "packs/week.cotpack")
    shutil.copy(STORED / "format-1-lab.sqlite", cache / "lab.sqlite")
    return cache, data


def run_ids(file):
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as stored:
        return {run_id for (run_id,) in stored.execute("SELECT id FROM runs")}


def check_the_work(cache, data):
    """Even once the cache folder has been emptied."""
    cot_core.list_runs()
    restart()
    shutil.rmtree(cache)
    assert {run.id for run in cot_core.list_runs()} == run_ids(STORED / "format-1-lab.sqlite") != set()
    assert {cot_core.open_run(run.id).counts[0] - run.answered for run in cot_core.list_runs()} == {0}
    assert [run.name for run in all_packs()[-1].runs] == ["week 1"]
    assert trained_students() == [str(data / "students/sums/answer-only")]
    assert [path.name for path in (data / "trained").glob("[!.]*")] == ["abc"]


def test_the_work_moves_and_the_cache_stays(folders):
    paths.work("packs")
    assert (folders[0] / "replies.sqlite").exists()
    assert (folders[0] / "trained/abc/model.json").exists() or sys.platform == "win32"  # links need developer mode
    check_the_work(*folders)


def test_a_home_of_the_users_choice_keeps_everything(folders, monkeypatch):
    monkeypatch.setenv("COT_LAB_HOME", str(folders[0]))
    assert cot_core.list_runs() and paths.work("packs") == folders[0] / "packs"
    assert not (folders[1] / "lab.sqlite").exists()


@pytest.mark.parametrize("step", range(1, 15))
def test_a_move_between_disks_that_is_interrupted_is_finished_by_the_next_start(folders, monkeypatch, step):
    steps = iter(range(1, 100))

    def faltering(act):
        def attempt(source, *target):
            if act.__name__ == "rename" and source.parent != target[0].parent:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            if next(steps) == step:
                raise KeyboardInterrupt
            return act(source, *target)

        return attempt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(relocation, "_copy_to_disk", faltering(relocation._copy_to_disk))
        for name in ("rename", "replace"):
            patch.setattr(Path, name, faltering(getattr(Path, name)))
        patch.setattr(shutil, "rmtree", faltering(shutil.rmtree))
        paths.work("packs")
    check_the_work(*folders)


def test_what_a_killed_lab_left_in_the_log_moves_too_and_a_running_labs_file_waits(folders, tmp_path):
    cache, data = folders
    with closing(sqlite3.connect(cache / "lab.sqlite", isolation_level=None)) as earlier_lab:
        earlier_lab.execute("PRAGMA journal_mode = WAL")
        earlier_lab.execute("UPDATE runs SET name = 'Only in the log'")
        killed = shutil.copytree(cache, tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
        assert (killed / "lab.sqlite-wal").stat().st_size
        assert paths.work("lab.sqlite") == cache / "lab.sqlite"
    relocation.move_work(killed, data)
    restart()
    shutil.rmtree(cache)
    assert {run.name for run in cot_core.list_runs()} == {"Only in the log"}


def test_work_in_both_folders_is_joined(folders, monkeypatch):
    cache, data = folders
    monkeypatch.setenv("COT_LAB_HOME", str(data))
    atlas = atlas_of(sums())
    RunStore().add(newer := carried_out(spec_on(atlas, ["auto"], limit=2), atlas))
    do(new_registry().find(TICKET, is_owner=True), "add-column", {"column-name": "Newer"})
    (data / "packs").mkdir()
    (data / "packs/week.cotpack").write_text("another")
    restart()
    monkeypatch.delenv("COT_LAB_HOME")
    for _ in range(2):
        session = new_registry().find(TICKET, is_owner=True)
        assert {run.id for run in cot_core.list_runs() if not run.study} == {
            newer.id,
            *run_ids(STORED / "format-1-lab.sqlite"),
        }
        assert {cot_core.open_run(run.id).counts[0] - run.answered for run in cot_core.list_runs()} == {0}
        assert [column.name for column in session.work.columns] == ["Newer", "Mine"]
        assert "My own words." in {demo.rationale for each in session.work.workspaces for demo in each.cards.demos}
        do(session, "open-tab", tab="demos")
        session.database.collect_garbage()
        restart()
    assert sorted(path.name for path in (data / "packs").iterdir()) == ["week-2.cotpack", "week.cotpack"]
    assert not [*cache.glob("lab*"), *data.glob("lab.from*")]
