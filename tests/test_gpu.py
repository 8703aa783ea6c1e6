"""The lab on a GPU: on a pretend card and a pretend Apple GPU, and on a real one where there is one."""

import re
import threading
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest
import tiny
import torch
from accelerate.state import AcceleratorState, PartialState
from helpers import DENSE_GRANITE, SMALLEST, ScriptedModel, atlas_of, carried_out, spec_on, sums
from pictures import about, both_stages, circle
from pretend_gpu import pretending
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, T5ForConditionalGeneration

import cot_core
from cot_core.loading import return_memory
from cot_core.methods.registry import all_methods
from cot_core.models import hub
from cot_core.models.catalog import DEFAULT_MODEL
from cot_core.models.local import cuda_graphs, placement
from cot_core.models.local.model import LocalModel
from cot_core.models.local.packed import _PLAIN_ATTENTION
from cot_core.models.protocol import Request
from cot_core.models.runner import last, run
from cot_core.store.database import open_database
from cot_core.training.student import train_student
from cot_ui.cli.main import main
from cot_ui.session.hosting import Hosting
from cot_ui.session.registry import Registry
from cot_ui.settings import ModelSettings
from cot_ui.web.views.frame import model_panel

REAL = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
needs_gpu = pytest.mark.skipif(not REAL, reason="needs a GPU")
needs_cuda = pytest.mark.skipif(REAL != "cuda", reason="needs a CUDA card")
SHARED = "A farmer has twelve sheep and buys five more at the market in town. " * 4
PROMPTS = [SHARED + "How many?", SHARED + "She sells two. How many?", "Once upon", SHARED[:170] + "x", SHARED * 9]
NO_MEMORY = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging…")


@pytest.fixture(params=["cuda", "mps", pytest.param("real", marks=needs_gpu)])
def on_gpu(request, monkeypatch):
    """Gives a block in which models load on the GPU, in 32 bits. Outside it they load on the CPU."""
    monkeypatch.setenv("COT_LAB_PRECISION", "full")
    return lambda: using(request.param, monkeypatch)


@pytest.fixture
def on_card(monkeypatch):
    monkeypatch.setenv("COT_LAB_PRECISION", "full")
    return lambda: using("cuda", monkeypatch)


@contextmanager
def using(kind, monkeypatch, **card):
    AcceleratorState._reset_state(True)
    with monkeypatch.context() as patch, nullcontext() if kind == "real" else pretending(kind, **card) as gpu:
        patch.setenv("COT_LAB_DEVICE", "auto")
        yield gpu
        for thread in threading.enumerate():
            if thread.name == "local-model":
                thread.join()
    AcceleratorState._reset_state(True)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return tiny.llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def vlm(tmp_path_factory):
    return tiny.vlm(tmp_path_factory.mktemp("vlm"), initializer_range=0.3)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Questions, and flags that put tiny models in a preset's places."""
    tiny.t5(text := tmp_path_factory.mktemp("t5"))
    vision, questions = tiny.vit(tmp_path_factory.mktemp("vit"), 224, 24), tmp_path_factory.mktemp("questions")
    return tiny.colour_questions(questions), "--text-model", text, "--vision-model", vision, "--batch", 4, "--epochs", 1


def replies(model, requests):
    def one(request):
        return (yield request)

    found = last(run(map(one, requests), model)).results
    return [found[at] for at in range(len(requests))]


def written(folder, prompts=PROMPTS):
    """Twice, so that the second time each prompt's beginning is borrowed."""
    model = LocalModel(str(folder))
    return [cot_core.generate(prompts, model, max_tokens=8).outputs for _ in range(2)]


def ran_on_gpu(name):
    return not placement.in_use[str(name)].hardware.startswith("CPU")


def seen(name):
    """What it writes about two pictures, and what it then believes."""
    answers = both_stages(name, [about(circle(colour)) for colour in ("red", "blue")])
    return [each.rationale for each in answers], [x for each in answers for x in each.solution.view.probabilities]


def assert_alike(found, expected):
    assert found[0] == expected[0]
    assert found[1] == pytest.approx(expected[1], abs=0.01)


def fail_when(gpu, error, applies):
    def fault(name, arguments):
        if applies(name, arguments):
            raise error

    gpu.fault = fault


def test_the_pretend_gpu_is_strict():
    with pretending("cuda"):
        here, there = torch.ones(2), torch.ones(2, device="cuda")
        assert ((there * 2)[0].device.type, there.cpu().device.type, here.device.type) == ("cuda", "cpu", "cpu")
        for wrong in (lambda: here + there, lambda: here[there.long()], lambda: torch.nn.Linear(2, 2)(there)):
            with pytest.raises(RuntimeError, match="same device"):
                wrong()
        with pytest.raises(TypeError, match="numpy"):
            there.numpy()


def test_a_language_model_writes_and_samples_what_it_does_on_the_cpu(llama, on_gpu):
    drawn = [Request("Once upon", 6, temperature=0.8, sample=name, logprobs=True) for name in "ab"]
    expected, samples = written(llama), replies(LocalModel(llama), drawn)
    with on_gpu():
        assert written(llama) == expected
        assert [reply.text for reply in replies(LocalModel(llama), drawn)] == [reply.text for reply in samples]
        assert ran_on_gpu(llama)


def test_a_model_that_cannot_be_batched_writes_what_it_does_on_the_cpu(small, on_gpu):
    expected = written(small[2], PROMPTS[:2])
    with on_gpu():
        assert (written(small[2], PROMPTS[:2]), ran_on_gpu(small[2])) == (expected, True)


def test_a_model_too_large_for_32_bits_keeps_its_weights_in_16_and_writes_the_same(llama, monkeypatch, tmp_path):
    AutoModelForCausalLM.from_pretrained(llama, dtype=torch.bfloat16).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(llama).save_pretrained(tmp_path)
    expected, model = written(tmp_path)[0], LocalModel(str(tmp_path))
    with using("cuda", monkeypatch, free_bytes=10**7):
        assert cot_core.generate(PROMPTS, model, max_tokens=8).outputs == expected
        weight = model._engine._network._network.lm_head.weight
        assert (weight.dtype, weight.is_cuda) == (torch.bfloat16, True)


def test_the_vision_language_model_sees_what_it_does_on_the_cpu(vlm, on_gpu, short_rationales):
    expected = seen(vlm)
    with on_gpu():
        assert_alike(seen(vlm), expected)
        assert ran_on_gpu(vlm)


def test_a_fusion_model_is_trained_there_and_answers_as_on_the_cpu(lab, small, on_gpu, tmp_path):
    with on_gpu():
        lab("train", *small, "--preset", "small-reader", "--out", tmp_path)
        found = seen(f"fusion:{tmp_path}")
        assert (PartialState().device.type != "cpu", ran_on_gpu(f"fusion:{tmp_path}")) == (True, True)
    assert_alike(found, seen(f"fusion:{tmp_path}"))


def test_a_student_is_trained_there(small, on_gpu, tmp_path):
    with on_gpu():
        train_student(str(small[2]), [("One and one?", "Two.")] * 3, tmp_path, "signature", 2, 0, print)
        assert PartialState().device.type != "cpu"
    before, after = (T5ForConditionalGeneration.from_pretrained(folder) for folder in (small[2], tmp_path))
    assert not torch.equal(
        *(each.decoder.block[0].layer[0].SelfAttention.v.weight.bfloat16() for each in (before, after))
    )


@pytest.mark.parametrize("kind", ["mps", pytest.param("real", marks=needs_gpu)])
def test_the_default_model_overflows_on_no_methods_prompt(kind, monkeypatch):
    """In float16 it does, at the first token of several."""
    asked = ScriptedModel()
    for method in all_methods().values():
        atlas = atlas_of([replace(question, answer_type=method.answer_types[0]) for question in sums()])
        carried_out(spec_on(atlas, [method.name], limit=1), atlas, asked)
    openings = {" ".join(prompt.split(" ")[:2]) for prompt in asked.prompts} | {"You are", "Question:"}
    requests = [Request(opening, 1, logprobs=True) for opening in sorted(openings)]
    requests.append(Request("", 1, turns=(("system", "You are a tutor."), ("user", "Hi")), logprobs=True))
    with using(kind, monkeypatch):
        found = replies(LocalModel(DEFAULT_MODEL), requests)
    assert len(openings) > 5
    assert [reply.error or -20 < reply.logprobs[0][1] <= 0 for reply in found] == [True] * len(requests)


def test_a_step_that_cannot_be_recorded_stays_on_the_card(llama, on_card, monkeypatch):
    expected = written(llama)
    with on_card():
        monkeypatch.setattr(cuda_graphs._Recorder, "record", Mock(side_effect=RuntimeError("CUDA error: capturing")))
        assert (written(llama), ran_on_gpu(llama)) == (expected, True)


def test_the_page_shows_the_device_and_the_precision_and_what_went_wrong(llama, monkeypatch):
    session = Registry(Hosting(ModelSettings(llama)), open_database()).find("a" * 32, is_owner=True)
    with using("cuda", monkeypatch, bfloat16=True) as gpu:
        written(llama, PROMPTS[:1])
        assert "(Pretend card, bfloat16)." in model_panel(session)
        fail_when(gpu, NO_MEMORY, lambda name, given: name == "linear")
        written(llama, PROMPTS[:1])
    assert re.search(r"\(CPU, 32 bits\)\..*memory ran out", model_panel(session), re.DOTALL)


def test_a_card_without_kernels_is_passed_over(llama, on_card, caplog):
    expected = written(llama)
    with on_card() as gpu:
        fail_when(gpu, NO_KERNEL, lambda *_: True)
        assert written(llama) == expected
    said = "torch cannot use this GPU (CUDA error: no kernel image is available for execution on the device), so"
    assert placement.in_use[llama].hardware == "CPU, 32 bits"
    assert placement.in_use[llama].notice.startswith(said)
    assert caplog.text.count(said) == 1


@pytest.mark.parametrize(
    ("error", "applies", "said", "stays"),
    [
        (NO_MEMORY, lambda name, given: name == "linear" and given[0].shape[1] > 100, "in smaller batches", True),
        (NO_MEMORY, lambda name, given: name == "new_empty" and given[1][1] > 10**5, "in smaller batches", True),
        (NO_MEMORY, lambda name, given: name == "linear", "memory ran out, so .* on the CPU", False),
        (NO_MEMORY, lambda name, given: name == "to" and given[0].numel() > 10**6, "on the CPU", False),
        (NO_KERNEL, lambda name, given: name == "linear" and given[0].shape[1] == 16, "no kernel.* on the CPU", False),
    ],
    ids=["a step", "keys and values", "the smallest step", "the weights", "a kernel in mid reply"],
)
@pytest.mark.slow
def test_a_language_model_goes_on_when_the_card_fails_it(llama, on_card, error, applies, said, stays):
    expected = written(llama)
    with on_card() as gpu:
        fail_when(gpu, error, applies)
        assert (written(llama), ran_on_gpu(llama)) == (expected, stays)
    assert re.search(said, placement.in_use[llama].notice)


@pytest.mark.slow
def test_the_vision_language_model_goes_on_when_memory_runs_out(vlm, on_card, short_rationales):
    expected = seen(vlm)
    with on_card() as gpu:
        fail_when(gpu, NO_MEMORY, lambda name, given: name == "conv2d")
        assert_alike(seen(vlm), expected)
        assert ("on the CPU" in placement.in_use[vlm].notice, ran_on_gpu(vlm)) == (True, False)


def test_training_and_the_fusion_model_go_on_when_memory_runs_out(lab, small, on_card, tmp_path, caplog, capsys):
    with on_card() as gpu:
        fail_when(gpu, NO_MEMORY, lambda name, given: name == "cross_entropy")
        assert main(["train", *map(str, small), "--out", str(tmp_path)]) == 2
        assert "Run the same command with --device cpu" in capsys.readouterr().err
        fail_when(
            gpu, NO_MEMORY, lambda name, given: name == "dropout" and len(given[0]) > 2 and given[0].requires_grad
        )
        lab("train", *small, "--out", tmp_path)
        assert "2 examples at a time" in caplog.text
        fail_when(gpu, NO_MEMORY, lambda name, given: name == "linear")
        found = seen(f"fusion:{tmp_path}")
        assert "on the CPU" in placement.in_use[f"fusion:{tmp_path}"].notice
    assert_alike(found, seen(f"fusion:{tmp_path}"))


def test_the_device_can_be_chosen(lab, llama, on_card, tmp_path, capsys):
    (tmp_path / "prompts.jsonl").write_text('{"prompt": "Once"}')
    command = ["generate", str(tmp_path / "prompts.jsonl"), "--max-tokens", "2", "--model", llama]
    with on_card() as gpu:
        lab(*command, "--device", "cpu")
        assert (gpu.calls, ran_on_gpu(llama)) == (0, False)
        assert main([*command, "--device", "mps"]) == 2
    assert "finds no mps device" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [pytest.param("cuda", marks=pytest.mark.slow), pytest.param("real", marks=needs_gpu)])
@pytest.mark.parametrize("architecture", sorted(_PLAIN_ATTENTION))
def test_each_architecture_writes_what_it_does_on_the_cpu(architecture, kind, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("COT_LAB_PRECISION", "full")
    tokenizer = AutoTokenizer.from_pretrained(hub.fetch(SMALLEST, print))
    sizes = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
    sizes |= DENSE_GRANITE | {"mamba_n_heads": 4} if architecture == "granitemoehybrid" else {}
    sizes |= {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
    config = AutoConfig.for_model(
        architecture, **sizes, num_key_value_heads=2, sliding_window=None, initializer_range=0.5
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    expected = written(tmp_path)
    with using(kind, monkeypatch):
        assert (written(tmp_path), ran_on_gpu(tmp_path), "CUDA graphs" in caplog.text) == (expected, True, False)


@needs_cuda
@pytest.mark.parametrize(("gigabytes", "said"), [(2.5, "in smaller batches"), (0.5, "on the CPU")])
def test_the_default_model_goes_on_when_a_real_card_is_full(gigabytes, said, monkeypatch):
    prompts = [f"Story {number}. {SHARED * 8}\nQ: What is {number} plus 1?\nA: {number} + 1 =" for number in range(40)]
    return_memory()
    allowed = torch.cuda.memory_reserved() + gigabytes * 1e9
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        with using("real", monkeypatch):
            found = cot_core.generate(prompts, LocalModel(DEFAULT_MODEL), max_tokens=2).outputs
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert said in placement.in_use[DEFAULT_MODEL].notice
    assert found == tuple(f" {number + 1}" for number in range(40))


@needs_gpu
def test_the_real_vision_model_sees_on_a_real_gpu(monkeypatch):
    with using("real", monkeypatch):
        answers = both_stages(tiny.SMOLVLM, [about(circle(colour)) for colour in ("red", "blue")])
    assert ([each.answer for each in answers], ran_on_gpu(tiny.SMOLVLM)) == (["A", "C"], True)


@needs_gpu
@pytest.mark.parametrize("preset", ["small", "small-reader", "small-gpu", "base"])
def test_a_fusion_model_learns_on_a_real_gpu(lab, tmp_path, preset, monkeypatch):
    folder, out = tiny.colour_questions(tmp_path / "questions", 16), tmp_path / "model"
    models = "--text-model", "google/flan-t5-small", "--vision-model", "facebook/dinov2-small"
    with using("real", monkeypatch):
        lab("train", folder, "--preset", preset, "--out", out, "--epochs", 15, "--batch", 4, *models)
        accuracy = lab("see-eval", folder, "--split", "test", "--weights", out)["accuracy"]
    assert (accuracy >= (0.5 if preset == "base" else 1), ran_on_gpu(f"fusion:{out}")) == (True, True)
