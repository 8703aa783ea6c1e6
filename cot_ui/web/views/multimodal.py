"""The Multimodal tab."""

import base64
import io
from dataclasses import replace

from PIL import Image

from cot_core.models.protocol import Attention
from cot_core.questions.images import decoded
from cot_core.questions.picture_examples import examples
from cot_core.questions.thumbnails import thumbnail_url
from cot_core.runs.engines import ENGINES
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.store.recording.shipped import PICTURE_RUN
from cot_ui.session import inspections
from cot_ui.session.commands.inside import place_of, rationale_draft
from cot_ui.session.pictures import chosen_engines, hosts_folder, is_as_typed
from cot_ui.session.session import Session
from cot_ui.web.views.markup import render
from cot_ui.web.views.registry import render_for, view

_SHOWN_SIDE = 800


@view("multimodal")
def picture_source(session: Session) -> str:
    current = session.work.picture
    is_fresh_example = current.name in examples() and not current.counts[0]
    kept = [old for old in reversed(session.work.pictures) if not (old is current and is_fresh_example)]
    own = {old.id: " · ".join(filter(None, (f"Yours: {old.name}", old.question.text[:60]))) for old in kept}
    return render_for(
        session,
        "picture-source",
        pictures=own | {title: title for title in examples()},
        current=current.name if is_fresh_example else current.id,
        hosts_folder=hosts_folder(),
    )


@view("multimodal")
def picture(session: Session) -> str:
    current = session.work.picture
    return session.memo("picture", (current,), lambda: _picture_html(current))


@view("multimodal")
def picture_question(session: Session) -> str:
    return render_for(session, "picture-question", engines=ENGINES, chosen=chosen_engines(session))


@view("multimodal")
def picture_answers(session: Session) -> str:
    """Only beside the question that they answer."""
    run, job, writing = session.work.picture, session.jobs.running.get("image"), None
    if job and job.subject == run.id:
        run, writing = job.preview or (replace(run, answers={}), {})

    def editor(answer: Answer) -> str:
        if not (found := inspections.of_answer(answer)):
            return ""
        found = inspections.kept(session, found.key) or found
        return render_for(
            session, "rationale-editor", inspection=found, draft=rationale_draft(found), place=place_of(found)
        )

    shown = run if is_as_typed(session, run) and (run.results or writing is not None) else None
    return render_for(session, "picture-answers", run=shown, writing=writing, editor=editor, recorded=PICTURE_RUN)


def _picture_html(run: Run) -> str:
    """As the model gets it: upright, and on white."""
    images = run.question.images
    shown = (answer.calls[0] for _, _, answer in run.results if answer.calls[0].prompt.images == images)
    attention = next(filter(None, (call.reply.fusion.attention for call in shown if call.reply.fusion)), None)
    sizes = [decoded(image.data).size for image in images]
    return render(
        "picture",
        images=images,
        sources=[thumbnail_url(image.data, _SHOWN_SIDE) for image in images],
        ratios=[width / height for width, height in sizes],
        shade=attention and _shade(attention),
        cropped=attention and attention.cropped,
    )


def _shade(attention: Attention) -> str:
    """A pixel for each patch: dark where stage 1 took nothing, and clear where it took most."""
    most = max(map(max, attention.rows)) or 1
    shade, data = Image.new("RGBA", (len(attention.rows[0]), len(attention.rows))), io.BytesIO()
    shade.putdata([(13, 18, 48, round(175 * (1 - (share / most) ** 0.5))) for row in attention.rows for share in row])
    shade.save(data, "PNG")
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
