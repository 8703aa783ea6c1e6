"""Bring questions, say how to read them, and cluster them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cot_core import Columns, InputError, LabError, QuestionSet, load_benchmark, load_sample
from cot_core.clustering.atlas import MAX_K
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.embedding import ENCODERS, Encoder, encoder_for
from cot_core.models import hub
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.questions.build import build_set
from cot_core.questions.columns import recognise
from cot_core.questions.files import parse_text, read_upload
from cot_core.questions.labels import with_instruction, with_task
from cot_core.questions.table import MAX_BYTES, MAX_QUESTIONS, Table
from cot_core.store.work import Dataset, Upload, Workspace
from cot_ui.session.choices import clusterer_for, field, whole_number
from cot_ui.session.commands.dispatch import Given, Response, command
from cot_ui.session.jobs import Job, Notice
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Undo
from cot_ui.session.workspaces import new_workspace, turn_to

PASTED = "Your text"
_UNREAD_IS_POOL = "role:unread-pool"  # a field, which goes with the other roles
_Read = Callable[[Job], tuple[QuestionSet, Upload | None]]


@command
def upload_questions(session: Session, given: Given) -> None:
    _open(session, lambda job: _read(session, job, given.upload))


@command
def paste_questions(session: Session, given: Given) -> None:
    upload = Upload(PASTED, (given["pasted"] or field(session, "pasted")).encode(errors="replace"))
    _open(session, lambda job: _read(session, job, upload))


@command
def pick_sample(session: Session, given: Given) -> None:
    name = field(session, "sample", session.workspace.dataset.sample)
    if name.startswith("own:"):
        return _go_back(session, name.removeprefix("own:"))
    size = whole_number(field(session, "generate-count"), "The number of questions", 1, MAX_QUESTIONS)
    names, seed = whole_number(field(session, "generate-names"), "The number of names", 1, 12), _clustering(session)[1]

    def read(job: Job) -> tuple[QuestionSet, None]:
        if name in BENCHMARKS:
            job.report(f"Fetching {BENCHMARKS[name].title}")
        return load_benchmark(name) if name in BENCHMARKS else load_sample(
            name, count=size, seed=seed, names=names
        ), None

    return _open(session, read, sample=name)


@command
def set_header_row(session: Session, given: Given) -> None:
    row = whole_number(given["row"], "The row", 0, 10**6)
    _read_again(session, given, replace(_upload_of(session, given), header_row=row, columns=None))


@command
def correct_columns(session: Session, given: Given) -> None:
    upload, prefix = _upload_of(session, given), "role:pool-" if given["of"] == "pool" else "role:"
    old = upload.columns or Columns("")
    roles = {
        role: field(session, prefix + role, getattr(old, role) or "") or None
        for role in ("gold", "rationale", "context")
    }
    ticked = (
        name
        for at, name in enumerate(upload.headings)
        if field(session, f"{prefix}choice-{at}", "on" if name in old.choices else "")
    )
    # Options that stay keep their order, which the reader may have given a meaning.
    choices = tuple(
        sorted(ticked, key=lambda name: old.choices.index(name) if name in old.choices else len(old.choices))
    )
    columns = replace(old, question=field(session, f"{prefix}question", old.question), choices=choices, **roles)
    kind: Any = field(session, f"{prefix}type", upload.answer_type or "") or None
    if not columns.question:
        raise InputError("Choose the question column.")
    _read_again(session, given, replace(upload, columns=columns, answer_type=kind))


@command
def set_task(session: Session, given: Given) -> None:
    """The instruction and the labels."""
    usual = session.workspace.questions
    instruction, labels = (
        field(session, "role:instruction", usual.instruction),
        field(session, "role:labels", "\n".join(usual.labels)),
    )

    def work(job: Job) -> None:
        now = session.workspace
        dataset = replace(now.dataset, questions=with_task(now.dataset.questions, instruction, labels))
        pool = now.pool and replace(now.pool, questions=with_task(now.pool.questions, None, labels))
        _arrange(session, job, now, dataset, pool, now.test_size, undo="The instruction and the labels were set.")

    session.jobs.start("questions", work, queue=True)


@command
def recluster(session: Session, given: Given) -> None:
    """For k, the seed and the language. It waits for an upload that is under way."""
    (k, seed), encoder = _clustering(session), _encoder(session)

    def work(job: Job) -> None:
        now = session.workspace
        if (k, seed, encoder) != now.key[:3]:
            _arrange(session, job, now, now.dataset, now.pool, now.test_size, (k, seed, encoder))

    session.jobs.start("questions", work, queue=True)


@command
def upload_pool(session: Session, given: Given) -> None:
    _open_pool(session, given.upload)


@command
def split_pool(session: Session, given: Given) -> None:
    count = len(session.workspace.dataset.questions)
    if count < 2:
        raise InputError("One question cannot be split into a pool and a test.")
    size = whole_number(field(session, "test-size", count // 2), "The number of test questions", 1, count - 1)
    _set_split(session, size, "The questions were split into a pool and a test.")


@command
def drop_pool(session: Session, given: Given) -> None:
    _set_split(session, 0, "Demonstrations come from the questions themselves again.")


@command
def select_question(session: Session, given: Given) -> Response:
    """A typed question would be asked in its place, so that box is cleared, and can be brought back."""
    workspace = session.workspace
    position = whole_number(given["position"] or given["value"], "The question", 0, len(workspace.mapped) - 1)
    session.set_workspace(workspace, selected=position)
    session.set_state(focus=None)
    if field(session, "typed").strip():
        typed = {name: field(session, name) for name in ("typed", "expected", "typed-type")}
        session.offer_undo(Undo("The question that you picked replaced the one that you typed.", fields=typed))
        session.set_fields(dict.fromkeys(typed))
    return Response()


def most_upload_bytes(session: Session) -> int:
    """Of a set of questions, with its pictures."""
    return MAX_BYTES if session.hosting.shared else 4 * MAX_BYTES


def unread_upload(session: Session, *, of_pool: bool) -> Upload | None:
    """The last file, if it could not be read and was meant as the pool, or as the questions."""
    return session.unread if bool(session.work.fields.get(_UNREAD_IS_POOL)) == of_pool else None


def upload_to_correct(session: Session, *, of_pool: bool) -> Upload | None:
    """The file that could not be read, if that was the last; else the one that is open."""
    dataset = session.workspace.pool if of_pool else session.workspace.dataset
    return unread_upload(session, of_pool=of_pool) or (dataset.upload if dataset else None)


def forget_controls(session: Session) -> None:
    """They show the workspace's own values again."""
    own = ("k", "seed", "encoder", "sample", "test-size")
    session.set_fields({name: None for name in session.work.fields if name in own or name.startswith("role:")})
    session.unread = None


def _upload_of(session: Session, given: Given) -> Upload:
    if upload := upload_to_correct(session, of_pool=given["of"] == "pool"):
        return upload
    raise InputError("Upload a file first.")


def _read_again(session: Session, given: Given, upload: Upload) -> None:
    if given["of"] == "pool":
        return _open_pool(session, upload)
    return _open(session, lambda job: _read(session, job, upload), corrects=True)


def _open_pool(session: Session, upload: Upload) -> None:
    def work(job: Job) -> None:
        now, (questions, read) = session.workspace, _read(session, job, upload, is_pool=True)
        encoder = encoder_for("auto" if now.atlas.encoder == "english" else now.atlas.encoder, questions.questions)
        clusterer = clusterer_for(now, encoder)
        clusterer.report = job.report
        pool = Dataset(questions, clusterer.vectors(questions.questions), read)
        undo = f"Demonstrations now come from {questions.name}."
        _arrange(session, job, now, now.dataset, pool, 0, (now.atlas.k, now.atlas.seed, encoder), undo, clusterer)

    check_room(session)
    session.jobs.start("questions", work, queue=True)


def _is_new_version(new: QuestionSet, old: QuestionSet) -> bool:
    """Whether most of the questions of the smaller set are in the other."""
    these, those = ({question.identity for question in each.questions} for each in (new, old))
    return len(these & those) > min(len(these), len(those)) / 2


def _open(session: Session, read: _Read, *, sample: str = "", corrects: bool = False) -> None:
    check_room(session)
    k, seed = _clustering(session)
    corrects = corrects and not unread_upload(session, of_pool=False)

    def work(job: Job) -> None:
        questions, upload = read(job)
        now = session.workspace
        pool = now.pool if corrects or (not sample and _is_new_version(questions, now.dataset.questions)) else None
        same = [old for old in session.work.workspaces if old.dataset.questions.signature == questions.signature]
        if corrects or (not sample and _is_new_version(questions, now.dataset.questions)):
            questions = with_instruction(questions, now.dataset.questions.instruction)
        # A set that comes again keeps its language, which the visitor may have chosen.
        known: Encoder = same[-1].atlas.encoder if same and not sample and same[-1].pool is pool else "auto"
        encoder = _at_hand(
            session, job, encoder_for(known, questions.questions, pool.questions.questions if pool else ())
        )
        clusterer = clusterer_for(same[-1] if same else now, encoder)
        clusterer.report = job.report
        dataset = Dataset(questions, clusterer.vectors(questions.questions), upload, sample)
        undo = (
            "The file was read again with your corrections."
            if corrects
            else f"{questions.name} replaced {now.dataset.questions.name}."
        )
        if now.pool and not pool:
            undo += f" Demonstrations no longer come from {now.pool.questions.name}."
        keeps_split = corrects or questions.signature == now.dataset.questions.signature
        _arrange(session, job, now, dataset, pool, now.test_size * keeps_split, (k, seed, encoder), undo, clusterer)

    session.jobs.start("questions", work)


def _at_hand(session: Session, job: Job, encoder: Encoder) -> Encoder:
    """With no network, a set in another language still opens, since most methods need no clusters."""
    try:
        if encoder != "english":
            hub.fetch(ENCODERS[encoder], job.report)
    except LabError as error:
        with session.changing():
            session.jobs.notices["summary"] = Notice(
                f"These questions are not English, and their clusters and Retrieval will be poor. {error} "
                "Later, choose “Other or mixed” under Language and seed.",
                "error",
            )
        return "english"
    return encoder


def _arrange(
    session: Session,
    job: Job,
    now: Workspace,
    dataset: Dataset,
    pool: Dataset | None,
    test_size: int,
    clustering: tuple[int, int, Encoder] | None = None,
    undo: str = "",
    clusterer: Clusterer | None = None,
) -> None:
    k, seed, encoder = clustering or (now.atlas.k, now.atlas.seed, now.atlas.encoder)
    clusterer = clusterer or clusterer_for(now, encoder)
    clusterer.report = job.report
    if encoder != now.atlas.encoder:
        dataset = replace(dataset, vectors=clusterer.vectors(dataset.questions.questions))
        pool = pool and replace(pool, vectors=clusterer.vectors(pool.questions.questions))
    if pool:
        clusterer.learn(pool.questions.questions, pool.vectors)
    job.report("Clustering")
    made = new_workspace(clusterer, dataset, k, seed, session.work.workspaces, pool=pool, test_size=test_size)
    with session.changing():
        job.check()
        if undo:
            session.offer_undo(Undo(undo, workspace=session.workspace))
            typed = {name: session.work.fields.get(name) for name in ("k", "seed")}
            forget_controls(session)
            session.set_fields(typed)
        turn_to(session, made, corrects=bool(dataset.upload or pool))


def _set_split(session: Session, size: int, undo: str) -> None:
    def work(job: Job) -> None:
        _arrange(session, job, session.workspace, session.workspace.dataset, None, size, undo=undo)

    session.jobs.start("questions", work, queue=True)


def _go_back(session: Session, signature: str) -> None:
    earlier = [old for old in session.work.workspaces if old.dataset.questions.signature == signature]
    if not earlier:
        raise InputError("That set is no longer kept.")
    session.jobs.stop("questions")
    forget_controls(session)
    turn_to(session, earlier[-1])


def _read(session: Session, job: Job, upload: Upload, *, is_pool: bool = False) -> tuple[QuestionSet, Upload]:
    job.report(f"Reading {upload.name}")
    table = _table(upload, for_pool=is_pool)
    upload = replace(upload, headings=table.columns, header_row=table.header_row, preview=table.preview)
    try:
        questions = build_set(table, upload.columns, upload.answer_type, most_pictures=session.hosting.most_pictures)
    except InputError:
        # A wrong guess of the header or the columns is no dead end.
        opened = session.workspace.pool if is_pool else session.workspace.dataset
        if table.preview and not (opened and opened.upload and opened.upload.content is upload.content):
            with session.changing():
                job.check()
                session.unread = upload
                session.set_fields({_UNREAD_IS_POOL: "on" if is_pool else None})
        raise
    return questions, replace(upload, columns=None if table.fixed_layout else upload.columns or recognise(table)[0])


def _table(upload: Upload, *, for_pool: bool) -> Table:
    if upload.name == PASTED:
        return parse_text(PASTED, upload.content.decode(errors="replace"), header_row=upload.header_row)
    return read_upload(upload.name, upload.content, upload.header_row, for_pool=for_pool)


def _clustering(session: Session) -> tuple[int, int]:
    atlas = session.workspace.atlas
    k = whole_number(field(session, "k", atlas.k), "k", 1, MAX_K)
    return k, whole_number(field(session, "seed", atlas.seed), "The seed", 0, 2**32 - 1)


def _encoder(session: Session) -> Encoder:
    return next((name for name in ENCODERS if name == field(session, "encoder")), session.workspace.atlas.encoder)
