"""Twelve prompts of 400 tokens that share nothing, with 64 new tokens each: the lab, its floor, and two peers.

    python bench/own_prompts.py [--model NAME] [--gguf FILE --llama-bench PROGRAM --genai-python PROGRAM]

The peers read the model as Q8_0. `--genai-python` is a Python that has openvino-genai. Loading is not timed.
The lab runs three times, and the median counts.
"""

import argparse
import json
import random
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from threading import Event as Flag

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from workload import multiarith, peak_memory

import cot_core
from cot_core.models import hub
from cot_core.models.local.engines import new_engine
from cot_core.models.local.model import fetch_weights
from cot_core.models.local.networks import load_network
from cot_core.models.protocol import Request
from cot_core.models.queue import RequestQueue

PROMPTS, READ, WRITTEN = 12, 400, 64
_WITH_GENAI = f"""
import json, sys, time
sys.modules["openvino.tools.ovc"] = None  # it would report to Intel
import openvino_genai as genai
pipeline = genai.LLMPipeline(sys.argv[1], "CPU")
settings = genai.GenerationConfig(max_new_tokens={WRITTEN}, ignore_eos=True, apply_chat_template=False)
pipeline.generate(["Hello"], settings)
prompts, started = json.load(sys.stdin), time.perf_counter()
pipeline.generate(prompts, settings)
print(time.perf_counter() - started)
"""


def seconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(times))


def in_the_lab(name: str) -> tuple[float, list[str]]:
    network, vocabulary = load_network(name, fetch_weights(name, print), "cpu")
    queue, words = RequestQueue(), vocabulary.tokenizer
    texts = [question.text for question in cot_core.read_questions(multiarith()).questions]
    drawn = (" ".join(random.Random(seed).sample(texts, 30)) for seed in range(PROMPTS))
    prompts = [words.decode(words.encode(text)[:READ]) for text in drawn]

    def answer(some: list[str], most: int) -> None:
        # A new engine remembers no prompt.
        run, engine = Flag(), new_engine(network, replace(vocabulary, end_tokens=frozenset()), queue)
        for prompt in some:
            queue.join(Request(prompt, most, raw=True, watched=True), lambda event: None, run)
        while engine.step():
            pass

    answer(["Hello"], 2)
    times = [seconds(lambda: answer(prompts, WRITTEN)) for _ in range(3)]
    print(
        f"The lab, on {vocabulary.engine}: {', '.join(f'{each:.1f}' for each in times)} s, {peak_memory()}", flush=True
    )
    return median(times), prompts


def floor(name: str) -> float:
    """Reading at oneDNN's rate for 8-bit products, and writing at the rate at which memory yields the weights."""
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(hub.fetch(name, print)))
    inner = sum(layer.weight.numel() for layer in network.model.modules() if isinstance(layer, torch.nn.Linear))
    rows, weight = torch.randint(127, (512, 2048), dtype=torch.uint8), torch.randint(99, (8192, 2048), dtype=torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(weight, rows.shape)
    given = rows, 1.0, 0, packed, torch.ones(8192), torch.zeros(8192, dtype=torch.long), None, 1.0, 0, torch.float32
    products = (
        len(rows) * weight.numel() / seconds(lambda: torch.ops.onednn.qlinear_pointwise(*given, "none", [], ""), 20)
    )
    memory = torch.ones(2**28)
    bandwidth = memory.nbytes / seconds(memory.sum, 10)
    print(f"{2 * products / 1e9:.0f} billion operations and {bandwidth / 1e9:.0f} GB a second")
    return PROMPTS * READ * inner / products + WRITTEN * (inner + network.lm_head.weight.numel()) / bandwidth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    for flag in ("--gguf", "--llama-bench", "--genai-python"):
        parser.add_argument(flag)
    given = parser.parse_args()
    ours, prompts = in_the_lab(given.model)

    def tell(rival: str, taken: float) -> None:
        print(f"{rival}: {taken:.0f} s. The lab takes {ours / taken:.2f} times that", flush=True)

    tell("The floor", floor(given.model))
    if given.llama_bench:
        sizes = f"-c {PROMPTS * 512} -npp {READ} -ntg {WRITTEN} -npl {PROMPTS} -t {torch.get_num_threads()}"
        command = [given.llama_bench, "-m", given.gguf, *sizes.split(), "--output-format", "jsonl"]
        lines = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT).splitlines()
        tell("llama.cpp", next(json.loads(line[line.index("{") :])["t"] for line in lines if '"speed_pp"' in line))
    if given.genai_python:
        command = [given.genai_python, "-c", _WITH_GENAI, given.gguf]
        tell(
            "OpenVINO GenAI", float(subprocess.check_output(command, input=json.dumps(prompts), text=True).split()[-1])
        )


if __name__ == "__main__":
    main()
