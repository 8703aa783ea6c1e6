"""OpenVINO without its telemetry, and the one operation that it keeps private."""

import sys
from typing import Any

import numpy as np

# Importing the converter, which the lab does not use, would report to Intel. OpenVINO does without it.
_CONVERTER = "openvino.tools.ovc"
_was_absent = _CONVERTER not in sys.modules
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
try:
    import openvino as ov
    from openvino import opset13 as ops
finally:
    if _was_absent:
        del sys.modules[_CONVERTER]

__all__ = ["compiled", "ops", "ov", "paged_attention", "parameter"]


def compiled(graph: Any, precision: str, threads: int = 0, **more: str) -> Any:
    """With no number of `threads`, it takes every core."""
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    return ov.Core().compile_model(graph, "CPU", settings | more)


def parameter(name: str, shape: list[int], kind: Any) -> Any:
    node = ops.parameter(shape, kind, name)
    node.output(0).set_names({name})
    return node


def paged_attention(layer: int, qkv: list[Any], tables: dict[str, Any], width: int, scale: float) -> Any:
    """Causal attention over pages of keys and values, which it also adds to. The keys have one head."""
    pages = [parameter(f"{part}_cache.{layer}", [-1] * 4, ov.Type.dynamic) for part in ("key", "value")]

    def unused(kind: Any, rank: int = 1) -> Any:
        return ops.constant(np.zeros((0,) * rank, kind))

    inputs = [
        *qkv,
        *pages,
        *(tables[name] for name in ("past_lens", "subsequence_begins", "block_indices", "block_indices_begins")),
        ops.constant(np.float32(scale)),
        unused(np.int32, 0),  # a sliding window
        unused(np.float32),  # ALiBi
        tables["max_context_len"],
        unused(np.int32),  # attention scores
        *(unused(np.int32), unused(np.int32), unused(np.float32)),  # rotating cached keys
        *(unused(np.float32), unused(np.int32, 0), unused(np.int32, 0)),  # sparse attention
        unused(np.float32, 4),  # sinks
        *(unused(np.int32, 0), unused(np.int32), unused(np.int32), unused(np.int32)),  # evicting tokens
        unused(np.int32),  # token types
        *(unused(np.uint8), unused(np.int32)),  # trees of guessed tokens
    ]
    node = ov.op._PagedAttentionExtension([each.output(0) if isinstance(each, ov.Node) else each for each in inputs])
    for part in "kv":
        node.rt_info[f"num_{part}_heads"], node.rt_info[f"{part}_head_size"] = 1, width
    return node.output(0), pages
