"""Bring a picture, and have two engines answer a question about it."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from cot_core import InputError, ModelSpec
from cot_core.multimodal.engines import ENGINES, hosts_weights
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.scienceqa import Folder
from cot_core.multimodal.stages import Problem
from cot_core.questions.build import MAX_CHARACTERS
from cot_core.questions.images import open_image
from cot_core.runs.run import new_id
from cot_core.store.work import Picture, Side
from cot_ui.session.choices import field, whole_number
from cot_ui.session.commands.dispatch import Given, as_file, command
from cot_ui.session.jobs import Job, Notice
from cot_ui.session.pictures import example_picture, fields_of, new_picture, work_on
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo

MOST_PICTURES = 50  # for each visitor of a shared lab
_BOXES = ("image-question", "image-options", "image-context")
_ENGINE_FIELDS = ("engine", "engine-beside")


def rationale_draft(picture: Picture, engine: str) -> str:
    return f"draft:{picture.id}:{engine}"


def vision_model(session: Session) -> ModelSpec | None:
    """The one that the visitor has named for the vlm engine."""
    name, chosen = field(session, "vision-model").strip(), session.state.model
    if chosen.base_url and field(session, "vision-on-server"):
        return replace(chosen, name=name or chosen.name)
    return ModelSpec(name) if name else None


def hosts_folder() -> str:
    data = os.environ.get("COT_LAB_DATA")
    return str(Path(data, "scienceqa")) if data and Path(data, "scienceqa").is_dir() else ""


@command
def upload_image(session: Session, given: Given) -> None:
    check_room(session)
    with as_file(given.upload) as path:
        picture = new_picture(path.name, open_image(path), _named_engines(session))
    # A hint belongs to its own picture. A question may well be meant for the next one too.
    item = session.work.picture.item
    is_hint = item and field(session, "image-context").strip() == item.asked.context
    _show_own(session, picture, {"image-context": ""} if is_hint else {})


@command
def pick_picture(session: Session, given: Given) -> None:
    if given["value"] in EXAMPLES:
        picture = replace(example_picture(given["value"]), id=new_id())
    elif not (picture := next((old for old in session.work.pictures if old.id == given["value"]), None)):  # type: ignore[assignment]
        raise InputError("That picture is no longer kept.")
    show_picture(session, picture, fields_of(picture))


@command
def browse_folder(session: Session, given: Given) -> None:
    """Visitors of a shared lab get the host's folder, and cannot name another."""
    shared = session.hosting.shared
    path = hosts_folder() if shared else field(session, "folder", hosts_folder()).strip().strip("\"'")
    try:
        if not path:
            raise InputError("Name the folder that holds problems.json.")
        index = Path(path, "problems.json").expanduser()
        folder = _opened(path, index.stat().st_mtime_ns if index.is_file() else 0)
        splits, split = folder.filled_splits, field(session, "folder-split", "test")
        split = split if split in splits or not splits else splits[0]
        ids, step = folder.ids(split), {"previous": -1, "next": 1}.get(given["step"], 0)
        at = (whole_number(field(session, "folder-number"), "The question number", 1, len(ids)) - 1 + step) % len(ids)
        # First, so that a broken question does not bar the way to the next.
        session.set_fields({"folder-split": split, "folder-number": str(at + 1), "folder-splits": "\n".join(splits)})
        item = folder.item(ids[at], split)
        title = f"Question {at + 1:,} of {len(ids):,} in {split}, with the id {ids[at]}"
        picture = new_picture(title, item.problem().image, _named_engines(session), item)
    except InputError as error:
        raise InputError(str(error).replace(path, "the host's folder") if shared and path else str(error)) from error
    _show_own(session, picture, fields_of(picture))
    is_trained_on = split in ("train", "val") and folder.is_scienceqa
    warning = " The shipped models were trained on this split of ScienceQA." if is_trained_on else ""
    session.jobs.notices["folder"] = Notice(" ".join((f"{title}.{warning}", *folder.warnings)))


@command
def choose_engines(session: Session, given: Given) -> None:
    picture, engines = session.work.picture, _engines(session)
    known = {side.engine: side for side in picture.sides}
    session.jobs.stop("image")
    if any(side.text for side in picture.sides if side.engine not in engines):
        picture = replace(picture, id=new_id())  # the answers that would be dropped stay in the list of pictures
    _put(session, replace(picture, sides=tuple(known.get(name) or Side(name) for name in engines)))


@command
def ask_engine(session: Session, given: Given) -> None:
    """Turn to an engine and run it, beside the one that has answered."""
    if given["engine"] not in ENGINES:
        raise InputError("There is no such engine.")
    kept = [side.engine for side in session.work.picture.sides if side.verdict and side.engine != given["engine"]]
    first, beside, *_ = *kept[:1], given["engine"], ""
    session.set_fields({"engine": first, "engine-beside": beside})
    choose_engines(session, given)
    session.set_fields(dict.fromkeys(_ENGINE_FIELDS))  # it holds for this picture only
    picture = as_asked(session)
    _answer(session, picture, [Side(side.engine) for side in picture.sides if not side.verdict])


@command
def run_both_stages(session: Session, given: Given) -> None:
    picture = as_asked(session)
    _answer(session, picture, [Side(side.engine) for side in picture.sides])


@command
def run_second_stage(session: Session, given: Given) -> None:
    before = session.work.picture
    if not (old := next((side for side in before.sides if side.engine == given["engine"]), None)):
        raise InputError("That engine is no longer chosen.")
    text = field(session, rationale_draft(before, old.engine), old.text).strip()
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise InputError(f"Stage 2 needs a rationale, of at most {MAX_CHARACTERS:,} characters.")
    picture = as_asked(session)
    session.set_fields({rationale_draft(picture, old.engine): text if text != old.text else None})
    _answer(session, picture, [Side(old.engine, text=text, rationale=old.rationale if text == old.text else None)])


def show_picture(session: Session, picture: Picture, fields: dict[str, str]) -> None:
    old = session.work.picture
    typed = {name: field(session, name) for name in _BOXES}
    if not old.item or (fields and typed != fields_of(old)):
        session.offer_undo(Undo("Another picture took the place of yours.", picture=old, fields=typed))
    _put(session, picture)
    session.set_fields({**fields, "picture": None, "engine": None, "engine-beside": None})
    session.jobs.notices.pop("image", None)


def _show_own(session: Session, picture: Picture, fields: dict[str, str]) -> None:
    """Engines that the visitor has chosen stay chosen."""
    named = {name: session.work.fields.get(name) for name in _ENGINE_FIELDS}
    show_picture(session, picture, fields)
    session.set_fields(named)


def _put(session: Session, picture: Picture) -> None:
    """Make it the current one. The others stay if they are the visitor's own, or have answers."""
    others = [old for old in session.work.pictures if old.id != picture.id]
    busy = {job.subject for job in session.jobs.running.values()}
    kept = [old for old in others if old.is_answered or old.id in busy or not (old.item or old.image == picture.image)]
    if session.hosting.shared and len(kept) >= MOST_PICTURES:
        text = f"The lab keeps {MOST_PICTURES} pictures, so the oldest was dropped. Save experiment keeps the others."
        session.jobs.notices["picture"] = Notice(text)
        kept = kept[1 - MOST_PICTURES :]
    session.set_work(pictures=(*kept, picture))


def as_asked(session: Session) -> Picture:
    """With the question as it is typed. Answers to another one stay in the list of pictures."""
    picture = session.work.picture
    question, options, context = (field(session, name) for name in _BOXES)
    caption = picture.item.asked.caption if picture.item else ""
    asked = Problem.checked(None, question, options.splitlines(), context, caption)
    if asked != picture.asked:
        old, sides = picture, tuple(Side(side.engine) for side in picture.sides)
        picture = replace(old, id=new_id() if old.is_answered else old.id, asked=asked, sides=sides)
        drafts = {
            rationale_draft(picture, s.engine): session.work.fields.get(rationale_draft(old, s.engine)) for s in sides
        }
        session.set_fields(drafts)
        _put(session, picture)
    return picture


def _answer(session: Session, picture: Picture, sides: list[Side]) -> None:
    """Each side lands on its picture when it is whole. A failure leaves the last good result where it is."""
    model, vision = session.state.model, vision_model(session)

    def work(job: Job) -> None:
        for begun in sides:
            side, language_model = begun, session.open_model(model)
            seeing = session.open_model(vision) if vision and side.engine == "vlm" else None
            for side, status, is_writing in work_on(begun, picture, language_model, job.stop, seeing):
                job.report(status, None, (side, is_writing))
            with session.changing():
                job.check()
                _land(session, picture.id, side)

    running = session.jobs.running.get("image")
    # Stage 2 of one side may follow that of the other.
    is_next = len(sides) == 1 and running is not None and running.subject == picture.id
    session.jobs.start("image", work, subject=picture.id, queue=is_next)


def _land(session: Session, picture_id: str, new: Side) -> None:
    for picture in [picture for picture in session.work.pictures if picture.id == picture_id]:
        old = next((side for side in picture.sides if side.engine == new.engine), new)
        if new.error and old.verdict:
            new = replace(old, error=new.error)
        elif old.text and old.text != new.text and not old.rationale:
            session.offer_undo(Undo("Your rationale was replaced.", picture=picture))
        changed = replace(picture, sides=tuple(new if side is old else side for side in picture.sides))
        session.set_work(pictures=tuple(changed if each is picture else each for each in session.work.pictures))
        if field(session, rationale_draft(picture, new.engine)).strip() == new.text:
            session.set_fields({rationale_draft(picture, new.engine): None})


def _named_engines(session: Session) -> list[str]:
    """An example's engines are its own. A new picture gets those that the visitor chose, or one that takes any."""
    if any(name in session.work.fields for name in _ENGINE_FIELDS):
        return _engines(session)
    return ["fusion" if hosts_weights() else "vlm"]


def _engines(session: Session) -> list[str]:
    usual = [*(side.engine for side in session.work.picture.sides), "", ""]
    chosen = field(session, "engine", usual[0]), field(session, "engine-beside", usual[1])
    return [name for name in dict.fromkeys(chosen) if name in ENGINES] or [next(iter(ENGINES))]


@lru_cache(maxsize=1)
def _opened(path: str, changed: int) -> Folder:
    return Folder(path)
