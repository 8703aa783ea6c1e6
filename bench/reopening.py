"""Reopen a stored run of 3,000 questions by five variants, against one of 300.

    python bench/reopening.py

The answers are scripted, and as long as the default model's. Each run is opened three times, each in a new process.
"""

import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import cot_core
from cot_core import Question, QuestionSet
from cot_core.clustering.atlas import build_atlas
from cot_core.store.recording.shipped import OPENING_METHODS
from cot_core.store.runs import RunStore
from cot_ui.web.views.results import results_html

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers import ScriptedModel, carried_out, spec_on

_STEPS = " First we find out how many there are in one box, and then how many boxes there are in all." * 3


def reply(prompt: str) -> str:
    number = re.findall(r"has (\d+)", prompt)[-1]
    return f" {number}." if prompt.endswith(" is") else f"{_STEPS} So the answer is {number}."


def stored(count: int) -> str:
    text = "A school has {} pupils, and each class takes a trip in spring by bus. How many pupils travel in all?"
    questions = QuestionSet(
        "trips", tuple(Question(str(n), text.format(n), gold=str(n + n % 5 // 4)) for n in range(count))
    )
    atlas = build_atlas(questions, np.random.default_rng(0).normal(size=(count, 16)).astype(np.float32))
    RunStore().add(run := carried_out(spec_on(atlas, OPENING_METHODS), atlas, ScriptedModel(reply)))
    return run.id


def seconds_to_open(run_id: str) -> tuple[float, float]:
    """Until every answer is in memory, and until they are marked and the page's results are drawn."""
    started = time.perf_counter()
    run = cot_core.open_run(run_id)
    opened = time.perf_counter() - started
    assert run.state == "finished" and "80%" in results_html(run)
    return opened, time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["COT_LAB_HOME"] = home
        runs = [stored(300), stored(3000)]
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
            times = fresh.map(seconds_to_open, runs * 3, chunksize=1)
    for at, step in enumerate(("Open", "Open, mark and draw")):
        small, large = (statistics.median(pair[at] for pair in times[first::2]) for first in (0, 1))
        print(f"| {step} | {small:.2f} s | {large:.2f} s | {large / small:.1f} times |")
