"""The lab on a CUDA card. Its attention is tested on any machine."""

import pytest
import tiny
import torch
from PIL import Image, ImageDraw
from transformers import AutoModelForCausalLM, AutoTokenizer

import cot_core
from cot_core.models.local import hardware, packed
from cot_core.models.local.model import LocalModel
from cot_core.multimodal import engines
from cot_core.multimodal.stages import Problem
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.multimodal.vlm.local import LocalVisionModel

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
SHARED = "A farmer has twelve sheep and buys five more at the market in town. " * 4
PROMPTS = [SHARED + "How many?", SHARED + "She sells two. How many are left?", "Once upon a time", SHARED[:170] + "x"]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return tiny.llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(params=[torch.bfloat16, torch.float16])
def half(request, monkeypatch):
    """Older cards, such as the T4, lack bfloat16."""
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: request.param == torch.bfloat16)
    return request.param


def test_one_attention_call_over_all_rows_writes_what_generate_does(llama, monkeypatch):
    monkeypatch.setattr(packed, "_JOINING", {"cpu", "cuda"})
    monkeypatch.setattr(hardware, "compute_dtype", lambda device, **_: torch.float32)
    network, words = AutoModelForCausalLM.from_pretrained(llama), AutoTokenizer.from_pretrained(llama)
    expected = []
    for prompt in PROMPTS:
        tokens = words(prompt, return_tensors="pt").input_ids
        written = network.generate(tokens, max_new_tokens=8, do_sample=False)[0]
        expected.append(words.decode(written, skip_special_tokens=True).removeprefix(prompt))
    assert list(cot_core.generate(PROMPTS, LocalModel(llama), max_tokens=8).outputs) == expected


@needs_cuda
def test_a_language_model_writes_in_half_precision(llama, half):
    model = LocalModel(llama)
    outputs = cot_core.generate(PROMPTS, model, max_tokens=4).outputs
    network = model._engine._network._network
    assert (network.device.type, network.dtype, all(outputs)) == ("cuda", half, True)


@needs_cuda
def test_the_vision_model_sees_in_half_precision(half):
    model = LocalVisionModel(tiny.SMOLVLM)
    problems = []
    for colour in ("red", "blue"):
        ImageDraw.Draw(image := Image.new("RGB", (300, 300), "white")).circle((150, 150), 100, colour)
        problems.append(Problem(image, "What colour is the circle?", ("red", "green", "blue")))
    solved = VlmEngine(model).solve(problems, print)
    assert [verdict.answer for _, verdict in solved] == ["A", "C"]
    assert (model._network.device.type, model._network.dtype) == ("cuda", half)


@needs_cuda
@pytest.mark.parametrize("preset", ["small", "small-reader", "small-gpu", "base"])
def test_a_fusion_model_is_trained_and_answers(lab, tmp_path, preset):
    folder, out = tiny.colour_questions(tmp_path / "questions", 16), tmp_path / "model"
    models = "--text-model", "google/flan-t5-small", "--vision-model", "facebook/dinov2-small"
    lab("train", folder, "--preset", preset, "--out", out, "--epochs", 15, "--batch", 4, *models)
    assert lab("see-eval", folder, "--split", "test", "--weights", out)["accuracy"] >= (0.5 if preset == "base" else 1)
    assert engines.open_engine("fusion", weights=str(out))._stages[0].t5.device.type == "cuda"
