"""What stands around the tabs: the first screen, the ways to the lessons, the model, saving and opening, and Undo."""

from cot_core.lessons.shipped import first_example
from cot_core.models.local.kernels import missing_kernels
from cot_core.models.local.placement import in_use
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.store.archive import most_experiment_bytes
from cot_ui.session.choices import field
from cot_ui.session.commands.models import model_form
from cot_ui.session.lessons import asked_lesson, lessons_of, predictions_of
from cot_ui.session.session import Session
from cot_ui.web.views.registry import render_for, view


@view()
def ways(session: Session) -> str:
    lessons = lessons_of(session)
    asked = asked_lesson(session)
    return render_for(
        session,
        "ways",
        lessons=lessons,
        done=len(predictions_of(session)),
        asked=lessons[asked] if asked else None,
        is_welcome_open=_is_welcome_open(session),
    )


@view()
def welcome(session: Session) -> str:
    return render_for(session, "welcome", samples=first_example()) if _is_welcome_open(session) else ""


def _is_welcome_open(session: Session) -> bool:
    """Something to undo shows that the visitor has begun to work."""
    wish = field(session, "welcome") or ("folded" if session.state.undo else "open")
    return wish == "open" and not session.state.screen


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
    return render_for(session, "work", most_bytes=most_experiment_bytes(limited=session.hosting.shared))


@view()
def alerts(session: Session) -> str:
    return render_for(session, "alerts")
