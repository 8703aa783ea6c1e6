"""What stands around the tabs: the first screen, the ways to the lessons, the model, saving and opening, and Undo."""

from cot_core.lessons.shipped import first_example
from cot_core.models.local.kernels import missing_kernels
from cot_core.models.local.placement import in_use
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.store.archive import most_experiment_bytes
from cot_ui.session.address import is_welcome_open
from cot_ui.session.commands.models import model_form
from cot_ui.session.lessons import asked_lesson, current_lesson, lessons_of, predictions_of, revealed_lesson
from cot_ui.session.session import Session
from cot_ui.web.views.registry import render_for, view


@view()
def ways(session: Session) -> str:
    return render_for(session, "ways", total=len(lessons_of(session)), done=len(predictions_of(session)))


@view()
def lesson_link(session: Session) -> str:
    lesson = None if session.state.screen else current_lesson(session)
    return render_for(session, "lesson-link", lesson=lesson) if lesson else ""


@view()
def welcome(session: Session) -> str:
    return render_for(session, "welcome", samples=first_example()) if is_welcome_open(session) else ""


@view()
def model_panel(session: Session) -> str:
    """A shared lab offers only what its host allows; `Hosting.permit` holds visitors to that."""
    hosting, model = session.hosting, session.state.model
    places = {
        "host": hosting.shared and "The host's model",
        "local": hosting.models and "On the lab's computer" if hosting.shared else "On this computer",
        "server": (hosting.servers or not hosting.shared) and "On an OpenAI-compatible server",
        "recording": "A recorded GPT-3 run",
    }
    return render_for(
        session,
        "model",
        form=model_form(session),
        slowness=None if model.base_url or model.is_recording else session.memo("kernels", (), missing_kernels),
        loaded=dict(in_use),
        places={place: title for place, title in places.items() if title},
        benchmarks={name: benchmark.title for name, benchmark in BENCHMARKS.items()},
    )


@view()
def work_panel(session: Session) -> str:
    changed = [each for each in reversed(session.work.inspections) if each.trace.branches]
    return render_for(
        session, "work", most_bytes=most_experiment_bytes(limited=session.hosting.shared), changed=changed
    )


@view()
def alerts(session: Session) -> str:
    """What the lecturer asks or reveals is shown everywhere but in that lesson."""
    lessons, here = lessons_of(session), session.state.lesson if session.state.screen == "lesson" else None
    asked, revealed = (
        lessons.get(name) if name and name != here and not session.is_lecturer else None
        for name in (asked_lesson(session), revealed_lesson(session))
    )
    return render_for(session, "alerts", asked=asked, revealed=revealed)
