"""Commands on the session as a whole: arrive, stop, undo, save and open."""

import re
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from cot_core import InputError, LabError, MethodSettings, open_experiment
from cot_core.lessons.course_file import SUFFIX as COURSE_SUFFIX
from cot_core.methods.registry import all_methods
from cot_core.runs.run import new_id
from cot_core.store.experiment import Experiment
from cot_core.store.packs import SUFFIX, open_pack
from cot_core.store.run_list import RunList
from cot_core.store.soundness import as_saved
from cot_core.store.work import Work
from cot_ui.session import choices
from cot_ui.session.commands.demos import stop_card_jobs
from cot_ui.session.commands.dispatch import Given, Response, as_file, command
from cot_ui.session.commands.inside import merge
from cot_ui.session.commands.multimodal import MOST_PICTURES
from cot_ui.session.commands.questions import forget_controls
from cot_ui.session.jobs import Job
from cot_ui.session.opened import Opened
from cot_ui.session.opening import fields_of, workspace_showing
from cot_ui.session.registry import SECONDS_UNTIL_GONE
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.state import Screen, Undo
from cot_ui.session.words import as_file_stem, counted
from cot_ui.session.workspaces import has_corrected, turn_to

TABS = {name.lower(): name for name in ("Questions", "Demos", "Compare", "Multimodal", "Experiments")}
_SECONDS_FOR_A_RELOAD = 15
# A path or an address says nothing on another computer, and a pasted table may hold more than questions.
_PRIVATE_FIELDS = (
    "inside",
    "model-",
    "folder",
    "pasted",
    "judge",
    "study-result",
    "undo-",
    "welcome",
    "lesson-",
    "draft:lesson-",
    "class-",
)


@command
def leave(session: Session, given: Given) -> None:
    """The page is closing. Unless it or another is heard from soon, the visitor is gone."""
    session.seen = time.time() - SECONDS_UNTIL_GONE + _SECONDS_FOR_A_RELOAD


@command
def open_tab(session: Session, given: Given) -> None:
    if given["tab"] in TABS:
        session.set_state(tab=given["tab"])
        session.set_fields({"undo-seen": "on"})
        session.show_screen("")


@command
def open_screen(session: Session, given: Given) -> Response:
    """The list of lessons, the class, the first screen, or else the tabs."""
    screens: dict[str, Screen] = {"lessons": "lessons", "class": "class"}
    session.show_screen(screens.get(given["screen"], ""))
    if "lesson" not in session.jobs.running:
        session.jobs.notices.pop("lesson", None)
    if given["screen"] == "welcome":
        session.set_fields({"welcome": "open"})
        return Response(tab="questions", scroll="ways")
    return Response(scroll="ways")


@command
def use_my_questions(session: Session, given: Given) -> Response:
    session.show_screen("")
    return Response(tab="questions", scroll="own-questions")


@command
def stop(session: Session, given: Given) -> None:
    kept = " The answers so far are kept." if given["job"] in ("many", "one", "study") else ""
    session.jobs.stop(given["job"], "Cancelled." if given["job"] == "model" else f"Stopped.{kept}")


@command
def undo(session: Session, given: Given) -> None:
    if not session.state.undo:
        raise InputError("There is nothing to undo.")
    *earlier, last = session.state.undo
    session.set_state(undo=tuple(earlier))
    if last.workspace:
        session.jobs.stop("questions")
        forget_controls(session)
        turn_to(session, last.workspace, corrects=has_corrected(session.workspace, last.workspace))
    if last.cards_of:
        stop_card_jobs(session)
        pool, cards = (session.workspace_like(last.cards_of) or last.cards_of).atlas.question_set, last.cards_of.cards
        session.set_workspace(last.cards_of, cards=cards and cards.on(pool))
        session.jobs.notices.pop("demos", None)
    if last.picture:
        others = (picture for picture in session.work.pictures if picture.id != last.picture.id)
        session.set_work(pictures=(*others, last.picture))
        session.set_fields({"picture": None, "engine": None, "engine-beside": None})
    if last.inspection:
        merge(session, last.inspection)
    if last.deleted_run:
        session.runs.hide(last.deleted_run, hidden=False)
        if last.deleted_run not in {run.id for run in session.runs.summaries()}:
            raise InputError("That run cannot be brought back: a deletion can be undone for an hour.")
    if last.course:
        session.set_state(course=last.course)
    session.set_work(
        predictions={**(last.predictions or {}), **session.work.predictions},
        columns=session.work.columns if last.columns is None else last.columns,
        written=session.work.written if last.written is None else last.written,
    )
    session.set_fields({**(last.fields or {}), "undo-seen": "on"})


@command
def upload_experiment(session: Session, given: Given) -> None:
    """Its work is added to the visitor's. The file's model is not turned to: a file could name any server."""
    check_room(session)
    if given.upload.name.lower().endswith(COURSE_SUFFIX):
        raise InputError("That is a course. Open it under Lessons, with Open a course.")

    def work(job: Job) -> str:
        job.report("Opening")
        with as_file(given.upload) as path:
            is_pack = path.suffix.lower() == SUFFIX
            experiment = _in_pack(session, path) if is_pack else open_experiment(path, limited=session.hosting.shared)
        ids = _add_runs(session, job, RunList.of(experiment.runs))
        with session.changing():
            job.check()
            last = session.state.opened or Opened(session.work, session.work)
            own = last.own_part(session.work)
            session.set_state(work=last.making_way(session.work, experiment.work))
            _take_up(session, experiment, ids, f"{path.name} was opened.")
            session.set_state(opened=Opened(own, session.work, tuple(ids.values()), last.earlier_runs + last.runs))
        return f"Opened {path.name}, with {counted(len(ids), 'run')}. Your choice of model is unchanged."

    session.jobs.start("work", work)


def _add_runs(session: Session, job: Job, runs: RunList) -> dict[str, str]:
    """All of them or none. Gives their new ids, by their old ones."""
    ids, study_ids = dict[str, str](), defaultdict[str, str](new_id)
    with ExitStack() as taking_back:
        for run_id in runs.ids:
            job.report(f"Opening run {len(ids) + 1:,} of {len(runs):,}", len(ids) / len(runs))
            run = runs.open(run_id)
            part = run.study and replace(run.study, id=study_ids[run.study.id])
            search = run.search and replace(run.search, id=study_ids[run.search.id])
            session.runs.add(run := replace(run, id=new_id(), study=part, search=search))
            taking_back.callback(session.runs.delete, run.id)
            ids[run_id] = run.id
        taking_back.pop_all()
    return ids


def experiment_of(session: Session) -> Experiment:
    """Its runs are read when they are used, so use them without the lock."""
    with session.lock:
        work, summaries, against = session.work, session.runs.summaries(), session.state.against
        try:
            rules, settings = choices.rules(session), choices.method_settings(session)
        except LabError:  # a half-typed setting is no reason not to save
            rules, settings = None, MethodSettings()
    shown = dict.fromkeys([*(workspace.run for workspace in work.workspaces), against])
    recorded = filter(None, map(session.runs.read_only, shown))
    runs = RunList([*(run.id for run in recorded), *(run.id for run in reversed(summaries))], session.runs.open)
    fields = {name: text for name, text in work.fields.items() if not name.startswith(_PRIVATE_FIELDS)}
    return Experiment(replace(work, fields=fields), runs, rules, settings, against)


def file_stem(session: Session) -> str:
    name = re.sub(r"\.\w{1,7}$", "", session.workspace.dataset.questions.name)
    return as_file_stem(name, "questions")


def _in_pack(session: Session, path: Path) -> Experiment:
    """A pack that a visitor brings is theirs alone, like any file."""
    pack = open_pack(path, as_saved)
    if not (first := next(filter(None, (workspace_showing(pack, run) for run in pack.runs)), None)):
        return Experiment(Work((session.workspace,)), pack.runs)
    others = {each.key: each for each in reversed(pack.workspaces) if each.key != first.key}.values()
    return Experiment(Work((*others, first)), pack.runs)


def _take_up(session: Session, experiment: Experiment, ids: dict[str, str], label: str) -> None:
    mine, theirs = session.work, experiment.work
    same = session.workspace_like(theirs.workspace)
    fields = {
        name: text
        for name, text in (theirs.fields or _fields_of(experiment)).items()
        if not name.startswith(_PRIVATE_FIELDS)
    }
    before = {name: choices.field(session, name) for name in fields if name in mine.fields or name in choices.USUAL}
    session.offer_undo(Undo(label, mine.workspace, same, mine.picture, mine.columns, mine.written, before))
    session.jobs.stop("questions")
    stop_card_jobs(session)
    for workspace in theirs.workspaces:
        known = session.workspace_like(workspace)
        if workspace is theirs.workspace or not known:
            turn_to(session, replace(workspace, run=None))
            cards = workspace.cards or session.workspace.cards
            session.set_workspace(
                workspace,
                cards=cards,
                run=ids.get(workspace.run or "", workspace.run if session.runs.read_only(workspace.run) else None),
                selected=workspace.selected,
            )
    pictures = mine.pictures_with(theirs.pictures)
    session.set_work(
        pictures=pictures[-2 * MOST_PICTURES :] if session.hosting.shared else pictures,
        columns=mine.columns_with(theirs.columns),
        written={**mine.written, **theirs.written},
        predictions={**theirs.predictions, **mine.predictions},
    )
    for inspection in theirs.inspections:
        merge(session, inspection)
    session.set_state(focus=None, against=ids.get(experiment.against or ""))
    session.set_fields({**fields_of(session.work.picture), **fields} if theirs.pictures else fields)
    forget_controls(session)


def _fields_of(experiment: Experiment) -> dict[str, str]:
    """Format 1 kept its settings, and not the controls."""
    settings, rules = experiment.method_settings, experiment.rules
    values = {name: getattr(settings, name) for name in choices.SETTING_FIELDS}
    values |= {name: getattr(rules, name) for name in choices.RULE_FIELDS if rules}
    if run := experiment.run:
        values |= {f"method:{name}": name in run.comparison.methods for name in all_methods()}
        values |= {"count": len(run.spec.asked), "order": "random" if run.spec.shuffle else "first"}
    values |= {"study": part.name} if (studies := experiment.studies) and (part := studies[-1][0].study) else {}
    return {name: "on" if value is True else str(value or "") for name, value in values.items()}
