"""What training minimises. Each objective is called with a list of examples, and gives their loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from cot_core.models.fusion.network import FusedT5, padded
from cot_core.training.examples import Example
from cot_core.training.features import FeatureStore, digest

# Shares of the pictures. Most occur once, so the fusion layer could learn them by heart and never read the question.
_HIDDEN_FROM_MARKING, _HIDDEN_FROM_WRITING = 0.5, 0.25


class Inputs:
    """Where a stage's inputs come from. With `states`, T5's encoder is frozen and has read the prompts already."""

    def __init__(self, network: FusedT5, images: FeatureStore | None, states: FeatureStore | None) -> None:
        self._network, self._images, self._states = network, images, states

    def patches(self, batch: Sequence[Example], hidden: float = 0) -> list[Tensor | None]:
        keys = [example.image if torch.rand(()) >= hidden else None for example in batch]
        return [self._images.load(key) if self._images and key else None for key in keys]

    def text(self, batch: Sequence[Example], *, options_only: bool = False) -> tuple[Tensor, Tensor]:
        device = self._network.t5.device
        if self._states is None:
            return self._network.read([example.prompt.to(device) for example in batch])
        rows = [self._states.load(digest(example.text)) for example in batch]
        if options_only:
            rows = [row[example.options >= 0] for row, example in zip(rows, batch, strict=True)]
        return padded([row.to(device, torch.float32) for row in rows])


class Marking(nn.Module):
    """The fused tokens of the right option should stand out along one direction.

    This needs no decoder, so an epoch takes seconds. It is not in the paper.
    """

    def __init__(self, network: FusedT5, inputs: Inputs, scale: float) -> None:
        super().__init__()
        self.network, self._inputs, self._scale = network, inputs, scale
        self.marker = nn.Linear(network.t5.config.d_model, 1, bias=False)

    @staticmethod
    def length(example: Example) -> int:
        return int((example.options >= 0).sum())

    def forward(self, batch: Sequence[Example]) -> Tensor:
        text, mask = self._inputs.text(batch, options_only=True)
        fused = self.network.fuse(text, mask, self._inputs.patches(batch, _HIDDEN_FROM_MARKING)).states
        return self.loss(fused, [example.options[example.options >= 0] for example in batch], batch)

    def loss(self, fused: Tensor, options: list[Tensor], batch: Sequence[Example]) -> Tensor:
        owners = pad_sequence(options, batch_first=True, padding_value=-1).to(fused.device)
        positions = torch.arange(int(owners.max()) + 1, device=fused.device)
        belongs = owners[..., None] == positions  # [batch, tokens, options]
        counts = belongs.sum(dim=1)
        scores = (self.marker(fused / self._scale).float() * belongs).sum(dim=1) / counts.clamp(min=1)
        answers = owners.new_tensor([example.answer for example in batch])
        return cross_entropy(scores.masked_fill(counts == 0, -torch.inf), answers)


class Writing(nn.Module):
    """The decoder should write the target, and a marked option should stay marked."""

    def __init__(self, network: FusedT5, inputs: Inputs, marking: Marking | None) -> None:
        super().__init__()
        self.network, self._inputs, self.marking = network, inputs, marking

    @staticmethod
    def length(example: Example) -> int:
        """The targets' padding costs most, but long prompts are kept apart from short ones too."""
        return len(example.target) ** 2 * 1000 ** min(len(example.prompt) // 90, 2)

    def forward(self, batch: Sequence[Example]) -> Tensor:
        patches = self._inputs.patches(batch, _HIDDEN_FROM_WRITING if self.marking else 0)
        encoded = self.network.fuse(*self._inputs.text(batch), patches)
        targets, present = padded([example.target.to(encoded.mask.device) for example in batch])
        hidden = self.network.follow(encoded.states, encoded.mask, targets)
        loss = cross_entropy(self.network.t5.lm_head(hidden[present]).float(), targets[present])
        if self.marking:
            loss = loss + self.marking.loss(encoded.states, [example.options for example in batch], batch)
        return loss
