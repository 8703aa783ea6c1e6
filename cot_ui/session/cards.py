"""Build Auto-CoT's cards without losing a good one, or one of the visitor's own."""

from dataclasses import replace
from typing import TypeVar

from cot_core import DemoSettings, ModelError, ModelSpec, Rules, Variant
from cot_core.demos.auto_cot import Selection, failures_in, select
from cot_core.demos.pool import Pool
from cot_core.models.runner import run
from cot_core.runs.execution import OpenModel, pool_for
from cot_core.store.work import Cards, Workspace
from cot_ui.session.choices import Author
from cot_ui.session.jobs import Job
from cot_ui.session.session import Session
from cot_ui.session.state import Undo

_Item = TypeVar("_Item")


def author_pool(workspace: Workspace, author: Author, rules: Rules | None, open_model: OpenModel) -> tuple[Pool, Rules]:
    # Nothing answers here, so the variant's own model is never opened.
    variant = Variant("auto", "auto", ModelSpec(), demonstrations=DemoSettings(author=author, rules=rules))
    return pool_for(variant, workspace.atlas, open_model)


def outdated_clusters(workspace: Workspace, author: Author) -> list[int]:
    """Those that have no card yet, or one by another author that the visitor has not changed."""
    if not (cards := workspace.cards):
        return list(range(len(workspace.atlas.clusters)))
    return [
        selection.cluster
        for slot, selection in enumerate(cards.selections)
        if selection.cluster is not None and not cards.is_own(slot)
        if selection.unfinished or cards.authors[slot] != author
    ]


def build_cards(
    session: Session, job: Job, workspace: Workspace, author: Author, rules: Rules | None, *, afresh: bool
) -> None:
    """Each card lands as it is finished. Only building `afresh` replaces imported ones."""
    clusters = list(range(len(workspace.atlas.clusters))) if afresh else outdated_clusters(workspace, author)
    pool, rules = author_pool(workspace, author, rules, session.open_model)
    landed, needs_undo = 0, bool(workspace.cards)
    for progress in run([select(pool, cluster, rules) for cluster in clusters], stop=job.stop, persevere=True):
        found = list(progress.results.items())
        for at, selection in found[landed:]:
            with session.changing():
                job.check()
                now = session.workspace_like(workspace)
                if now and (afresh or clusters[at] in outdated_clusters(now, author)):
                    cards = _with_card(now, selection, author)
                    if now.cards and cards and cards.selections != now.cards.selections and needs_undo:
                        session.offer_undo(Undo("The demonstrations were rebuilt.", cards_of=now))
                        needs_undo = False
                    session.set_workspace(now, cards=cards)
        landed = len(found)
        writing = {clusters[at]: lead + text for at, (lead, text) in progress.writing.items()}
        text = f"Demonstrations: {landed} of {len(clusters)} clusters. Calls: {progress.calls.total():,}"
        share = None if progress.status else landed / max(1, len(clusters))
        job.report(progress.status or text, share, writing if job.place == "demos" else None)
    failures = [demo.error for demo in failures_in([selection for _, selection in found])]
    is_whole_set = len(clusters) == len(workspace.atlas.clusters)
    has_failed = is_whole_set or any(selection.failure for _, selection in found)
    if failures and has_failed and (afresh or len(failures) == len(clusters)):
        kept = " Your earlier demonstrations are kept." if workspace.cards and workspace.cards.demos else ""
        raise ModelError(f"{len(failures)} of {len(clusters)} demonstrations could not be written.{kept} {failures[0]}")


def _with_card(workspace: Workspace, found: Selection, author: Author) -> Cards | None:
    cards, slot = workspace.cards, found.cluster
    assert slot is not None
    has_failed = found.failure or found.refusal
    if cards is None or None in cards.authors:
        if has_failed and cards:
            return cards
        cards = _blank(workspace, author)
    if has_failed and not cards.built[slot].unfinished:
        return cards
    shown = cards.selections[slot] if cards.is_changed(slot) else found
    return Cards(put(cards.selections, slot, shown), put(cards.built, slot, found), put(cards.authors, slot, author))


def _blank(workspace: Workspace, author: Author) -> Cards:
    """One card for each cluster. Imported ones that the visitor changed stay, in their cluster's place or after all."""
    blank = tuple(Selection(cluster, None) for cluster in range(len(workspace.atlas.clusters)))
    selections, old = list(blank), workspace.cards
    for mine in [s for slot, s in enumerate(old.selections) if old.is_changed(slot) and s.demo] if old else ():
        if mine.cluster is not None and selections[mine.cluster].demo is None:
            selections[mine.cluster] = replace(mine, rejected=())
        else:
            selections.append(mine)
    return Cards(tuple(selections), blank, (author,) * len(blank))


def put(items: tuple[_Item, ...], slot: int, item: _Item) -> tuple[_Item, ...]:
    return (*items[:slot], item, *items[slot + 1 :])
