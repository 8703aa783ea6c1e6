"""Turn questions into unit vectors with a sentence encoder."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cot_core.errors import InputError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.models.local import kernels
from cot_core.questions.question import Question

Encoder = Literal["english", "multilingual"]
ENCODERS: dict[Encoder, str] = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
Vectors = NDArray[np.float32]

_BETWEEN_REPORTS = 512
_ENGLISH = re.compile(r"(?i)\b(?:the|how|what|which|who|and|does|would|could|can|with|are|of|is|if|did|for|to)\b")


def embed(questions: Sequence[Question], report: hub.Report = lambda _: None, encoder: Encoder = "english") -> Vectors:
    if encoder not in ENCODERS:
        raise InputError(f"The encoder must be {' or '.join(ENCODERS)}, not “{encoder}”.")
    texts = [f"Q: {question.wording}\nA:" for question in questions]
    # Each text once, so that duplicates get exactly the same vector; by length, for less padding.
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    folder = str(hub.fetch(ENCODERS[encoder], report))
    report("Loading the sentence encoder")
    with heavy_imports():
        encode = _encoder(folder)
    vectors: dict[str, Vectors] = {}
    for start in range(0, len(distinct), _BETWEEN_REPORTS):
        report(f"Embedding questions: {start:,} of {len(distinct):,}")
        batch = distinct[start : start + _BETWEEN_REPORTS]
        vectors.update(zip(batch, encode(batch), strict=True))
    return np.stack([vectors[text] for text in texts])


def looks_english(questions: Sequence[Question]) -> bool:
    """Whether most of the questions that have words hold one of English's commonest."""
    worded = [question.text for question in questions[:200] if re.search(r"[^\W\d_]{2}", question.text)]
    return 2 * sum(bool(_ENGLISH.search(text)) for text in worded) >= len(worded)


@lru_cache(maxsize=2)
def _encoder(folder: str) -> Callable[[list[str]], Any]:
    if kernels.has_openvino():
        from cot_core.clustering.sentence_graph import SentenceGraph

        return SentenceGraph(Path(folder))
    quiet_transformers()
    from sentence_transformers import SentenceTransformer

    return partial(SentenceTransformer(folder, device="cpu").encode, normalize_embeddings=True)
