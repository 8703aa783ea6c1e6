"""The process that `projection` starts. It ends when its standard input closes.

umap-learn weighs the neighbours. Its own descent needs a minute of compiling, so the same one is done here in NumPy.
"""

import os
import pickle
import signal
import sys
import warnings
from typing import Any

import numpy as np

_NEIGHBOURS, _MIN_DISTANCE = 15, 0.4
_REPELLED = 5  # random points for each neighbour that attracts
_LONGEST_STEP = 4
_MOST_FOR_A_LONG_DESCENT = 2000


def project(vectors: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.decomposition import PCA
    from sklearn.neighbors import NearestNeighbors
    from umap.umap_ import find_ab_params, fuzzy_simplicial_set

    count, chance = min(_NEIGHBOURS, len(vectors) // 3), np.random.default_rng(seed)
    distances, neighbours = NearestNeighbors(n_neighbors=count).fit(vectors).kneighbors(vectors)
    known = {"knn_indices": neighbours, "knn_dists": distances.astype("float32")}
    graph = fuzzy_simplicial_set(vectors, count, None, "euclidean", **known)[0].tocoo()
    a, b = find_ab_params(1, _MIN_DISTANCE)
    start = PCA(2, random_state=0).fit_transform(vectors) + chance.normal(0, 1e-6, (len(vectors), 2))
    return descend(10 * (start - start.min(0)) / np.ptp(start, axis=0), graph, a, b, chance)


def descend(start: np.ndarray, graph: Any, a: float, b: float, chance: np.random.Generator) -> np.ndarray:
    """UMAP's layout (McInnes et al., 2018), with all of an epoch's moves made at once. A point is a complex number."""
    points, a, b = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64), float(a), float(b)
    epochs = 500 if len(points) <= _MOST_FOR_A_LONG_DESCENT else 200

    def moves(moved: np.ndarray, gaps: np.ndarray, force: np.ndarray) -> np.ndarray:
        parts = (np.clip(force * part, -_LONGEST_STEP, _LONGEST_STEP) for part in (gaps.real, gaps.imag))
        across, up = (np.bincount(moved, part, len(points)) for part in parts)
        return across + 1j * up

    for epoch in range(epochs):
        drawn = chance.random(graph.nnz) < graph.data
        heads, tails, rate = graph.row[drawn], graph.col[drawn], 1 - epoch / epochs
        gaps = points[heads] - points[tails]
        squares = np.abs(gaps) ** 2 + 1e-12
        pull = -2 * a * b * squares ** (b - 1) / (a * squares**b + 1)
        total = moves(heads, gaps, pull) - moves(tails, gaps, pull)
        heads = heads.repeat(_REPELLED)
        gaps = points[heads] - points[chance.integers(len(points), size=len(heads))]
        squares = np.abs(gaps) ** 2
        total += moves(heads, gaps, 2 * b / ((0.001 + squares) * (a * squares**b + 1)))
        # Moves that are made together overshoot more than those made in turn.
        points += (rate / 2 * total).astype(np.complex64)
    return np.stack([points.real, points.imag], axis=1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(os, "nice"):
        os.nice(3)  # behind the page, but not starved by a model that is writing
    warnings.simplefilter("ignore")
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(project(*pickle.load(sys.stdin.buffer)), results)
        results.flush()


if __name__ == "__main__":
    try:
        main()
    except BrokenPipeError:
        sys.exit()
