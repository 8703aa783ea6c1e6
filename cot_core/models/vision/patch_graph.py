"""SmolVLM's vision layers on OpenVINO, whose attention over a thousand patches is several times as fast as torch's."""

from typing import Any

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput

from cot_core.models.local.hardware import has_bfloat16
from cot_core.models.local.openvino_compat import compiled, ops, ov, parameter
from cot_core.models.vision.encoder_layers import EncoderLayers


class PatchEncoder(torch.nn.Module):
    """Takes the place of `vision.encoder`. Every picture is one whole view, so there is no padding to mask."""

    def __init__(self, vision: Any) -> None:
        super().__init__()
        config = vision.config
        weights = {name: weight.half().numpy() for name, weight in vision.encoder.layers.state_dict().items()}
        layers = EncoderLayers(weights, config.num_attention_heads, config.layer_norm_eps)
        hidden = patches = parameter("patches", [1, vision.embeddings.num_patches, config.hidden_size], np.float32)
        for at in range(config.num_hidden_layers):
            projections = [f"{at}.self_attn.{part}_proj" for part in "qkv"]
            mixed = layers.attend(layers.norm(hidden, f"{at}.layer_norm1"), projections)
            hidden = hidden + layers.linear(mixed, f"{at}.self_attn.out_proj")
            widened = layers.linear(layers.norm(hidden, f"{at}.layer_norm2"), f"{at}.mlp.fc1")
            hidden = hidden + layers.linear(ops.gelu(widened, "TANH"), f"{at}.mlp.fc2")
        precision = "bf16" if has_bfloat16("cpu") else "f32"
        self._encode = compiled(ov.Model([hidden], [patches]), precision, torch.get_num_threads())

    def forward(self, inputs_embeds: torch.Tensor, **_: Any) -> BaseModelOutput:
        encoded = [self._encode(patches[None].float().numpy())[0] for patches in inputs_embeds.detach()]
        states: Any = torch.from_numpy(np.concatenate(encoded)).to(inputs_embeds.dtype)
        return BaseModelOutput(last_hidden_state=states)
