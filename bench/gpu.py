"""The lab on a CUDA card: the page's main job, and the engine against `generate` in one padded batch.

python bench/gpu.py [MODEL]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from workload import MAX_TOKENS, STOP, data, multiarith, prompted, replies

import cot_core
from cot_core.models import hub
from cot_core.models.catalog import DEFAULT_MODEL
from cot_core.models.local.model import LocalModel
from cot_core.store.recording.shipped import OPENING_METHODS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers import lab_at
from wire import Caller

QUESTIONS, METHODS = 200, ("retrieval", "random", "auto")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def compare_in_the_page(url: str, questions: tuple[cot_core.Question, ...]) -> None:
    """From the click to the scores, with no demonstration built and no reply cached."""
    caller = Caller(url)
    ticks = {f"method:{name}": "on" * (name in METHODS) for name in (*OPENING_METHODS, *METHODS)}
    caller.give("", ticks | {"k": "8"})
    text = "question\tanswer\n" + "".join(f"{question.text}\t{question.gold}\n" for question in questions)
    caller.upload("upload-questions", f"{len(questions)}.tsv", text.encode())
    caller.when_done("questions", "source")
    started = time.perf_counter()
    caller.give("run-comparison", {"count": str(QUESTIONS)})
    caller.when_done("compare", "many-progress")
    print(f"{QUESTIONS} of {len(questions)} uploaded questions: {time.perf_counter() - started:.1f} s")
    print(f"  {caller.text('results')[:420]}\n  {caller.text('model-panel')[:80]}", flush=True)


def main_job(name: str) -> None:
    questions = cot_core.read_questions(multiarith()).questions
    kept = {name: value for name, value in os.environ.items() if name in ("COT_LAB_DEVICE", "COT_LAB_PRECISION")}
    with tempfile.TemporaryDirectory() as home, lab_at(Path(home), "--model", name, **kept) as url:
        print("The first run also loads the model.")
        for start in range(0, len(questions), QUESTIONS):
            compare_in_the_page(url, questions[start : start + QUESTIONS])
        compare_in_the_page(url, cot_core.read_questions(data("zero_shot_cot/dataset/SVAMP/SVAMP.json")).questions)


def against_generate(name: str) -> None:
    prompts, model, folder = [prompt for _, prompt in prompted(QUESTIONS)], LocalModel(name), hub.fetch(name, print)
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).to("cuda")
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    inputs = tokenizer(prompts, return_tensors="pt", padding=True).to("cuda")
    options = {"max_new_tokens": MAX_TOKENS, "do_sample": False, "stop_strings": STOP, "tokenizer": tokenizer}
    rivals: dict[str, Callable[[], object]] = {
        "the lab": partial(replies, model, prompts),
        "generate": lambda: network.generate(**inputs, **options).cpu(),
    }
    times = {rival: f"{min(seconds(work), seconds(work)):.1f} s" for rival, work in rivals.items()}
    print(f"{QUESTIONS} questions behind one prompt: {times}")


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else DEFAULT_MODEL
    main_job(chosen)
    against_generate(chosen)
