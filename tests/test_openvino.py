"""The 8-bit path, on small untrained models of the real architectures."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch
from helpers import DENSE_GRANITE, ROOT, SMALLEST
from transformers import AutoConfig, AutoModelForCausalLM

import cot_core
from cot_core.models.local import engines, hardware, kernels
from cot_core.models.local.model import LocalModel
from cot_core.models.local.packed import _PLAIN_ATTENTION
from cot_core.models.local.rows import Chunk, key_of

pytestmark = pytest.mark.skipif(not kernels.has_openvino(), reason="needs OpenVINO on x86")
TOKENS = torch.randint(100, (90,), generator=torch.Generator().manual_seed(0)).tolist()


def both(architecture, budget=10**7):
    from cot_core.models.local.paged import PagedNetwork

    sizes = {"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 4, "vocab_size": 100, "head_dim": 32}
    tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), 1)
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "sliding_window": None}
    if architecture.startswith("granite"):
        sizes |= {"embedding_multiplier": 3, "residual_multiplier": 0.5, "logits_scaling": 2}
    if architecture == "granitemoehybrid":
        sizes |= DENSE_GRANITE | {"shared_intermediate_size": 192}
    if architecture == "llama":
        sizes |= {"attention_bias": True, "mlp_bias": True}
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **sizes, **tokens, **heads)).eval()
    for name, values in network.named_parameters():  # or a norm, a bias or a position could be dropped unnoticed
        if values.ndim == 1:
            values.data += 0.2 * torch.randn_like(values)
        elif "q_proj" in name or "k_proj" in name:
            values.data *= 4
    return network, PagedNetwork(network, lambda layer: layer.weight.detach(), budget)


def read(paged, *wishes):
    """Each row reads that many more of its tokens, all in one pass."""
    found = paged.read([Chunk(row, row.tokens[row.filled : row.filled + count], count) for row, count in wishes])
    for row, count in wishes:
        row.filled += count
    return found.split([count for _, count in wishes])


def error(found, exact):
    return float(((found - exact).norm(dim=-1) / exact.norm(dim=-1)).mean())


@pytest.mark.parametrize("architecture", sorted(_PLAIN_ATTENTION))
@torch.no_grad()
def test_each_architecture_is_near_transformers(architecture):
    network, paged = both(architecture)
    first, second = paged.new_row(TOKENS, [], 90), paged.new_row(TOKENS[::-1], [], 90)
    steps = [read(paged, (first, 50), (second, 1)), read(paged, (first, 1), (second, 49))]
    for row, found in zip((first, second), zip(*steps, strict=True), strict=True):
        assert error(torch.cat(found), network(torch.tensor([row.tokens[: row.filled]])).logits[0]) < 0.09


@pytest.mark.parametrize("shared", [25, 32, 45, 64, 70])
def test_a_row_parts_from_its_lender_anywhere_and_gives_its_pages_back(shared):
    _, paged = both("llama", budget=0)
    held = paged.new_row(TOKENS, [], 32 * 9)  # so the pages also outgrow their arrays
    prompt = [*TOKENS[:shared], *(99 - token for token in TOKENS[shared:])]
    lender, alone = paged.new_row(TOKENS, [], 90), paged.new_row(prompt, [], 90)
    _, expected = read(paged, (lender, 80), (alone, 90))
    row = paged.new_row(prompt, lender.lend(key_of(prompt)), 90 - shared)
    assert row.filled == shared
    assert error(read(paged, (row, 90 - shared))[0], expected[shared:]) < 0.03
    (expected,) = read(paged, (paged.new_row(TOKENS, [], 90), 90))
    assert error(read(paged, (lender, 10))[0], expected[80:]) < 0.03
    del held, lender, alone, row
    assert sorted(paged._pages.free) == list(range(paged._pages.count))


def test_pages_take_no_memory_until_they_are_written():
    _, paged = both("llama", budget=0)
    np.empty(30_000_000, np.uint8)  # from now on, glibc serves arrays of this size from its heap
    used_before = [np.empty(25_000_000, np.uint8) for _ in range(10)]
    del used_before[:-1]
    before = psutil.Process().memory_info().rss
    paged.new_row(TOKENS, [], 190_000_000 // paged.bytes_per_token)
    assert psutil.Process().memory_info().rss - before < 60_000_000


def test_a_real_model_answers_behind_a_shared_prompt_in_whole_tiles(monkeypatch):
    from cot_core.models.local.paged import PagedNetwork

    steps, plain = [], PagedNetwork.read
    monkeypatch.setattr(hardware, "_LARGE", 0)
    monkeypatch.setattr(PagedNetwork, "read", lambda self, work: steps.append(work) or plain(self, work))
    prefix = "".join(f"Q: Say {n} twice.\nA: {n} {n}\n\n" for n in range(9))
    made = cot_core.generate(
        [f"{prefix}Q: Say {n} twice.\nA:" for n in (27, 41, 58)], LocalModel(SMALLEST), max_tokens=6
    )
    assert made.outputs == (" 27 27", " 41 41", " 58 58")
    sizes = [sum(len(chunk.tokens) for chunk in work) for work in steps]
    assert all(size < engines._TILE or size % engines._TILE == 0 for size in sizes)


@pytest.mark.parametrize("kernel", ["FullyConnected", "Convolution"])
@torch.no_grad()
def test_every_layer_is_multiplied_in_8_bits_by_the_kernel_that_suits_the_processor(monkeypatch, kernel):
    from cot_core.models.local import products

    if kernel == "FullyConnected":  # as with VNNI
        monkeypatch.setattr(products, "_ALL_LEVELS", products.input_levels())
    elif products.input_levels() == 127:
        pytest.skip("needs a processor without VNNI")
    network, paged = both("llama")
    (found,) = read(paged, (paged.new_row(TOKENS, [], 90), 90))
    assert error(found, network(torch.tensor([TOKENS])).logits[0]) < 0.09
    ran = [node.rt_info for node in paged._request.get_compiled_model().get_runtime_model().get_ops()]
    kinds = [info["layerType"].astype(str) for info in ran if info["runtimePrecision"].astype(str) == "u8"]
    assert kinds.count(kernel) == sum(isinstance(layer, torch.nn.Linear) for layer in network.modules())


@pytest.mark.parametrize("limit", ["AVX2", "ALL"])
def test_inputs_keep_to_fewer_levels_only_where_all_would_overflow(limit):
    code = "from cot_core.models.local.products import input_levels; print(input_levels())"
    told = subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | {"ONEDNN_MAX_CPU_ISA": limit}
    )
    has_room = limit == "ALL" and any(map(hardware._cpu_has, ("avx512_vnni", "avx_vnni")))
    assert int(told) == (127 if has_room else 100)


_AT_THE_LIMIT = """
import numpy as np, torch
from cot_core.models.local import graph, rotation
from cot_core.models.local.openvino_compat import compiled, ov, parameter

# Rotated, every entry of these is as large as its row's peak.
signs = torch.tensor([[1.0, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]).repeat(4, 32)
rows = torch.cat([signs, -signs]) @ rotation.rotate(torch.eye(128)).T
layer, hidden = torch.nn.Linear(128, 32, bias=False), parameter("hidden", [-1, 128], np.float32)
decoder = object.__new__(graph.Decoder)
decoder._weight_of, decoder._memory = lambda layer: rows, np.zeros(rows.numel(), np.int8)
found = torch.from_numpy(compiled(ov.Model(decoder._linear(hidden, layer), [hidden]), "f32")(rows.numpy())[0])
print(float((found - rows @ rows.T).abs().max()))
"""


def test_no_product_overflows_without_vnni():
    limits = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert float(subprocess.check_output([sys.executable, "-c", _AT_THE_LIMIT], cwd=ROOT, env=os.environ | limits)) < 1


def test_openvinos_telemetry_is_never_loaded():
    code = "import sys, cot_core.models.local.openvino_compat; print([m for m in sys.modules if 'telemetry' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
