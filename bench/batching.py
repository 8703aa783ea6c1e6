"""32 questions behind one prompt: the lab against transformers' `generate`, or against a server.

    python bench/batching.py MODEL [SERVER_URL]

The lab starts with nothing in memory, as its rivals do. Loading is not timed.
"""

import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from workload import MAX_TOKENS, STOP, prompted, replies

import cot_core
from cot_core.models.protocol import Event, Model, Request

QUESTIONS = 32


def with_generate(network: Any, tokenizer: Any, prompts: list[str], batch: int) -> list[str]:
    texts: list[str] = []
    for start in range(0, len(prompts), batch):
        inputs = tokenizer(prompts[start : start + batch], return_tensors="pt", padding=True, padding_side="left")
        made = network.generate(
            **inputs, max_new_tokens=MAX_TOKENS, do_sample=False, stop_strings=[STOP], tokenizer=tokenizer
        )
        texts += tokenizer.batch_decode(made[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    return [text.partition(STOP)[0] for text in texts]


def seconds_to_first_token(model: Model, prompt: str) -> float:
    events: queue.SimpleQueue[Event] = queue.SimpleQueue()
    started = time.perf_counter()
    model.submit(Request(prompt, 1, raw=True), events.put, threading.Event())
    events.get()
    return time.perf_counter() - started


def timed(work: Callable[[], list[str]]) -> tuple[list[str], float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def main(name: str, url: str | None = None) -> None:
    *prompts, later = [prompt for _, prompt in prompted(QUESTIONS + 1)]
    lab = cot_core.open_model(name, cache=False)
    replies(lab, ["Hello"], 1)
    ours, seconds = timed(lambda: [reply.text for reply in replies(lab, prompts)])
    print(f"The lab: {seconds:.1f} s. First token of one more question: {seconds_to_first_token(lab, later):.2f} s")
    rivals: dict[str, Callable[[], list[str]]]
    if url:
        server = cot_core.open_model(name, base_url=url, cache=False)
        rivals = {"The server": lambda: [reply.text for reply in replies(server, prompts)]}
    else:
        network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name)
        rivals = {
            "generate, one at a time": lambda: with_generate(network, tokenizer, prompts, 1),
            "generate, padded batches of 8": lambda: with_generate(network, tokenizer, prompts, 8),
        }
    for rival, work in rivals.items():
        theirs, taken = timed(work)
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        print(f"{rival}: {taken:.1f} s, {taken / seconds:.1f} times the lab's. Same text: {same}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
