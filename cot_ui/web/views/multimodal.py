"""The Multimodal tab."""

import base64
import io
import re
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache

from PIL import Image

from cot_core.multimodal.engines import ENGINES
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.stages import Attention
from cot_core.questions.images import decoded
from cot_core.store.work import Picture
from cot_ui.session.commands.multimodal import hosts_folder, rationale_draft
from cot_ui.session.session import Session
from cot_ui.web.views.markup import render
from cot_ui.web.views.registry import render_for, view

_SHOWN_SIDE = 800
_LEAST_IN_COMMON = 0.3  # or nearly every word would be marked
_ENGINE_TITLES = {name: f"{name}: {summary}" for name, summary in ENGINES.items()}


@view("multimodal")
def picture_source(session: Session) -> str:
    current = session.work.picture
    is_fresh_example = current.title in EXAMPLES and not current.is_answered
    kept = [old for old in reversed(session.work.pictures) if not (old is current and is_fresh_example)]
    own = {old.id: f"Yours: {old.title}{f' · {old.asked.question[:60]}' if old.asked else ''}" for old in kept}
    return render_for(
        session,
        "picture-source",
        pictures=own | {title: title for title in EXAMPLES},
        current=current.title if is_fresh_example else current.id,
        hosts_folder=hosts_folder(),
    )


@view("multimodal")
def picture(session: Session) -> str:
    current = session.work.picture
    return session.memo("picture", (current,), lambda: picture_html(current))


@view("multimodal")
def picture_question(session: Session) -> str:
    return render_for(session, "picture-question")


@view("multimodal")
def engines(session: Session) -> str:
    chosen = [*(side.engine for side in session.work.picture.sides), "", ""]
    return render_for(session, "engines", engines=_ENGINE_TITLES, chosen=chosen)


@view("multimodal")
def sides(session: Session) -> str:
    current, job = session.work.picture, session.jobs.running.get("image")
    is_busy, writing = bool(job and job.subject == current.id), ""
    if job and is_busy and job.preview:
        under_way, is_writing = job.preview
        current = replace(current, sides=tuple(under_way if s.engine == under_way.engine else s for s in current.sides))
        writing = under_way.engine if is_writing else ""
    drafts = {side.engine: rationale_draft(current, side.engine) for side in current.sides}
    return render_for(session, "sides", **_side_values(current, writing), busy=is_busy, drafts=drafts)


def sides_html(shown: Picture) -> str:
    """Only to be read."""
    return render("sides", **_side_values(shown, ""), busy=False, drafts={})


def picture_html(shown: Picture) -> str:
    """The image as the model gets it: upright, on white, and in a format that browsers know."""
    if shown.image is None:
        return render("picture", source=None)
    image = decoded(shown.image)
    attention = next(filter(None, (side.rationale.attention for side in shown.sides if side.rationale)), None)
    return render(
        "picture",
        source=photo_url(shown.image),
        ratio=image.width / image.height,
        shade=attention and _shade(attention),
        cropped=attention and attention.cropped,
    )


def _side_values(shown: Picture, writing: str) -> dict[str, object]:
    texts = [side.text for side in shown.sides]
    others = texts[::-1] if all(texts) and not writing else texts
    return {"picture": shown, "pieces": list(map(differences, texts, others)), "engines": ENGINES, "writing": writing}


@lru_cache(maxsize=64)
def photo_url(image: bytes, side: int = _SHOWN_SIDE) -> str:
    small, data = decoded(image).copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.save(data, "WEBP", quality=88)
    return _data_url("webp", data)


def differences(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in runs of words, each with whether the other text lacks it."""
    spaced = re.findall(r"\S+\s*", text)
    if (matcher := SequenceMatcher(None, text.split(), other.split())).ratio() < _LEAST_IN_COMMON:
        return [(text, False)]
    runs = matcher.get_opcodes()
    return [("".join(spaced[start:end]), kind != "equal") for kind, start, end, _, _ in runs if end > start]


def _shade(attention: Attention) -> str:
    """A pixel for each patch: dark where stage 1 took nothing, and clear where it took most."""
    most = max(map(max, attention.rows)) or 1
    shade, data = Image.new("RGBA", (len(attention.rows[0]), len(attention.rows))), io.BytesIO()
    shade.putdata([(13, 18, 48, round(175 * (1 - (share / most) ** 0.5))) for row in attention.rows for share in row])
    shade.save(data, "PNG")
    return _data_url("png", data)


def _data_url(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"
