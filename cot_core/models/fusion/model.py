"""The paper's model: two trained stages that read a picture's patches through a gate."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from cot_core.loading import heavy_imports
from cot_core.models import hub
from cot_core.models.fusion import familiarity
from cot_core.models.fusion.design import FILE, Design
from cot_core.models.local.model import LocalModel
from cot_core.models.protocol import Sight
from cot_core.paths import ASSETS
from cot_core.questions.question import Image

FUSION_MODEL = "mm-cot-small-2"
FUSION_PREFIX = "fusion:"  # before the folder or hub name of other weights
_OWN_FILES = (FILE, familiarity.FILE, "stage?.safetensors")
_STAGE_FILES = ("config.json", "*token*.json", "spiece.model", "pytorch_model.bin", "model.safetensors")


def is_fusion(name: str) -> bool:
    return name == FUSION_MODEL or name.startswith(FUSION_PREFIX)


class FusionModel(LocalModel):
    """It runs only the method `two-stage`. `:base` or `:large` after its name picks among the authors' checkpoints.

    `describe` writes a caption, for weights that were trained with captions.
    """

    def __init__(self, name: str, describe: Callable[[Image], str]) -> None:
        super().__init__(name)
        weights = str(ASSETS / "weights" / "fusion") if name == FUSION_MODEL else name.removeprefix(FUSION_PREFIX)
        source, _, size = weights.rpartition(":")
        self._source, self._size = (source, size) if size in ("base", "large") else (weights, "")
        self._describe, self._has_vision = describe, True

    @cached_property
    def _folder(self) -> Path:
        """It may lack the weights so far."""
        return hub.fetch_files(self._source, [FILE], lambda _: None)

    @cached_property
    def sight(self) -> Sight:
        """The authors' checkpoints have no design of ours."""
        design = Design.read(self._folder) if (self._folder / FILE).is_file() else None
        return (
            Sight(tuned=True, calibration=design.calibration, is_ablated=not design.vision)
            if design
            else Sight(tuned=True)
        )

    def _version(self) -> str:
        if not hub.local_folder(self._source):
            return self._folder.name
        files = (file for pattern in ("*", "*/*") for file in sorted(self._folder.glob(pattern)))
        return repr([(file.name, file.stat().st_mtime_ns) for file in files])

    def _load(self, report: hub.Report) -> tuple[Any, str]:
        files = [*_OWN_FILES, *(f"*{self._size or 'base'}*/{file}" for file in _STAGE_FILES)]
        folder = hub.fetch_files(self._source, files, report)
        report(f"Loading {self.name}")
        with heavy_imports():
            from cot_core.models.fusion.stages import Stages
        stages = Stages(self.name, self._queue, self._describe)
        return stages, stages.load(folder, self._size, self._placement.device, report)
