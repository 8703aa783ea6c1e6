"""How many calls a button would make. Counting is a dry run, in the background, and changes no state."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from cot_core import LabError, RunSpec
from cot_core.demos.auto_cot import select_all
from cot_core.models.runner import last
from cot_core.runs import dry_run
from cot_core.runs.run import Run
from cot_core.studies import conducting
from cot_ui.session import choices
from cot_ui.session.cards import author_pool
from cot_ui.session.jobs import Job, explained
from cot_ui.session.session import Session
from cot_ui.session.studies import study_cap, study_choice
from cot_ui.session.words import calls_needed, counted


@dataclass(frozen=True)
class Price:
    """`text` is empty while it is being counted. If every reply `is_stored`, no later job can change the price."""

    asked: object
    text: str = ""
    jobs_ended: int = 0
    is_stored: bool = False


def price(session: Session, name: str) -> Price:
    """Call it under the lock. It is counted again when the choices change, or when a job may have stored replies."""
    known: Price | None = session.prices.get(name)
    try:
        wish, count = _COUNTS[name](session)
    except LabError as error:
        session.jobs.stop(f"price-{name}")
        session.prices.pop(name, None)
        return Price(None, str(error))
    asked, ended = (wish, session.state.reuse), session.jobs.ended
    if known and known.asked == asked and (known.is_stored or known.jobs_ended == ended):
        return known
    pending = replace(known if known and known.asked == asked else Price(asked), jobs_ended=ended)

    def work(job: Job) -> None:
        try:
            text, new = count(job)
        except Exception as error:
            text, new = explained(error), None
        with session.changing():
            job.check()
            session.prices[name] = Price(asked, text[0].upper() + text[1:], ended, is_stored=new == 0)

    session.prices[name] = pending
    session.jobs.start(f"price-{name}", work)
    return pending


_Counted = tuple[str, int | None]  # the words, and the number of new calls
_Count = tuple[object, Callable[[Job], _Counted]]


def _of_run(session: Session, spec: RunSpec) -> _Count:
    workspace = session.workspace

    def count(job: Job) -> _Counted:
        total, new = dry_run.count_calls(Run(spec), session.open_model, choices.clusterer_for(workspace), job.stop)
        text = calls_needed(total, new, about="at least" if any(map(_is_open_ended, spec.variants)) else "")
        if new and all(model.is_recording for model in spec.models):
            text = f"the recording lacks {new:,} of the {counted(total, 'prompt')}, and those will fail"
        return f"{counted(len(spec.asked), 'question')}: {text}" if len(spec.asked) > 1 else text, new

    return spec, count


def _is_open_ended(variant: choices.Variant) -> bool:
    fixed = variant.demonstrations.selections
    has_cards = fixed is not None and not any(selection.unfinished for selection in fixed)
    return any(method.open_ended or (method.name == "auto" and not has_cards) for method in variant.methods_at_work)


def _of_cards(session: Session) -> _Count:
    workspace, author, given = session.workspace, choices.card_author(session), choices.rules(session)

    def count(job: Job) -> _Counted:
        pool, rules = author_pool(workspace, author, given, lambda model: dry_run.DryRun(session.open_model(model)))
        calls = last(select_all(pool, rules, job.stop)).calls
        return calls_needed(calls.total(), calls["live"], about="at least"), calls["live"]

    return (workspace.atlas, author, given), count


def _of_study(session: Session) -> _Count:
    chosen, cap = study_choice(session), study_cap(session)
    study = conducting.STUDIES[chosen.study]

    def count(job: Job) -> _Counted:
        if chosen.recording and not study.from_recording:
            return "This study needs a live model.", None
        settings = chosen.settings()
        sensitivity = study.sensitivity(settings)
        if chosen.recording:
            text = sensitivity or "This study reads those of all ten benchmarks."
            return f"No model calls: GPT-3's recorded replies are read again. {text}", None
        total, new = conducting.count_calls(study, settings, session.open_model, job.stop)
        warning = " That is over the cap, so you will have to run it more than once." if new > cap else ""
        return f"{calls_needed(total, new, about='about')}.{warning} {sensitivity}", new

    return (chosen, cap), count


_COUNTS: dict[str, Callable[[Session], _Count]] = {
    "one": lambda session: _of_run(session, choices.one_spec(session)),
    "many": lambda session: _of_run(session, choices.many_spec(session)),
    "demos": _of_cards,
    "study": _of_study,
}
