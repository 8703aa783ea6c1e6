"""The time left, on a clock that a scripted batch moves by the work that it does."""

from random import Random

import pytest
from helpers import ScriptedModel, adder, atlas_of, sums
from rapidfuzz.distance import Prefix

from cot_core import DemoSettings, ModelSpec
from cot_core.clustering.clusterer import Clusterer
from cot_core.models.protocol import Partial
from cot_core.runs import time_left
from cot_core.runs.run import Run
from cot_core.runs.schedule import Call, work_in
from cot_core.runs.spec import methods_spec

PIECE = 20  # characters


def uneven(prompt):
    return adder(prompt) if prompt.endswith(" is") else " So we add." * Random(prompt).randint(3, 16) + adder(prompt)


class Batch(ScriptedModel):
    """Reading a character takes a millisecond, writing one takes two, and a step takes 18 for each character."""

    is_local, now = True, 0.0

    def __init__(self, rows):
        super().__init__(uneven)
        self.rows, self.jobs, self.remembered = rows, [], [""]

    def submit(self, request, listen, cancelled):
        known = max(Prefix.similarity(request.prompt, text) for text in self.remembered[-64:])
        self.remembered.append(request.prompt)
        job = {"unread": len(request.prompt) - known, "written": 0, "request": request, "listen": listen}
        super().submit(request, lambda reply: job.update(reply=reply), cancelled)
        self.jobs.append(job)

    def step(self):
        """Gives the number of events."""
        batch = self.jobs[: self.rows]
        pieces = [min(PIECE, len(job["reply"].text) - job["written"]) for job in batch]
        self.now += (sum(job.pop("unread", 0) for job in batch) + 2 * sum(pieces) + 18 * max(pieces, default=0)) / 1000
        for job, piece in zip(batch, pieces, strict=True):
            job["written"] += piece
            if job["written"] < len(job["reply"].text):
                job["listen"](Partial(job["reply"].text[: job["written"]]))
            else:
                self.jobs.remove(job)
                self.remembered.append(job["request"].prompt + job["reply"].text)
                job["listen"](job["reply"])
        return len(batch)


@pytest.mark.parametrize(("method", "rows"), [("random", 32), ("random", 1), ("zero-shot-cot", 32), ("auto", 32)])
def test_neither_the_order_of_the_work_nor_an_empty_batch_misleads_it(monkeypatch, method, rows):
    model, atlas = Batch(rows), atlas_of(sums(100), 4)
    monkeypatch.setattr(time_left, "time", type("Clock", (), {"monotonic": lambda: model.now}))
    monkeypatch.setattr("cot_core.models.runner._REPORT_EVERY", 0)
    run = Run(methods_spec(atlas.question_set, ModelSpec(), [method], 100, DemoSettings(4, atlas.seed)))
    shown, unheard = [], 0
    for progress in time_left.with_time_left(run, lambda _: model, Clusterer("english", [atlas])):
        shown.append((model.now, progress.seconds_left))
        unheard = unheard - 1 if unheard else 5 * model.step()  # the run reports after each thing that it does
    for share in (0.1, 0.3, 0.6):  # later, it allows for a runaway reply that never comes here
        at, left = next(each for each in shown if each[0] > share * model.now)
        assert left == pytest.approx(model.now - at, rel=0.3)
    assert shown[-1][1] == 0


def test_a_call_waits_for_the_reply_that_it_needs():
    lengths = {100: [80] * 10_000}
    assert work_in([Call(100, 7, 0, []), Call(100, 5, 0, [])], lengths, 32).tolist() == [12, 160, 80]
    assert work_in([Call(100, 7, 0, []), Call(100, 5, 0, [0])], lengths, 32).tolist() == [12, 160, 160]
    assert work_in([Call(100, 0, 30, []), Call(100, 5, 0, [])], lengths, 1).tolist() == [5, 130, 130]
