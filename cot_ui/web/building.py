"""Build a visitor's demonstrations, for whichever tab needs them, without losing their changes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from threading import Event as Flag

from cot_core.demos.auto_cot import Selection, select
from cot_core.demos.pool import Pool
from cot_core.models.runner import run
from cot_ui.web.markup import counted, notice
from cot_ui.web.visitor import Visitor, Work


@dataclass(frozen=True)
class Building:
    selections: list[Selection]
    writing: Mapping[int, str]
    status: str


def unfinished_clusters(work: Work) -> list[int]:
    """Those never built, and those whose building was stopped or failed."""
    if work.selections is None:
        return list(range(len(work.atlas.clusters)))
    return [s.cluster for s in work.selections if s.unfinished and s.cluster is not None]


def changed_by_user(work: Work) -> dict[int | None, Selection]:
    return {selection.cluster: selection for selection in work.selections or () if selection not in work.built}


def build_demos(visitor: Visitor, clusters: list[int], stop: Flag) -> Iterator[Building]:
    """What the user has changed stays; Restore then leads to the newly built demonstration."""
    work, every = visitor.work, range(len(visitor.work.atlas.clusters))
    pool, before = Pool(work.atlas, visitor.model), work.built
    earlier = {selection.cluster: selection for selection in before}
    done: dict[int, Selection] = {}
    try:
        for progress in run([select(pool, cluster, visitor.desk.rules) for cluster in clusters], visitor.model, stop):
            done = {clusters[at]: selection for at, selection in progress.results.items()}
            writing = {clusters[at]: text for at, text in progress.writing.items()}
            text = f"Demonstrations: {len(done)} of {len(clusters)} clusters, {counted(progress.calls.total(), 'call')}"
            yield Building(
                [done.get(at) or Selection(at, None) for at in every],
                {at: request.prompt.rpartition("\nA:")[2] + text for at, (request, text) in writing.items()},
                notice(progress.status or text, "busy", None if progress.status else len(done) / len(clusters)),
            )
    finally:
        # A stopped or broken run keeps what it has, unless an import has come in between.
        if done and work.built is before:
            changed = changed_by_user(work)
            # Imported cards may share a cluster, or have none.
            mine = [selection for selection in work.selections or () if selection not in before]
            extra = [s for s in mine if s.demo and (s.cluster is None or changed[s.cluster] is not s)]
            work.built = tuple(done.get(at) or earlier.get(at) or Selection(at, None) for at in every)
            work.selections = (*(changed.get(selection.cluster, selection) for selection in work.built), *extra)
