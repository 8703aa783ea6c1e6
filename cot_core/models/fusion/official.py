"""Load the authors' checkpoints, of either release. Every key must be accounted for."""

import pickle
from collections.abc import Set
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from cot_core.errors import ModelError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.models.extras import open_tokenizer
from cot_core.models.fusion.design import DETR, VIT_LARGE, Design
from cot_core.models.fusion.layer import Fusion
from cot_core.models.fusion.network import FusedT5
from cot_core.models.fusion.weights import Weights, fusion_from
from cot_core.models.local.hardware import to_device

# The width of the patch features tells the releases apart. The second was trained with captions.
RELEASES = {256: (DETR, False), 1024: (VIT_LARGE, True)}
_PROMPT_TOKENS = 512  # the authors cut a prompt there, in training and in their scores
_FUSION = ("image_dense.", "mha_layer.", "gate_dense.")
_COPIES_OF_SHARED = {"encoder.embed_tokens.weight", "decoder.embed_tokens.weight"}


def load_official(folder: Path, size: str | None, report: hub.Report, device: str) -> tuple[Design, list[FusedT5]]:
    places = [_stage_folder(folder, size, endings) for endings in (("rationale",), ("ans", "answer"))]
    stages = []
    for place in places:
        report(f"Loading {place.name}")
        stages.append(to_device(_load(place), device))
    widths = {stage.fusion.patch_width for stage in stages}
    if len(widths) > 1 or not widths <= RELEASES.keys():
        raise ModelError(f"{folder} takes image features {sorted(widths)} wide; only ViT's and DETR's are known.")
    return Design(str(places[0]), *RELEASES[widths.pop()]), stages


def _stage_folder(folder: Path, size: str | None, endings: tuple[str, ...]) -> Path:
    found = [place for place in sorted(folder.iterdir()) if place.is_dir() and place.name.lower().endswith(endings)]
    if size or len(found) > 1:
        found = [place for place in found if (size or "base") in place.name.lower()]
    if len(found) != 1:
        wanted = f"one {size + ' ' if size else ''}folder whose name ends in “{endings[-1]}”"
        raise ModelError(f"{folder} has neither a model.json nor, as the authors' weights do, {wanted}.")
    return found[0]


def _load(folder: Path) -> FusedT5:
    weights = _read(folder)
    fusion: Weights = {}
    for key in list(weights):
        name = key.removeprefix("encoder.")  # the first release has no such prefix
        if name.startswith(_FUSION) and name not in fusion:
            fusion[name] = weights.pop(key)
    _check_keys(folder, set(), weights.keys() & fusion.keys())  # one that came under both names
    with heavy_imports():
        quiet_transformers(warnings=False)
        from transformers import T5Config, T5ForConditionalGeneration

        try:
            config = T5Config.from_json_file(folder / "config.json")
            with torch.device("meta"):
                expected = {*T5ForConditionalGeneration(config).state_dict(), *Fusion(2, 2).state_dict()}
            # FLAN-T5 has an output layer of its own. The first T5 uses its embeddings, and scales their input.
            optional = _COPIES_OF_SHARED | ({"lm_head.weight"} if config.scale_decoder_outputs else set())
            _check_keys(folder, expected - optional, {*weights, *fusion} - optional)
            t5 = T5ForConditionalGeneration.from_pretrained(None, config=config, state_dict=weights)
            return FusedT5(t5, fusion_from(fusion), open_tokenizer(folder), _PROMPT_TOKENS).eval()
        except (OSError, ValueError, RuntimeError) as error:
            raise ModelError(f"Cannot load {folder}: {' '.join(str(error).split())[:300]}") from error


def _read(folder: Path) -> Weights:
    try:
        if (folder / "model.safetensors").is_file():
            return load_file(folder / "model.safetensors")
        return dict(torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True))
    except (OSError, RuntimeError, EOFError, SafetensorError, pickle.UnpicklingError) as error:
        raise ModelError(f"Cannot read the weights in {folder}: {str(error).partition('.')[0]}.") from error


def _check_keys(folder: Path, expected: Set[str], found: Set[str]) -> None:
    for fault, keys in (("lack", expected - found), ("have the unexpected key", found - expected)):
        if keys:
            more = f" and {len(keys) - 1} more" if len(keys) > 1 else ""
            raise ModelError(f"The weights in {folder} {fault} {min(keys)}{more}.")
