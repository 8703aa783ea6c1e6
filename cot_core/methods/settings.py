"""The settings of the methods that have some."""

from dataclasses import dataclass

from cot_core.arguments import check_fields
from cot_core.demos.demo import Demo
from cot_core.errors import InputError

# name: what it is, least, most
COUNTS = {
    "samples": ("Chains to sample for a vote", 1, 100),
    "batch_size": ("Questions in a streaming batch", 1, 1000),
    "passages": ("Self-Prompting's passages", 1, 1000),
    "policy_questions": ("PromptPG's training questions", 1, 1000),
    "policy_epochs": ("PromptPG's epochs", 1, 100),
    "pool_questions": ("Pool questions to verify", 1, 10_000),
}


@dataclass(frozen=True)
class MethodSettings:
    """The counts are smaller than the papers', so that a laptop can finish.

    `base` is the method that Self-Consistency samples. `written` replaces the lab's written demonstrations.
    """

    samples: int = 5
    temperature: float = 0.7
    base: str = "manual-cot"
    batch_size: int = 30
    passages: int = 12
    policy_questions: int = 20
    policy_epochs: int = 5
    written: tuple[Demo, ...] | None = None
    pool_questions: int = 200

    def __post_init__(self) -> None:
        for name, (title, least, most) in COUNTS.items():
            if not (isinstance(value := getattr(self, name), int) and least <= value <= most):
                raise InputError(f"{title} must be a whole number from {least} to {most:,}.")
        check_fields(self)
        if not 0.05 <= self.temperature <= 2:
            raise InputError("The temperature must be from 0.05 to 2.")
