"""The two stages of Multimodal-CoT, as a protocol that every engine follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Event as Flag
from typing import Protocol

from PIL import Image

from cot_core.errors import InputError
from cot_core.models.protocol import Partial, Status
from cot_core.questions.build import MAX_CHARACTERS
from cot_core.questions.choices import without_labels
from cot_core.questions.question import LETTERS


@dataclass(frozen=True)
class Problem:
    image: Image.Image
    question: str
    choices: tuple[str, ...] = ()
    context: str = ""

    @classmethod
    def checked(cls, image: Image.Image, question: str, choices: Sequence[str], context: str) -> "Problem":
        options = without_labels([choice.strip() for choice in choices if choice.strip()])
        if not question.strip():
            raise InputError("Ask a question about the image.")
        if len(options) == 1 or len(options) > len(LETTERS):
            raise InputError(f"Give from 2 to {len(LETTERS)} options, or none for an open question.")
        if len(question) + len(context) + sum(map(len, options)) > MAX_CHARACTERS:
            raise InputError(f"The question, context and options may have {MAX_CHARACTERS:,} characters together.")
        return cls(image, question.strip(), options, context.strip())


@dataclass(frozen=True)
class Rationale:
    text: str
    prompt: str
    cut_off: bool
    seconds: float


@dataclass(frozen=True)
class Verdict:
    """`answer` is an option's letter or, with no options, text. `probabilities` follow the options."""

    answer: str | None
    probabilities: tuple[float, ...]
    prompt: str
    seconds: float


class Engine(Protocol):
    """Each stage ends with its result, unless `stop` is set first."""

    name: str
    model: str

    def explain(self, problem: Problem, stop: Flag) -> Iterator[Status | Partial | Rationale]:
        """Stage 1: from the question and the image to a rationale."""

    def conclude(self, problem: Problem, rationale: str, stop: Flag) -> Iterator[Status | Partial | Verdict]:
        """Stage 2: from the question, the image and a rationale to the answer."""
