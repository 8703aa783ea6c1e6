"""Choose the columns of a comparison, and start one."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cot_core import InputError, ModelSpec, PromptStyle, RunSpec
from cot_core.clustering.atlas import MAX_K
from cot_core.methods.registry import all_methods, find_methods
from cot_core.models.recorded import PREFIX
from cot_core.prompts.prompt import PICTURES
from cot_core.runs.run import Run, RunKind
from cot_core.store.runs import MAX_NAME
from cot_core.store.work import Column
from cot_ui.session import choices
from cot_ui.session.cards import build_cards, outdated_clusters
from cot_ui.session.choices import chosen_model, field, model_key, whole_number
from cot_ui.session.commands.dispatch import Given, Response, command
from cot_ui.session.jobs import Job
from cot_ui.session.running import carry_out, check_models, check_room, closing_words, start_showing
from cot_ui.session.session import Session
from cot_ui.session.state import Undo

_MOST_COLUMNS = 20
_PARTS = ("name", "method", "model", "trigger", "system", "format", "k", "author", "pictures")


@command
def add_column(session: Session, given: Given) -> None:
    """A column with the name of an old one takes its place. The form stays filled, for the next variation."""
    name, method, model, trigger, system, form, k, author, pictures = (
        field(session, f"column-{part}").strip() for part in _PARTS
    )
    style: Any = form or None
    shown: Any = pictures or "own"
    writer: Any = author if author in ("gold", "itself") else chosen_model(session, author) if author else None
    column = Column(
        " ".join(name.split())[:60],
        find_methods([method])[0].name,
        chosen_model(session, model) if model else None,
        PromptStyle(trigger, system, style, shown),
        whole_number(k, "k", 1, MAX_K) if k else None,
        writer,
    )
    old = session.work.columns
    column = column if column.name else replace(column, name=_name_for(column, {other.name for other in old}))
    if column.name in all_methods() or column.name in {method.title for method in all_methods().values()}:
        raise InputError(f"“{column.name}” is the name of a method. Give the column another.")
    if column.name in {other.name for other in old}:
        session.offer_undo(Undo(f"The column “{column.name}” was changed.", columns=old))
    elif len(old) >= _MOST_COLUMNS:
        raise InputError(f"There can be {_MOST_COLUMNS} columns of your own. Remove one first.")
    session.set_work(columns=tuple(({other.name: other for other in old} | {column.name: column}).values()))
    session.set_fields({"column-name": None})


@command
def edit_column(session: Session, given: Given) -> Response:
    column, style = (found := _column(session, given)), found.prompt
    values = column.name, column.method, model_key(column.model), style.trigger, style.system, style.format or ""
    filled = zip(_PARTS, (*values, str(column.k or ""), model_key(column.author), style.pictures), strict=True)
    session.set_fields({f"column-{part}": value for part, value in filled})
    return Response(scroll="column-form")


@command
def remove_column(session: Session, given: Given) -> None:
    column, old = _column(session, given), session.work.columns
    session.offer_undo(Undo(f"The column “{column.name}” was removed.", columns=old))
    session.set_work(columns=tuple(other for other in old if other is not column))


@command
def ask(session: Session, given: Given) -> None:
    selected = session.workspace.selected

    def show(run: Run) -> None:
        # The visitor may have turned to another question in the meantime.
        if session.workspace.questions.name == run.spec.questions.name and session.workspace.selected == selected:
            session.set_state(focus=(run.id, next(iter(run.spec.asked))))

    _start(session, "one", "question", choices.one_spec(session), choices.one_question(session).words, show)


@command
def run_comparison(session: Session, given: Given) -> Response:
    workspace = session.workspace

    def show(run: Run) -> None:
        for same in [each for each in session.work.workspaces if each.key[3:] == workspace.key[3:]]:
            # The page turns to a question that the run asks, unless it is on one already.
            asked = [len(same.mapped) - len(same.questions) + at for at in run.spec.positions.values()]
            session.set_workspace(same, run=run.id, selected=same.selected if same.selected in asked else asked[0])
        start_showing(session, run)

    spec = choices.many_spec(session)
    _start(session, "many", "comparison", spec, _run_name(session, spec), show)
    return Response(scroll="ways")


@command
def replay_gpt3(session: Session, given: Given) -> Response:
    """Choose the open benchmark's recording as the model, and all that it can answer."""
    dataset = session.workspace.dataset
    model = session.hosting.permit(ModelSpec(f"{PREFIX}{dataset.sample}"))
    session.set_state(models=(*(other for other in session.state.models if other != model), model))
    ticks = {f"method:{name}": "on" if name in ("zero-shot", "zero-shot-cot") else "" for name in all_methods()}
    session.set_fields({**ticks, "count": str(min(len(dataset.questions), choices.MAX_RUN)), "order": "first"})
    session.set_fields({name: None for name in session.work.fields if name.startswith("model-")})
    return replace(run_comparison(session, given), tab="compare")


def _start(session: Session, place: str, kind: RunKind, spec: RunSpec, name: str, show: Callable[[Run], None]) -> None:
    workspace, author, rules = session.workspace, choices.card_author(session), choices.rules(session)
    spec.check_methods()
    check_room(session)
    check_models(session, Run(spec))
    uses_cards = any(
        (variant.author, variant.prompt, variant.demonstrations.k) == (author, PromptStyle(), workspace.atlas.k)
        for variant in spec.variants
        if any(method.name == "auto" for method in variant.methods_at_work)
    )
    lacks_cards = uses_cards and outdated_clusters(workspace, author)
    # On one question, no column waits for Auto-CoT's cards: the run writes them, and the Demos tab reads the cache.
    cards_follow = kind == "question" and session.state.reuse

    def work(job: Job) -> str | None:
        started, ready = time.monotonic(), spec
        if lacks_cards and not cards_follow:
            build_cards(session, job, workspace, author, rules, afresh=False)
            now = session.workspace_like(workspace) or workspace
            ready = replace(spec, variants=[choices.with_cards(variant, now) for variant in spec.variants])
        run = carry_out(session, job, Run(ready, name[:MAX_NAME], kind), show, is_new=True)
        if lacks_cards and cards_follow and not run.counts[1]:
            build_cards(session, job, workspace, author, rules, afresh=False)
        return closing_words(run, started) if kind == "comparison" else None

    session.jobs.start(place, work)


def _run_name(session: Session, spec: RunSpec) -> str:
    """Unlike that of any other run of this visitor."""
    titles = [variant.title for variant in spec.variants]
    models = ", ".join(dict.fromkeys(variant.model.title for variant in spec.variants))
    methods = " and ".join(titles) if len(titles) < 3 else f"{len(titles)} methods"
    name = f"{spec.questions.name} · {methods} · {models}"[: MAX_NAME - 10]
    return _unused(name, {run.name for run in session.runs.summaries()}, "{} · run {}")


def _unused(name: str, taken: set[str], numbered: str) -> str:
    names = (name if number == 1 else numbered.format(name, number) for number in range(1, len(taken) + 2))
    return next(free for free in names if free not in taken)


def _column(session: Session, given: Given) -> Column:
    if found := next((column for column in session.work.columns if column.name == given["column"]), None):
        return found
    raise InputError("That column is gone.")


def _name_for(column: Column, taken: set[str]) -> str:
    style, writer = column.prompt, column.author
    differences = [
        column.model and column.model.title,
        style.trigger != PromptStyle().trigger and "own trigger",
        style.system and "system prompt",
        style.format,
        style.pictures != "own" and PICTURES[style.pictures].lower(),
        column.k and f"k = {column.k}",
        writer and f"by {writer.title if isinstance(writer, ModelSpec) else writer}",
    ]
    name = f"{all_methods()[column.method].title}: {', '.join(str(part) for part in differences if part) or 'copy'}"
    return _unused(name, taken, "{} {}")
