"""Put the pictures into a prompt, or what a variant shows in their place."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from cot_core.errors import InputError
from cot_core.models.catalog import open_model
from cot_core.models.protocol import Model
from cot_core.models.runner import Recipe
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.models.vision.captions import caption_of
from cot_core.prompts.prompt import Exemplar, Pictures, Prompt
from cot_core.questions.question import LETTERS, PICTURE_TAG, Image, Question

StandIns = Mapping[str, Image | str]  # by the tag that each replaces: a picture, a caption, or "" for nothing


@dataclass(frozen=True, eq=False)
class Gallery:
    """The pictures that prompts can name, by their tags. `captioner` gives the model that writes captions."""

    images: Mapping[str, Image] = field(default_factory=dict)
    captioner: Callable[[], Model] = field(default_factory=lambda: partial(open_model, VISION_MODEL))
    seed: int = 0

    @classmethod
    def of(cls, question: Question) -> "Gallery":
        return cls({image.tag: image for image in question.images})

    def show(self, prompt: Prompt, pictures: Pictures) -> Recipe[Prompt]:
        """A prompt that has its `images` already stays as it is."""
        if prompt.images is not None or not self.images:
            return prompt
        if not (tags := [tag for tag in dict.fromkeys(PICTURE_TAG.findall(prompt.text)) if tag in self.images]):
            return prompt
        if pictures == "own":
            return replace(prompt, images=tuple(self.images[tag] for tag in tags))
        found = yield [self._stand_in(self.images[tag], pictures) for tag in tags]
        return with_stand_ins(prompt, dict(zip(tags, found, strict=True)))

    def _stand_in(self, image: Image, pictures: Pictures) -> Recipe[Image | str]:
        if pictures == "caption":
            return (yield from caption_of(image, self.captioner()))
        if pictures == "none":
            return ""
        if not (others := [other for tag, other in self.images.items() if tag != image.tag]):
            raise InputError("To show another picture, the questions need at least two.")
        return random.Random(f"{self.seed} {image.digest}").choice(others)


def with_stand_ins(prompt: Prompt, stand_ins: StandIns) -> Prompt:
    def changed(text: str) -> str:
        for tag, new in stand_ins.items():
            if isinstance(new, str):
                text = text.replace(f"{tag} ", new and f"(Picture: {new}) ").replace(tag, new and f"(Picture: {new})")
        return PICTURE_TAG.sub(lambda tag: getattr(stand_ins.get(tag[0]), "tag", tag[0]), text)

    return replace(
        prompt,
        question=prompt.question and changed(prompt.question),
        exemplars=tuple(Exemplar(changed(shown.question), shown.reply) for shown in prompt.exemplars),
        instructions=changed(prompt.instructions),
        images=tuple(new for new in stand_ins.values() if isinstance(new, Image)),
        asked=prompt.asked and _as_shown(prompt.asked, stand_ins),
    )


def _as_shown(question: Question, stand_ins: StandIns) -> Question:
    """A caption becomes a hint, or part of its option."""
    images, captions = [], dict[str, list[str]]()
    for image in question.images:
        if isinstance(new := stand_ins[image.tag], Image):
            images.append(replace(new, option=image.option))
        else:
            captions.setdefault(image.option, []).append(new)

    def joined(*parts: str) -> str:
        return " ".join(filter(None, parts))

    choices = (joined(text, *captions.get(at, ())) for at, text in zip(LETTERS, question.choices, strict=False))
    context = joined(*captions.get("", ()), question.context)
    return replace(question, choices=tuple(choices), context=context, images=tuple(images))
