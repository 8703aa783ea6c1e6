"""A picture as a session keeps it, and the engines' work on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from threading import Event as Flag

from PIL import Image

from cot_core import LabError
from cot_core.models.protocol import Model, Status
from cot_core.multimodal.engines import choose_engine, vlm_on
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Rationale, Verdict
from cot_core.questions.images import decoded, encoded
from cot_core.runs.run import new_id
from cot_core.store.work import Picture, Side


def new_picture(title: str, image: Image.Image | None, engines: Sequence[str], item: Item | None = None) -> Picture:
    known = item and replace(item, image=None)
    return Picture(
        new_id(),
        title,
        encoded(image) if image else None,
        known,
        known.asked if known else None,
        tuple(map(Side, engines)),
    )


@cache
def example_picture(title: str) -> Picture:
    example = EXAMPLES[title]
    return new_picture(title, example.item.problem().image, example.engines, example.item)


def fields_of(picture: Picture) -> dict[str, str]:
    """What the boxes hold when a picture is opened with its question."""
    if not (asked := picture.asked):
        return {}
    return {"image-question": asked.question, "image-options": "\n".join(asked.choices), "image-context": asked.context}


def work_on(
    side: Side, picture: Picture, model: Model, stop: Flag, vision: Model | None = None
) -> Iterator[tuple[Side, str, bool]]:
    """The side as it fills (from stage 2 if it has a text), what is going on, and whether it is mid-rationale.

    `model` is the language model of `caption`. `vision` takes the place of the shipped model of `vlm`.
    """
    assert picture.asked
    problem = replace(picture.asked, image=decoded(picture.image) if picture.image else None)
    writing, inferring = "Stage 1 of 2: writing the rationale", "Stage 2 of 2: inferring the answer"
    try:
        yield side, inferring if side.text else "Stage 1 of 2: getting the model ready", not side.text
        if vision and side.engine == "vlm":
            engine = vlm_on(vision)
        else:
            engine = choose_engine(side.engine, None, model if side.engine == "caption" else None)
        side = replace(side, model=engine.model)
        for event in () if side.text else engine.explain(problem, stop):
            if isinstance(event, Status):
                yield side, event.message, True
            else:
                side = replace(side, text=event.text, rationale=event if isinstance(event, Rationale) else None)
                yield side, inferring if side.rationale else writing, not side.rationale
        for found in () if stop.is_set() else engine.conclude(problem, side.text, stop, edited=not side.rationale):
            side = replace(side, verdict=found if isinstance(found, Verdict) else None)
            yield side, found.message if isinstance(found, Status) else inferring, False
    except LabError as error:  # the other engine may still answer
        yield replace(side, error=str(error)), str(error), False
