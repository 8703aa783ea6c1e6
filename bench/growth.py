"""What the store costs at one size, and at ten times that size.

    python bench/growth.py [RUNS]

It stores RUNS runs (50) and ten times as many, each of 300 questions by five variants, which takes 1 GB of disk. The
answers are scripted, and as long as the default model's. Each export is made by the page's command, in a new process.
"""

import multiprocessing
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from cot_core import Question, QuestionSet
from cot_core.clustering.atlas import build_atlas
from cot_core.models.protocol import Reply
from cot_core.runs.execution import RunProgress
from cot_core.runs.run import Run, new_id
from cot_core.store.database import open_database
from cot_core.store.recording.shipped import OPENING_METHODS
from cot_core.store.runs import RunStore
from cot_ui.web import downloads  # noqa: F401  (it registers the command)

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers import ScriptedModel, carried_out, spec_on
from sessions import TICKET, do, new_registry

_STEPS = "First we find how many are in one box, and then how many boxes there are in all."


def made(count: int) -> Run:
    chance = random.Random(0)

    def reply(prompt: str) -> Reply:
        steps = "".join(f" {_STEPS} That is {chance.randrange(999)}." for _ in range(3))
        return Reply(" 7." if prompt.endswith(" is") else f"{steps} So the answer is 7.", "stop", "m", 500, 80, 1.0)

    text = "A school has {} pupils, and each class takes a trip in spring by bus. How many pupils travel in all?"
    questions = QuestionSet("trips", tuple(Question(str(n), text.format(n), gold="7") for n in range(count)))
    atlas = build_atlas(questions, np.random.default_rng(0).normal(size=(count, 16)).astype(np.float32))
    return replace(carried_out(spec_on(atlas, OPENING_METHODS), atlas, ScriptedModel(reply)), name="Trips")


def milliseconds_to_store(run: Run) -> float:
    """One answer at a time, as they come from a model. The median is of the last 500."""
    empty, times = replace(run, answers={}), [time.perf_counter()]
    for _ in RunStore().keeping(RunProgress(empty, (result,), 0, 0, {}, None, ()) for result in run.results):
        times.append(time.perf_counter())
    return 1000 * statistics.median(np.diff(times)[-500:])


def store(count: int) -> None:
    """All but the first are copied inside the database, which is quicker than making them."""
    RunStore().add(run := made(300))
    for copy in (new_id() for _ in range(count - 1)):
        with open_database().writing() as database:
            database.execute(
                """INSERT INTO runs SELECT ?2, owner, name, kind, created, signature, questions, variants, answered,
                failed, deleted, replace(record, ?1, ?2) FROM runs WHERE id = ?1""",
                (run.id, copy),
            )
            database.execute(
                "INSERT INTO results SELECT ?2, variant, question, failed, record FROM results WHERE run = ?1",
                (run.id, copy),
            )
            database.execute("INSERT INTO uses SELECT ?2, digest FROM uses WHERE holder = ?1", (run.id, copy))


def export(suffix: str) -> tuple[float, float, float]:
    """Its seconds, the megabytes by which it raised the peak of memory, and those of the file."""
    session = new_registry().find(TICKET, is_owner=True)
    do(session, "open-run", run=session.runs.summaries()[0].id)
    peak, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    data = do(session, "export-work", suffix=suffix).download.make()
    seconds = time.perf_counter() - started
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1000, len(data) / 1e6


def megabytes_on_disk() -> float:
    return sum(file.stat().st_size for file in Path(os.environ["COT_LAB_HOME"]).glob("lab.sqlite*")) / 1e6


def delete_all() -> tuple[float, float]:
    before = megabytes_on_disk()
    for summary in RunStore().summaries():
        RunStore().delete(summary.id)
    return before, megabytes_on_disk()


def store_one(questions: int) -> float:
    return milliseconds_to_store(made(questions))


def measured(runs: int, long_run: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["COT_LAB_HOME"] = home
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
            fresh.apply(store, (runs,))
            table, saved = (fresh.apply(export, (suffix,)) for suffix in (".csv", ".cotlab"))
            before, after = fresh.apply(delete_all)
            storing = fresh.apply(store_one, (long_run,))
    return {
        "Storing one answer, ms": storing,
        "One run's CSV, s": table[0],
        "Save, s": saved[0],
        "Save, added memory in MB": saved[1],
        "The saved file, MB": saved[2],
        "On disk, MB": before,
        "On disk after deleting every run, MB": after,
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 50
    small, large = measured(runs, 300), measured(10 * runs, 3000)
    for name in small:
        print(f"| {name} | {small[name]:,.2f} | {large[name]:,.2f} |")
