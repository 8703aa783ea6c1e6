"""Findings were once stored with their words and charts. The files here hold all eight, and open as runs."""

import json
import shutil

import pytest
from helpers import ROOT
from sessions import TICKET, do, new_registry

import cot_core
from cot_core.lessons.course_file import open_course
from cot_core.lessons.readings import recorded_evidence
from cot_core.store.experiment_file import save_experiment
from cot_core.store.packs import open_pack
from cot_core.studies.conducting import STUDIES, failures_in, finding_of, studies_among
from cot_ui.web import views

pytestmark = pytest.mark.usefixtures("no_logged_errors")
STORED = ROOT / "tests/stored"
# Each point's series, label, value and number of answers, as the release that wrote the files gave them.
POINTS = json.loads((STORED / "format-3-findings.json").read_text("utf-8"))


def check(runs):
    studies = {own[0].study.name: own for own in studies_among(runs)}
    assert (len(studies_among(runs)), set(studies)) == (8, set(STUDIES))
    for name, own in studies.items():
        points = [point for chart in finding_of(own).charts for point in chart.points]
        assert sorted(str([each.series, each.x, each.value, len(each.cases)]) for each in points) == sorted(
            map(str, POINTS[name])
        )
    assert [cause[-9:] for cause in failures_in(studies["streaming"]).elements()] == ["slow down"]
    assert len(studies["clusters"][0].study.layout.points) == 10


def test_an_experiment_opens_whole_and_saves_again(tmp_path):
    check((experiment := cot_core.open_experiment(STORED / "format-3-findings.cotlab")).runs)
    (tmp_path / "again.cotlab").write_bytes(save_experiment(experiment))
    check(cot_core.open_experiment(tmp_path / "again.cotlab").runs)


def test_a_pack_opens_whole_and_its_runs_keep_their_ids():
    check((pack := open_pack(STORED / "format-1-findings.cotpack")).runs)
    assert [run.id for run in pack.runs] == [run.id for run in open_pack(STORED / "format-1-findings.cotpack").runs]


def test_a_course_opens_whole():
    (lesson,) = open_course(STORED / "format-1-findings.cotcourse").lessons
    assert (lesson.title, len(recorded_evidence(lesson).answers)) == ("Sums", 2 * len(lesson.arms))


def test_a_database_opens_whole_and_its_findings_become_runs_once(home):
    shutil.copy(STORED / "format-1-findings.sqlite", home / "lab.sqlite")
    for _ in range(2):
        session = (registry := new_registry()).find(TICKET, is_owner=True)
        check([session.run(run.id) for run in session.runs.summaries()])
        registry.close()
    for name in STUDIES:
        session.set_fields({"study": name})
        assert " · m · sums.csv" in views.studies.finding(session)


def test_a_file_that_is_opened_twice_gives_two_results_and_not_one_of_twice_the_size():
    session = (registry := new_registry()).find(TICKET, is_owner=True)
    for _ in range(2):
        do(session, "upload-experiment", file=("a.cotlab", (STORED / "format-3-findings.cotlab").read_bytes()))
    assert [len(runs) for runs in session.runs.studies("choice")] == [1, 1]
    registry.close()
