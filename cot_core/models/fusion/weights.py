"""Save and load the lab's own trained stages: what training changed, on top of a pretrained T5.

A stage's file holds `fusion.*`, and either whole `t5.*` weights or pairs `NAME.down`, `NAME.up`,
whose product is added to the weight of the layer NAME. A stage may have a `marker` and `places`.
"""

import copy
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from cot_core.errors import ModelError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.models.extras import open_tokenizer
from cot_core.models.fusion.design import Design
from cot_core.models.fusion.layer import Fusion
from cot_core.models.fusion.network import FusedT5
from cot_core.models.local import device_lock
from cot_core.models.local.hardware import to_device
from cot_core.models.local.placement import is_gpu_fault

Weights = dict[str, torch.Tensor]
_OPTIONAL = ("marker", "places")
_loaded = WeakValueDictionary[object, FusedT5]()  # the engines with and without vision share their stages


def open_t5(folder: Path) -> tuple[Any, Any]:
    """A T5 in 32 bits on the CPU, and its tokenizer."""
    with heavy_imports():
        quiet_transformers(warnings=False)
        from transformers import AutoConfig, T5ForConditionalGeneration

        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type != "t5":
                raise ValueError("it is another kind of model")
            if config.dense_act_fn == "gelu_new":
                config.dense_act_fn = "gelu_pytorch_tanh"  # the same function, in one kernel
            # The fused attention's backward pass is slow on a CPU in 16 bits.
            options = {"config": config, "dtype": torch.float32, "attn_implementation": "eager"}
            t5 = T5ForConditionalGeneration.from_pretrained(folder, **options)
            return t5, open_tokenizer(folder)
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load {folder} as a T5: {str(error).splitlines()[0]}") from error


def fusion_from(weights: Weights) -> Fusion:
    with heavy_imports():
        fusion = Fusion(*weights["image_dense.weight"].shape)
    fusion.load_state_dict(weights)
    return fusion


def save_stage(network: FusedT5, path: Path) -> None:
    from peft.tuners.lora import LoraLayer

    weights = {f"fusion.{name}": value for name, value in network.fusion.state_dict().items()}
    adapted = {name: layer for name, layer in network.named_modules() if isinstance(layer, LoraLayer)}
    for name, layer in adapted.items():
        weights[f"{name}.down"] = layer.lora_A["default"].weight
        weights[f"{name}.up"] = layer.lora_B["default"].weight * layer.scaling["default"]
    if not adapted:
        weights |= {f"t5.{name}": value for name, value in network.t5.named_parameters()}
    weights |= {name: value for name in _OPTIONAL if (value := getattr(network, name)) is not None}
    # 16 bits would lose the small changes of a full fine-tuning.
    dtype = torch.float16 if adapted else torch.float32
    partial = path.with_suffix(".partial")
    save_file({name: value.detach().to("cpu", dtype).contiguous() for name, value in weights.items()}, partial)
    partial.replace(path)


def load_stages(folder: Path, design: Design, report: hub.Report, device: str) -> list[FusedT5]:
    base = hub.fetch(design.text_model, report)
    report("Loading the trained stages")
    t5, tokenizer = _pretrained(base, device)
    stages = []
    for stage in design.stages:
        path = folder / f"{stage}.safetensors"
        try:
            key = path, path.stat().st_mtime_ns, device
            stages.append(_loaded.get(key) or _loaded.setdefault(key, _on_top_of(t5, tokenizer, load_file(path))))
        except (OSError, SafetensorError, RuntimeError, LookupError, AttributeError) as error:
            if is_gpu_fault(error):
                raise
            raise ModelError(f"{path} is missing, damaged or not made for {design.text_model}: {error}") from error
    return stages


@lru_cache(maxsize=1)
def _pretrained(folder: Path, device: str) -> tuple[Any, Any]:
    t5, tokenizer = open_t5(folder)
    return to_device(t5, device).requires_grad_(False), tokenizer


def _on_top_of(pretrained: Any, tokenizer: Any, weights: Weights) -> FusedT5:
    """All stages share the weights that their training left alone."""
    t5 = copy.deepcopy(pretrained, {id(kept): kept for kept in (*pretrained.parameters(), *pretrained.buffers())})
    fusion = {name.removeprefix("fusion."): value for name, value in weights.items() if name.startswith("fusion.")}
    network = FusedT5(t5, to_device(fusion_from(fusion), t5.device.type), tokenizer)
    for name in weights.keys() & _OPTIONAL:
        setattr(network, name, weights.pop(name).float())
    with device_lock.using(t5.device.type):
        _apply(weights, network)
    return network.eval()


def _apply(weights: Weights, network: FusedT5) -> None:
    changed = {}
    for name, value in weights.items():
        layer, _, part = name.rpartition(".")
        if part == "up":
            old = network.get_parameter(f"{layer}.weight")
            changed[old] = old + (value.float() @ weights[f"{layer}.down"].float()).to(old)
        elif part != "down" and not name.startswith("fusion."):
            old = network.get_parameter(name)
            changed[old] = value.to(old).view_as(old)
    for module in network.t5.modules():  # by weight and not by name, so that tied weights stay tied
        for name, old in list(module.named_parameters(recurse=False)):
            if old in changed:
                setattr(module, name, torch.nn.Parameter(changed[old], requires_grad=False))
