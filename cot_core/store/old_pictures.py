"""Read the pictures and the runs on pictures of the releases up to commit 11b55b0.

Those kept a picture beside its question, and an engine's work in types of its own. Both become ordinary runs.
"""

import random
from dataclasses import dataclass, replace
from typing import Any

from cot_core.methods.method import Solution
from cot_core.methods.views import Stages
from cot_core.models.catalog import ModelSpec
from cot_core.models.fusion.model import FUSION_MODEL, FUSION_PREFIX
from cot_core.models.protocol import Attention, FusionDetails, Origin, Reply, Request
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.pictures import with_stand_ins
from cot_core.prompts.prompt import Prompt, PromptStyle
from cot_core.questions.question import LETTERS, Image, Question
from cot_core.runs.engines import engine_variant, picture_run
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import WAYS, Variant

Fields = dict[str, Any]
_TRAINED = ("fusion", "text-only")
_SHIPPED = {f"{FUSION_MODEL}-{engine}": FUSION_MODEL for engine in _TRAINED}


@dataclass(frozen=True)
class Caption:
    text: str


@dataclass(frozen=True)
class Illustration:
    image: bytes | None
    context: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Problem:
    question: str
    choices: tuple[str, ...] = ()
    context: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Item:
    id: str
    asked: Problem
    answer: int
    solution: str = ""


@dataclass(frozen=True)
class Rationale:
    text: str
    prompt: str
    cut_off: bool
    seconds: float
    attention: Attention | None = None
    origin: Origin = "live"
    warning: str = ""


@dataclass(frozen=True)
class Verdict:
    answer: str | None
    probabilities: tuple[float, ...]
    prompt: str
    seconds: float
    origin: Origin = "live"


@dataclass(frozen=True)
class Side:
    """One engine's work. It has no `rationale` if the user wrote its `text`."""

    engine: str
    model: str = ""
    text: str = ""
    rationale: Rationale | None = None
    verdict: Verdict | None = None
    error: str = ""


@dataclass(frozen=True)
class Picture:
    id: str
    title: str
    image: bytes | None
    item: Item | None = None
    asked: Problem | None = None
    sides: tuple[Side, ...] = ()


def variant_fields(given: Fields) -> Fields:
    """A variant with an `engine` had the way to show the picture as its method."""
    if not (engine := given.pop("-engine", None)):
        return given
    variant, pictures = _variant(engine, given["model"]), WAYS[given["method"]]
    if variant.prompt.pictures != "own" and pictures in ("own", "other"):
        pictures = variant.prompt.pictures
    return given | {"method": variant.method, "model": variant.model, "prompt": PromptStyle(pictures=pictures)}


def spec_fields(given: Fields) -> Fields:
    if not (illustrations := given.pop("-illustrations", None)):
        return given
    questions = tuple(
        replace(question, context=each.context, images=(Image(each.image, each.caption),) if each.image else ())
        for question, each in zip(given["questions"].questions, illustrations, strict=True)
    )
    return given | {"questions": replace(given["questions"], questions=questions)}


def solution_fields(given: Fields) -> Fields:
    """A caption waits in the prompts' instructions, until `with_pictures` knows the question."""
    if not isinstance(caption := given.get("view"), Caption):
        return given
    calls = tuple(
        replace(call, prompt=replace(call.prompt, instructions=caption.text)) for call in given["chain"].calls
    )
    return given | {"chain": replace(given["chain"], calls=calls), "view": None}


def material_fields(given: Fields) -> Fields:
    picture = given.pop("-picture", None)
    return given | {"run": picture} if picture else given


def pack_fields(given: Fields) -> Fields:
    """Only a shipped pack had single pictures, for a shipped lesson that now has a run."""
    return given | {"-pictures": None}


def lesson_fields(given: Fields) -> Fields:
    """A lesson on one picture had no arms, and showed every engine."""
    run = getattr(given.get("material"), "run", None)
    if given.get("arms") or not run or run.kind != "picture":
        return given
    return given | {"arms": {variant.name: variant.title for variant in run.spec.variants}}


def with_pictures(run: Run) -> Run:
    """Give the prompts of an old run on pictures their parts. Its calls are the ones that have no limit on tokens."""
    if not run.spec.questions.has_images:
        return run
    old = [(name, key, answer) for name, key, answer in run.results if not answer.calls[0].request.max_tokens]
    old = [(name, key, answer) for name, key, answer in old if not answer.calls[0].prompt.asked]
    return (
        run.with_results([(name, key, _with_parts(answer, run, name, key)) for name, key, answer in old])
        if old
        else run
    )


def _with_parts(answer: Answer, run: Run, name: str, key: str) -> Answer:
    question, pictures, (first, *rest) = run.spec.asked[key], run.spec.variant(name).prompt.pictures, answer.calls
    stand_in: Image | str | None = None if pictures == "own" else first.prompt.instructions
    if pictures == "other":
        others = [image for each in run.spec.questions.questions for image in each.images]
        others = [image for image in others if image.tag not in question.wording]
        stand_in = random.Random(f"{run.spec.seed} {run.spec.positions[key]}").choice(others) if others else ""
    prompt, rationale = _prompt(question, stand_in), first.reply.text
    prompts = [prompt, *[replace(prompt, rationale=rationale, answer_trigger="Answer:")] * len(rest)]
    calls = tuple(
        Call(call.request, replace(call.reply, model=_SHIPPED.get(call.reply.model, call.reply.model)), parts)
        for call, parts in zip(answer.calls, prompts, strict=True)
    )
    chain = replace(answer.solution.chain, calls=calls)
    return replace(answer, solution=replace(answer.solution, chain=chain, output=rationale))


def as_run(picture: Picture) -> Run:
    asked, known = picture.asked or Problem(""), picture.item
    images = (Image(picture.image, asked.caption),) if picture.image else ()
    question = Question("typed", asked.question, "choice" if asked.choices else "text", asked.choices)
    question = replace(question, context=asked.context, images=images)
    if known and (asked.question, asked.choices) == (known.asked.question, known.asked.choices):
        gold = LETTERS[: len(asked.choices)][known.answer]
        question = replace(question, id=known.id, gold=gold, rationale=known.solution or None)
    sides = picture.sides or (Side("vlm"),)
    variants = [_variant(side.engine, ModelSpec(side.model) if side.model else None) for side in sides]
    run = replace(picture_run(picture.title, question, variants), id=picture.id)
    answered = ((variant, side) for variant, side in zip(variants, sides, strict=True) if side.text)
    return run.with_results([(each.name, question.id, _answer(side, question, each)) for each, side in answered])


def _variant(engine: str, model: ModelSpec | None) -> Variant:
    if engine not in _TRAINED:
        return engine_variant(engine, model)
    name = FUSION_MODEL if not model or model.name in _SHIPPED else FUSION_PREFIX + model.name
    return replace(engine_variant(engine), model=ModelSpec(name))


def _prompt(question: Question, stand_in: Image | str | None) -> Prompt:
    prompt = Prompt(question.wording, images=question.images, asked=question.without_gold())
    return prompt if stand_in is None else with_stand_ins(prompt, {each.tag: stand_in for each in question.images})


def _answer(side: Side, question: Question, variant: Variant) -> Answer:
    prompt, calls = _prompt(question, None if variant.prompt.pictures == "own" else ""), []
    model, verdict = _SHIPPED.get(side.model, side.model), side.verdict
    if written := side.rationale:
        details = FusionDetails(written.prompt, written.attention, written.warning) if side.engine in _TRAINED else None
        reply = Reply(written.text, "length" if written.cut_off else "stop", model, fusion=details)
        calls.append(
            Call(Request(written.prompt, 0), replace(reply, seconds=written.seconds, origin=written.origin), prompt)
        )
    if verdict or not written:
        verdict = verdict or Verdict(None, (), "", 0.0, "saved")
        reply = Reply(verdict.answer or "", "stop", model, seconds=verdict.seconds, origin=verdict.origin)
        calls.append(
            Call(Request(verdict.prompt, 0), reply, replace(prompt, rationale=side.text, answer_trigger="Answer:"))
        )
    view = Stages(verdict.probabilities) if verdict and verdict.probabilities else None
    return Answer(
        question, Solution(Chain(tuple(calls), verdict.answer if verdict else None, ""), view=view, output=side.text)
    )
