"""What the benchmarks share: MultiArith behind the Auto-CoT authors' eight demonstrations."""

import json
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cot_core
from cot_core.clustering.atlas import DEFAULT_SEED
from cot_core.models.local.model import LocalModel
from cot_core.models.protocol import Model, Reply, Request
from cot_core.models.runner import Recipe, last, run
from cot_core.prompts.prompt import THINK, Prompt
from cot_core.questions.split import pick

MAX_TOKENS = 160
STOP = "\nQ:"
LACKING = {
    "this computer": [],
    "Apple": ["linear.available", "kernels.has_openvino"],
    "full": [],
}


def data(path: str) -> Path:
    if "COT_LAB_DATA" not in os.environ:
        sys.exit("Set COT_LAB_DATA to the folder of public data sets; docs/development.md describes it.")
    return Path(os.environ["COT_LAB_DATA"], path)


def multiarith() -> Path:
    return data("zero_shot_cot/dataset/MultiArith/MultiArith.json")


def prompted(count: int, file: Path | None = None) -> list[tuple[cot_core.Question, str]]:
    """Questions at random, none of them a demonstration, each with its prompt."""
    demos = json.loads(data("auto-cot/demos/multiarith_auto").read_text("utf-8"))["demo"]
    texts = [f"{demo['question']} {demo['rationale']} The answer is {demo['pred_ans']}." for demo in demos]
    everything = cot_core.read_questions(file or multiarith()).questions
    drawn = (everything[at] for at in pick(len(everything), None, DEFAULT_SEED))
    questions = [question for question in drawn if question.text not in "".join(texts)][:count]
    return [(question, "\n\n".join([*texts, Prompt(question.wording, trigger=THINK).text])) for question in questions]


def replies(model: Model, prompts: list[str], max_tokens: int = MAX_TOKENS) -> list[Reply]:
    def one(prompt: str) -> Recipe[Reply]:
        return (yield Request(prompt, max_tokens, (STOP,), raw=True, lasting=True))

    done = last(run(map(one, prompts), model)).results
    return [done[at] for at in range(len(prompts))]


def on_each_path(name: str, paths: list[str]) -> Iterator[tuple[str, Model]]:
    """The model, loaded as another computer would load it."""
    for path in paths:
        with ExitStack() as forced:
            forced.enter_context(patch.dict(os.environ, COT_LAB_PRECISION="full" if path == "full" else "auto"))
            for missing in LACKING[path]:
                forced.enter_context(patch(f"cot_core.models.local.{missing}", return_value=False))
            model = LocalModel(name)
            yield f"{path} ({replies(model, ['Hello'], 1)[0].engine})", model


def peak_memory() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == 'darwin' else 1e6):.1f} GB"
