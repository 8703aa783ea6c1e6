"""Read the Multimodal tab's controls. Nothing here changes a session."""

import os
from dataclasses import replace
from pathlib import Path

from cot_core import InputError, ModelSpec, Question, Variant
from cot_core.questions.picture_examples import picture_question
from cot_core.runs.engines import ENGINES, engine_variant
from cot_core.runs.run import Run
from cot_ui.session.choices import field, vision_model
from cot_ui.session.session import Session

BOXES = ("image-question", "image-options", "image-context")
ENGINE_FIELDS = ("engine", "engine-beside")


def hosts_folder() -> str:
    data = os.environ.get("COT_LAB_DATA")
    return str(Path(data, "scienceqa")) if data and Path(data, "scienceqa").is_dir() else ""


def typed_question(session: Session) -> Question:
    """The known answer holds only while its question and options are unchanged. The hint may be taken away."""
    old, (text, options, context) = session.work.picture.question, (field(session, name) for name in BOXES)
    new = picture_question(old.images, text, options.splitlines(), context)
    return replace(old, context=new.context) if (new.text, new.choices) == (old.text, old.choices) else new


def is_as_typed(session: Session, run: Run) -> bool:
    try:
        return typed_question(session).wording == run.question.wording
    except InputError:
        return False


def chosen_engines(session: Session) -> list[str]:
    """The first, and the one beside it or "". Until the visitor chooses, they are those of the current picture."""
    by_title = {title: name for name, title in ENGINES.items()}
    usual = [by_title[each.name] for each in session.work.picture.spec.variants if each.name in by_title] or ["vlm"]
    first, beside = (field(session, name, engine) for name, engine in zip(ENGINE_FIELDS, [*usual, ""], strict=False))
    return [first if first in ENGINES else usual[0], beside if beside in ENGINES else ""]


def chosen_variants(session: Session) -> list[Variant]:
    models: dict[str, ModelSpec | None] = {"vlm": vision_model(session), "caption": session.state.model}
    return [engine_variant(name, models.get(name)) for name in dict.fromkeys(chosen_engines(session)) if name]
