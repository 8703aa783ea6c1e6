"""Runs on pictures: one engine with the picture, without it, with a caption, and with another picture."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Event as Flag

from cot_core.answers.reading import read_answer
from cot_core.background import reports_of
from cot_core.errors import LabError, ModelError
from cot_core.methods.method import Solution
from cot_core.methods.views import Caption
from cot_core.models.catalog import ModelSpec
from cot_core.models.hub import Report
from cot_core.models.protocol import Finish, Model, Reply, Request
from cot_core.multimodal.engines import engine_of, shipped_vlm
from cot_core.multimodal.picture_sets import PictureSet
from cot_core.multimodal.stages import Engine, Problem, Rationale, Verdict
from cot_core.multimodal.ways import WAYS, Illustration
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Prompt
from cot_core.questions.images import decoded
from cot_core.questions.question import LETTERS, Question
from cot_core.runs.results import Answer, Row
from cot_core.runs.run import Result, Run
from cot_core.runs.spec import RunSpec, Variant

PICTURE_RUN = "pictures"  # the one that ships, and its pack
_AT_ONCE = 8
_YES_NO = ("yes", "no")


def picture_spec(
    pictures: PictureSet, engine: str, model: ModelSpec, ways: Sequence[str] = tuple(WAYS), limit: int | None = None
) -> RunSpec:
    """With only one picture, there is no other to show."""
    has_others = len({each.image for each in pictures.illustrations} - {None}) > 1
    usable = [way for way in ways if has_others or way != "other-picture"]
    variants = [Variant(way, way, model, engine=engine) for way in usable]
    return RunSpec(pictures.questions, None, variants, limit, illustrations=pictures.illustrations)


def shown_to(spec: RunSpec, variant: Variant, key: str) -> Illustration:
    """What a variant gets with a question. A caption in the picture's place is not in it."""
    own = spec.illustration_of(key)
    if variant.method == "with-picture" or own.image is None:
        return own
    if variant.method != "other-picture":
        return Illustration(None, own.context)
    others = [each for each in spec.illustrations if each.image not in (None, own.image)] or [Illustration(None)]
    return replace(random.Random(f"{spec.seed} {spec.positions[key]}").choice(others), context=own.context)


def cases_of(run: Run) -> tuple[list[str], int]:
    """The answered questions, and how many come first because they are right with the picture and wrong without."""

    def is_mended(row: Row) -> bool:
        marks = {run.spec.variant(name).method: answer.correct for name, answer in row.answers.items()}
        return (marks.get("with-picture"), marks.get("no-picture")) == (True, False)

    rows = sorted(run.comparison.rows, key=is_mended, reverse=True)
    return [row.key for row in rows], sum(map(is_mended, rows))


def answer_missing(
    run: Run, tasks: Sequence[tuple[str, str]], open_model: Callable[[ModelSpec], Model], stop: Flag | None
) -> Iterator[str | list[Result] | LabError]:
    """What is going on, and new answers. An error comes last, if a model can answer nothing at all."""
    spec, wanted, keys = run.spec, set(tasks), list(run.spec.asked)
    engines = {variant.name: engine_of(variant.engine, variant.model, open_model) for variant in spec.variants}
    for start in range(0, len(keys), _AT_ONCE):
        for variant in spec.variants:
            if not (batch := [key for key in keys[start : start + _AT_ONCE] if (variant.name, key) in wanted]):
                continue
            for event in reports_of(partial(_answer, spec, variant, engines[variant.name], batch), stop):
                yield from [event] if isinstance(event, str) else filter(None, event)
                if not isinstance(event, str) and event[1]:
                    return
            if stop and stop.is_set():
                return


def _answer(
    spec: RunSpec, variant: Variant, engine: Engine, keys: list[str], report: Report
) -> tuple[list[Result], LabError | None]:
    """One question's failure is not the others'."""
    errors: list[LabError] = []

    def attempt(some: list[str]) -> list[Solution]:
        try:
            return _solve(spec, variant, engine, some, report)
        except LabError as error:
            if some[1:]:
                return [solution for key in some for solution in attempt([key])]
            errors.append(error)
            wording = spec.asked[some[0]].wording
            call = Call(Request(wording, 0), Reply.failure(engine.model, str(error)), Prompt(wording))
            return [Solution(Chain((call,), None, ""))]

    results = [
        (variant.name, key, Answer(spec.asked[key], solution))
        for key, solution in zip(keys, attempt(keys), strict=True)
    ]
    is_outage = len(errors) == _AT_ONCE and all(isinstance(error, ModelError) for error in errors)
    return results, errors[0] if is_outage else None


def _solve(spec: RunSpec, variant: Variant, engine: Engine, keys: list[str], report: Report) -> list[Solution]:
    shown = {key: shown_to(spec, variant, key) for key in keys}
    captions = _captions(spec, keys, report) if variant.method == "caption" else {}
    problems = []
    for key, given in shown.items():
        question = spec.asked[key]
        context = " ".join(filter(None, [captions.get(key), given.context]))
        image, choices = decoded(given.image) if given.image else None, _options_of(question)
        problems.append(Problem.checked(image, question.text, choices, context, given.caption if image else ""))
    return [
        Solution(
            _chain(spec.asked[key], engine.model, *found), view=Caption(captions[key]) if key in captions else None
        )
        for key, found in zip(keys, engine.solve(problems, report), strict=True)
    ]


def _captions(spec: RunSpec, keys: list[str], report: Report) -> dict[str, str]:
    """The set's own, or else the shipped vision model's. It is written without seeing the question."""
    own = {key: spec.illustration_of(key) for key in keys}
    images = {key: decoded(each.image) for key, each in own.items() if each.image and not each.caption}
    written = dict(zip(images, shipped_vlm().captions(list(images.values()), report), strict=True))
    return {key: each.caption for key, each in own.items() if each.caption} | written


def _options_of(question: Question) -> tuple[str, ...]:
    return _YES_NO if question.answer_type == "yes_no" else question.choices


def _chain(question: Question, model: str, rationale: Rationale, verdict: Verdict) -> Chain:
    answer = verdict.answer
    if answer and question.answer_type == "yes_no":
        answer = _YES_NO[LETTERS.index(answer)]
    elif answer and question.answer_type == "number":
        answer = read_answer(answer, question, after_trigger=True).answer
    finish: Finish = "length" if rationale.cut_off else "stop"
    first = Reply(rationale.text, finish, model, seconds=rationale.seconds, origin=rationale.origin)
    second = Reply(verdict.answer or "", "stop", model, seconds=verdict.seconds, origin=verdict.origin)
    calls = (
        Call(Request(rationale.prompt, 0), first, Prompt(question.wording)),
        Call(Request(verdict.prompt, 0), second, Prompt(question.wording, answer_trigger="Answer:")),
    )
    return Chain(calls, answer, "")
