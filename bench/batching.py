"""32 questions behind one prompt: the lab on each path, against transformers, or against a server.

    python bench/batching.py [MODEL [SERVER_URL]]

The lab starts with nothing in memory, as its rivals do. Loading is not timed.
"""

import queue
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, ContinuousBatchingConfig, GenerationConfig
from workload import MAX_TOKENS, STOP, on_each_path, prompted, replies

import cot_core
from cot_core.models.catalog import DEFAULT_MODEL
from cot_core.models.protocol import Event, Model, Request

QUESTIONS = 32
_FOR_GENERATE = 8  # it answers one at a time, so its time is scaled up


def with_generate(network: Any, tokenizer: Any, prompts: list[str]) -> list[str]:
    texts = []
    for inputs in (tokenizer(prompt, return_tensors="pt") for prompt in prompts):
        made = network.generate(
            **inputs, max_new_tokens=MAX_TOKENS, do_sample=False, stop_strings=[STOP], tokenizer=tokenizer
        )
        texts.append(tokenizer.decode(made[0, inputs.input_ids.shape[1] :], skip_special_tokens=True))
    return [text.partition(STOP)[0] for text in texts]


def with_generate_batch(network: Any, tokenizer: Any, prompts: list[str]) -> list[str]:
    """transformers' own continuous batching. It has no stop strings, so a blank line ends a reply."""
    ends = [tokenizer.eos_token_id, *(tokenizer.encode(end, add_special_tokens=False)[0] for end in ("\n\n", ".\n\n"))]
    generation = GenerationConfig(max_new_tokens=MAX_TOKENS, do_sample=False, eos_token_id=ends)
    batching = ContinuousBatchingConfig(num_blocks=256, block_size=32, max_batch_tokens=512)
    made = network.generate_batch(tokenizer(prompts).input_ids, generation, batching, progress_bar=False)
    return [tokenizer.decode(each.generated_tokens) for each in made.values()]


def seconds_to_first_token(model: Model, prompt: str) -> float:
    events: queue.SimpleQueue[Event] = queue.SimpleQueue()
    started = time.perf_counter()
    model.submit(Request(prompt, 1, raw=True), events.put, threading.Event())
    events.get()
    return time.perf_counter() - started


def timed(work: Callable[[], list[str]]) -> tuple[list[str], float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def main(name: str = DEFAULT_MODEL, url: str | None = None) -> None:
    *prompts, later = [prompt for _, prompt in prompted(QUESTIONS + 1)]
    if url:
        server = cot_core.open_model(name, base_url=url, cache=False)
        rival, (theirs, taken) = "the server", timed(partial(texts_of, server, prompts))
    else:
        network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        work = partial(with_generate, network, AutoTokenizer.from_pretrained(name), prompts[:_FOR_GENERATE])
        rival, (theirs, taken) = "generate", timed(work)
        taken *= QUESTIONS / _FOR_GENERATE
    print(f"{rival}: {taken:.0f} s", flush=True)
    if not url:
        _, batched = timed(partial(with_generate_batch, network, AutoTokenizer.from_pretrained(name), prompts))
        print(f"generate_batch: {batched:.0f} s", flush=True)
    for path, lab in on_each_path(name, ["this computer", "Apple"]):
        ours, seconds = timed(partial(texts_of, lab, prompts))
        same, first = sum(map(str.__eq__, ours, theirs)), seconds_to_first_token(lab, later)
        print(f"{path}: {seconds:.1f} s, {taken / seconds:.1f} times as fast. Same text: {same} of {len(theirs)}.")
        print(f"  First token of one more question: {first:.2f} s", flush=True)


def texts_of(model: Model, prompts: list[str]) -> list[str]:
    return [reply.text for reply in replies(model, prompts)]


if __name__ == "__main__":
    main(*sys.argv[1:])
