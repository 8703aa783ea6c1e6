"""Bring a picture, and ask a question about it. Each is a run of one question, kept with the session's work."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from cot_core import InputError, ModelError, Question, QuestionSet
from cot_core.questions.images import read_image
from cot_core.questions.picture_examples import examples
from cot_core.questions.scienceqa import Folder
from cot_core.runs.engines import engine_variant, in_ways, picture_run, usual_engine
from cot_core.runs.execution import execute
from cot_core.runs.run import Result, Run
from cot_ui.session.choices import field, whole_number
from cot_ui.session.commands.dispatch import Given, as_file, command
from cot_ui.session.jobs import Job, Notice
from cot_ui.session.opening import example_picture, fields_of
from cot_ui.session.pictures import BOXES, ENGINE_FIELDS, chosen_engines, chosen_variants, hosts_folder, typed_question
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo

MOST_PICTURES = 50  # for each visitor of a shared lab


@command
def upload_image(session: Session, given: Given) -> None:
    check_room(session)
    with as_file(given.upload) as path:
        question = Question("typed", "", "text", images=(read_image(path),))
    # A hint belongs to its own picture. A question may well be meant for the next one too.
    known = session.work.picture.question
    is_hint = known.gold and field(session, "image-context").strip() == known.context
    _show_own(session, path.name, question, {"image-context": ""} if is_hint else {})


@command
def pick_picture(session: Session, given: Given) -> None:
    if given["value"] in examples():
        picture = example_picture(given["value"])
    elif not (picture := next((old for old in session.work.pictures if old.id == given["value"]), None)):  # type: ignore[assignment]
        raise InputError("That picture is no longer kept.")
    show_picture(session, picture)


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
        question = folder.question(ids[at], split)
    except InputError as error:
        raise InputError(str(error).replace(path, "the host's folder") if shared and path else str(error)) from error
    title = f"Question {at + 1:,} of {len(ids):,} in {split}, with the id {ids[at]}"
    _show_own(session, title, question)
    is_trained_on = split in ("train", "val") and folder.is_scienceqa
    warning = " The shipped models were trained on this split of ScienceQA." if is_trained_on else ""
    session.jobs.notices["folder"] = Notice(" ".join((f"{title}.{warning}", *folder.warnings)))


@command
def run_both_stages(session: Session, given: Given) -> None:
    _ask(session, picture_run(session.work.picture.name, typed_question(session), chosen_variants(session)))


@command
def vary_picture(session: Session, given: Given) -> None:
    """Ask the first engine in all four ways. The other picture is one of the examples."""
    if not (question := typed_question(session)).images:
        raise InputError("This question has no picture.")
    others = QuestionSet("Examples", tuple(examples().values()))
    variants = in_ways(chosen_variants(session)[0], len(others.images))
    session.set_fields({"engine": chosen_engines(session)[0]})
    _ask(session, picture_run(session.work.picture.name, question, variants, others))


def show_picture(session: Session, picture: Run, fields: dict[str, str] | None = None) -> None:
    old, typed = session.work.picture, {name: field(session, name) for name in BOXES}
    fields = fields_of(picture) if fields is None else fields
    if not old.question.gold or (fields and typed != fields_of(old)):
        session.offer_undo(Undo("Another picture replaced yours.", picture=old, fields=typed))
    _put(session, picture)
    session.set_fields({**fields, "picture": None, **dict.fromkeys(ENGINE_FIELDS)})
    session.jobs.notices.pop("image", None)


def _show_own(session: Session, title: str, question: Question, fields: dict[str, str] | None = None) -> None:
    """An example's engines are its own. Those that the visitor has chosen stay chosen."""
    named = {name: session.work.fields.get(name) for name in ENGINE_FIELDS}
    variants = chosen_variants(session) if any(named.values()) else [engine_variant(usual_engine())]
    show_picture(session, picture_run(title, question, variants), fields)
    session.set_fields(named)


def _put(session: Session, picture: Run) -> None:
    """Make it the current one. Another stays if it has answers, or is an upload that has not been asked about."""
    busy = {job.subject for job in session.jobs.running.values()}
    kept = [
        old
        for old in session.work.pictures
        if old.id != picture.id
        if old.counts[0] or old.id in busy or not (old.question.gold or old.question.images == picture.question.images)
    ]
    if session.hosting.shared and len(kept) >= MOST_PICTURES:
        text = f"The lab keeps {MOST_PICTURES} pictures, so the oldest was dropped. Save experiment keeps the others."
        session.jobs.notices["picture"] = Notice(text)
        kept = kept[1 - MOST_PICTURES :]
    session.set_work(pictures=(*kept, picture))


def _ask(session: Session, run: Run) -> None:
    """Asked again, a question keeps its answers until new ones have come. Other questions stay in the list."""
    session.jobs.stop("image")
    current = session.work.picture
    if (current.question, current.spec.variants) == (run.question, run.spec.variants):
        run = replace(run, id=current.id)
    else:
        _put(session, run)

    def work(job: Job) -> None:
        for progress in execute(run, session.open_model, stop=job.stop):
            status = progress.status or "Writing the rationale, and then the answer"
            job.report(status, None, (progress.run, progress.writing))
            if progress.new:
                with session.changing():
                    session.set_work(
                        pictures=tuple(_with(each, run.id, progress.new) for each in session.work.pictures)
                    )
        if failures := progress.run.comparison.failures():
            raise ModelError(next(iter(failures)))

    session.jobs.start("image", work, subject=run.id)


def _with(picture: Run, run_id: str, new: tuple[Result, ...]) -> Run:
    """A failure leaves the last good answer where it is."""
    if picture.id != run_id:
        return picture
    return picture.with_results([each for each in new if not (each[2].error and picture.answers_of(each[0]))])


@lru_cache(maxsize=1)
def _opened(path: str, changed: int) -> Folder:
    return Folder(path)
