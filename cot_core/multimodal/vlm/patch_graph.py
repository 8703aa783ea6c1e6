"""SmolVLM's vision layers on OpenVINO, whose attention over a thousand patches is several times as fast as torch's."""

from typing import Any

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput

from cot_core.models.local.hardware import has_bfloat16
from cot_core.models.local.openvino_compat import ops, ov, parameter

Node = Any


class PatchEncoder(torch.nn.Module):
    """Takes the place of `vision.encoder`. Every picture is one whole view, so there is no padding to mask."""

    def __init__(self, vision: Any) -> None:
        super().__init__()
        hidden = patches = parameter(
            "patches", [1, vision.embeddings.num_patches, vision.config.hidden_size], np.float32
        )
        for layer in vision.encoder.layers:
            hidden = hidden + _attend(_norm(hidden, layer.layer_norm1), layer.self_attn)
            widened = _linear(_norm(hidden, layer.layer_norm2), layer.mlp.fc1)
            hidden = hidden + _linear(ops.gelu(widened, "TANH"), layer.mlp.fc2)
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16("cpu") else "f32",
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,
        }
        self._encode = ov.Core().compile_model(ov.Model([hidden], [patches]), "CPU", settings)

    def forward(self, inputs_embeds: torch.Tensor, **_: Any) -> Any:
        encoded = [self._encode(patches[None].float().numpy())[0] for patches in inputs_embeds.detach()]
        return BaseModelOutput(last_hidden_state=torch.from_numpy(np.concatenate(encoded)).to(inputs_embeds.dtype))  # type: ignore[arg-type]


def _attend(hidden: Node, attention: Any) -> Node:
    by_head, heads_first = [1, -1, attention.num_heads, attention.head_dim], [0, 2, 1, 3]
    layers = attention.q_proj, attention.k_proj, attention.v_proj
    parts = [ops.transpose(ops.reshape(_linear(hidden, layer), by_head, False), heads_first) for layer in layers]
    mixed = ops.transpose(ops.scaled_dot_product_attention(*parts), heads_first)
    return _linear(ops.reshape(mixed, [1, -1, attention.embed_dim], False), attention.out_proj)


def _linear(hidden: Node, layer: Any) -> Node:
    weight = ops.convert(ops.constant(layer.weight.detach().half().numpy()), np.float32)
    return ops.matmul(hidden, weight, False, True) + _row(layer.bias)


def _norm(hidden: Node, norm: Any) -> Node:
    return ops.mvn(hidden, ops.constant([-1]), True, norm.eps, "INSIDE_SQRT") * _row(norm.weight) + _row(norm.bias)


def _row(values: torch.Tensor) -> Node:
    return ops.constant(values.detach().float().numpy()[None, None])
