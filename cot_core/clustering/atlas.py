"""A set of questions with its vectors and its clusters."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from cot_core.clustering.embedding import Encoder, Vectors
from cot_core.errors import InputError
from cot_core.loading import heavy_imports
from cot_core.questions.question import Question, QuestionSet

DEFAULT_K = 8
DEFAULT_SEED = 192  # the authors'
MAX_K = 64


@dataclass(frozen=True)
class Cluster:
    members: tuple[int, ...]  # positions in the set, from the centre outward
    keywords: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Atlas:
    """There are fewer than `k` clusters if there are fewer distinct questions."""

    question_set: QuestionSet
    vectors: Vectors
    clusters: tuple[Cluster, ...]
    k: int
    seed: int
    encoder: Encoder = "english"

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.question_set.questions

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(", ".join(cluster.keywords) or f"Cluster {at + 1}" for at, cluster in enumerate(self.clusters))

    @cached_property
    def cluster_of(self) -> dict[int, int]:
        return {member: at for at, cluster in enumerate(self.clusters) for member in cluster.members}


def check_settings(k: int, seed: int) -> None:
    if not 1 <= k <= MAX_K:
        raise InputError(f"k must be from 1 to {MAX_K}, not {k}.")
    check_seed(seed)


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")


def build_atlas(
    question_set: QuestionSet,
    vectors: Vectors,
    k: int = DEFAULT_K,
    seed: int = DEFAULT_SEED,
    encoder: Encoder = "english",
) -> Atlas:
    check_settings(k, seed)
    groups = cluster_outward(vectors, k, seed)
    keywords = _keywords([[question_set.questions[at].text for at in group] for group in groups])
    return Atlas(question_set, vectors, tuple(map(Cluster, groups, keywords)), k, seed, encoder)


def unmapped(question_set: QuestionSet) -> Atlas:
    """All in one cluster, with no vectors: for methods that take no demonstrations from the set."""
    count = len(question_set)
    return Atlas(question_set, np.zeros((count, 0), np.float32), (Cluster(tuple(range(count)), ()),), 1, DEFAULT_SEED)


def cluster_outward(vectors: Vectors, k: int, seed: int) -> tuple[tuple[int, ...], ...]:
    """The clusters that k-means finds, each from its centre outward."""
    with heavy_imports():
        from sklearn.cluster import KMeans

    count = min(k, len({vector.tobytes() for vector in vectors.round(4)}))
    # Ten starts, as scikit-learn made by default when the authors ran it.
    means = KMeans(count, n_init=10, random_state=seed).fit(vectors)
    distances = np.linalg.norm(vectors - means.cluster_centers_[means.labels_], axis=1)
    outward = np.argsort(distances, kind="stable")
    return tuple(tuple(outward[means.labels_[outward] == label].tolist()) for label in np.unique(means.labels_))


def _keywords(groups: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """For each group, the words that are common inside it and rare outside."""
    with heavy_imports():
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    ignored = ENGLISH_STOP_WORDS | {"does", "did", "left", "total", "just", "got", "need", "needs", "number"}

    def words(text: str) -> set[str]:
        return set(re.findall(r"[^\W\d_]{3,20}", text.lower())) - ignored

    counts = [Counter(word for text in group for word in words(text)) for group in groups]
    overall = sum(counts, Counter())
    size = sum(map(len, groups))
    names = []
    for count in counts:
        weight = {word: inside**2 / overall[word] * log(1 + size / overall[word]) for word, inside in count.items()}
        by_stem: dict[str, str] = {}
        for word in sorted(weight, key=lambda word: (-weight[word], word))[:12]:
            by_stem.setdefault(word.removesuffix("s")[:6], word)
        names.append(tuple(by_stem.values())[:3])
    return names
