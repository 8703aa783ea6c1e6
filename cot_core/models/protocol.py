"""The one protocol that local, remote, recorded and cached models share."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from threading import Event as Flag
from typing import Literal, Protocol

from cot_core.errors import LabError
from cot_core.models.calibration import Calibration
from cot_core.questions.question import Image, Question, pieces_of

Origin = Literal["live", "cached", "recorded", "saved"]
Finish = Literal["stop", "length", "error"]
Turn = tuple[str, str]  # a role and its text


@dataclass(frozen=True)
class Request:
    """A prompt for a model. The reply is greedy unless there is a temperature.

    raw: send the prompt as plain text, with no chat template.
    sample: a name that tells sampled replies apart.
    turns: chat turns, which are sent in the prompt's place.
    logprobs: ask how likely each token was.
    start: the words with which a local model's reply to the turns is begun.
    options: the only replies that a local model may give. It then gives each one's chance.
    images: the pictures whose tags stand in the prompt or the turns.

    The other fields are hints, and do not change the reply.

    asked: the question of a stage of Multimodal-CoT, for a model that lays it out by itself.
    lasting: many more prompts will begin like this one.
    question, lead: the question that is asked, and the words that the reply goes on from.
    watched: someone is reading the reply as it is written.
    raised: the limit on tokens was raised after a reply was cut off.
    may_be_empty: the prompt ends in a rationale that may be complete already.
    """

    prompt: str
    max_tokens: int
    stop: tuple[str, ...] = ()
    raw: bool = False
    temperature: float = 0.0
    sample: str = ""
    turns: tuple[Turn, ...] = ()
    logprobs: bool = field(default=False, kw_only=True)
    start: str = field(default="", kw_only=True)
    options: tuple[str, ...] = field(default=(), kw_only=True)
    images: tuple[Image, ...] = field(default=(), compare=False, kw_only=True)  # their tags name their content
    asked: Question | None = field(default=None, compare=False, kw_only=True)
    lasting: bool = field(default=False, compare=False)
    question: str = field(default="", compare=False)
    lead: str = field(default="", compare=False)
    watched: bool = field(default=False, compare=False, kw_only=True)
    raised: bool = field(default=False, compare=False, kw_only=True)
    may_be_empty: bool = field(default=False, compare=False, kw_only=True)

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": role, "content": text} for role, text in self.turns or (("user", self.prompt),)]

    @property
    def transcript(self) -> str:
        """Exactly what is sent, for reading."""
        turns = (*self.turns, ("assistant", self.start)) if self.start else self.turns
        return "\n\n".join(f"[{role}]\n{text}" for role, text in turns) or self.prompt

    @property
    def images_in_order(self) -> list[Image]:
        """Each picture, as often as it is shown."""
        pieces = (piece for message in self.messages for piece in self.pieces_of(message["content"]))
        return [piece for piece in pieces if isinstance(piece, Image)]

    def pieces_of(self, text: str) -> list[str | Image]:
        return pieces_of(text, self.images)

    def digest(self) -> str:
        # Unset fields are left out, so that adding a field keeps stored replies valid.
        shaping = {part.name: value for part in fields(self) if part.compare and (value := getattr(self, part.name))}
        if self.asked and any(captions := [image.caption for image in self.images]):  # a fusion model may read them
            shaping["captions"] = captions
        return hashlib.sha256(json.dumps(shaping, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Attention:
    """Each patch's share, in rows. They cover the whole picture or, if `cropped`, its central square."""

    rows: tuple[tuple[float, ...], ...]
    cropped: bool


@dataclass(frozen=True)
class FusionDetails:
    """What a fusion model tells beside its text.

    prompt: the prompt as the model laid it out and read it.
    attention: where it looked.
    warning: why the reply should not be trusted.
    unaided: each option's chance before any rationale was written.
    """

    prompt: str
    attention: Attention | None = None
    warning: str = ""
    unaided: tuple[float, ...] = ()


@dataclass(frozen=True)
class Reply:
    """What a model wrote. Token counts are None where a server does not report them.

    `logprobs` has each token's text and log-probability, if they were asked for and given.
    `engine` names what computed it, if the model runs here. A failure is `refused` if its cause is the prompt
    itself, so that asking again would not help. `chances` are those of the request's options.
    """

    text: str
    finish: Finish
    model: str
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0
    origin: Origin = "live"
    error: str | None = None
    logprobs: tuple[tuple[str, float], ...] = ()
    engine: str = ""
    refused: bool = False
    chances: tuple[float, ...] = ()
    fusion: FusionDetails | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", well_formed(self.text))
        object.__setattr__(self, "logprobs", tuple((well_formed(token), value) for token, value in self.logprobs))

    @classmethod
    def failure(cls, model: str, message: str, *, refused: bool = False) -> "Reply":
        """One request could not be answered; the others may still be."""
        return cls("", "error", model, error=message, refused=refused)


@dataclass(frozen=True)
class Status:
    """What the model is busy with before it can write, such as a download."""

    message: str


@dataclass(frozen=True)
class Ready:
    """The model has just finished loading."""


@dataclass(frozen=True)
class Partial:
    """All the text written so far."""

    text: str


@dataclass(frozen=True)
class Broken:
    """The model can answer nothing at all, so the run should end."""

    error: LabError


@dataclass(frozen=True)
class Refused:
    """A cap on calls is reached. The run should end once the calls that are under way have."""

    error: LabError


Event = Status | Ready | Partial | Reply | Broken | Refused
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class Budget:
    """Most tokens for a chain of thought, and for the reply to an answer trigger.

    A reply that they cut off is asked for again with more, up to the `ceiling`.
    """

    reasoning: int
    answer: int
    ceiling: int = 0


@dataclass(frozen=True)
class Sight:
    """How a model that can see pictures takes the two stages of Multimodal-CoT.

    tuned: it was trained for them, and so begins a rationale by itself.
    calibration: turns its chances into probabilities.
    is_ablated: it was trained without its vision part, as the paper does for comparison.
    """

    tuned: bool = False
    calibration: Calibration | None = None
    is_ablated: bool = False


class Model(Protocol):
    name: str
    chats: bool  # answers a prompt as a chat message, at length, and does not continue it
    budget: Budget

    def fingerprint(self) -> str:
        """Everything about the model that shapes its replies. Never holds a key."""

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        """Start a request without waiting for it; any number may be under way.

        `listen` is called from any thread, last with a Reply or Broken, unless `cancelled` is set
        first. Requests that share a flag belong to one run.
        """


def sight_of(model: Model) -> Sight | None:
    """None for a model that cannot see pictures."""
    return getattr(model, "sight", None)


def well_formed(text: str) -> str:
    """JSON can carry half an emoji, which no file or prompt can. Halves are joined, and a lone one is replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
