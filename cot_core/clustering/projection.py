"""Lay the questions out on a plane."""

import os
import pickle
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from cot_core.clustering.embedding import Vectors
from cot_core.errors import LabError

_FEWEST_FOR_UMAP = 10


@dataclass(frozen=True, eq=False)
class Layout:
    points: Vectors  # [questions, 2]
    method: Literal["UMAP", "PCA"]


def suits_umap(vectors: Vectors) -> bool:
    return len({vector.tobytes() for vector in vectors.round(4)}) >= _FEWEST_FOR_UMAP


def pca_layout(vectors: Vectors) -> Layout:
    """Instant; for a handful of questions, and for the wait until UMAP is ready."""
    centred = vectors - vectors.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return Layout((centred @ axes[:, :-3:-1]).round(4), "PCA")


def umap_layout(vectors: Vectors, seed: int) -> Layout:
    if not suits_umap(vectors):
        return pca_layout(vectors)
    # Duplicates would be each other's only neighbours, and drift off as islands.
    distinct, position = np.unique(vectors.round(4), axis=0, return_inverse=True)
    return Layout(_worker.project(distinct, seed)[position], "UMAP")


def is_warm() -> bool:
    """Whether UMAP would answer in seconds."""
    return _worker.has_answered


def warm_up() -> None:
    """Start UMAP's process, whose imports take some seconds."""
    umap_layout(np.random.default_rng(0).random((40, 8), dtype=np.float32), 0)


class _Worker:
    """UMAP in a process of its own, where Numba's compiler can be off without a notebook's own Numba minding."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.has_answered = False
        self._process: subprocess.Popen[bytes] | None = None

    def project(self, vectors: Vectors, seed: int) -> Vectors:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                command = [sys.executable, "-P", str(Path(__file__).with_name("umap_worker.py"))]
                environment = {**os.environ, "NUMBA_DISABLE_CUDA": "1", "NUMBA_DISABLE_JIT": "1"}
                self._process = subprocess.Popen(command, stdin=-1, stdout=-1, env=environment)
            assert self._process.stdin and self._process.stdout
            try:
                pickle.dump((vectors, seed), self._process.stdin)
                self._process.stdin.flush()
                points = pickle.load(self._process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self._process.kill()
                raise LabError("UMAP stopped without a result, so the map stays a PCA projection.") from error
            self.has_answered = True
            return points


_worker = _Worker()
