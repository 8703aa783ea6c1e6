"""What the `vlm` engine needs of a model, whether it runs here or on a server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cot_core.models.protocol import Origin, Partial, Status
from cot_core.multimodal.calibration import Calibration
from cot_core.multimodal.vlm.prompts import Conversation

Tell = Callable[[Status | Partial], None]


@dataclass(frozen=True)
class Written:
    """`chances`, if the model gives any, are those of the options' letters. `seconds` leave out loading."""

    text: str
    prompt: str
    seconds: float
    cut_off: bool = False
    chances: tuple[float, ...] = ()
    origin: Origin = "live"


class VisionModel(Protocol):
    """A model that is `tuned` for the two stages begins a rationale by itself."""

    name: str
    tuned: bool
    calibration: Calibration | None

    def write(self, conversations: Sequence[Conversation], most_tokens: int, tell: Tell) -> list[Written]:
        """Greedy replies, with their starts. `tell` follows the first."""

    def choose(self, conversations: Sequence[Conversation], counts: Sequence[int], tell: Tell) -> list[Written]:
        """Replies that name one of so many options by its letter."""
