"""Get a two-stage engine by its name. Nothing is loaded before it is asked something."""

import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from cot_core.errors import InputError
from cot_core.models.catalog import ModelSpec, open_model
from cot_core.models.protocol import Model
from cot_core.multimodal.caption import CaptionEngine
from cot_core.multimodal.fusion.engine import FusionEngine
from cot_core.multimodal.stages import Engine
from cot_core.multimodal.vlm.adapter import Adapter, is_adapter
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.multimodal.vlm.local import LocalVisionModel, reads_images
from cot_core.multimodal.vlm.server import ServerVisionModel
from cot_core.paths import ASSETS

ENGINES = {
    "vlm": "a vision-language model, for any picture",
    "fusion": "the paper's model, for school science diagrams",
    "text-only": "the paper's model without vision",
    "caption": "the language model, with a caption",
}
TRAINED = ("fusion", "text-only")
UNTUNED_VLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
SHIPPED_MODELS = {"vlm": f"{UNTUNED_VLM}+mm-cot", **{name: f"mm-cot-small-2-{name}" for name in TRAINED}}
_EARLIER_MODELS = {"vlm": UNTUNED_VLM, **{name: f"mm-cot-small-{name}" for name in TRAINED}}  # stored runs name them


def hosts_weights() -> str | None:
    return os.environ.get("COT_LAB_WEIGHTS") or None


def is_shipped(engine: str, model: ModelSpec) -> bool:
    """Whether anyone may ask for it."""
    return any(model == ModelSpec(names[engine]) for names in (SHIPPED_MODELS, _EARLIER_MODELS) if engine in names)


def choose_engine(name: str | None, weights: str | None, model: Model | None, *, has_options: bool = True) -> Engine:
    """With no name it is `vlm`, which takes any picture, unless trained weights are given."""
    name = name or ("fusion" if weights or (hosts_weights() and has_options) else "vlm")
    return open_engine(name, weights=weights or (hosts_weights() if name == "fusion" else None), model=model)


def open_engine(name: str, *, weights: str | None = None, model: Model | None = None) -> Engine:
    """`weights` replace the shipped ones, which `fusion` and `text-only` share.

    `model` is the language model of `caption`. It is that of `vlm` if it is a server's, reads images or is an adapter.
    """
    if name not in ENGINES:
        raise InputError(f"There is no engine “{name}”. The engines are: {', '.join(ENGINES)}.")
    if name in TRAINED:
        return _trained(name, weights)
    if weights:
        raise InputError(f"Trained weights are for the fusion and text-only engines, not for {name}.")
    if name == "caption":
        return CaptionEngine(model or open_model(), shipped_vlm())
    if model and getattr(model, "is_local", False):
        is_other = model.name != SHIPPED_MODELS["vlm"] and (is_adapter(model.name) or reads_images(model.name))
        return _named_vlm(model.name) if is_other else shipped_vlm()
    return VlmEngine(ServerVisionModel(model)) if model and model.chats else shipped_vlm()


def engine_of(name: str, model: ModelSpec, open_spec: Callable[[ModelSpec], Model]) -> Engine:
    """As a run names it: `model` is the engine's own, or its weights. `open_spec` may refuse any but the host's."""
    if is_shipped(name, model):
        return open_engine(name) if model.name == SHIPPED_MODELS[name] else _earlier(name)
    if name in TRAINED:
        if model.name != hosts_weights():
            open_spec(model)
        return open_engine(name, weights=model.name)
    return open_engine(name, model=open_spec(model)) if name == "caption" else vlm_on(open_spec(model))


def vlm_on(model: Model) -> Engine:
    if (engine := open_engine("vlm", model=model)).model != model.name:
        raise InputError(f"{model.name} is not a model of images and text.")
    return engine


@cache
def shipped_vlm() -> VlmEngine:
    return VlmEngine(LocalVisionModel(SHIPPED_MODELS["vlm"], Adapter.read(ASSETS / "weights" / "vlm")))


@lru_cache(maxsize=1)
def _named_vlm(name: str) -> VlmEngine:
    adapter = Adapter.read(Path(name)) if is_adapter(name) else None
    return VlmEngine(LocalVisionModel(name, adapter))


def _earlier(name: str) -> Engine:
    if name in TRAINED:
        raise InputError(
            f"This run was begun with {_EARLIER_MODELS[name]}, which new weights have replaced. Its answers are kept, "
            "but it cannot go on with another model. Start a new run on the same pictures."
        )
    return _named_vlm(_EARLIER_MODELS[name])


@lru_cache(maxsize=2)
def _trained(name: str, weights: str | None) -> FusionEngine:
    source, title = (weights, weights) if weights else (str(ASSETS / "weights" / "fusion"), SHIPPED_MODELS[name])
    return FusionEngine(source, title, shipped_vlm().describe, blind=name == "text-only")
