"""What the lab does on devices that are not here, with the CPU in their place."""

import queue
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import tiny
import torch
from helpers import ROOT, SMALLEST
from PIL import Image
from pretend_gpu import pretending
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

import cot_core
from cot_core.models import hub
from cot_core.models.fusion.design import Vision
from cot_core.models.fusion.vision import VisionEncoder
from cot_core.models.local import device_lock, hardware, kernels, linear, packed
from cot_core.models.local.model import LocalModel
from cot_core.models.local.networks import load_network
from cot_core.models.protocol import Reply, Request

PROMPTS = ["Once upon a time", "One, two"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    tokenizer, llama, t5 = (
        AutoTokenizer.from_pretrained(hub.fetch(SMALLEST, print)),
        *map(tmp_path_factory.mktemp, "ab"),
    )
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.5, **sizes)
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(llama)
    tokenizer.save_pretrained(llama)
    tiny.t5(t5)
    return {"llama": str(llama), "t5": str(t5)}


def written(folder):
    return cot_core.generate(PROMPTS, LocalModel(folder), max_tokens=4).outputs


@pytest.mark.parametrize(
    ("device", "native", "precision", "expected"),
    [
        ("cuda", True, "auto", torch.bfloat16),
        ("cuda", True, "full", torch.float32),
        ("cuda", False, "auto", torch.float32),
        ("mps", False, "auto", torch.float32),
    ],
)
def test_nothing_gets_float16_or_emulated_bfloat16(folders, monkeypatch, device, native, precision, expected):
    monkeypatch.setenv("COT_LAB_PRECISION", precision)
    with pretending(device):
        torch.cuda.is_bf16_supported = lambda including_emulation=True: native or including_emulation
        assert {load_network(folder, Path(folder), device)[0].dtype for folder in folders.values()} == {expected}
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("kind", "device", "fault"),
    [
        *(("llama", device, fault) for device in ("cpu", "cuda") for fault in ("overflowed", "bad token")),
        ("t5", "cpu", "overflowed"),
        ("t5", "cpu", "bad token"),
    ],
)
def test_a_bad_request_fails_alone(folders, monkeypatch, kind, device, fault):
    """Another visitor's requests are in the same batch, and later get the pages that it spoilt."""
    expected, model, heard = written(folders[kind]), LocalModel(folders[kind]), queue.Queue()
    bad = AutoTokenizer.from_pretrained(folders[kind]).encode("dog")[0]

    def spoil(layer, given, output):
        if isinstance(layer, torch.nn.Embedding) and layer.num_embeddings > 1000:
            is_recorded = kind == "llama" and given[0].dim() == 2  # a CUDA graph cannot branch
            if fault == "bad token" and not is_recorded and (given[0] == bad).any():
                raise IndexError("bad token")
            return output.where((given[0] != bad)[..., None], torch.nan)
        return None

    monkeypatch.setenv("COT_LAB_DEVICE", device)
    monkeypatch.setattr(linear, "available", lambda: False)
    with pretending("cuda"), torch.nn.modules.module.register_module_forward_hook(spoil):
        for prompt in ("dog " * 40, "half an emoji: \ud83d"):
            model.submit(Request(prompt, 4), heard.put, threading.Event())
        for _ in range(2):
            assert cot_core.generate(PROMPTS, model, max_tokens=4).outputs == expected
    first, second = sorted((event.error for event in heard.queue if isinstance(event, Reply)), key=lambda e: fault in e)
    assert ("failed on this prompt" in first, fault in second) == (True, True)


def test_a_model_whose_positions_depend_on_its_batch_is_not_batched():
    factors = {"short_factor": [1.0] * 64, "long_factor": [2.0] * 64, "original_max_position_embeddings": 64}
    longrope = LlamaConfig(rope_parameters={"rope_type": "longrope", "rope_theta": 1e4, "factor": 32.0, **factors})
    assert (packed.can_pack(LlamaConfig()), packed.can_pack(longrope)) == (True, False)


def test_every_model_holds_the_one_lock_while_it_computes(folders, monkeypatch, tmp_path):
    monkeypatch.setattr(device_lock, "_ONE_AT_A_TIME", {"cpu"})
    picture, held = Image.new("RGB", (64, 64), "red"), []
    encoder = VisionEncoder(Vision(str(tiny.vit(tmp_path, 64, 8)), 64, "stretch"), "cpu")
    encoder.load(print)
    works = [
        lambda: written(folders["llama"]),
        lambda: written(folders["t5"]),
        lambda: encoder.encode([picture]),
        lambda: cot_core.see(picture, "Which colour?", ["red", "blue"], engine="text-only"),
    ]
    with torch.nn.modules.module.register_module_forward_pre_hook(lambda *_: held.append(device_lock.is_held())):
        for work in works:
            work()
            assert set(held) == {True}
            held.clear()


def test_two_loops_take_turns_on_mps():
    inside, turns, together = [], [], threading.Barrier(2)

    def loop(name):
        together.wait()
        for _ in range(10):
            with device_lock.using("mps"), device_lock.using("mps"):
                inside.append(name)
                threading.Event().wait(0.01)
                turns.append("".join(inside))
                inside.pop()

    threads = [threading.Thread(target=loop, args=name) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(turns), set(turns[:9]), set(turns)) == (20, {"a", "b"}, {"a", "b"})


@pytest.mark.parametrize(("share_of_memory", "layer"), [(1, torch.nn.Linear), (0, linear.WideningLinear)])
def test_without_kernels_a_large_model_says_so_and_computes_in_32_bits(
    folders, monkeypatch, caplog, share_of_memory, layer
):
    expected = {name: written(folder) for name, folder in folders.items()}
    monkeypatch.setattr(linear, "available", lambda: False)
    monkeypatch.setattr(kernels, "has_openvino", lambda: False)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(hardware, "_LARGE", 0)
    monkeypatch.setattr(hardware, "_SHARE_OF_MEMORY", share_of_memory)
    network, _ = load_network("llama", Path(folders["llama"]), "cpu")
    assert (network.dtype, type(network.lm_head), "no 8-bit kernels" in caplog.text) == (torch.float32, layer, True)
    assert {name: written(folder) for name, folder in folders.items()} == expected


@pytest.mark.parametrize(
    ("system", "machine", "torch_version", "advice"),
    [
        ("Windows", "AMD64", "2.8.0", None),
        ("Windows", "ARM64", "2.8.0+cu128", None),
        ("Windows", "ARM64", "2.8.0", "a smaller model"),
        ("Linux", "aarch64", "2.8.0+cpu", "a smaller model"),
        ("Darwin", "arm64", "2.8.0", None),
    ],
)
def test_the_notice_of_missing_kernels(monkeypatch, system, machine, torch_version, advice):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(kernels, "find_spec", lambda name: name)
    monkeypatch.setattr(kernels, "_has_avx2", lambda: True)
    monkeypatch.setattr(kernels.metadata, "version", lambda name: torch_version)
    monkeypatch.setattr(kernels.metadata, "requires", lambda name: [])
    assert advice in kernels.missing_kernels() if advice else kernels.missing_kernels() is None


@pytest.mark.skipif(not kernels.has_openvino(), reason="needs OpenVINO on x86")
def test_the_notice_is_told_without_importing_torch():
    code = "import sys, cot_core.models.local.kernels as k; print(k.missing_kernels(), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "None False\n"
