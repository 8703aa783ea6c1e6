"""An experiment as one file. Each run is a member of its own, so that one at a time is in memory."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cot_core.arguments import check_arguments
from cot_core.clustering.clusterer import Clusterer
from cot_core.questions.files import read_bytes
from cot_core.runs.run import Run
from cot_core.store import format_1
from cot_core.store.archive import (
    ArchiveWriter,
    blobs_in,
    check_size,
    damage_explained,
    decode_archive,
    most_experiment_bytes,
    read_document,
    reading_archive,
)
from cot_core.store.codec import Encoder
from cot_core.store.experiment import Experiment
from cot_core.store.run_list import RunList
from cot_core.store.soundness import as_saved
from cot_core.store.stored_run import StoredRun
from cot_core.store.work import Dataset, Workspace

FORMAT = 3
SUFFIX = ".cotlab"
_MOST_VECTOR_BYTES = 20_000_000  # more are embedded again on opening, so that the file can be uploaded


def save_experiment(
    experiment: Experiment, stored: Callable[[str], StoredRun] | None = None, *, limited: bool = True
) -> bytes:
    """An upload's own bytes stay out: its other columns may hold what nobody meant to hand on.

    `stored` gives the runs as a database has them, which is quicker. A `limited` file fits a shared lab's uploads.
    """
    workspaces, runs = experiment.work.workspaces, RunList.of(experiment.runs)
    arrays = {
        id(part.vectors): part.vectors.nbytes for w in workspaces for part in (w.dataset, w.atlas, w.pool) if part
    }
    with_vectors = sum(arrays.values()) <= _MOST_VECTOR_BYTES
    work = replace(experiment.work, workspaces=tuple(to_hand_on(workspace, with_vectors) for workspace in workspaces))
    writer = ArchiveWriter("experiment", "Export and delete some runs or pictures first.", limited=limited)
    record, _ = (encoder := Encoder()).encode(replace(experiment, work=work, runs=()))
    writer.add("experiment.json", {"format": FORMAT, "experiment": record, "runs": list(runs.ids)}, encoder.blobs)
    for number, run_id in enumerate(runs.ids):
        run = stored(run_id) if stored else StoredRun.of(runs.open(run_id))
        writer.add(f"runs/{number}.json", {"name": run.name, "run": run.record, "results": run.results}, run.blobs())
    return writer.finish()


@check_arguments
def open_experiment(path: str | Path, *, limited: bool = False) -> Experiment:
    """Read a saved experiment. Its replies keep their model, and have the origin `saved`.

    Each run is read when it is used. A `limited` file must fit a shared lab's uploads.
    """
    data = read_bytes(path := Path(path), most_experiment_bytes(limited=limited))
    with reading_archive(path, "experiment", FORMAT, data, limited=limited) as (document, archive):
        if document["format"] == 1:
            check_size(sum(member.file_size for member in archive.infolist()))
            experiment = format_1.read(document, archive)
        else:
            experiment = decode_archive(document, archive, Experiment, as_saved)
        if document["format"] > 2:  # before that, the runs were inside the experiment's record
            experiment = replace(experiment, runs=_runs_in(path, archive, document["runs"], experiment.runs))
    workspaces = experiment.work.workspaces
    clusterers = {workspace.atlas.encoder: Clusterer(workspace.atlas.encoder) for workspace in workspaces}
    whole = tuple(_with_vectors(workspace, clusterers[workspace.atlas.encoder]) for workspace in workspaces)
    return replace(experiment, work=replace(experiment.work, workspaces=whole))


def _runs_in(path: Path, archive: zipfile.ZipFile, ids: list[str], others: Sequence[Run]) -> RunList:
    """`others` are the runs of the findings that an earlier release stored."""
    known = {run.id: run for run in others}
    members = {str(run_id): archive.getinfo(f"runs/{number}.json").filename for number, run_id in enumerate(ids)}

    def read(run_id: str) -> Run:
        with damage_explained(path, "experiment"):
            document = read_document(archive, members[run_id])
            stored = StoredRun(document["name"], document["run"], document["results"], blobs_in(document, archive))
            return replace(stored.decoded(as_saved), id=run_id)

    return RunList([*members, *known], lambda run_id: known.get(run_id) or read(run_id))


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
