"""The Compare tab."""

from cot_core import InputError, QuestionSet, RunSpec, template_of
from cot_core.methods.settings import COUNTS
from cot_core.questions.build import typed_like
from cot_core.runs.run import Run
from cot_core.runs.slips import mistakes_behind_wrong_demos
from cot_core.runs.template import best_variant
from cot_core.store.packs import all_packs, unreadable_packs
from cot_core.store.recording.shipped import OPENING_METHODS
from cot_ui.session import choices
from cot_ui.session.choices import field
from cot_ui.session.commands.runs import extension_of
from cot_ui.session.prices import price
from cot_ui.session.session import Session
from cot_ui.session.showing import in_focus, shown_run
from cot_ui.web.views.demos import authors_on_offer
from cot_ui.web.views.figures import Thumbnail
from cot_ui.web.views.markup import render
from cot_ui.web.views.registry import render_for, view
from cot_ui.web.views.results import answers_html, origin, results_html, spreading_html
from cot_ui.web.views.sentences import verdict


@view("compare")
def variants(session: Session) -> str:
    return render_for(
        session,
        "variants",
        usual=(*OPENING_METHODS, *["two-stage"] * session.workspace.has_images),
        counts=COUNTS,
        settings=choices.settings_in_use(session),
        authors=authors_on_offer(session),
        judges={key: model.title for key, model in choices.models_on_offer(session).items() if not model.is_recording},
        models={key: model.title for key, model in choices.models_on_offer(session).items()},
    )


@view("compare")
def question_form(session: Session) -> str:
    workspace = session.workspace
    try:
        told = typed_like(field(session, "typed"), workspace.questions, field(session, "expected"))
    except InputError:
        told = None
    return render_for(session, "question-form", told=told)


@view("compare")
def ask_bar(session: Session) -> str:
    return render_for(session, "launcher", place="one", action="ask", label="Ask", price=price)


@view("compare")
def columns(session: Session) -> str:
    workspace, job = session.workspace, session.jobs.running.get("one")
    thumbnail = session.memo("thumbnail", (workspace.atlas, workspace.layout), lambda: Thumbnail(workspace))
    if job and job.preview:
        run, writing = job.preview
        return answers_html(run, next(iter(run.spec.asked)), thumbnail, writing=writing)
    if found := in_focus(session):
        run, key = found
        markable = session.run_if_any(run.id) is not None
        return session.memo(
            "columns", (run, key, thumbnail), lambda: answers_html(run, key, thumbnail, markable=markable)
        )
    try:
        asked = QuestionSet("", (workspace.mapped[workspace.selected],))
        run = Run(RunSpec(asked, workspace.atlas.question_set, choices.variants(session)))
    except InputError:  # the price says why
        return ""
    return answers_html(run, next(iter(run.spec.asked)), thumbnail)


@view("compare")
def many_form(session: Session) -> str:
    return render_for(session, "many-form", price=price)


@view("compare")
def many_progress(session: Session) -> str:
    """Above the result that it fills."""
    return render_for(session, "status", place="many")


@view("compare")
def runs(session: Session) -> str:
    return render_for(
        session, "runs", summaries=session.runs.summaries(), packs=all_packs(), unreadable=unreadable_packs()
    )


@view("compare")
def run_bar(session: Session) -> str:
    if not (run := shown_run(session)):
        return ""
    workspace, cards = session.workspace, session.workspace.cards
    is_stored = session.run_if_any(run.id) is not None
    is_open = run.spec.demo_pool.signature == workspace.atlas.question_set.signature
    fixed = [variant.demonstrations.selections for variant in run.spec.variants if variant.method == "auto"]
    used = [selections for selections in fixed if selections and not any(each.unfinished for each in selections)]
    texts = [[each.demo.text for each in selections if each.demo] for selections in used]
    return render_for(
        session,
        "run-bar",
        run=run,
        is_stored=is_stored,
        is_open=is_open and (not is_stored or run.spec.questions.signature == workspace.questions.signature),
        is_running=any(job.subject == run.id for job in session.jobs.running.values()),
        is_outdated=is_stored and is_open and cards and texts and [demo.text for demo in cards.demos] not in texts,
        lacking=[(len(shown), len(each)) for shown, each in zip(texts, used, strict=True) if len(shown) < len(each)],
        failures=session.memo("failures", (run,), run.comparison.failures),
    )


@view("compare")
def run_tools(session: Session) -> str:
    if not (run := shown_run(session)) or not session.run_if_any(run.id):
        return ""
    return render_for(session, "run-tools", run=run, extension=extension_of(run))


@view("compare")
def scores(session: Session) -> str:
    run = shown_run(session)
    return session.memo(
        "scores", (run,), lambda: render("scores", run=run, verdict=run and verdict(run), origin=run and origin(run))
    )


@view("compare")
def results(session: Session) -> str:
    run = shown_run(session)
    return session.memo("results", (run,), lambda: results_html(run) if run else render("results", run=None))


@view("compare")
def spreading(session: Session) -> str:
    run, wanted = shown_run(session), field(session, "spreading")
    if not (run and wanted.isdecimal() and len(wanted) < 9):
        return ""
    mistakes = session.memo("mistakes", (run,), lambda: mistakes_behind_wrong_demos(run))
    return session.memo("spreading", (run, wanted), lambda: spreading_html(run, mistakes, int(wanted)))


@view("compare")
def take_away(session: Session) -> str:
    run, wanted = shown_run(session), field(session, "template-variant")
    if not run or not run.counts[0] or not session.run_if_any(run.id):
        return render("take-away", run=None)

    def html() -> str:
        name = wanted if wanted in run.comparison.methods else best_variant(run)
        try:
            made = template_of(run, name)
        except InputError:  # it can be saved all the same
            made = None
        return render_for(session, "take-away", run=run, name=name, made=made)

    return session.memo("take away", (run, wanted), html)
