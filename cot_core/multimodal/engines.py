"""Get a two-stage engine by its name. Nothing is loaded before it is asked something."""

from functools import cache, lru_cache

from cot_core.errors import InputError
from cot_core.models.catalog import open_model
from cot_core.models.protocol import Model
from cot_core.multimodal.caption import CaptionEngine
from cot_core.multimodal.fusion.engine import FusionEngine
from cot_core.multimodal.stages import Engine
from cot_core.multimodal.vlm import VlmEngine
from cot_core.paths import ASSETS

ENGINES = {
    "fusion": "the trained two-stage model",
    "text-only": "its twin without vision",
    "vlm": "a prompted vision-language model",
    "caption": "a caption and the language model",
}
_vlm = cache(VlmEngine)


def open_engine(name: str, *, weights: str | None = None, model: Model | None = None) -> Engine:
    """`weights` replaces the shipped ones of `fusion` or `text-only`. `model` is the language model of `caption`."""
    if name not in ENGINES:
        raise InputError(f"There is no engine “{name}”. The engines are: {', '.join(ENGINES)}.")
    if name in ("fusion", "text-only"):
        return _trained(name, weights)
    if weights:
        raise InputError(f"Trained weights are for the fusion and text-only engines, not for {name}.")
    return _vlm() if name == "vlm" else CaptionEngine(model or open_model(), _vlm())


@lru_cache(maxsize=2)
def _trained(name: str, weights: str | None) -> FusionEngine:
    source, title = (weights, weights) if weights else (str(ASSETS / "weights" / name), f"mm-cot-small-{name}")
    return FusionEngine(source, title, _vlm().describe, blind=name == "text-only")
