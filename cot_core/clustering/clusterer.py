"""Embed and cluster what a run needs, and nothing twice."""

from collections.abc import Sequence

import numpy as np

from cot_core.clustering.atlas import Atlas, build_atlas, check_settings
from cot_core.clustering.embedding import Encoder, Vectors, embed
from cot_core.models.hub import Report
from cot_core.questions.question import Question, QuestionSet


class Clusterer:
    """It starts from the `atlases` that are known already for this encoder."""

    def __init__(
        self, encoder: Encoder = "english", atlases: Sequence[Atlas] = (), report: Report = lambda _: None
    ) -> None:
        self.encoder, self.report = encoder, report
        self._atlases = list(atlases)
        self._vectors: dict[str, Vectors] = {}
        for atlas in atlases:
            self.learn(atlas.questions, atlas.vectors)

    def learn(self, questions: Sequence[Question], vectors: Vectors) -> None:
        self._vectors.update(zip((question.wording for question in questions), vectors, strict=True))

    def knows(self, questions: Sequence[Question]) -> bool:
        return all(question.wording in self._vectors for question in questions)

    def vectors(self, questions: Sequence[Question]) -> Vectors:
        if new := [question for question in questions if question.wording not in self._vectors]:
            self.learn(new, embed(new, self.report, self.encoder))
        return np.stack([self._vectors[question.wording] for question in questions])

    def atlas(self, questions: QuestionSet, k: int, seed: int) -> Atlas:
        check_settings(k, seed)
        for known in self._atlases:
            if (known.k, known.seed, known.questions) == (k, seed, questions.questions):
                return known
        self._atlases.append(build_atlas(questions, self.vectors(questions.questions), k, seed, self.encoder))
        return self._atlases[-1]


def nearest_clusters(atlas: Atlas, vectors: Vectors) -> list[int]:
    """For questions from outside the atlas, the cluster with the nearest centre."""
    centres = np.stack([atlas.vectors[list(cluster.members)].mean(axis=0) for cluster in atlas.clusters])
    return (vectors @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1).tolist()
