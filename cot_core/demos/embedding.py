"""Turn questions into unit vectors with a sentence encoder."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.questions.question import Question

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Vectors = NDArray[np.float32]

_BETWEEN_REPORTS = 512


def embed(questions: Sequence[Question], report: hub.Report = lambda _: None) -> Vectors:
    texts = [f"Q: {question.wording}\nA:" for question in questions]
    # Each text once, so that duplicates get exactly the same vector; by length, for less padding.
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    folder = str(hub.fetch(ENCODER, report))
    report("Loading the sentence encoder")
    with heavy_imports():
        encoder = _encoder(folder)
    vectors: dict[str, Vectors] = {}
    for start in range(0, len(distinct), _BETWEEN_REPORTS):
        report(f"Embedding questions: {start:,} of {len(distinct):,}")
        batch = distinct[start : start + _BETWEEN_REPORTS]
        vectors.update(zip(batch, encoder.encode(batch, normalize_embeddings=True), strict=True))
    return np.stack([vectors[text] for text in texts])


@lru_cache(maxsize=1)
def _encoder(folder: str) -> Any:
    quiet_transformers()
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(folder, device="cpu")
