"""Thirty visitors at once, against one lab on loopback.

    python bench/classroom.py [MODEL]

First each asks Retrieval, Random and Auto-CoT a new question, with demonstrations from the set that the lab opens on.
Then each uploads 20 MultiArith questions, builds 2 demonstrations, and compares two methods on 2 questions.
"""

import re
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
from labs import Caller, new_lab
from workload import multiarith

import cot_core
from cot_core.store.recording.shipped import OPENING_METHODS

VISITORS = 30
_SHOWN_IN = {
    "recluster": ("questions", "source"),
    "build-demos": ("demos", "demo-controls"),
    "run-comparison": ("compare", "many-progress"),
    "ask": ("compare", "ask-bar"),
}
waits: dict[str, list[float]] = defaultdict(list)


def visitor(url: str, *methods: str) -> Caller:
    """As a proxy would pass them on, so that each has a session of their own."""
    caller = Caller(url, headers={"X-Forwarded-For": "192.0.2.1"})
    caller.give("", {f"method:{name}": "on" * (name in methods) for name in OPENING_METHODS})
    return caller


def timed(step: str, caller: Caller, action: str, drafts: dict[str, str]) -> None:
    started, (tab, view) = time.perf_counter(), _SHOWN_IN[action]
    caller.give(action, drafts)
    said = caller.when_done(tab, view)
    waits[step].append(time.perf_counter() - started)
    assert "notice error" not in caller.views[view], said


def on_the_compare_tab(url: str) -> Caller:
    caller = visitor(url, "retrieval", "random", "auto")
    caller.look("compare")
    while "Counting the calls" in caller.views["many-form"]:
        caller.look("compare", wait=True)
    return caller


def ask(step: str, caller: Caller, question: cot_core.Question) -> None:
    timed(step, caller, "ask", {"typed": question.text})
    assert caller.text("columns").count("live") >= 3, caller.text("columns")


def ask_alone_and_together(url: str) -> None:
    """No two questions are the same, and none is recorded."""
    first, *questions = cot_core.load_sample("word-problems").questions
    ask("The lecturer's first question, which loads the model", on_the_compare_tab(url), first)
    for question in questions[-3:]:
        ask("Three methods on one question, one student alone", on_the_compare_tab(url), question)
    students = [on_the_compare_tab(url) for _ in range(VISITORS)]
    with ThreadPoolExecutor(VISITORS) as seats:
        list(seats.map(partial(ask, "Three methods on one question, thirty at once"), students, questions))


def upload(caller: Caller, text: str) -> tuple[float, float]:
    """Seconds to the first map and to UMAP's."""
    started = time.perf_counter()
    caller.upload("upload-questions", "mine.tsv", text.encode())
    caller.when_done("questions", "source")
    first = time.perf_counter() - started
    while "UMAP projection" not in caller.views["explorer"]:
        caller.look("questions", wait=True)
    return first, time.perf_counter() - started


def attend(url: str, seat: int, questions: list[cot_core.Question]) -> Caller:
    caller = visitor(url, "zero-shot-cot", "auto")
    caller.give("", {"k": "2", "count": "2"})
    text = "question\tanswer\n" + "".join(f"Seat {seat} asks: {q.text}\t{q.gold}\n" for q in questions)
    for step, seconds in zip(("Upload, to a first map", "Upload, to the UMAP map"), upload(caller, text), strict=True):
        waits[step].append(seconds)
    timed("Build 2 demonstrations", caller, "build-demos", {})
    for k in ("4", "2"):
        timed("Change k, while others generate", caller, "recluster", {"k": k})
    timed("Two methods on 2 questions", caller, "run-comparison", {})
    assert "Accuracy on 2 questions" in caller.text("results")
    assert set(re.findall(r"Seat (\d+) asks", "".join(caller.heard))) == {str(seat)}
    return caller


def seconds_until_idle(lab: psutil.Process) -> float:
    started = time.perf_counter()
    while lab.cpu_percent(0.1) > 50:
        pass
    return time.perf_counter() - started - 0.1


def beside_a_long_run(url: str, lab: psutil.Process, questions: list[cot_core.Question]) -> None:
    """One visitor has 100 questions under Retrieval; another asks one. Then the first stops, or closes the tab."""
    for number, ending in enumerate(("Stop", "A closed tab")):
        hog, single = visitor(url, "retrieval"), visitor(url, "zero-shot-cot")
        upload(hog, "\n".join(f"Run {number}: {q.text}" for q in questions[:100]))  # none is recorded or cached
        hog.give("run-comparison", {"count": "100"})
        time.sleep(8)
        timed(
            "One question beside another's long run", single, "ask", {"typed": f"How many legs have {number + 7} cats?"}
        )
        hog.give("stop" if ending == "Stop" else "leave", job="many")
        waits[f"{ending}, until the model is idle"].append(seconds_until_idle(lab))


if __name__ == "__main__":
    everything = list(cot_core.read_questions(multiarith()).questions)
    with new_lab(*(["--model", sys.argv[1]] if sys.argv[1:] else [])) as lab:
        ask_alone_and_together(lab.url)
        # As a lecturer would, before the class comes in.
        upload(visitor(lab.url), "\n".join(q.text for q in everything[:40]))
        with ThreadPoolExecutor(VISITORS) as seats:
            callers = list(seats.map(lambda seat: attend(lab.url, seat, everything[seat::VISITORS]), range(VISITORS)))
        beside_a_long_run(lab.url, lab.process, everything)
        print(lab.memory)
    for step, seconds in waits.items():
        print(f"| {step} | {statistics.median(seconds):.1f} s | {max(seconds):.1f} s |")
    queued = sum("in line" in "".join(caller.heard) for caller in callers)
    print(f"No error, and nobody saw another's questions. {queued} were shown their place in line.")
