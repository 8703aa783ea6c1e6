"""Build Auto-CoT's cards and change them; edit the written demonstrations."""

from collections.abc import Callable
from dataclasses import replace

from cot_core import InputError, ModelError, Rules
from cot_core.demos.auto_cot import Selection, select
from cot_core.demos.demo import Demo, edit, spoil
from cot_core.demos.demo_file import export_demos as as_authors_file
from cot_core.demos.demo_file import import_demos as read_authors_file
from cot_core.demos.pool import Pool
from cot_core.demos.written import parse_written
from cot_core.models.runner import Recipe, run
from cot_core.store.codec import digest
from cot_core.store.work import Cards, Workspace
from cot_ui.session import choices
from cot_ui.session.cards import author_pool, build_cards, put
from cot_ui.session.choices import field, whole_number
from cot_ui.session.commands.dispatch import Download, Given, Response, as_file, command
from cot_ui.session.jobs import Job, Notice
from cot_ui.session.session import Session
from cot_ui.session.state import Undo
from cot_ui.session.words import counted


def draft_name(demo: Demo, part: str) -> str:
    """A draft belongs to a demonstration's question, so that it waits while the card shows another."""
    return f"draft:{digest(demo.question.wording.encode(errors='replace'))}:{part}"


@command
def build_demos(session: Session, given: Given) -> None:
    workspace, author, rules = session.workspace, choices.card_author(session), choices.rules(session)

    def work(job: Job) -> str:
        build_cards(session, job, workspace, author, rules, afresh=True)
        cards = (session.workspace_like(workspace) or workspace).cards
        has_changes = cards and any(map(cards.is_changed, range(len(cards.selections))))
        kept = " The ones that you changed were kept; Restore shows what was built." if has_changes else ""
        return f"Done: {counted(len(cards.demos) if cards else 0, 'demonstration')}.{kept}"

    session.jobs.start("demos", work, subject=repr(workspace.key))


@command
def import_demos(session: Session, given: Given) -> None:
    workspace = session.workspace
    with as_file(given.upload) as path:
        selections = read_authors_file(path, workspace.atlas)
    stop_card_jobs(session)
    if workspace.cards:
        session.offer_undo(Undo(f"{given.upload.name} replaced the demonstrations.", cards_of=workspace))
    session.set_workspace(workspace, cards=Cards(selections, selections, (None,) * len(selections)))
    session.jobs.notices["demos"] = Notice(f"Imported {counted(len(selections), 'demonstration')}.")


@command
def export_demos(session: Session, given: Given) -> Response:
    text = as_authors_file(_cards(session).selections, session.workspace.atlas)
    return Response(download=Download("demos.json", text.encode))


@command
def edit_card(session: Session, given: Given) -> None:
    slot, old = _card(session, given)
    demo = _shown_demo(old)
    names = [draft_name(demo, part) for part in ("rationale", "answer")]
    edited = edit(demo, field(session, names[0], demo.rationale), field(session, names[1], demo.answer or ""))
    _by_hand(session, slot, replace(old, demo=edited), "was edited")
    session.set_fields(dict.fromkeys(names))


@command
def spoil_card(session: Session, given: Given) -> None:
    slot, old = _card(session, given)
    demo = _shown_demo(old)
    gold = None if demo.position is None else session.workspace.atlas.questions[demo.position].gold
    _by_hand(session, slot, replace(old, demo=spoil(demo, gold)), "was spoiled")


@command
def drop_card(session: Session, given: Given) -> None:
    slot, old = _card(session, given)
    _by_hand(session, slot, replace(old, demo=None, overruled=True), "was left out")


@command
def restore_card(session: Session, given: Given) -> None:
    slot, _ = _card(session, given)
    if slot >= len(_cards(session).built):
        raise InputError("Nothing was built for this card.")
    _by_hand(session, slot, _cards(session).built[slot], "was restored")


@command
def swap_card(session: Session, given: Given) -> None:
    def next_one(old: Selection, pool: Pool, rules: Rules) -> Recipe[Selection]:
        last = old.demo or old.failure
        if not last or last.position is None or old.cluster is None:
            raise InputError("This card's question is not in the set, so it has no next candidate.")
        start = pool.clusters[old.cluster].members.index(last.position) + 1
        found = yield from select(pool, old.cluster, rules, last.question, start)
        if found.failure:
            raise ModelError(f"The model wrote no rationale for the next candidate: {found.failure.error}")
        if not found.demo:
            raise InputError("No candidate farther from the centre passes the rules.")
        rejected = {loser.position: loser for loser in (*old.rejected, *found.rejected)}
        return replace(found, rejected=tuple(rejected.values()), overruled=True)

    _with_the_model(session, _card(session, given)[0], next_one, "was swapped")


@command
def take_candidate(session: Session, given: Given) -> None:
    position = whole_number(given["position"], "The question", 0, len(session.workspace.atlas.questions) - 1)
    _take(session, _card(session, given)[0], position)


@command
def promote_question(session: Session, given: Given) -> Response:
    """Make the question that is selected on the map its cluster's demonstration."""
    workspace, cards = session.workspace, _cards(session)
    if workspace.selected >= len(workspace.atlas.questions):
        raise InputError("A test question cannot be a demonstration.")
    cluster, clusters = workspace.cluster_of(workspace.selected), [selection.cluster for selection in cards.selections]
    if cluster not in clusters:
        session.set_workspace(workspace, cards=replace(cards, selections=(*cards.selections, Selection(cluster, None))))
    slot = [*clusters, cluster].index(cluster)
    _take(session, slot, workspace.selected)
    return Response(tab="demos", scroll=f"card-{slot}")


@command
def use_written(session: Session, given: Given) -> None:
    kind = session.workspace.questions.answer_type
    if (text := session.work.fields.get(f"written:{kind}")) is not None:
        demos = parse_written(text)
        session.offer_undo(Undo("The written demonstrations were replaced.", written=session.work.written))
        session.set_work(written={**session.work.written, kind: demos})
        session.set_fields({f"written:{kind}": None})
        session.jobs.notices["written"] = Notice(f"The methods now use your {counted(len(demos), 'demonstration')}.")


@command
def reset_written(session: Session, given: Given) -> None:
    kind, written = session.workspace.questions.answer_type, session.work.written
    draft = {name: text for name, text in session.work.fields.items() if name == f"written:{kind}"}
    if draft or kind in written:
        session.offer_undo(Undo("The lab's written demonstrations are back.", written=written, fields=draft))
    session.set_work(written={other: demos for other, demos in written.items() if other != kind})
    session.set_fields(dict.fromkeys(draft))


def stop_card_jobs(session: Session) -> None:
    for place in [place for place in session.jobs.running if place == "demos" or place.startswith("card-")]:
        session.jobs.stop(place)


def _cards(session: Session) -> Cards:
    if not session.workspace.cards:
        raise InputError("Build or import demonstrations first.")
    return session.workspace.cards


def _card(session: Session, given: Given) -> tuple[int, Selection]:
    selections = _cards(session).selections
    slot = whole_number(given["slot"], "The card", 0, len(selections) - 1)
    return slot, selections[slot]


def _shown_demo(selection: Selection) -> Demo:
    if demo := selection.demo or (selection.best_rejected and selection.best_rejected.demo):
        return demo
    raise InputError("This card has no demonstration now.")


def _by_hand(session: Session, slot: int, new: Selection, what: str) -> None:
    """The later wish wins over a swap that is still being written."""
    session.jobs.stop(f"card-{slot}")
    _change(session, session.workspace, slot, new, what)


def _change(session: Session, workspace: Workspace, slot: int, new: Selection, what: str) -> None:
    assert workspace.cards
    session.offer_undo(Undo(f"Demonstration {slot + 1} {what}.", cards_of=workspace))
    session.set_workspace(
        workspace, cards=replace(workspace.cards, selections=put(workspace.cards.selections, slot, new))
    )


def _take(session: Session, slot: int, position: int) -> None:
    def chosen(old: Selection, pool: Pool, rules: Rules) -> Recipe[Selection]:
        known = (loser.demo for loser in old.rejected if loser.position == position)
        demo = next((demo for demo in known if demo and not demo.error), None) or (yield from pool.demo(position))
        if demo.error:
            raise ModelError(f"That question has no rationale: {demo.error}")
        if demo.is_cut_off:
            raise ModelError("That question's rationale was cut off. Allow the model more tokens, under Model.")
        return replace(old, demo=demo, overruled=True)

    _with_the_model(session, slot, chosen, "was replaced")


def _with_the_model(
    session: Session, slot: int, change: Callable[[Selection, Pool, Rules], Recipe[Selection]], what: str
) -> None:
    """Each card has its own job, and a second wish for the same card waits for the first."""
    workspace, author, given = session.workspace, choices.card_author(session), choices.rules(session)

    def card_now() -> tuple[Workspace, Selection]:
        now = session.workspace_like(workspace)
        if not (now and now.cards and slot < len(now.cards.selections)):
            raise InputError("That card is gone.")
        return now, now.cards.selections[slot]

    def work(job: Job) -> None:
        pool, rules = author_pool(workspace, author, given, session.open_model)
        for progress in run([change(card_now()[1], pool, rules)], stop=job.stop, persevere=True):
            job.report(progress.status or "Writing a rationale")
        with session.changing():
            job.check()
            _change(session, card_now()[0], slot, progress.results[0], what)

    session.jobs.start(f"card-{slot}", work, queue=True)
