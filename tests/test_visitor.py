"""A visitor's work outlasts their other actions."""

from dataclasses import replace
from threading import Event

import pytest
from helpers import ROOT

from cot_core import MethodSettings, open_experiment
from cot_core.demos.demo import edit
from cot_core.models.runner import last
from cot_ui.hosting import Hosting
from cot_ui.settings import ModelSettings
from cot_ui.web import register
from cot_ui.web.building import build_demos, unfinished_clusters
from cot_ui.web.keeping import take_up
from cot_ui.web.visitor import Desk, Visitor


@pytest.fixture
def visitor():
    return Visitor(Hosting(ModelSettings()))


def test_work_comes_back_after_sliding_through_many_values_of_k(visitor):
    work = visitor.work
    for k in (*range(9, 22), work.atlas.k):
        visitor.open(work.source, k, work.atlas.seed)
    assert visitor.work is work


def test_building_again_keeps_an_edit_and_other_visitors_never_see_it(visitor):
    work = visitor.work
    first, *others = work.selections
    work.selections = (replace(first, demo=edit(first.demo, "Mine.", "1")), *others)
    last(build_demos(visitor, list(range(8)), Event()))
    assert (work.selections[0].demo.rationale, work.built[0]) == ("Mine.", first)
    assert Visitor(visitor.hosting).work.selections[0] == first


def test_a_half_built_set_knows_what_it_lacks(visitor):
    visitor.open(visitor.work.source, 3, 0)
    last(build_demos(visitor, [1], Event()))
    assert unfinished_clusters(visitor.work) == [0, 2]
    last(build_demos(visitor, [0, 2], Event()))
    assert all(selection.demo for selection in visitor.work.selections)


def test_a_lost_connection_ends_the_runs_and_forgets_the_key_but_keeps_the_work():
    visitors = register.Register(Hosting(ModelSettings()))
    visitor, returning = visitors.connect("a" * 32, "first")
    visitor.use(ModelSettings("m", "http://127.0.0.1:1/v1", "secret"))
    running = visitor.start("many")
    visitors.disconnect("someone else's")
    assert (returning, running.is_set(), visitor.settings.api_key) == (False, False, "secret")
    visitors.disconnect("first")
    assert (running.is_set(), visitor.settings.api_key, visitor.settings.name) == (True, "", "m")
    assert visitors.connect("a" * 32, "second") == (visitor, True)


def test_the_register_is_bounded_and_empty_visits_go_first(monkeypatch):
    monkeypatch.setattr(register, "MOST_VISITORS", 3)
    visitors = register.Register(Hosting(ModelSettings(), shared=True))
    worker, idle = visitors.find("a" * 32), visitors.find("b" * 32)
    worker.turn_to(replace(worker.work, source=replace(worker.work.source)))
    for number in range(10):
        visitors.find(f"{number:032}")
    assert visitors.find("a" * 32) is worker
    assert visitors.find("b" * 32) is not idle
    monkeypatch.setattr(register, "HOURS_KEPT", 0)
    visitors.tidy()
    assert visitors.find("a" * 32) is not worker


def test_questions_brought_during_a_lesson_come_back_with_the_visitor(visitor):
    before = visitor.work
    visitor.change_desk(Desk.opening())
    visitor.turn_to(brought := replace(visitor.work, source=replace(visitor.work.source)))
    visitor.change_desk(Desk.opening())
    visitor.change_desk(None)
    assert visitor.desk.works == [before, brought]


def test_an_opened_file_keeps_its_studies_and_takes_no_text_from_the_last(visitor):
    saved = open_experiment(ROOT / "tests/stored/format-1.cotlab")
    take_up(visitor, saved)
    assert (visitor.choices.study.study, visitor.work.studied_under) == ("clusters", {"clusters": None})
    take_up(visitor, replace(saved, method_settings=MethodSettings()))
    assert visitor.method_settings.written is None


def test_building_again_keeps_an_edited_card_from_outside_the_set(visitor):
    work = visitor.work
    outside = replace(work.built[0], cluster=None, demo=edit(work.built[0].demo, "Mine.", "1"))
    work.selections = (*work.selections, outside)
    last(build_demos(visitor, list(range(8)), Event()))
    assert work.selections[-1] == outside
