"""The engine on a CUDA card, against `generate` in one padded batch, and against the CPU's way to attend.

    python bench/gpu.py TOKENIZER

The model has SmolLM2-1.7B's shape and random weights, so nothing large is fetched and no reply ends early.
"""

import random
import sys
import time
from collections.abc import Callable
from functools import partial
from threading import Event as Flag
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from cot_core.models.local import packed
from cot_core.models.local.engines import new_engine
from cot_core.models.local.jobs import Vocabulary
from cot_core.models.protocol import Request
from cot_core.models.queue import RequestQueue

NEW_TOKENS = 64


def words(count: int) -> str:
    return " ".join(random.choices(["the", "farm", "has", "sheep", "and", "buys", "more", "than", "ten"], k=count))


def in_the_lab(network: Any, tokenizer: Any, prompts: list[str], joining: set[str]) -> None:
    packed._JOINING, queue, cancelled = joining, RequestQueue(), Flag()
    engine = new_engine(network, Vocabulary("random", tokenizer, frozenset(), 8192), queue)
    for prompt in prompts:
        queue.join(Request(prompt, NEW_TOKENS, raw=True), lambda event: None, cancelled)
    while engine.step():
        pass


def with_generate(network: Any, tokenizer: Any, prompts: list[str]) -> None:
    network.set_attn_implementation("sdpa")
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, padding_side="left").to("cuda")
    network.generate(**inputs, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, do_sample=False)


def seconds(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - started


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
    shape = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24, "num_attention_heads": 32}
    with torch.device("cuda"):
        network = AutoModelForCausalLM.from_config(LlamaConfig(len(tokenizer), **shape), dtype=torch.bfloat16).eval()
    shared = words(900)
    works = {"12 prompts of their own": [words(400) for _ in range(12)]}
    works["32 behind one prompt"] = [f"{shared} {words(40)}" for _ in range(32)]
    for title, prompts in works.items():
        rivals = {
            "the lab": partial(in_the_lab, network, tokenizer, prompts, {"cuda"}),
            "a call for each segment": partial(in_the_lab, network, tokenizer, prompts, set()),
            "generate": partial(with_generate, network, tokenizer, prompts),
        }
        print(title, {name: f"{min(seconds(work), seconds(work)):.2f} s" for name, work in rivals.items()}, flush=True)
