"""Have a vision model describe a picture, without seeing any question."""

from cot_core.errors import ModelError
from cot_core.models.protocol import Model, Reply, Request
from cot_core.models.runner import Addressed, Recipe
from cot_core.questions.question import Image

LOOK = "The image shows"  # left to begin by itself, a small model gives a one-word answer
_MOST_TOKENS = 48


def caption_request(image: Image) -> Request:
    turns = (("user", f"{image.tag}Describe the image briefly."),)
    return Request("", _MOST_TOKENS, turns=turns, start=LOOK, images=(image,))


def caption_of(image: Image, model: Model) -> Recipe[str]:
    """The question set's own caption if it has one, and else the model's, in whole sentences."""
    if image.caption:
        return image.caption
    reply: Reply = yield Addressed(model, caption_request(image))
    if reply.error:
        raise ModelError(f"A picture's caption could not be written. {reply.error}")
    text = LOOK + reply.text.rstrip()
    return "".join(text.rpartition(".")[:2]) if reply.finish == "length" and "." in text else text
