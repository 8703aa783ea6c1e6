"""A LoRA adapter's folder: adapter.json, and pairs `NAME.down`, `NAME.up` whose product is added to the layer NAME."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cot_core.errors import ModelError
from cot_core.models.calibration import Calibration
from cot_core.paths import ASSETS
from cot_core.writing import write_whole

FORMAT = 1
UNTUNED_VISION_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
VISION_MODEL = f"{UNTUNED_VISION_MODEL}+mm-cot"
FILE, WEIGHTS = "adapter.json", "adapter.safetensors"


def adapter_of(name: str) -> "Adapter | None":
    """The adapter that a model's name stands for, if it is the shipped one's or such a folder's."""
    folder = ASSETS / "weights" / "vlm" if name == VISION_MODEL else Path(name).expanduser()
    return Adapter.read(folder) if all(os.path.isfile(folder / file) for file in (FILE, WEIGHTS)) else None


@dataclass(frozen=True)
class Adapter:
    """`training` is a record of how it was made."""

    folder: Path
    base_model: str
    calibration: Calibration | None = None
    training: dict[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def read(cls, folder: Path) -> "Adapter":
        try:
            fields = json.loads((folder / FILE).read_bytes())
            if fields["format"] > FORMAT:
                raise ModelError(f"{folder} was trained by a later release of CoT Lab. Upgrade to use it.")
            calibration = fields["calibration"] and Calibration(**fields["calibration"])
            return cls(folder, fields["base_model"], calibration, fields.get("training", {}))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ModelError(f"{folder / FILE} is damaged ({error}).") from error

    def save(self) -> None:
        calibration = self.calibration and asdict(self.calibration)
        document = {
            "format": FORMAT,
            "base_model": self.base_model,
            "calibration": calibration,
            "training": self.training,
        }
        write_whole(self.folder / FILE, f"{json.dumps(document, indent=2)}\n".encode())

    def merge_into(self, network: Any, source: Path | None = None) -> None:
        """Given the network's `source` folder, the old weights and the new are never both in memory."""
        from safetensors.torch import load_file

        from cot_core.models.local.hardware import weights_from

        weights, weight_of = load_file(self.folder / WEIGHTS), weights_from(source, network)
        unchanged = set(network.parameters())
        for name in (key.removesuffix(".up") for key in weights if key.endswith(".up")):
            layer, change = network.get_submodule(name), weights[f"{name}.up"].float() @ weights[f"{name}.down"].float()
            layer.weight.data = change.add_(weight_of(layer)).to(layer.weight)
            unchanged.discard(layer.weight)
        for weight in unchanged:  # or these few would keep the whole mapped file in memory
            weight.data = weight.data.clone()
