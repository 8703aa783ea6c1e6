"""What a trained model is made of. This is the stored format of its folder's model.json."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, get_args

from cot_core.errors import ModelError
from cot_core.models.calibration import Calibration
from cot_core.writing import write_whole

FORMAT = 3  # 2 adds `calibration`, stage 1's `marker`, and familiar.safetensors; 3 adds `places`
FILE = "model.json"
Order = Literal["two-stage", "answer", "rationale-answer", "answer-rationale"]
ORDERS: tuple[Order, ...] = get_args(Order)


@dataclass(frozen=True)
class Vision:
    """A picture is stretched to a square of `side`, cropped to one, or scaled until its shorter side is that."""

    model: str
    side: int
    fit: Literal["stretch", "crop", "scale"]
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)
    layers: int | None = None  # use only the first ones
    epsilon: float | None = None  # of the layer norms, in place of the model's own


@dataclass(frozen=True)
class Design:
    text_model: str
    vision: Vision | None
    captions: bool = False
    order: Order = "two-stage"
    rationale_tokens: int = 512
    answers_in_words: bool = False  # stage 2 writes the option itself, and not its letter
    calibration: Calibration | None = field(default=None, repr=False)  # a result, so in no training's signature

    @property
    def stages(self) -> tuple[str, ...]:
        return ("stage1", "stage2") if self.order == "two-stage" else ("stage1",)

    def save(self, folder: Path, training: dict[str, object]) -> None:
        """`training` is for people to read."""
        document = {"format": FORMAT, **asdict(self), "training": training}
        write_whole(folder / FILE, f"{json.dumps(document, indent=2)}\n".encode())

    @classmethod
    def read(cls, folder: Path) -> "Design":
        try:
            fields = json.loads((folder / FILE).read_bytes())
            if fields.pop("format") > FORMAT:
                raise ModelError(f"{folder} was trained by a later release of CoT Lab. Upgrade to use it.")
            del fields["training"]
            if seen := fields.pop("vision"):
                seen = Vision(mean=tuple(seen.pop("mean")), deviation=tuple(seen.pop("deviation")), **seen)
            if fields.get("calibration"):
                fields["calibration"] = Calibration(**{name: float(x) for name, x in fields["calibration"].items()})
            return cls(vision=seen, **fields)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"{folder / FILE} is damaged ({error}).") from error


VIT_LARGE = Vision("google/vit-large-patch32-384", 384, "crop", (0.5,) * 3, (0.5,) * 3, epsilon=1e-6)
DETR = Vision("facebook/detr-resnet-101-dc5", 224, "scale")
