"""The lab's UMAP layout against umap-learn's own: how well each keeps neighbours, on MultiArith.

python bench/projection.py
"""

import time

from sklearn.manifold import trustworthiness
from workload import multiarith

import cot_core
from cot_core.clustering.embedding import Vectors, embed
from cot_core.clustering.projection import pca_layout, umap_layout


def by_umap_learn(vectors: Vectors) -> Vectors:
    from umap import UMAP

    return UMAP(min_dist=0.4, init="pca", random_state=0).fit_transform(vectors)


if __name__ == "__main__":
    vectors = embed(cot_core.read_questions(multiarith()).questions)
    ways = {
        "The lab": lambda v: umap_layout(v, 0).points,
        "umap-learn": by_umap_learn,
        "PCA": lambda v: pca_layout(v).points,
    }
    for name, project in ways.items():
        started = time.perf_counter()
        points = project(vectors)
        seconds = time.perf_counter() - started
        kept = trustworthiness(vectors, points, n_neighbors=15)
        print(f"{name}: trustworthiness {kept:.3f}, first map in {seconds:.1f} s")
