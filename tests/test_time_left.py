"""The time left, on a clock that a scripted model moves by the work that it does."""

import pytest
from helpers import ScriptedModel, adder, atlas_of, sums

from cot_core import DemoSettings, ModelSpec
from cot_core.clustering.clusterer import Clusterer
from cot_core.runs import time_left
from cot_core.runs.run import Run
from cot_core.runs.spec import methods_spec


class Working(ScriptedModel):
    """Reading a character takes a millisecond, and writing one takes three and a half."""

    is_local, now = True, 0.0

    def submit(self, request, listen, cancelled):
        def timed(reply):
            self.now += (len(request.prompt) + 3.5 * len(reply.text)) / 1000
            listen(reply)

        super().submit(request, timed, cancelled)


def test_rationales_that_come_first_do_not_mislead_it(monkeypatch):
    questions = sums(120)
    model = Working(lambda prompt: adder(prompt) if prompt.endswith(" is") else " So we add." * 25 + adder(prompt))
    monkeypatch.setattr(time_left, "time", type("Clock", (), {"monotonic": lambda: model.now}))
    monkeypatch.setattr("cot_core.models.runner._REPORT_EVERY", 0)
    atlas = atlas_of(questions, 4)
    run = Run(methods_spec(atlas.question_set, ModelSpec(), ["random"], 120, DemoSettings(4, atlas.seed)))
    clusterer = Clusterer("english", [atlas])
    shown = [(model.now, each.seconds_left) for each in time_left.with_time_left(run, lambda _: model, clusterer)]
    for share in (0.1, 0.3, 0.6):
        at, left = next(each for each in shown if each[0] > share * model.now)
        assert left == pytest.approx(model.now - at, rel=0.3)
    assert shown[-1][1] < 0.01 * model.now
