"""Multimodal-CoT's gated fusion (Zhang et al., 2023). The layers have the names of the authors' weights."""

import torch
from torch import Tensor, nn


class Fusion(nn.Module):
    def __init__(self, text_width: int, patch_width: int) -> None:
        super().__init__()
        self.patch_width = patch_width
        self.image_dense = nn.Linear(patch_width, text_width)
        self.mha_layer = nn.MultiheadAttention(text_width, num_heads=1, batch_first=True)
        self.gate_dense = nn.Linear(2 * text_width, text_width)

    def forward(self, text: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
        """text [batch, tokens, width] and patches [batch, patches, patch width] give the fused text,
        and how much each token took from each patch [batch, tokens, patches]."""
        attended, attention = self._attend(text, patches)
        gate = torch.sigmoid(self.gate_dense(torch.cat([text, attended], dim=-1)))
        fused = (1 - gate) * text + gate * attended
        return fused, attention * gate.mean(dim=-1, keepdim=True)

    def _attend(self, text: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Equal to `mha_layer(text, image, image)` with `image = image_dense(patches)`.

        Every projection is linear, so it is applied to the few tokens in place of the many patches.
        """
        to_query, to_key, to_value = self.mha_layer.in_proj_weight.chunk(3)
        query_bias, _, value_bias = self.mha_layer.in_proj_bias.chunk(3)  # a key's bias cancels in the softmax
        query = (text @ to_query.T + query_bias) @ to_key @ self.image_dense.weight  # [batch, tokens, patch width]
        attention = torch.softmax(query @ patches.mT / text.shape[-1] ** 0.5, dim=-1)
        value = self.image_dense(attention @ patches) @ to_value.T + value_bias  # [batch, tokens, width]
        return self.mha_layer.out_proj(value), attention
