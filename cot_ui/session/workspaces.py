"""Make a workspace, and turn to one without losing another."""

from dataclasses import replace

import numpy as np

from cot_core import split_questions
from cot_core.clustering.atlas import DEFAULT_SEED
from cot_core.clustering.clusterer import Clusterer, nearest_clusters
from cot_core.clustering.projection import pca_layout, suits_umap, umap_layout
from cot_core.questions.labels import asked_alike
from cot_core.store.packs import all_packs
from cot_core.store.work import Dataset, Workspace
from cot_ui.session.choices import clusterer_for
from cot_ui.session.jobs import Job, Notice
from cot_ui.session.session import Session

_MOST_KEPT, _MOST_QUESTIONS_KEPT = 30, 150_000


def new_workspace(
    clusterer: Clusterer,
    dataset: Dataset,
    k: int,
    seed: int,
    known: tuple[Workspace, ...],
    *,
    pool: Dataset | None = None,
    test_size: int = 0,
) -> Workspace:
    """A `known` workspace with the same points lends its map."""
    source, test = (pool.questions, dataset.questions) if pool else (dataset.questions, None)
    if test:
        test, source = asked_alike(test, source)
    if test_size and not pool:
        source, test = split_questions(dataset.questions, test_size, DEFAULT_SEED)
    atlas = replace(clusterer.atlas(source, k, seed), question_set=source)
    if not test:
        atlas = replace(atlas, vectors=dataset.vectors)
    outside = clusterer.vectors(test.questions) if test else atlas.vectors[:0]
    made = Workspace(
        dataset, atlas, known[0].layout, pool, test, tuple(nearest_clusters(atlas, outside)), test_size=test_size
    )
    packed = [workspace for pack in all_packs() for workspace in pack.workspaces]
    layouts = [old.layout for old in (*packed, *known) if old.key[2:] == made.key[2:]]
    return replace(made, layout=layouts[-1] if layouts else pca_layout(np.concatenate([atlas.vectors, outside])))


def turn_to(session: Session, new: Workspace, *, corrects: bool = False) -> None:
    """Cards and the shown run come back with their questions, whatever the gold answers now say.

    If it `corrects`, the stored runs on these questions take those answers for good.
    """
    current, others = session.workspace, [old for old in session.work.workspaces if old.key != new.key]
    if same := session.workspace_like(new):
        cards = same.cards and same.cards.on(new.atlas.question_set)
        new = replace(new, cards=cards, run=same.run, selected=same.selected)
    elif current.key[2:] == new.key[2:]:
        new = replace(new, run=new.run or current.run, selected=current.selected)
    else:
        runs = (
            run.id
            for run in session.runs.summaries()
            if (run.kind, run.signature) == ("comparison", new.questions.signature) and not run.study
        )
        new = replace(new, run=new.run or next(runs, None))
    # Sliding k passes many values; only those with something done under them are worth a place.
    kept = [old for old in others if old.cards or old.key[2:] != new.key[2:]]
    session.set_work(workspaces=(*(_within_limits(session, kept) if session.hosting.shared else kept), new))
    if current.key != new.key:
        for place in [place for place in session.jobs.notices if place.startswith(("card-", "demos"))]:
            del session.jobs.notices[place]
    if current.key[3:] != new.key[3:]:
        session.set_state(focus=None, against=None)
        session.set_fields({"grid-start": None, "spreading": None, "cases": None, "question-search": None})
    if corrects and (current.dataset, current.pool) != (new.dataset, new.pool):
        _correct(session, new)
    draw_map(session)


def has_corrected(new: Workspace, old: Workspace) -> bool:
    """Whether `new` is the visitor's own file, with other gold answers for the questions of `old`."""
    sets = old.dataset.questions, old.atlas.question_set
    return bool(new.dataset.upload or new.pool) and any(new.correction.of_set(each) is not each for each in sets)


def draw_map(session: Session) -> None:
    """Have UMAP replace an interim map."""
    workspace = session.workspace
    if workspace.layout.method == "UMAP":
        return

    def work(job: Job) -> None:
        vectors = clusterer_for(workspace).vectors(workspace.mapped)
        if suits_umap(vectors):
            layout = umap_layout(vectors, DEFAULT_SEED)
            with session.changing():
                for same in [each for each in session.work.workspaces if each.key[2:] == workspace.key[2:]]:
                    session.set_workspace(same, layout=layout)

    subject, running = repr(workspace.key[2:]), session.jobs.running.get("map")
    if not (running and running.subject == subject):
        session.jobs.start("map", work, subject=subject, daemon=True)


def _correct(session: Session, new: Workspace) -> None:
    """All that was done with these questions takes their gold answers and types."""
    correction = new.correction
    for run_id in session.runs.correct(correction):
        session.release(run_id)

    def corrected(old: Workspace) -> Workspace:
        if old.dataset is new.dataset or old.dataset.questions.signature != new.dataset.questions.signature:
            return old
        pool = correction.of_set(old.atlas.question_set)
        atlas, test = replace(old.atlas, question_set=pool), old.test and correction.of_set(old.test)
        dataset = replace(new.dataset, vectors=old.dataset.vectors)
        return replace(old, dataset=dataset, atlas=atlas, test=test, cards=old.cards and old.cards.on(pool))

    inspections = (replace(each, trace=correction.of_trace(each.trace)) for each in session.work.inspections)
    session.set_work(workspaces=tuple(map(corrected, session.work.workspaces)), inspections=tuple(inspections))


def _within_limits(session: Session, kept: list[Workspace]) -> list[Workspace]:
    """Visitors of a shared lab share its memory."""
    while len(kept) >= _MOST_KEPT or sum(len(old.mapped) for old in kept) > _MOST_QUESTIONS_KEPT:
        dropped = kept.pop(next((at for at, old in enumerate(kept) if not old.cards), 0))
        if dropped.cards:
            text = f"To make room, the demonstrations for {dropped.dataset.questions.name} were removed."
            session.jobs.notices["summary"] = Notice(text)
    return kept
