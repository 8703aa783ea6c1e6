"""A visitor's work outlasts their other actions."""

import copy
from dataclasses import replace
from threading import Event

import pytest

from cot_core.demos.demo import edit
from cot_core.models.runner import last
from cot_ui.settings import ModelSettings
from cot_ui.web.building import build_demos, unfinished_clusters
from cot_ui.web.visitor import opening_visitor


@pytest.fixture(scope="module")
def opening():
    return opening_visitor(ModelSettings())


@pytest.fixture
def visitor(opening):
    return copy.deepcopy(opening)


def test_work_comes_back_after_sliding_through_many_values_of_k(visitor):
    work = visitor.work
    for k in (*range(9, 22), work.atlas.k):
        visitor.open(work.source, k, work.atlas.seed)
    assert visitor.work is work


def test_building_again_keeps_an_edit_and_other_visitors_never_see_it(visitor, opening):
    work = visitor.work
    first, *others = work.selections
    work.selections = (replace(first, demo=edit(first.demo, "Mine.", "1")), *others)
    last(build_demos(visitor, list(range(8)), Event()))
    assert (work.selections[0].demo.rationale, work.built[0]) == ("Mine.", first)
    assert opening.work.selections[0] == first


def test_a_half_built_set_knows_what_it_lacks(visitor):
    visitor.open(visitor.work.source, 3, 0)
    last(build_demos(visitor, [1], Event()))
    assert unfinished_clusters(visitor.work) == [0, 2]
    last(build_demos(visitor, [0, 2], Event()))
    assert all(selection.demo for selection in visitor.work.selections)
