"""The search for the best prompt that the page is set to, and the one that it shows. Nothing here changes a session."""

from cot_core import InputError
from cot_core.methods.views import Verification
from cot_core.optimize.result import Price, SearchResult, searches_among
from cot_core.optimize.search import DEFAULT_BUDGET, LEAST_BUDGET, SearchSettings
from cot_core.runs.run import Run
from cot_core.store.packs import all_packs
from cot_core.store.runs import SEARCH
from cot_ui.session import choices
from cot_ui.session.session import Session
from cot_ui.session.showing import in_focus, shown_run

MOST_BUDGET = 30_000


def search_settings(session: Session) -> SearchSettings:
    """The visitor's own columns race too. With a separate pool, the open questions are the test."""
    workspace, typed = session.workspace, choices.field(session, "search-budget", DEFAULT_BUDGET)
    budget = choices.whole_number(typed, "The budget of calls", LEAST_BUDGET, MOST_BUDGET)
    atlas, own = workspace.atlas, choices.variants_for(session, session.work.columns, cards=False)
    return SearchSettings(
        atlas.question_set,
        session.model,
        budget,
        workspace.test,
        own,
        atlas.seed,
        choices.marking(session),
        atlas.encoder,
    )


def search_price(session: Session) -> tuple[Price | None, str]:
    """The price that was typed, or else why it cannot be read."""
    try:
        return (Price.read(typed) if (typed := choices.field(session, "search-price").strip()) else None), ""
    except InputError as error:
        return None, str(error)


def shown_search(session: Session) -> SearchResult | None:
    """The visitor's newest search on the open questions, or else a recorded one."""
    workspace = session.workspace
    name, others = workspace.atlas.question_set.name, session.state.opened.earlier_runs if session.state.opened else ()
    wordings = session.memo(
        "wordings", (workspace.atlas,), lambda: {each.wording for each in workspace.atlas.questions}
    )

    def fits(run: Run | None) -> bool:
        return bool(run and all(question.wording in wordings for question in run.spec.demo_pool.questions))

    for listed in session.runs.studies(SEARCH):
        first = listed[0]
        # Only a run with the set's name is opened, since that takes a while.
        if first.answered and first.id not in others and name[:60] in first.name and fits(session.run_if_any(first.id)):
            runs = tuple(filter(None, (session.run_if_any(each.id) for each in listed)))
            return session.memo("search", runs, lambda: SearchResult(runs))  # noqa: B023
    packs = tuple(all_packs())
    recorded = session.memo(
        "recorded searches", packs, lambda: searches_among(run for pack in packs for run in pack.runs)
    )
    return next((found for found in recorded if fits(found.runs[0])), None)


def shown_verification(session: Session) -> tuple[Run, str, Verification] | None:
    """With its run and variant: the shown run's, or else that of the question in focus, or of the search."""
    focus, search = in_focus(session), shown_search(session)
    for run in filter(None, (shown_run(session), focus and focus[0], *reversed(search.runs if search else ()))):
        for variant in (each for each in run.spec.variants if each.reads_answers):
            views = (answer.solution.view for answer in run.answers_of(variant.name).values())
            if view := next((view for view in views if isinstance(view, Verification)), None):
                return run, variant.name, view
    return None


def verified_rounds(session: Session) -> dict[int, int | None]:
    """For each tried question of the map, by position, the round that verified it. None if no round did."""
    found, atlas = shown_verification(session), session.workspace.atlas

    def rounds() -> dict[int, int | None]:
        if not found:
            return {}
        pool, view = found[0].spec.demo_pool.questions, found[2]
        places = {question.wording: at for at, question in enumerate(atlas.questions)}
        tried: dict[int | None, int | None] = dict.fromkeys(view.unverified)
        tried |= {demo.position: number for number, demos in enumerate(view.rounds) for demo in demos}
        return {
            places[pool[at].wording]: number
            for at, number in tried.items()
            if at is not None and pool[at].wording in places
        }

    return session.memo("verified", (found and id(found[2]), found and found[0].id, atlas), rounds)
