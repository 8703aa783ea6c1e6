"""Train a model's stages, one after the other, into a folder."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from peft import LoraConfig, inject_adapter_in_model

from cot_core.errors import InputError
from cot_core.models import hub
from cot_core.models.fusion.design import FILE
from cot_core.models.fusion.familiarity import Familiarity, summary_of
from cot_core.models.fusion.layer import Fusion
from cot_core.models.fusion.model import FUSION_PREFIX
from cot_core.models.fusion.network import FusedT5
from cot_core.models.fusion.prompts import picture_of
from cot_core.models.fusion.vision import VisionEncoder
from cot_core.models.fusion.weights import open_t5, save_stage
from cot_core.models.hub import Report
from cot_core.models.local import device_lock
from cot_core.questions.images import decoded
from cot_core.questions.question import Question
from cot_core.training.calibrating import calibrated
from cot_core.training.examples import MOST_TOKENS, Example, examples_for, reordered
from cot_core.training.features import FeatureStore, digest
from cot_core.training.loop import Phase, claim_folder, fit, new_accelerator, shuffled_batches
from cot_core.training.objectives import Inputs, Marking, Writing
from cot_core.training.places import places_for
from cot_core.training.plan import Adapting, Plan
from cot_core.training.whitened import WhitenedFusion

_TEXT_SAMPLES, _PICTURE_SAMPLES = 1600, 400  # examples that the whitening is taken from
_Rounds = list[list[Example]]  # the same examples, in each order of their options
_LAYERS = r"\..*\.(q|k|v|o|wi|wi_0|wi_1|wo)"


@dataclass
class Trained:
    """`losses` are those of the phases that this run finished."""

    questions: int
    losses: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def train_stages(
    plan: Plan, questions: Sequence[Question], out: Path, report: Report, held_out: Sequence[Question] = ()
) -> Trained | None:
    """Run again, this goes on where it stopped. Of several processes, only the first gets a result.

    The probabilities are calibrated on the `held_out` questions.
    """
    accelerator = new_accelerator()
    try:
        with accelerator.main_process_first():
            claim_folder(out, plan.signature(questions), any(out.glob("stage*")) or (out / FILE).exists())
        run = _Run(plan, questions, out, accelerator, report if accelerator.is_main_process else lambda message: None)
        for stage, name in enumerate(plan.design.stages):
            if not (out / f"{name}.safetensors").exists():
                with device_lock.using(accelerator.device.type):
                    run.train(stage, out / f"{name}.safetensors")
        if not accelerator.is_main_process:
            return None
        settings = {name: value for name, value in asdict(plan).items() if name != "design"}
        settings["questions"] = len(questions)
        run.familiarity().save(out)
        plan.design.save(out, settings)
        if held_out:
            replace(plan.design, calibration=calibrated(f"{FUSION_PREFIX}{out}", held_out, report)).save(out, settings)
        return run.trained
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or out}: {error.strerror or error}.") from error
    finally:
        accelerator.end_training()


def _spread(examples: list[Example], most: int) -> list[Example]:
    return examples[:: max(1, math.ceil(len(examples) / most))]


class _Run:
    def __init__(
        self, plan: Plan, questions: Sequence[Question], out: Path, accelerator: Accelerator, report: Report
    ) -> None:
        self._plan, self._questions, self._out, self._accelerator, self._report = (
            plan,
            questions,
            out,
            accelerator,
            report,
        )
        self.trained = Trained(len(questions))

    @cached_property
    def _image_keys(self) -> list[str | None]:
        sees = self._plan.design.vision is not None
        return [image.digest if image and sees else None for image in map(picture_of, self._questions)]

    def familiarity(self) -> Familiarity:
        store, keys = self._image_features(self._image_keys), dict.fromkeys(filter(None, self._image_keys))
        summaries = [summary_of(store.load(key).numpy()) for key in keys] if store else []
        return Familiarity.of(summaries, [question.text for question in self._questions])

    def train(self, stage: int, path: Path) -> None:
        plan, accelerator = self._plan, self._accelerator
        torch.manual_seed(plan.seed)
        keys = self._image_keys
        with accelerator.main_process_first():
            t5, tokenizer = open_t5(hub.fetch(plan.design.text_model, self._report))
            rounds = self._rounds(stage, keys, tokenizer)
            images = self._image_features(keys)
        first = next(filter(None, keys), None)
        fusion = Fusion(t5.config.d_model, images.load(first).shape[1] if images and first else 1)
        network = FusedT5(t5, fusion, tokenizer).to(accelerator.device)
        if plan.adapting:
            self._adapt(stage, network, rounds, images, plan.adapting)
        else:
            everything = {"params": list(network.parameters()), "lr": plan.rate}
            self._fit(stage, Writing(network.train(), Inputs(network, images, None), None), [everything], rounds)
        if accelerator.is_main_process:
            save_stage(network, path)
            for checkpoint in self._out.glob(f"stage{stage + 1}-*"):
                checkpoint.unlink()
        accelerator.wait_for_everyone()

    def _adapt(self, stage: int, network: FusedT5, rounds: _Rounds, images: FeatureStore | None, how: Adapting) -> None:
        network.requires_grad_(False).eval()
        with self._accelerator.main_process_first():
            inputs = Inputs(network, images, self._text_features(network, list(chain(*rounds))))
        sample = _spread(rounds[0], _TEXT_SAMPLES)
        text, mask = inputs.text(sample, options_only=True)
        pictured = _spread([example for example in rounds[0] if example.image], _PICTURE_SAMPLES)
        patches = [some.float() for some in inputs.patches(pictured) if some is not None]
        network.places = places_for(patches[0]) if how.places and patches and stage == 0 else None
        seen = torch.cat(list(map(network.placed, patches))) if patches else None
        network.fusion = fusion = WhitenedFusion(text[mask].cpu(), seen)
        marking = Marking(network, inputs, fusion.scale)
        marked = [*fusion.parameters(), *marking.marker.parameters()]
        groups = [{"params": marked, "lr": how.fusion_rate, "weight_decay": 0.1}]
        self._fit(stage, marking, groups, rounds, how.warm_up[stage])

        layers = ("(encoder|decoder)" if how.encoder else "decoder") + _LAYERS
        inject_adapter_in_model(LoraConfig(r=how.rank, lora_alpha=2 * how.rank, target_modules=layers), network.t5)
        if how.encoder:
            inputs = Inputs(network, images, None)
        groups = [{"params": marked, "lr": how.fusion_rate / 4}]
        # The whitening magnifies what the encoder changes.
        for part, rate in ((network.t5.decoder, self._plan.rate), (network.t5.encoder, self._plan.rate / 2)):
            if adapters := [weight for weight in part.parameters() if weight.requires_grad]:
                groups.append({"params": adapters, "lr": rate})
        self._fit(stage, Writing(network, inputs, marking), groups, rounds)
        network.fusion = fusion.as_fusion()
        network.marker = marking.marker.weight[0].detach() / fusion.scale if stage == 0 else None

    def _fit(
        self, stage: int, objective: Marking | Writing, groups: list[dict], rounds: _Rounds, warm_up: int = 0
    ) -> None:
        plan, name = self._plan, "marking" if warm_up else "writing"
        epochs, title = islice(cycle(rounds), warm_up or plan.epochs[stage]), f"Stage {stage + 1}, {name}"
        batches = shuffled_batches(epochs, objective.length, 2 * plan.batch if warm_up else plan.batch, plan.seed)
        phase = Phase(title, objective, groups, self._out / f"stage{stage + 1}-{name}.checkpoint")
        self.trained.losses[title] = fit(phase, batches, self._accelerator, self._report)

    def _rounds(self, stage: int, keys: Sequence[str | None], tokenizer: Any) -> _Rounds:
        how, chosen = self._plan.adapting, list(range(len(self._questions)))
        if how and stage == 1:
            chosen = random.Random(self._plan.seed).sample(chosen, min(len(chosen), how.second_questions))
        rounds = []
        for turn in range(how.option_orders if how and stage == 0 else 1):
            questions = [reordered(self._questions[at], turn) for at in chosen]
            examples = examples_for(stage, self._plan, questions, [keys[at] for at in chosen], tokenizer)
            rounds.append([example for example in examples if example.fits])
        if not all(rounds):
            raise InputError(f"Every question or solution is longer than {MOST_TOKENS} tokens.")
        if left_out := len(chosen) - len(rounds[0]):
            self.trained.warnings.append(f"Stage {stage + 1} left out {left_out:,} of over {MOST_TOKENS} tokens.")
        return rounds

    def _image_features(self, keys: Sequence[str | None]) -> FeatureStore | None:
        vision = self._plan.design.vision
        if vision is None:
            return None
        if not any(keys):
            raise InputError("None of these questions has an image. Train with --no-vision.")
        encoder = VisionEncoder(vision, self._accelerator.device.type)
        store = FeatureStore(f"{vision} {hub.version(vision.model)}")

        def encode(questions: Sequence[Question]) -> list[torch.Tensor]:
            encoder.load(self._report)
            with self._accelerator.autocast():
                return encoder.encode([decoded(image.data) for image in map(picture_of, questions) if image])

        pictured = {key: question for key, question in zip(keys, self._questions, strict=True) if key}
        store.fill(pictured, encode, "Encoding the images", self._report)
        return store

    def _text_features(self, network: FusedT5, examples: list[Example]) -> FeatureStore:
        def encode(prompts: Sequence[torch.Tensor]) -> list[torch.Tensor]:
            with self._accelerator.autocast():
                states, mask = network.read([prompt.to(network.t5.device) for prompt in prompts])
            return [row[present] for row, present in zip(states, mask, strict=True)]

        name = self._plan.design.text_model
        store, by_length = FeatureStore(f"{name} {hub.version(name)}"), sorted(examples, key=lambda e: len(e.prompt))
        store.fill({digest(e.text): e.prompt for e in by_length}, encode, "Reading the prompts", self._report)
        return store
