"""The frozen vision encoder: from a picture to the features of its patches."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image, ImageOps

from cot_core.errors import ModelError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.models.extras import needs_extra
from cot_core.models.fusion.design import Vision
from cot_core.models.local import device_lock
from cot_core.models.local.hardware import to_device

_AT_ONCE = 8
_MOST_ELONGATED = 8


class VisionEncoder:
    def __init__(self, vision: Vision, device: str) -> None:
        self.vision, self._device = vision, device
        self._network: torch.nn.Module | None = None

    def load(self, report: hub.Report) -> None:
        if self._network is not None:
            return
        folder = hub.fetch(self.vision.model, report)
        report(f"Loading {self.vision.model}")
        with heavy_imports():
            quiet_transformers(warnings=False)
            from transformers import AutoModel

            changes = {"num_hidden_layers": self.vision.layers, "layer_norm_eps": self.vision.epsilon}
            changes = {name: value for name, value in changes.items() if value}
            try:
                network = AutoModel.from_pretrained(folder, trust_remote_code=False, **changes)
            except (OSError, ValueError, ImportError, RuntimeError) as error:
                if isinstance(error, ImportError) and "timm" in str(error).lower():
                    raise needs_extra(self.vision.model, "timm") from error
                cause = " ".join(str(error).split())[:200]
                raise ModelError(f"Cannot load {self.vision.model} as a vision encoder: {cause}") from error
        # SigLIP has a text half too.
        self._network = to_device(getattr(network, "vision_model", network), self._device).eval()

    @torch.no_grad()
    def encode(self, images: Sequence[Image.Image]) -> list[torch.Tensor]:
        """One [patches, width] for each image: on the CPU and in 16 bits, as the training cache keeps them."""
        assert self._network is not None
        step = 1 if self.vision.fit == "scale" else _AT_ONCE  # scaled pictures differ in shape
        features: list[torch.Tensor] = []
        for start in range(0, len(images), step):
            pixels = torch.stack([self._pixels(image) for image in images[start : start + step]])
            with device_lock.using(self._device):
                hidden = self._network(pixel_values=pixels.to(next(self._network.parameters()))).last_hidden_state
                features.extend(hidden.to("cpu", torch.float16))
        return features

    def _pixels(self, image: Image.Image) -> torch.Tensor:
        side = self.vision.side
        if self.vision.fit == "stretch":
            image = image.resize((side, side), Image.Resampling.BICUBIC)
        elif self.vision.fit == "crop":
            image = ImageOps.fit(image, (side, side), Image.Resampling.BICUBIC)
        else:
            width, height = (min(length * side // min(image.size), _MOST_ELONGATED * side) for length in image.size)
            image = image.resize((width, height), Image.Resampling.BILINEAR)
        pixels = (np.asarray(image) / 255 - self.vision.mean) / self.vision.deviation
        return torch.from_numpy(pixels).float().permute(2, 0, 1)


shared_encoder = lru_cache(maxsize=2)(VisionEncoder)
