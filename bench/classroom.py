"""Thirty visitors at once, each with their own questions, against one lab on loopback.

    python bench/classroom.py [MODEL]

Each uploads 20 MultiArith questions, builds 2 demonstrations, and compares two methods on 2 questions.
"""

import re
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import psutil
from labs import Caller, new_lab
from workload import multiarith

import cot_core

VISITORS = 30
waits: dict[str, list[float]] = defaultdict(list)


def timed(step: str, caller: Caller, name: str, event: str = "click") -> None:
    started = time.perf_counter()
    said = caller.fire(name, event)
    waits[step].append(time.perf_counter() - started)
    assert "notice error" not in said and "Traceback" not in said, said[-2000:]


def attend(url: str, seat: int, questions: list[cot_core.Question]) -> Caller:
    caller, first_map = Caller(url), list[float]()
    caller.values |= {"Clusters (k)": 3, "Methods": ["zero-shot-cot", "auto"], "How many": 2}
    text = "question\tanswer\n" + "".join(f"Seat {seat} asks: {q.text}\t{q.gold}\n" for q in questions)
    started = time.perf_counter()
    said = caller.upload(
        "Upload questions",
        "mine.tsv",
        text.encode(),
        on_message=lambda message, _: first_map.append(time.perf_counter()) if "20 questions" in message else None,
    )
    assert "UMAP: questions" in said, said[-2000:]
    waits["Upload, to a first map"].append(first_map[0] - started)
    waits["Upload, to the UMAP map"].append(time.perf_counter() - started)
    caller.values["Clusters (k)"] = 2
    caller.fire("Clusters (k)", "change")
    timed("Build 2 demonstrations", caller, "Build demonstrations")
    for k in (4, 2):
        caller.values["Clusters (k)"] = k
        timed("Change k, while others generate", caller, "Clusters (k)", "change")
    timed("Two methods on 2 questions", caller, "Run comparison")
    assert "Accuracy on 2 questions" in "".join(caller.heard)
    assert set(re.findall(r"Seat (\d+) asks", "".join(caller.heard))) == {str(seat)}
    return caller


def seconds_until_idle(lab: psutil.Process) -> float:
    started = time.perf_counter()
    while lab.cpu_percent(0.1) > 50:
        pass
    return time.perf_counter() - started - 0.1


def beside_a_long_run(url: str, lab: psutil.Process) -> None:
    """One visitor has 100 questions under Retrieval; another asks one. Then the first stops, or closes the tab."""
    for number, ending in enumerate(("Stop", "A closed tab")):
        hog, single = Caller(url), Caller(url)
        hog.values |= {"Methods": ["retrieval"], "How many": 100}
        single.values |= {"Methods": ["zero-shot-cot"], "Or type your own": f"How many legs do {number + 7} cats have?"}
        with hog.page_open():
            hog.send("Run comparison")
            time.sleep(8)
            timed("One question beside another's long run", single, "Ask")
            if ending == "Stop":
                hog.send("stop-many")
                waits["Stop, until the model is idle"].append(seconds_until_idle(lab))
        if ending != "Stop":
            waits["A closed tab, until the model is idle"].append(seconds_until_idle(lab))


if __name__ == "__main__":
    everything = list(cot_core.read_questions(multiarith()).questions)
    with new_lab(*(["--model", sys.argv[1]] if sys.argv[1:] else [])) as lab:
        # As a lecturer would, before the class comes in.
        lecturer = Caller(lab.url)
        lecturer.values |= {"Methods": ["zero-shot"], "Or type your own": "How many is 2 and 2?"}
        lecturer.upload("Upload questions", "a.txt", "\n".join(q.text for q in everything[:40]).encode())
        lecturer.fire("Ask")
        with ThreadPoolExecutor(VISITORS) as seats:
            callers = list(seats.map(lambda seat: attend(lab.url, seat, everything[seat::VISITORS]), range(VISITORS)))
        beside_a_long_run(lab.url, lab.process)
        print(lab.memory)
    for step, seconds in waits.items():
        print(f"| {step} | {statistics.median(seconds):.1f} s | {max(seconds):.1f} s |")
    queued = sum("in line" in "".join(caller.heard) for caller in callers)
    print(f"No error, and nobody saw another's questions. {queued} were shown their place in line.")
