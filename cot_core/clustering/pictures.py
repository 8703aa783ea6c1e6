"""Turn pictures into unit vectors, with DINOv2."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL.Image import Resampling

from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.questions.images import decoded
from cot_core.questions.question import Image

PICTURE_ENCODER = "facebook/dinov2-small"  # its vectors are as long as the sentence encoders'
_SIDE = 112  # pixels: a quarter of the usual work, and enough to tell a chart from a map or a photograph
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_AT_ONCE = 32


def embed_pictures(images: Sequence[Image], report: hub.Report) -> dict[str, np.ndarray]:
    """By the pictures' digests."""
    distinct, vectors = list({image.digest: image for image in images}.values()), dict[str, np.ndarray]()
    if not distinct:
        return vectors
    folder = str(hub.fetch(PICTURE_ENCODER, report))
    with heavy_imports():
        import torch

        network = _network(folder)
    for start in range(0, len(distinct), _AT_ONCE):
        report(f"Embedding pictures: {start:,} of {len(distinct):,}")
        batch = distinct[start : start + _AT_ONCE]
        small = (decoded(image.data).resize((_SIDE, _SIDE), Resampling.BICUBIC) for image in batch)
        pixels = np.stack([np.asarray(image) for image in small])
        with torch.no_grad():
            found = network(torch.from_numpy((pixels / 255 - _MEAN) / _DEVIATION).float().permute(0, 3, 1, 2))
        units = torch.nn.functional.normalize(found.pooler_output).numpy()
        vectors.update(zip((image.digest for image in batch), units, strict=True))
    return vectors


@cache
def _network(folder: str) -> Any:
    quiet_transformers()
    from transformers import AutoModel

    return AutoModel.from_pretrained(folder, trust_remote_code=False).eval()
