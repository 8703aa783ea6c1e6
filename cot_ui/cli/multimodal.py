"""The commands of Multimodal-CoT."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import cot_core
from cot_core import InputError, QuestionSet, RunSpec, Variant
from cot_core.api.runs import finish, opener
from cot_core.loading import heavy_imports
from cot_core.models.fusion.model import FUSION_PREFIX
from cot_core.models.stored import StoredModel
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.questions.question import LETTERS
from cot_core.questions.scienceqa import Folder
from cot_core.runs import scienceqa_scores as scores
from cot_core.runs.engines import engine_at_work, engine_variant, in_ways, usual_engine
from cot_core.runs.execution import OpenModel, execute
from cot_core.runs.run import Run
from cot_core.runs.statistics import Rate
from cot_core.training.plan import make_plan
from cot_ui.cli.choices import settings_of
from cot_ui.cli.runs import carried_out, new_run
from cot_ui.cli.terminal import Result, Terminal


def see(arguments: Namespace, terminal: Terminal) -> Result:
    """Write a rationale about an image, and infer the answer from it."""
    sight = cot_core.see(
        arguments.image,
        arguments.question,
        arguments.choice,
        context=arguments.context,
        engine=arguments.engine,
        rationale=arguments.rationale,
        weights=arguments.weights,
        model=_named_model(arguments, terminal),
        report=terminal.progress,
        cache=not arguments.no_cache,
    )
    if sight.warning:
        terminal.warn(sight.warning)
    options = dict(zip(LETTERS, filter(str.strip, arguments.choice), strict=False))
    answer = f"({sight.answer}) {options[sight.answer]}" if sight.answer in options else sight.answer or "none found"
    return Result(vars(sight), f"Rationale: {sight.rationale}\nAnswer: {answer}\n({sight.engine}: {sight.model})")


def see_eval(arguments: Namespace, terminal: Terminal) -> Result:
    """Score an engine on a folder in ScienceQA's layout."""
    folder, (engine, variant) = _folder(arguments.folder, terminal), _engine(arguments, terminal)
    questions = QuestionSet(arguments.split, tuple(folder.questions(arguments.split, arguments.limit)))
    if arguments.shuffle_images and variant.prompt.pictures == "own":
        variant = replace(variant, prompt=replace(variant.prompt, pictures="other"))
    elif arguments.shuffle_images:
        raise InputError(f"The {engine} engine is shown no image, so there is none to shuffle.")
    run = Run(RunSpec(questions, None, [variant], seed=arguments.seed, encoder="english"), kind="picture")
    found = finish(execute(run, _opener(arguments)), terminal.progress, strict=True).comparison
    answers, failed = [each for each in found.answers(variant.name) if not each.error], found.failed(variant.name)
    for cause, count in found.failures().items():
        terminal.warn(f"{count:,} failed, and are left out of the figures: {cause}")
    engine = engine_at_work(engine, variant.model.open())
    model, slices = variant.model.name.removeprefix(FUSION_PREFIX), scores.slices_of(answers, folder)
    unanswered, cut_off = sum(each.answer is None for each in answers), len(found.cut_off(variant.name))
    rouge_l, calibration_error = scores.mean_rouge_l(answers), scores.calibration_error_of(answers)
    document = {
        **_rate(found.accuracy(variant.name)),
        "engine": engine,
        "model": model,
        "no_answer": unanswered,
        "cut_off": cut_off,
        "failed": failed,
        "rouge_l": rouge_l,
        "calibration_error": calibration_error,
        "slices": {name: _rate(rate) for name, rate in slices.items()},
        "rows": [
            {
                "id": each.question.id,
                "rationale": each.rationale,
                "answer": each.answer,
                "probabilities": scores.probabilities_of(each),
                "gold": each.question.gold,
                "correct": each.correct,
            }
            for each in answers
        ],
    }
    lines = [f"{engine} ({model}) on {arguments.split}; no answer found for {unanswered}, {cut_off} cut off"]
    for name, rate in {"All": found.accuracy(variant.name), **slices}.items():
        low, high = rate.interval
        lines.append(f"{name:6}{rate.value:7.1%}  ({low:.1%} to {high:.1%})  {rate.right} of {rate.total}")
    if rouge_l is not None:
        lines.append(f"RougeL of the rationales against the solutions: {rouge_l:.1%}")
    if calibration_error is not None:
        lines.append(f"Expected calibration error: {calibration_error:.3f}")
    return Result(document, "\n".join(lines))


def see_run(arguments: Namespace, terminal: Terminal) -> Result:
    """Run an engine with the pictures, without them, with captions and with other pictures, and store the run."""
    (_, variant), ways = _engine(arguments, terminal), arguments.ways.lower().replace(",", " ").split()
    if not ways:
        raise InputError("Name at least one way to show the pictures.")
    terminal.progress("Reading the pictures")
    if arguments.path == "sample:drawn":
        questions = cot_core.load_sample("drawn")
    else:
        questions = cot_core.read_questions(arguments.path, split=arguments.split, limit=arguments.limit)
    if not questions.has_images:
        raise InputError(f"{questions.name} has no pictures. A sheet needs a column “picture” with their files' names.")
    for warning in questions.warnings:
        terminal.warn(warning)
    spec = RunSpec(questions, None, in_ways(variant, len(questions.images), ways), arguments.limit)
    return carried_out(
        new_run(spec, f"{questions.name}, by {variant.model.title}", arguments), _opener(arguments), terminal
    )


def train(arguments: Namespace, terminal: Terminal) -> Result | None:
    """Train the fusion model on a folder in ScienceQA's layout."""
    named = ("text_model", "vision_model", "epochs", "batch", "seed", "limit")
    plan = make_plan(
        arguments.preset,
        arguments.split or ["train"],
        vision=not (arguments.no_vision or arguments.captions),
        captions=arguments.captions,
        order=arguments.one_stage or "two-stage",
        **{name: getattr(arguments, name) for name in named},
    )
    folders = [_folder(path, terminal) for path in (arguments.folder, *arguments.also)]
    questions = plan.questions_in(folders)
    out = arguments.out or plan.usual_folder(questions)
    with heavy_imports():
        from cot_core.training.stages import train_stages

    trained = train_stages(plan, questions, out, terminal.progress, plan.held_out_in(folders[0]))
    if trained is None:  # another process of the same launch reports
        return None
    for warning in trained.warnings:
        terminal.warn(warning)
    text = f"Trained on {trained.questions:,} questions. Use it with `see` or `see-eval` and --weights {out}"
    return Result({"folder": str(out), "questions": trained.questions, "losses": trained.losses}, text)


def _named_model(arguments: Namespace, terminal: Terminal) -> StoredModel | None:
    """The host's usual model is a language model, so only one that the flags name is shown a picture."""
    if arguments.engine == "caption":
        return settings_of(arguments).open()
    if not (arguments.model or arguments.base_url) or (arguments.engine or usual_engine(arguments.weights)) != "vlm":
        return None
    if not (model := settings_of(arguments).open()).sight:
        terminal.warn(f"{model.name} reads no images, so {VISION_MODEL} answers. --engine caption would use it.")
    return model if model.sight else None


def _engine(arguments: Namespace, terminal: Terminal) -> tuple[str, Variant]:
    engine, named = arguments.engine or usual_engine(arguments.weights), _named_model(arguments, terminal)
    return engine, engine_variant(engine, settings_of(arguments).spec if named else None, arguments.weights)


def _opener(arguments: Namespace) -> OpenModel:
    host = settings_of(arguments)
    return opener({host.base_url: host.api_key} if host.base_url else {}, host.reuse)


def _rate(rate: Rate) -> dict[str, object]:
    return {"n": rate.total, "accuracy": rate.value, "interval": rate.interval}


def _folder(path: Path, terminal: Terminal) -> Folder:
    folder = Folder(path)
    for warning in folder.warnings:
        terminal.warn(warning)
    return folder
