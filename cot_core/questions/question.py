"""A question, and a set of them."""

import hashlib
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from string import ascii_uppercase
from typing import Literal, get_args

AnswerType = Literal["number", "choice", "yes_no", "text"]
ANSWER_TYPES: tuple[AnswerType, ...] = get_args(AnswerType)
LETTERS = ascii_uppercase
PICTURE_TAG = re.compile(r"(\[picture [0-9a-f]{24}\])")


@dataclass(frozen=True)
class Image:
    """A picture that belongs to a question.

    data: the picture as a person sees it, as PNG or JPEG. `images.py` makes it.
    caption: the question set's own description of it, if there is one.
    option: the letter of the option that it shows, or "" if it belongs to the whole question.
    """

    data: bytes = field(repr=False)
    caption: str = ""
    option: str = ""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:24]

    @property
    def media_type(self) -> str:
        return "image/png" if self.data.startswith(b"\x89PNG") else "image/jpeg"

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode()

    @property
    def tag(self) -> str:
        """What marks the picture's place in a text. Equal texts then have equal pictures."""
        return f"[picture {self.digest}]"


def pieces_of(text: str, images: Iterable[Image]) -> list[str | Image]:
    """The text, cut at the tags of these pictures. Any other tag is text."""
    if not (tagged := {image.tag: image for image in images}):
        return [text]
    return [tagged.get(piece, piece) for piece in PICTURE_TAG.split(text) if piece]


@dataclass(frozen=True)
class Question:
    """A question, with its answer if that is known.

    gold: a plain decimal, a capital letter, `yes` or `no`, or text, as `answer_type` says.
    aliases: other right answers.
    context: a hint that comes with a picture. In a set without pictures, a passage is part of `text`.
    labels: the only answers that a question of the type `text` can have, if those are a small closed set.
    instruction: what the model is told before any question of the set.
    """

    id: str
    text: str
    answer_type: AnswerType = "number"
    choices: tuple[str, ...] = ()
    gold: str | None = None
    rationale: str | None = None
    aliases: tuple[str, ...] = ()
    context: str = ""
    images: tuple[Image, ...] = ()
    labels: tuple[str, ...] = ()
    instruction: str = ""

    @property
    def task(self) -> str:
        """What stands once at the top of its prompts."""
        listed = f"Answer with one of these labels: {', '.join(self.labels)}." if self.labels else ""
        return "\n".join(filter(None, (self.instruction, listed)))

    @property
    def wording(self) -> str:
        """The question as a model reads it: with its context, its options and its pictures' tags."""
        options = " ".join(f"({letter}) {option}" for letter, option in zip(LETTERS, self.options, strict=False))
        parts = self.picture_tags, self.context, self.text, options and f"Answer Choices: {options}"
        return " ".join(filter(None, parts))

    @property
    def words(self) -> str:
        """The wording without the pictures' tags, for lists and titles."""
        return replace(self, images=()).wording if self.images else self.wording

    @property
    def picture_tags(self) -> str:
        """The tags of the pictures that are not options. Several are numbered, so that the text can refer to them."""
        tags = [image.tag for image in self.images if not image.option]
        return " ".join(f"Picture {number}: {tag}" for number, tag in enumerate(tags, 1)) if tags[1:] else "".join(tags)

    @property
    def options(self) -> tuple[str, ...]:
        """The choices, each with the tag of its picture if it has one."""
        if not self.images:
            return self.choices
        return tuple(
            " ".join([choice, *(image.tag for image in self.images if image.option == letter)])
            for letter, choice in zip(LETTERS, self.choices, strict=False)
        )

    @cached_property
    def identity(self) -> str:
        """Equal for duplicates: questions that differ at most in case, spacing, closing marks and option order."""
        parts = self.picture_tags + self.context + self.text, *sorted(self.options)
        return "|".join("".join(part.casefold().split()).rstrip("?.!。？") for part in parts)

    def without_gold(self) -> "Question":
        return replace(self, gold=None, rationale=None, aliases=())


@dataclass(frozen=True)
class QuestionSet:
    name: str
    questions: tuple[Question, ...]
    warnings: tuple[str, ...] = ()

    @property
    def answer_type(self) -> AnswerType:
        """The type of most of the questions."""
        return Counter(question.answer_type for question in self.questions).most_common(1)[0][0]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.questions[0].labels if self.questions else ()

    @property
    def instruction(self) -> str:
        return self.questions[0].instruction if self.questions else ""

    @cached_property
    def images(self) -> dict[str, Image]:
        """All its pictures, by their tags."""
        return {image.tag: image for question in self.questions for image in question.images}

    @property
    def has_images(self) -> bool:
        return bool(self.images)

    @cached_property
    def signature(self) -> str:
        """Equal for sets that a model reads alike, whatever their gold answers say."""
        wordings = "\n".join(question.wording for question in self.questions)
        return hashlib.sha256(wordings.encode(errors="replace")).hexdigest()[:24]

    def without_rationales(self) -> "QuestionSet":
        return replace(self, questions=tuple(replace(question, rationale=None) for question in self.questions))

    def __repr__(self) -> str:
        return f"<QuestionSet {self.name!r}: {len(self):,} questions>"

    def __len__(self) -> int:
        return len(self.questions)
