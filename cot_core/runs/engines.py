"""The named ways to ask about a picture, each as a variant."""

import os
from collections.abc import Iterable
from dataclasses import replace

from cot_core.errors import InputError
from cot_core.models.catalog import ModelSpec
from cot_core.models.fusion.model import FUSION_MODEL, FUSION_PREFIX
from cot_core.models.protocol import Model, sight_of
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.prompts.prompt import PromptStyle
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.run import Run
from cot_core.runs.spec import WAYS, RunSpec, Variant

ENGINES = {
    "vlm": "A vision-language model",
    "fusion": "The paper's model",
    "text-only": "The paper's model, without the picture",
    "caption": "The language model, with a caption",
}


def hosts_weights() -> str | None:
    return os.environ.get("COT_LAB_WEIGHTS") or None


def usual_engine(weights: object = None, *, has_options: bool = True) -> str:
    """`vlm` takes any picture. Trained weights are for `fusion`, which needs options."""
    return "fusion" if weights or (hosts_weights() and has_options) else "vlm"


def engine_variant(engine: str, model: ModelSpec | None = None, weights: str | None = None) -> Variant:
    """`model` is the vision model of `vlm`, or the language model of `caption`. `weights` are for the other two."""
    if engine not in ENGINES:
        raise InputError(f"There is no engine “{engine}”. The engines are: {', '.join(ENGINES)}.")
    if engine in ("fusion", "text-only"):
        weights = weights or (hosts_weights() if engine == "fusion" else None)
        style = PromptStyle(pictures="own" if engine == "fusion" else "none")
        return Variant(
            ENGINES[engine], "two-stage", ModelSpec(FUSION_PREFIX + weights if weights else FUSION_MODEL), style
        )
    if weights:
        raise InputError(f"Trained weights are for the fusion and text-only engines, not for {engine}.")
    if engine == "caption":
        return Variant(ENGINES[engine], "zero-shot-cot", model or ModelSpec(), PromptStyle(pictures="caption"))
    return Variant(ENGINES[engine], "two-stage", model or ModelSpec(VISION_MODEL))


def engine_at_work(engine: str, model: Model) -> str:
    """Weights that were trained without vision make `fusion` the same as `text-only`."""
    return "text-only" if engine == "fusion" and (sight := sight_of(model)) and sight.is_ablated else engine


def in_ways(variant: Variant, images: int, ways: Iterable[str] = WAYS) -> list[Variant]:
    """With the picture, with a caption, without it, and with another of so many `images`."""
    if unknown := [way for way in ways if way not in WAYS]:
        raise InputError(f"There is no way “{unknown[0]}” to show a picture. The ways are: {', '.join(WAYS)}.")
    styles = {way: replace(variant.prompt, pictures=WAYS[way]) for way in ways if WAYS[way] != "other" or images > 1}
    if variant.prompt.pictures != "own":  # it never sees a picture, so it gets what it takes in that one's place
        styles = {
            way: variant.prompt if way == "with-picture" else style
            for way, style in styles.items()
            if way != "other-picture"
        }
    return [replace(variant, name=way, prompt=style) for way, style in styles.items()]


def picture_run(title: str, question: Question, variants: Iterable[Variant], others: QuestionSet | None = None) -> Run:
    """One question about a picture. A variant that is shown another picture takes it from `others`."""
    return Run(RunSpec(QuestionSet(title, (question,)), others, list(variants), encoder="english"), title, "picture")
