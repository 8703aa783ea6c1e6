"""Run an engine with and without the pictures: on the one at hand, or on a teacher's own set."""

import time
from collections.abc import Callable
from pathlib import Path

from cot_core import InputError, ModelSpec, Question, QuestionSet
from cot_core.multimodal.engines import SHIPPED_MODELS, hosts_weights, is_shipped
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.picture_sets import PictureSet, drawn_set, read_pictures
from cot_core.multimodal.stages import Problem
from cot_core.multimodal.ways import Illustration
from cot_core.questions.question import LETTERS
from cot_core.runs.picture_runs import PICTURE_RUN, picture_spec
from cot_core.runs.run import Run, new_id
from cot_core.store.exports import as_workbook
from cot_core.store.work import Picture, Side
from cot_ui.session.choices import field
from cot_ui.session.commands.dispatch import Download, Given, Response, as_file, command
from cot_ui.session.commands.multimodal import as_asked, show_picture, vision_model
from cot_ui.session.jobs import Job
from cot_ui.session.pictures import example_picture, fields_of
from cot_ui.session.running import carry_out, check_models, check_room, closing_words, own_copy
from cot_ui.session.session import Session

PLACE = "picture-run"
_MOST_WHEN_SHARED = 200  # questions; each keeps the one vision model from the others for seconds


def shown_picture_run(session: Session) -> Run | None:
    runs = map(session.run_if_any, (field(session, PLACE), PICTURE_RUN))
    return next((run for run in runs if run and run.spec.illustrations), None)


def show_picture_run(session: Session, run: Run) -> Response:
    session.set_fields({PLACE: run.id, "picture-case": None})
    return Response(tab="multimodal", scroll=PLACE)


@command
def vary_picture(session: Session, given: Given) -> Response:
    """An example is the other picture. It is in the set, and is not asked."""
    own = as_asked(session)
    if own.image is None:
        raise InputError("This question has no picture.")
    other = next(each for each in map(example_picture, EXAMPLES) if each.image != own.image)
    questions, illustrations = zip(*map(_as_question, (own, other), "12"), strict=True)
    _start(session, lambda: PictureSet(QuestionSet(own.title, questions), illustrations), limit=1)
    return Response(scroll=PLACE)


@command
def vary_drawn(session: Session, given: Given) -> None:
    _start(session, drawn_set)


@command
def vary_upload(session: Session, given: Given) -> None:
    upload = given.upload
    if not upload.name.lower().endswith(".zip"):
        raise InputError("Put the sheet and its pictures into one .zip file, and upload that.")

    def read() -> PictureSet:
        with as_file(upload) as path:
            return read_pictures(path)

    _start(session, read)


@command
def vary_folder(session: Session, given: Given) -> None:
    if session.hosting.shared:
        raise InputError("A shared lab reads no folder for its visitors. Upload a .zip file.")
    if not (path := field(session, "folder-of-pictures").strip().strip("\"'")):
        raise InputError("Name the folder, or the sheet in it.")
    _start(session, lambda: read_pictures(Path(path)))


@command
def continue_picture_run(session: Session, given: Given) -> None:
    run = _picture_run(session, given)
    check_room(session)
    others = [each for each in run.spec.variants if each.model != _model_of(session, each.engine)]
    if run.imported and not all(is_shipped(each.engine, each.model) for each in others):
        check_models(session, run)
    run = own_copy(session, run)
    show_picture_run(session, run)
    session.jobs.start(PLACE, lambda job: _carry_out(session, job, run, is_new=False), subject=run.id)


@command
def try_case(session: Session, given: Given) -> Response:
    """Put one of a run's pictures into the boxes above."""
    run = _picture_run(session, given)
    if not (question := run.spec.asked.get(given["question"])):
        raise InputError("That question is not in this run.")
    shown = run.spec.illustration_of(given["question"])
    asked, sides = Problem(None, question.text, question.choices, shown.context), (Side(run.spec.variants[0].engine),)
    picture = Picture(new_id(), f"{run.spec.questions.name}, {question.id}", shown.image, None, asked, sides)
    show_picture(session, picture, fields_of(picture))
    return Response(scroll="picture-source")


@command
def download_picture_run(session: Session, given: Given) -> Response:
    run = _picture_run(session, given)
    return Response(download=Download("pictures-results.xlsx", lambda: as_workbook(run)))


def _picture_run(session: Session, given: Given) -> Run:
    if not (run := session.run(given["run"])).spec.illustrations:
        raise InputError("That run has no pictures.")
    return run


def _as_question(picture: Picture, name: str) -> tuple[Question, Illustration]:
    assert picture.asked
    asked, gold = picture.asked, LETTERS[picture.gold.answer] if picture.gold else None
    question = Question(name, asked.question, "choice" if asked.choices else "text", asked.choices, gold)
    return question, Illustration(picture.image, asked.context, asked.caption)


def _model_of(session: Session, engine: str) -> ModelSpec:
    if engine == "caption":
        return session.state.model
    named = {"vlm": vision_model(session), "fusion": ModelSpec(weights) if (weights := hosts_weights()) else None}
    return named.get(engine) or ModelSpec(SHIPPED_MODELS[engine])


def _start(session: Session, read: Callable[[], PictureSet], limit: int | None = None) -> None:
    """With the first of the engines that are chosen above."""
    check_room(session)
    engine = next((side.engine for side in session.work.picture.sides), "vlm")
    model = _model_of(session, engine)

    def work(job: Job) -> str:
        job.report("Reading the pictures")
        pictures = read()
        if session.hosting.shared and len(pictures.questions) > _MOST_WHEN_SHARED:
            raise InputError(f"A shared lab takes {_MOST_WHEN_SHARED} questions on pictures at a time.")
        run = Run(picture_spec(pictures, engine, model, limit=limit), f"{pictures.questions.name}, by {model.title}")
        return " ".join([_carry_out(session, job, run, is_new=True), *pictures.questions.warnings])

    session.jobs.start(PLACE, work)


def _carry_out(session: Session, job: Job, run: Run, *, is_new: bool) -> str:
    def show(begun: Run) -> None:
        show_picture_run(session, begun)

    started = time.monotonic()
    return closing_words(carry_out(session, job, run, show, is_new=is_new), started)
