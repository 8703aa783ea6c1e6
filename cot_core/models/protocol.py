"""The one protocol that local, remote, recorded and cached models share."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from threading import Event as Flag
from typing import Literal, Protocol

from cot_core.errors import LabError

Origin = Literal["live", "cached", "recorded", "saved"]
Finish = Literal["stop", "length", "error"]
Turn = tuple[str, str]  # a role and its text


@dataclass(frozen=True)
class Request:
    """A prompt to be continued, greedily unless it has a temperature. `raw` forbids a chat template.

    `sample` tells draws apart. `turns` are sent in the prompt's place, through the chat template.
    `logprobs` asks how likely each token was. `image` is a JPEG in base 64, for a server's first turn.
    The rest are hints that shape no reply: `lasting`, that many more prompts will begin like this one;
    the `question` that it asks; the words that the reply goes on from, as `lead`; that it is `watched` live;
    that its limit was `raised` after a reply was cut off; and that a reply `may_be_empty`, since the prompt ends in a
    rationale that may be complete.
    """

    prompt: str
    max_tokens: int
    stop: tuple[str, ...] = ()
    raw: bool = False
    temperature: float = 0.0
    sample: str = ""
    turns: tuple[Turn, ...] = ()
    logprobs: bool = field(default=False, kw_only=True)
    image: str = field(default="", kw_only=True, repr=False)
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
        return "\n\n".join(f"[{role}]\n{text}" for role, text in self.turns) or self.prompt

    def digest(self) -> str:
        # Unset fields are left out, so that adding a field keeps stored replies valid.
        shaping = {part.name: value for part in fields(self) if part.compare and (value := getattr(self, part.name))}
        return hashlib.sha256(json.dumps(shaping, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Reply:
    """What a model wrote. Token counts are None where a server does not report them.

    `logprobs` has each token's text and log-probability, if they were asked for and given.
    `engine` names what computed it, if the model runs here. A failure is `refused` if its cause is the prompt
    itself, so that asking again would not help.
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


def well_formed(text: str) -> str:
    """JSON can carry half an emoji, which no file or prompt can. Halves are joined, and a lone one is replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
