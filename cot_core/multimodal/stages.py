"""The two stages of Multimodal-CoT, as a protocol that every engine follows."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from threading import Event as Flag
from typing import Protocol, TypeVar

from PIL import Image

from cot_core.errors import InputError
from cot_core.models.hub import Report
from cot_core.models.protocol import Origin, Partial, Status
from cot_core.multimodal.calibration import Reading
from cot_core.questions.build import MAX_CHARACTERS
from cot_core.questions.choices import without_labels
from cot_core.questions.question import LETTERS

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Problem:
    """`caption` is a data set's own. An engine that needs one and gets none writes it."""

    image: Image.Image | None
    question: str
    choices: tuple[str, ...] = ()
    context: str = ""
    caption: str = ""

    @classmethod
    def checked(
        cls, image: Image.Image | None, question: str, choices: Sequence[str], context: str, caption: str = ""
    ) -> "Problem":
        options = without_labels([choice.strip() for choice in choices if choice.strip()])
        if not question.strip():
            raise InputError("Ask a question about the image.")
        if len(options) == 1 or len(options) > len(LETTERS):
            raise InputError(f"Give from 2 to {len(LETTERS)} options, or none for an open question.")
        if len(question) + len(context) + sum(map(len, options)) > MAX_CHARACTERS:
            raise InputError(f"The question, context and options may have {MAX_CHARACTERS:,} characters together.")
        return cls(image, question.strip(), options, context.strip(), caption.strip())


@dataclass(frozen=True)
class Attention:
    """Each patch's share, in rows. They cover the whole image or, if `cropped`, its central square."""

    rows: tuple[tuple[float, ...], ...]
    cropped: bool


@dataclass(frozen=True)
class Rationale:
    """`warning` says why it should not be trusted."""

    text: str
    prompt: str
    cut_off: bool
    seconds: float
    attention: Attention | None = None
    origin: Origin = "live"
    warning: str = ""


@dataclass(frozen=True)
class Verdict:
    """`answer` is an option's letter or, with no options, text. `probabilities`, if any, follow the options.

    `reading` has them before calibration, and is not stored.
    """

    answer: str | None
    probabilities: tuple[float, ...]
    prompt: str
    seconds: float
    origin: Origin = "live"
    reading: Reading | None = field(default=None, compare=False)


class Engine(Protocol):
    """Each stage ends with its result, unless `stop` is set first."""

    name: str
    model: str

    def explain(self, problem: Problem, stop: Flag) -> Iterator[Status | Partial | Rationale]:
        """Stage 1: from the question and the image to a rationale."""

    def conclude(
        self, problem: Problem, rationale: str, stop: Flag, *, edited: bool = False
    ) -> Iterator[Status | Partial | Verdict]:
        """Stage 2: from the question, the image and a rationale to the answer. An `edited` one is not stage 1's own."""

    def solve(self, problems: Sequence[Problem], report: Report) -> list[tuple[Rationale, Verdict]]:
        """Both stages, for a batch."""


def fingerprint(image: Image.Image) -> bytes:
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()


def outcome(events: Iterable[object], kind: type[_Result], report: Report) -> _Result:
    """Wait for a stage's result."""
    for event in events:
        if isinstance(event, Status):
            report(event.message)
        elif isinstance(event, Partial):
            report(" ".join(event.text.split()))
    assert isinstance(event, kind)
    return event
