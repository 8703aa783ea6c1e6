"""A set of pictures through both stages: the lab against plain transformers, which asks one at a time.

    python bench/pictures.py [SET]

Both get the same weights, the same one view of each picture and the same prompts. Loading is not timed.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import torch
from workload import data, peak_memory

import cot_core
from cot_core.loading import return_memory
from cot_core.models.local.hardware import has_bfloat16
from cot_core.models.local.model import fetch_weights
from cot_core.models.protocol import Request
from cot_core.models.vision.adapter import VISION_MODEL, adapter_of
from cot_core.models.vision.encoding import open_network, text_of
from cot_core.questions.images import decoded
from cot_core.questions.picture_examples import examples
from cot_core.runs.results import Comparison

PICTURES = 32
_FOR_TRANSFORMERS = 8  # it answers one at a time, so its time is scaled up


def in_the_lab(questions: cot_core.QuestionSet) -> tuple[Comparison, float]:
    started = time.perf_counter()
    return cot_core.compare(questions, ["two-stage"], limit=PICTURES), time.perf_counter() - started


def with_transformers(stages: list[Request]) -> tuple[list[str], float]:
    """In the faster of its two precisions on this processor."""
    network, processor = open_network(fetch_weights(VISION_MODEL, print), VISION_MODEL)
    if adapter := adapter_of(VISION_MODEL):
        adapter.merge_into(network)
    network, texts = network if has_bfloat16("cpu") else network.float(), []
    side = processor.image_processor.max_image_size["longest_edge"]
    started = time.perf_counter()
    for request in stages:
        images = [decoded(image.data).resize((side, side)) for image in request.images]
        inputs = processor(
            text=[text_of(request, processor)], images=[images], do_image_splitting=False, return_tensors="pt"
        )
        with torch.inference_mode():
            limit = 1 if request.options else request.max_tokens
            written = network.generate(**inputs.to(network.dtype), max_new_tokens=limit, do_sample=False)
        texts.append(processor.decode(written[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip())
    return texts, time.perf_counter() - started


def main(path: Path) -> None:
    questions = cot_core.read_questions(path, limit=PICTURES)
    in_the_lab(cot_core.QuestionSet("To load the model", (examples()["Shapes"],)))
    (found, ours), (again, repeat) = in_the_lab(questions), in_the_lab(questions)
    print(f"The lab: {ours:.1f} s, with {peak_memory()}. Again: {repeat:.2f} s and {again.calls['live']} model calls.")
    return_memory()
    calls = [each.calls[at] for each in found.answers("two-stage")[:_FOR_TRANSFORMERS] for at in (0, -1)]
    texts, theirs = with_transformers([call.request for call in calls])
    theirs *= PICTURES / _FOR_TRANSFORMERS
    same = sum(text == call.reply.text.strip() for text, call in zip(texts, calls, strict=True))
    print(f"transformers: {theirs:.0f} s. The lab is {theirs / ours:.1f} times as fast. Same: {same} of {len(calls)}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:  # an empty cache
        os.environ["COT_LAB_HOME"] = home
        main(Path(sys.argv[1]) if sys.argv[1:] else data("photos"))
