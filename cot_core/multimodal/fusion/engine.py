"""The `fusion` and `text-only` engines: the paper's two trained stages, with the image and without."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from PIL import Image

from cot_core.background import reports_of
from cot_core.errors import InputError
from cot_core.loading import heavy_imports, return_memory
from cot_core.models import hub
from cot_core.models.hub import Report
from cot_core.models.local import device_lock
from cot_core.models.local.placement import Placement
from cot_core.models.protocol import Partial, Status
from cot_core.multimodal.calibration import Reading
from cot_core.multimodal.fusion import familiarity, prompts
from cot_core.multimodal.fusion.design import FILE, Design
from cot_core.multimodal.stages import Attention, Problem, Rationale, Verdict, fingerprint
from cot_core.questions.question import LETTERS

if TYPE_CHECKING:
    from torch import Tensor

    from cot_core.multimodal.fusion.network import FusedT5
    from cot_core.multimodal.fusion.vision import VisionEncoder

Captioner = Callable[[Image.Image, Report], str]
_Result = TypeVar("_Result")
_PICTURES_KEPT = 32
_OWN_FILES = (FILE, familiarity.FILE, "stage?.safetensors")
_STAGE_FILES = ("config.json", "*token*.json", "spiece.model", "pytorch_model.bin", "model.safetensors")


class FusionEngine:
    """`weights` is a folder or a hub name; `:base` or `:large` after it picks among the authors' checkpoints."""

    def __init__(self, weights: str, model: str, describe: Captioner, *, blind: bool) -> None:
        self.name = "text-only" if blind else "fusion"
        self.model = model
        self._weights, self._describe, self._blind = weights, describe, blind
        self._lock = threading.Lock()
        self._placement = Placement(model)
        self._design: Design
        self._encoder: VisionEncoder | None = None
        self._stages: list[FusedT5] = []
        self._features: dict[bytes, Tensor] = {}

    def explain(self, problem: Problem, stop: threading.Event) -> Iterator[Status | Partial | Rationale]:
        def work(report: Callable[[Status | Partial], None]) -> Rationale:
            def explain() -> Rationale:
                started, problems, patches = self._prepare([problem], lambda message: report(Status(message)))
                return self._explain(problems, patches, lambda text: report(Partial(text)), started)[0]

            return self._in_turn(explain)

        return reports_of(work, stop)

    def conclude(
        self, problem: Problem, rationale: str, stop: threading.Event, *, edited: bool = False
    ) -> Iterator[Status | Partial | Verdict]:
        def work(report: Callable[[Status], None]) -> Verdict:
            def conclude() -> Verdict:
                started, problems, patches = self._prepare([problem], lambda message: report(Status(message)))
                return self._conclude(problems, patches, [rationale], started, edited=edited)[0]

            return self._in_turn(conclude)

        return reports_of(work, stop)

    def solve(self, problems: Sequence[Problem], report: Report) -> list[tuple[Rationale, Verdict]]:
        def solve() -> list[tuple[Rationale, Verdict]]:
            started, as_read, patches = self._prepare(problems, report)
            rationales = self._explain(as_read, patches, lambda text: None, started)
            verdicts = self._conclude(as_read, patches, [found.text for found in rationales], time.perf_counter())
            return list(zip(rationales, verdicts, strict=True))

        return self._in_turn(solve)

    def _in_turn(self, work: Callable[[], _Result]) -> _Result:
        with self._lock:
            return self._placement.on_any_device(work, self._unload)

    def _unload(self) -> None:
        self._stages, self._encoder = [], None

    def _explain(
        self, problems: Sequence[Problem], patches: "list[Tensor | None]", on_text: Report, started: float
    ) -> list[Rationale]:
        network, order = self._stages[0], self._design.order
        texts = [prompts.first_prompt(problem, order) for problem in problems]
        with device_lock.using(network.t5.device.type):
            encoded = network.encode(texts, patches)
            written = network.write(
                encoded, self._design.rationale_tokens, lambda text: on_text(prompts.rationale_in(text, order))
            )
            attention = encoded.attention.cpu()
        seconds = (time.perf_counter() - started) / len(problems)
        grids = [None if seen is None else self._grid(row) for seen, row in zip(patches, attention, strict=True)]
        warnings = map(self._warning, problems, patches)
        return [
            Rationale(prompts.rationale_in(text, order), network.as_read(prompt), cut_off, seconds, grid, warning=said)
            for (text, cut_off), prompt, grid, said in zip(written, texts, grids, warnings, strict=True)
        ]

    def _warning(self, problem: Problem, patches: "Tensor | None") -> str:
        summary = None if patches is None else familiarity.summary_of(patches.numpy())
        return self._familiarity.warning(summary, problem.question) if self._familiarity else ""

    def _conclude(
        self,
        problems: Sequence[Problem],
        patches: "list[Tensor | None]",
        rationales: Sequence[str],
        started: float,
        *,
        edited: bool = False,
    ) -> list[Verdict]:
        """The calibration holds for stage 1's own rationales, and not for `edited` ones."""
        network, order = self._stages[-1], self._design.order
        if order == "two-stage":
            texts = list(map(prompts.second_prompt, problems, rationales))
        else:
            texts = [prompts.first_prompt(problem, order) for problem in problems]
        starts = rationales if order == "rationale-answer" else [""] * len(problems)
        in_words = self._design.answers_in_words
        endings = [prompts.answers(problem, in_words=in_words) for problem in problems]
        with device_lock.using(network.t5.device.type):
            weighed = network.weigh(network.encode(texts, patches), starts, endings)
            unaided = self._unaided(problems, patches)
        seconds = (time.perf_counter() - started) / len(problems)
        verdicts = []
        for prompt, options, marked in zip(texts, weighed, unaided, strict=True):
            odds = [option.chance for option in options]
            # Where the model would write no letter, the authors guess. Here there is then no answer, as for a tie.
            chosen = [
                at for at, option in enumerate(options) if (option.chance == max(odds) if in_words else option.greedy)
            ]
            answer = LETTERS[chosen[0]] if len(chosen) == 1 else None
            reading, calibration = Reading(tuple(odd / sum(odds) for odd in odds), marked), self._design.calibration
            shown = calibration.probabilities(reading) if calibration and not edited else reading.chances
            verdicts.append(Verdict(answer, shown, network.as_read(prompt), seconds, reading=reading))
        return verdicts

    def _unaided(self, problems: Sequence[Problem], patches: "list[Tensor | None]") -> list[tuple[float, ...]]:
        """The options' chances before any rationale is written."""
        network = self._stages[0]
        if network.marker is None:
            return [()] * len(problems)
        texts = [prompts.first_prompt(problem, self._design.order) for problem in problems]
        return [
            network.marked(states, network.owners(text, prompts.option_spans(problem, text)), len(problem.choices))
            for problem, text, states in zip(problems, texts, network.encode(texts, patches).states, strict=True)
        ]

    def _prepare(
        self, problems: Sequence[Problem], report: Report
    ) -> "tuple[float, list[Problem], list[Tensor | None]]":
        """When the work began, loading aside; the problems as the model reads them; their pictures' features."""
        if not all(problem.choices for problem in problems):
            raise InputError(f"The {self.name} engine only chooses among options. Give some, or use the vlm engine.")
        if not self._stages:
            self._load(report)
            return_memory()
        started = time.perf_counter()
        problems = [replace(problem, caption=self._caption(problem, report)) for problem in problems]
        return started, problems, self._look([problem.image for problem in problems])

    def _caption(self, problem: Problem, report: Report) -> str:
        if not (self._design.captions and problem.image):
            return ""
        return problem.caption or self._describe(problem.image, report)

    def _look(self, images: Sequence[Image.Image | None]) -> "list[Tensor | None]":
        """A picture is encoded once, for both stages and for every edit of the rationale."""
        if self._encoder is None:
            return [None] * len(images)
        keys = [fingerprint(image) if image else None for image in images]
        new = {
            key: image for key, image in zip(keys, images, strict=True) if key and image and key not in self._features
        }
        known = self._features | dict(zip(new, self._encoder.encode(list(new.values())), strict=True))
        self._features = dict(list(known.items())[-_PICTURES_KEPT:])
        return [known[key] if key else None for key in keys]

    def _grid(self, shares: "Tensor") -> Attention | None:
        vision, side = self._design.vision, math.isqrt(len(shares))
        if not vision or vision.fit == "scale":  # DETR's features are objects, not places
            return None
        patches = shares[-side * side :].float()  # the class token comes first, and has no place
        rows = (patches / patches.sum().clamp(min=1e-30)).view(side, side).tolist()
        return Attention(tuple(map(tuple, rows)), cropped=vision.fit == "crop")

    def _load(self, report: Report) -> None:
        report(f"Loading the {self.name} engine")
        with heavy_imports():
            from cot_core.models.local.hardware import precision_name
            from cot_core.multimodal.fusion.official import load_official
            from cot_core.multimodal.fusion.vision import shared_encoder
            from cot_core.multimodal.fusion.weights import load_stages
        name, _, size = self._weights.rpartition(":")
        name, size = (name, size) if size in ("base", "large") else (self._weights, "")
        files = [*_OWN_FILES, *(f"*{size or 'base'}*/{file}" for file in _STAGE_FILES)]
        folder, device = hub.fetch_files(name, files, report), self._placement.device
        if (folder / FILE).is_file():
            self._design = Design.read(folder)
            stages = load_stages(folder, self._design, report, device)
        else:
            self._design, stages = load_official(folder, size or None, report, device)
        self._familiarity = familiarity.Familiarity.read(folder)
        if self._design.vision and not self._blind:
            self._encoder = shared_encoder(self._design.vision, device)
            self._encoder.load(report)
        else:
            self.name = "text-only"
        self._stages = [stage.requires_grad_(False) for stage in stages]
        self._placement.loaded(precision_name(stages[0].t5.dtype))
