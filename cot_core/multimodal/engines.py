"""Get a two-stage engine by its name."""

from functools import lru_cache

from cot_core.errors import InputError
from cot_core.multimodal.stages import Engine
from cot_core.multimodal.vlm import VlmEngine

ENGINES = {VlmEngine.name: VlmEngine}
DEFAULT_ENGINE = VlmEngine.name


@lru_cache(maxsize=len(ENGINES))
def open_engine(name: str) -> Engine:
    if name not in ENGINES:
        raise InputError(f"There is no engine “{name}”. The engines are: {', '.join(ENGINES)}.")
    return ENGINES[name]()
