"""What to train, and how: the presets, and the choices that a user makes on top of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cot_core import paths
from cot_core.clustering.atlas import check_seed
from cot_core.errors import InputError
from cot_core.models import hub
from cot_core.models.fusion.design import VIT_LARGE, Design, Order, Vision
from cot_core.questions.question import Question
from cot_core.questions.scienceqa import Folder


@dataclass(frozen=True)
class Adapting:
    """T5's decoder gets LoRA adapters. Its `encoder` gets them too, or stays frozen, which fits two cores.

    The fusion layer is first trained alone, to mark the right option, for `warm_up` epochs of each stage.
    Stage 1's epochs take turns among `option_orders` orders of each question's options.
    Stage 2 only has to read a rationale, which it learns from `second_questions` questions.
    With `places`, stage 1 is told where each patch lies.
    """

    warm_up: tuple[int, int]
    fusion_rate: float
    rank: int
    rationale_words: int
    option_orders: int
    second_questions: int
    encoder: bool = field(default=False, repr=False)
    places: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Plan:
    """Without `adapting`, all of T5 is trained on whole solutions, as in the paper."""

    design: Design
    epochs: tuple[int, int]
    batch: int
    rate: float
    adapting: Adapting | None = None
    splits: tuple[str, ...] = ("train",)
    limit: int | None = None
    seed: int = 0

    def questions_in(self, folders: Sequence[Folder]) -> list[Question]:
        """Each folder gives those of the splits that it has."""
        for split in self.splits:
            if not any(folder.splits.get(split) for folder in folders):
                folders[0].ids(split)  # says which there are
        questions: list[Question] = []
        for folder in folders:
            splits = [split for split in self.splits if folder.splits.get(split)] or self.splits
            held_out = set(folder.splits.get("test", ()))
            found = {question.id: question for split in splits for question in folder.questions(split, self.limit)}
            if leaked := held_out & found.keys():
                raise InputError(f"Question {min(leaked)} is in the test split, which is never trained on.")
            questions += found.values()
        return questions

    def held_out_in(self, folder: Folder) -> list[Question]:
        """The questions to calibrate on: val, unless it is trained on."""
        is_free = folder.splits.get("val") and not {"val", "trainval", "minival"} & set(self.splits)
        return folder.questions("val", min(self.limit or _MOST_HELD_OUT, _MOST_HELD_OUT)) if is_free else []

    def usual_folder(self, questions: Sequence[Question]) -> Path:
        return paths.work("trained") / self.signature(questions)[:10]

    def signature(self, questions: Sequence[Question]) -> str:
        """Equal for runs that may continue each other."""
        facts = [(question.wording, question.gold, question.rationale) for question in questions]
        return hashlib.sha256(repr((self, facts)).encode()).hexdigest()


_MOST_HELD_OUT = 500
_DINO = Vision("facebook/dinov2-small", 224, "stretch", layers=6)
_SMALL = Design("google/flan-t5-small", _DINO, rationale_tokens=96, answers_in_words=True)
PRESETS = {
    "small": Plan(_SMALL, (2, 1), 16, 2e-3, Adapting((15, 2), 3e-3, 16, 32, 3, 3200)),
    "small-reader": Plan(_SMALL, (5, 1), 16, 2e-3, Adapting((12, 2), 3e-3, 16, 32, 3, 2400, encoder=True, places=True)),
    "small-gpu": Plan(_SMALL, (14, 2), 64, 2e-3, Adapting((8, 2), 3e-3, 16, 32, 4, 12_000, encoder=True)),
    "base": Plan(Design("declare-lab/flan-alpaca-base", VIT_LARGE), (20, 20), 8, 8e-5),
    "large": Plan(Design("declare-lab/flan-alpaca-large", VIT_LARGE), (50, 50), 8, 5e-5),
}


def make_plan(
    preset: str,
    splits: Sequence[str],
    *,
    vision: bool = True,
    captions: bool = False,
    order: Order = "two-stage",
    text_model: str | None = None,
    vision_model: str | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Plan:
    for name, count in (("epochs", epochs), ("batch", batch), ("limit", limit)):
        if count is not None and count < 1:
            raise InputError(f"--{name} must be at least 1.")
    check_seed(seed)
    plan = PRESETS[preset]
    seen = plan.design.vision if vision else None
    if seen and vision_model:
        seen = replace(seen, model=_lasting(vision_model), layers=None)
    text_model = _lasting(text_model) if text_model else plan.design.text_model
    changes: dict[str, Any] = {"text_model": text_model, "vision": seen, "captions": captions, "order": order}
    return replace(
        plan,
        design=replace(plan.design, **changes, answers_in_words=plan.design.answers_in_words and order == "two-stage"),
        epochs=(epochs, epochs) if epochs else plan.epochs,
        batch=batch or plan.batch,
        splits=tuple(dict.fromkeys(split.lower() for split in splits)),
        limit=limit,
        seed=seed,
    )


def _lasting(name: str) -> str:
    """A folder's name must hold from any working directory."""
    folder = hub.local_folder(name)
    return str(folder.resolve()) if folder else name
