"""An experiment as one file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cot_core.clustering.clusterer import Clusterer
from cot_core.store import format_1
from cot_core.store.archive import decode_archive, reading_archive, write_archive
from cot_core.store.experiment import Experiment
from cot_core.store.soundness import as_saved
from cot_core.store.work import Dataset, Workspace

FORMAT = 2
SUFFIX = ".cotlab"
_MOST_VECTOR_BYTES = 20_000_000  # more are embedded again on opening, so that the file can be uploaded


def save_experiment(experiment: Experiment) -> bytes:
    """An upload's own bytes stay out: its other columns may hold what nobody meant to hand on."""
    workspaces = experiment.work.workspaces
    arrays = {
        id(part.vectors): part.vectors.nbytes for w in workspaces for part in (w.dataset, w.atlas, w.pool) if part
    }
    with_vectors = sum(arrays.values()) <= _MOST_VECTOR_BYTES
    work = replace(experiment.work, workspaces=tuple(to_hand_on(workspace, with_vectors) for workspace in workspaces))
    remedy = "Export and delete some runs or pictures first."
    return write_archive("experiment", FORMAT, replace(experiment, work=work), remedy)


def open_experiment(path: str | Path) -> Experiment:
    """Read a saved experiment. Its replies keep their model, and have the origin `saved`."""
    with reading_archive(Path(path), "experiment", FORMAT) as (document, archive):
        if document["format"] == 1:
            experiment = format_1.read(document, archive)
        else:
            experiment = decode_archive(document, archive, Experiment, as_saved)
    workspaces = experiment.work.workspaces
    clusterers = {workspace.atlas.encoder: Clusterer(workspace.atlas.encoder) for workspace in workspaces}
    whole = tuple(_with_vectors(workspace, clusterers[workspace.atlas.encoder]) for workspace in workspaces)
    return replace(experiment, work=replace(experiment.work, workspaces=whole))


def to_hand_on(workspace: Workspace, with_vectors: bool = True) -> Workspace:
    def bare(part: Any) -> Any:
        return part if with_vectors else replace(part, vectors=np.zeros((len(part.vectors), 0), np.float32))

    def private(dataset: Dataset) -> Dataset:
        return replace(bare(dataset), upload=None)

    pool = workspace.pool and private(workspace.pool)
    return replace(workspace, dataset=private(workspace.dataset), atlas=bare(workspace.atlas), pool=pool)


def _with_vectors(workspace: Workspace, clusterer: Clusterer) -> Workspace:
    def whole(dataset: Dataset) -> Dataset:
        return (
            dataset
            if dataset.vectors.size
            else replace(dataset, vectors=clusterer.vectors(dataset.questions.questions))
        )

    atlas = workspace.atlas
    atlas = atlas if atlas.vectors.size else replace(atlas, vectors=clusterer.vectors(atlas.questions))
    return replace(
        workspace, dataset=whole(workspace.dataset), atlas=atlas, pool=workspace.pool and whole(workspace.pool)
    )
