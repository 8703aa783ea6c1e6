"""The fusion layer in a form that learns quickly. It is saved as the paper's, which computes the same."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from cot_core.models.fusion.layer import Fusion

# Shares of the mean variance that are added to each direction's, so that noise is not blown up.
_TEXT_FLOOR, _PATCH_FLOOR = 0.001, 0.01
_TEXT_DROPOUT, _IMAGE_DROPOUT = 0.2, 0.1


def whitening(samples: Tensor, most: int, floor: float) -> Tensor:
    """[width, at most `most`]: onto the main directions of samples [count, width], all made equally strong."""
    variances, directions = torch.linalg.eigh((samples.T @ samples / len(samples)).double())
    matrix = (directions * (variances + floor * variances.mean()).rsqrt())[:, -most:].float()
    return matrix / (samples @ matrix).square().mean().sqrt()


class WhitenedFusion(nn.Module):
    """Two maps of one country differ in a few patches and in faint directions of their features,
    which gradient descent finds late. Here the inputs are whitened, and each of the paper's chains
    of linear layers is one matrix.
    """

    whiten_text: Tensor
    whiten_patches: Tensor

    def __init__(self, text: Tensor, patches: Tensor | None) -> None:
        """Samples of what it will read: text [count, width] and patches [count, patch width]."""
        super().__init__()
        width = text.shape[1]
        self.scale = float(text.square().mean().sqrt())
        self.register_buffer("whiten_text", whitening(text, width, _TEXT_FLOOR))
        blind = torch.ones(1, 1)
        self.register_buffer("whiten_patches", blind if patches is None else whitening(patches, width, _PATCH_FLOOR))
        self.patch_width, narrow = self.whiten_patches.shape
        self.query = nn.Parameter(torch.randn(width, narrow) * 0.02)
        self.value = nn.Parameter(torch.randn(narrow, width) * 0.05)
        self.gate_text = nn.Parameter(torch.randn(width, width) * 0.02)
        self.gate_image = nn.Parameter(torch.randn(width, width) * 0.02)
        self.gate_bias = nn.Parameter(torch.full((width,), -1.0))

    def forward(self, text: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
        white = dropout(text @ self.whiten_text, _TEXT_DROPOUT, self.training)
        query = white @ self.query @ self.whiten_patches.T
        attention = torch.softmax(query @ patches.mT / self.query.shape[1] ** 0.5, dim=-1)
        attended = dropout(attention @ patches @ self.whiten_patches @ self.value, _IMAGE_DROPOUT, self.training)
        gate = torch.sigmoid(white @ self.gate_text + attended @ self.gate_image + self.gate_bias)
        return (1 - gate) * text + gate * attended * self.scale, attention * gate.mean(dim=-1, keepdim=True)

    @torch.no_grad()
    def as_fusion(self) -> Fusion:
        width, narrow = self.query.shape
        same = torch.eye(width, device=self.query.device)
        widen = same[:narrow]  # [narrow, width]
        to_query = self.whiten_text @ self.query @ widen * (width / narrow) ** 0.5
        gate = torch.cat([self.whiten_text @ self.gate_text, self.gate_image / self.scale])
        fusion = Fusion(width, self.patch_width)
        zeros = {name: torch.zeros_like(weight) for name, weight in fusion.state_dict().items()}
        weights = {
            "image_dense.weight": (self.whiten_patches @ widen).T,
            "mha_layer.in_proj_weight": torch.cat([to_query.T, same, (widen.T @ self.value).T]),
            "mha_layer.out_proj.weight": same * self.scale,
            "gate_dense.weight": gate.T,
            "gate_dense.bias": self.gate_bias,
        }
        fusion.load_state_dict(zeros | weights)
        return fusion
