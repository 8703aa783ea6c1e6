"""Whether a picture and a question are like those that a model was trained on. It cannot tell that itself."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from cot_core.errors import ModelError

FILE = "familiar.safetensors"
_MOST_CENTRES, _PICTURES_FOR_A_CENTRE = 512, 8
_SHARE_WITHIN_REACH = 0.98
_LEAST_KNOWN = 0.34  # of a question's runs of three words


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A familiar picture's summary is within `reach` (one each, or one for all) of a centre. `phrases` are hashed."""

    centres: np.ndarray
    reach: np.ndarray
    phrases: np.ndarray

    @classmethod
    def of(cls, summaries: Sequence[np.ndarray], questions: Sequence[str]) -> "Familiarity":
        """Every tenth picture is kept out of the centres, to see how far new ones lie."""
        from sklearn.cluster import MiniBatchKMeans

        phrases = np.array(sorted({phrase for question in questions for phrase in _phrases(question)}), np.uint32)
        if len(summaries) < 10 * _PICTURES_FOR_A_CENTRE:
            return cls(np.zeros((0, 1), np.float16), np.zeros(1, np.float32), phrases)
        known = np.delete(np.stack(summaries), np.s_[::10], axis=0)
        count = min(_MOST_CENTRES, len(known) // _PICTURES_FOR_A_CENTRE)
        found = MiniBatchKMeans(count, n_init=1, random_state=0).fit(known)
        centres, labels = found.cluster_centers_.astype(np.float16), found.labels_
        # Photographs lie far apart and diagrams close together, so one reach for all would let any drawing in.
        own = np.linalg.norm(known - centres[labels], axis=1)
        widths = (np.bincount(labels, own, count) + own.mean()) / (np.bincount(labels, minlength=count) + 1)
        stretches = [(_distances(summary, centres) / widths).min() for summary in summaries[::10]]
        return cls(centres, (widths * np.quantile(stretches, _SHARE_WITHIN_REACH)).astype(np.float32), phrases)

    @classmethod
    def read(cls, folder: Path) -> "Familiarity | None":
        try:
            return cls(**load_file(folder / FILE)) if (folder / FILE).is_file() else None
        except (OSError, SafetensorError, TypeError) as error:
            raise ModelError(f"{folder / FILE} is damaged ({error}).") from error

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / FILE)

    def warning(self, summary: np.ndarray | None, question: str) -> str:
        is_odd = {
            "picture": summary is not None and len(self.centres) and self._is_out_of_reach(summary),
            "question": np.isin(_phrases(question), self.phrases).mean() < _LEAST_KNOWN,
        }
        if not (odd := [part for part in is_odd if is_odd[part]]):
            return ""
        return (
            f"This {' and '.join(odd)} {'are' if odd[1:] else 'is'} unlike those that the model was trained on, "
            "so its rationale may be invented, and its probabilities mean little. The vision-language model "
            "takes any picture."
        )

    def _is_out_of_reach(self, summary: np.ndarray) -> bool:
        return bool((_distances(summary, self.centres) > self.reach).all())


def summary_of(patches: np.ndarray) -> np.ndarray:
    """The direction of the mean of features [patches, width]."""
    mean = patches.mean(axis=0, dtype=np.float32)
    return mean / max(float(np.linalg.norm(mean)), 1e-9)


def _distances(summary: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(centres - summary, axis=1)


def _phrases(question: str) -> list[int]:
    words = ["", *re.findall(r"\w+", question.casefold()), "", ""]
    return [zlib.crc32(" ".join(words[at : at + 3]).encode()) for at in range(max(1, len(words) - 3))]
