"""Turn questions into unit vectors with a sentence encoder."""

import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cot_core.clustering.language import is_english
from cot_core.clustering.pictures import embed_pictures
from cot_core.errors import InputError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.questions.question import Question

Encoder = Literal["auto", "english", "multilingual"]
ENCODERS: dict[Encoder, str] = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
Vectors = NDArray[np.float32]

_BETWEEN_REPORTS = 512
_SENTENCE_END = re.compile(r"(?<=[.!?:])[\"”')]*\s+|(?<=[。！？।؟])|\s*\n\s*")
_PIECE = re.compile(r".{1,200}(?:\s+|$)|.{1,100}")  # short enough for either encoder


class SentenceEncoder:
    def __init__(self, folder: str) -> None:
        quiet_transformers()
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(folder, device="cpu")
        self._lock = threading.Lock()  # each call sets the tokenizer's padding

    def __call__(self, texts: list[str]) -> np.ndarray:
        """Unit vectors, of as much of each text as it can read."""
        with self._lock:
            return self._model.encode(texts, normalize_embeddings=True)

    def fullness(self, texts: list[str]) -> list[float]:
        """How much of the encoder's window each text takes, up to 1."""
        window = self._model.max_seq_length
        with self._lock:
            tokens = self._model.tokenizer(texts, truncation=True, max_length=window)["input_ids"]
        return [len(each) / window for each in tokens]


_encoder = lru_cache(maxsize=2)(SentenceEncoder)


def encoder_for(choice: Encoder, *sets: Sequence[Question]) -> Encoder:
    """The one that is named, or for `auto` the one that can read all of these sets."""
    if choice == "auto":
        return "english" if all(map(is_english, sets)) else "multilingual"
    if choice not in ENCODERS:
        raise InputError(f"The encoder must be auto, {' or '.join(ENCODERS)}, not “{choice}”.")
    return choice


def embed(questions: Sequence[Question], report: hub.Report = lambda _: None, encoder: Encoder = "auto") -> Vectors:
    """A question's text and its pictures count equally.

    Their two vectors are added. The encoders' directions are unrelated, so the likeness of two sums is close to the
    mean of the texts' likeness and the pictures'.
    """
    vectors = _embed_texts([replace(each, images=()) if each.images else each for each in questions], report, encoder)
    pictures = embed_pictures([image for question in questions for image in question.images], report)
    for at, question in enumerate(questions):
        if question.images:
            vectors[at] = _unit(
                vectors[at] + _unit(np.sum([pictures[each.digest] for each in question.images], axis=0))
            )
    return vectors


def _embed_texts(questions: Sequence[Question], report: hub.Report, encoder: Encoder) -> Vectors:
    """A short question is read whole. A long one is the sum of its sentences.

    The encoder reads only a text's beginning, which may be a passage that many questions share. In a sum, shared
    sentences add the same to each, so the vectors differ by just what tells the questions apart. Between half a window
    and a whole one the two readings are blended, or questions on either side of a threshold would seem unlike.
    """
    folder = str(hub.fetch(ENCODERS[encoder_for(encoder, questions)], report))
    report("Loading the sentence encoder")
    with heavy_imports():
        encode = _encoder(folder)
    wordings = list(dict.fromkeys(question.wording for question in questions))
    fullness = encode.fullness([_whole(wording) for wording in wordings])
    shares = {wording: max(0, 2 * full - 1) for wording, full in zip(wordings, fullness, strict=True)}
    sentences = {wording: _sentences(wording) for wording, share in shares.items() if share}
    texts = {_whole(wording) for wording, share in shares.items() if share < 1}.union(*sentences.values())
    known = _encode_each(encode, texts, report)

    def vector(wording: str) -> Vectors:
        if not (share := shares[wording]):
            return known[_whole(wording)]
        summed = _unit(np.sum([known[text] for text in sentences[wording]], axis=0))
        return summed if share == 1 else _unit(share * summed + (1 - share) * known[_whole(wording)])

    vectors = {wording: vector(wording) for wording in wordings}
    return np.stack([vectors[question.wording] for question in questions])


def _whole(wording: str) -> str:
    return f"Q: {wording}\nA:"


def _sentences(wording: str) -> list[str]:
    pieces = (piece.strip() for part in _SENTENCE_END.split(wording) for piece in _PIECE.findall(part))
    return list(filter(None, pieces)) or [""]


def _encode_each(encode: SentenceEncoder, texts: set[str], report: hub.Report) -> dict[str, Vectors]:
    """Each text once, so that duplicates get exactly the same vector; by length, for less padding."""
    ordered = sorted(texts, key=lambda text: (len(text), text))
    vectors: dict[str, Vectors] = {}
    for start in range(0, len(ordered), _BETWEEN_REPORTS):
        report(f"Embedding questions: {start / len(ordered):.0%}")
        batch = ordered[start : start + _BETWEEN_REPORTS]
        vectors.update(zip(batch, encode(batch), strict=True))
    return vectors


def _unit(vector: np.ndarray) -> Vectors:
    return (vector / np.linalg.norm(vector)).astype(np.float32)
