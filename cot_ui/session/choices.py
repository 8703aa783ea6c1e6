"""Read what a visitor's controls say. Nothing here changes a session."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

from cot_core import (
    DemoSettings,
    InputError,
    Marking,
    MethodSettings,
    ModelSpec,
    PromptStyle,
    QuestionSet,
    Rules,
    RunSpec,
    Variant,
)
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.embedding import Encoder
from cot_core.demos.auto_cot import Selection
from cot_core.methods.registry import all_methods, method_named
from cot_core.methods.settings import COUNTS
from cot_core.prompts.prompt import THINK
from cot_core.questions.build import typed_like
from cot_core.questions.question import Question
from cot_core.runs.spec import WAYS
from cot_core.store.recording.shipped import DEFAULT_ASKED, OPENING_METHODS
from cot_core.store.work import Column, Workspace
from cot_core.studies.conducting import DEFAULT_CAP, STUDIES
from cot_core.studies.method_table import PAPER
from cot_ui.session.session import Session

MAX_RUN = 3000  # questions in one run of the page
Author = ModelSpec | Literal["gold"]
RULE_FIELDS = ("max_words", "max_lines", "max_tries", "full_stop", "answer_near_end")
SETTING_FIELDS = (*COUNTS, "temperature", "base")
# A ticked box is "on". These names are in saved experiments, so they stay.
USUAL = {
    "count": str(DEFAULT_ASKED),
    "order": "random",
    "listed": "all",
    "generate-count": "100",
    "generate-names": "4",
    "column-method": "zero-shot-cot",
    "column-trigger": THINK,
    "study": "reasoning",
    "study-seeds": "1",
    "study-cap": str(DEFAULT_CAP),
    "folder-number": "1",
    **{f"study-limit:{name}": str(study.usual_limit or 0) for name, study in STUDIES.items()},
    **{f"study-method:{name}": "on" for name in PAPER},
    **{f"method:{name}": "on" for name in OPENING_METHODS},
    **{name: str(getattr(MethodSettings(), name)) for name in SETTING_FIELDS},
}


def field(session: Session, name: str, usual: object = None) -> str:
    if name == "method:two-stage" and session.workspace.has_images:
        usual = "on"
    return session.work.fields.get(name, USUAL.get(name, "") if usual is None else str(usual))


def whole_number(text: object, name: str, lowest: int, highest: int) -> int:
    text = str(text).strip().removesuffix(".0")
    if not (text.isdecimal() and len(text) < 20 and lowest <= int(text) <= highest):
        raise InputError(f"{name} must be a whole number from {lowest:,} to {highest:,}.")
    return int(text)


def model_key(model: Author | Literal["itself"] | None) -> str:
    return (
        f"{model.name} {model.base_url} {model.max_tokens or ''}".strip()
        if isinstance(model, ModelSpec)
        else model or ""
    )


def models_on_offer(session: Session) -> dict[str, ModelSpec]:
    """By the value that stands for each in a list. A run can use no other, whatever a file or a request names."""
    models = [*reversed(session.state.models), *session.hosting.models_on_offer, *filter(None, [vision_model(session)])]
    return {model_key(model): model for model in models}


def vision_model(session: Session) -> ModelSpec | None:
    """The one that the visitor has named in the Multimodal tab."""
    name, chosen = field(session, "vision-model").strip(), session.state.model
    if chosen.base_url and field(session, "vision-on-server"):
        return replace(chosen, name=name or chosen.name)
    return ModelSpec(name) if name else None


def chosen_model(session: Session, key: str) -> ModelSpec:
    if model := models_on_offer(session).get(key):
        return model
    raise InputError("That model is not on offer any more. Choose another.")


def author(session: Session) -> Author | None:
    """Of the demonstrations' rationales; None for the model that answers."""
    key = field(session, "author")
    return "gold" if key == "gold" else models_on_offer(session).get(key)


def card_author(session: Session) -> Author:
    return author(session) or session.model


def usual_rules(session: Session) -> Rules:
    writer = card_author(session)
    chats = isinstance(writer, ModelSpec) and bool(writer.base_url)
    return Rules.suited_to(session.workspace.atlas.question_set.answer_type, chats=chats)


def rules(session: Session) -> Rules | None:
    """None until the visitor has set one, so that each author gets those that suit it."""
    fields = session.work.fields
    given: dict[str, Any] = {name: bool(fields[name]) for name in ("full_stop", "answer_near_end") if name in fields}
    for name, title in (("max_words", "The most words"), ("max_lines", "The most lines")):
        given |= {name: whole_number(fields[name], title, 1, 10_000)} if name in fields else {}
    if "max_tries" in fields:
        given["max_tries"] = whole_number(fields["max_tries"] or 0, "The most tries", 0, 50_000) or None
    return replace(usual_rules(session), **given) if given else None


def method_settings(session: Session) -> MethodSettings:
    counts = {name: whole_number(field(session, name), *COUNTS[name]) for name in COUNTS}
    try:
        temperature = float(field(session, "temperature").replace(",", "."))
    except ValueError:
        raise InputError("Give a temperature, such as 0.7.") from None
    written = session.work.written.get(session.workspace.questions.answer_type)
    return MethodSettings(temperature=temperature, base=field(session, "base"), written=written, **counts)


def marking(session: Session) -> Marking:
    typed, judge = field(session, "tolerance").replace(",", ".").strip(" %") or "0", field(session, "judge")
    if not re.fullmatch(r"[0-9]{1,2}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}", typed):
        raise InputError("The tolerance must be a percentage from 0 to below 100, such as 5.")
    return Marking(float(Decimal(typed) / 100), chosen_model(session, judge) if judge else None)


def settings_in_use(session: Session) -> set[str]:
    """Those that the chosen methods read. A wrong value is refused for any method, so its box has to show too."""
    methods = all_methods()
    chosen = [*ticked(session, "method", methods), *(column.method for column in session.work.columns)]
    chosen += [base] if "self-consistency" in chosen and (base := field(session, "base")) in methods else []
    in_use = {name for method in chosen for name in method_named(method).settings}
    try:
        method_settings(session)
    except InputError:
        in_use |= {name for name in SETTING_FIELDS if field(session, name) != USUAL[name]}
    return in_use


def ticked(session: Session, prefix: str, names: Mapping[str, object]) -> list[str]:
    return [name for name in names if field(session, f"{prefix}:{name}")]


def variants(session: Session) -> list[Variant]:
    """The ticked methods on the current model, then the visitor's own columns."""
    columns = [*(Column(name, name) for name in ticked(session, "method", all_methods())), *session.work.columns]
    for way in ticked(session, "way", WAYS) if session.workspace.has_images else ():
        columns.append(Column(way, "two-stage", prompt=PromptStyle(pictures=WAYS[way])))
    if not columns:
        raise InputError("Choose at least one method.")
    return variants_for(session, columns)


def variants_for(session: Session, columns: Sequence[Column], *, cards: bool = True) -> list[Variant]:
    """With `cards`, Auto-CoT has the demonstrations of the Demos tab."""
    atlas, made = session.workspace.atlas, []
    demos, settings = DemoSettings(atlas.k, atlas.seed, author(session), rules(session)), method_settings(session)
    for column in columns:
        writer = None if column.author == "itself" else column.author or demos.author
        own = replace(demos, k=column.k or atlas.k, author=writer)
        variant = Variant(column.name, column.method, column.model or session.model, column.prompt, settings, own)
        made.append(with_cards(variant, session.workspace) if cards else variant)
    return made


def with_cards(variant: Variant, workspace: Workspace) -> Variant:
    """What the visitor changed or imported stays. Any other card is written anew unless this author wrote it."""
    cards, demos = workspace.cards, variant.demonstrations
    if not (cards and demos.k == workspace.atlas.k and any(m.name == "auto" for m in variant.methods_at_work)):
        return variant
    selections = tuple(
        selection
        if cards.is_own(slot) or (variant.prompt == PromptStyle() and cards.authors[slot] == variant.author)
        else Selection(selection.cluster, None)
        for slot, selection in enumerate(cards.selections)
    )
    return replace(variant, demonstrations=replace(demos, selections=selections))


def many_spec(session: Session) -> RunSpec:
    workspace, count = session.workspace, whole_number(field(session, "count"), "The number of questions", 1, MAX_RUN)
    atlas, shuffle = workspace.atlas, field(session, "order") == "random"
    pool = atlas.question_set if workspace.test else None
    return RunSpec(
        workspace.questions,
        pool,
        variants(session),
        count,
        shuffle,
        atlas.seed,
        atlas.encoder,
        marking=marking(session),
    )


def one_question(session: Session) -> Question:
    workspace = session.workspace
    if not field(session, "typed").strip():
        return workspace.mapped[workspace.selected]
    kind: Any = field(session, "typed-type") or None
    return typed_like(field(session, "typed"), workspace.questions, field(session, "expected"), kind)


def one_spec(session: Session) -> RunSpec:
    atlas = session.workspace.atlas
    asked = QuestionSet(session.workspace.questions.name, (one_question(session),))
    return RunSpec(asked, atlas.question_set, variants(session), encoder=atlas.encoder, marking=marking(session))


def clusterer_for(workspace: Workspace, encoder: Encoder | None = None) -> Clusterer:
    """It knows all that the workspace has embedded."""
    atlas, dataset = workspace.atlas, workspace.dataset
    if encoder and encoder != atlas.encoder:
        return Clusterer(encoder)
    clusterer = Clusterer(atlas.encoder, [atlas])
    if workspace.test:
        clusterer.learn(dataset.questions.questions, dataset.vectors)
    return clusterer
