"""The commands of Multimodal-CoT."""

from argparse import Namespace
from pathlib import Path

import cot_core
from cot_core import InputError, ModelSpec
from cot_core.api import runs as api
from cot_core.loading import heavy_imports
from cot_core.models.stored import StoredModel
from cot_core.multimodal.engines import choose_engine
from cot_core.multimodal.picture_sets import drawn_set, read_pictures
from cot_core.multimodal.scienceqa import Folder
from cot_core.multimodal.stages import Engine
from cot_core.questions.question import LETTERS
from cot_core.runs.picture_runs import picture_spec
from cot_core.runs.scienceqa_scores import evaluate, with_shuffled_images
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
        model=(model := _model(arguments)),
        report=terminal.progress,
    )
    _warn_if_unused(model, sight.engine, sight.model, terminal)
    if sight.warning:
        terminal.warn(sight.warning)
    options = dict(zip(LETTERS, filter(str.strip, arguments.choice), strict=False))
    answer = f"({sight.answer}) {options[sight.answer]}" if sight.answer in options else sight.answer or "none found"
    return Result(vars(sight), f"Rationale: {sight.rationale}\nAnswer: {answer}\n({sight.engine}: {sight.model})")


def see_eval(arguments: Namespace, terminal: Terminal) -> Result:
    """Score an engine on a folder in ScienceQA's layout."""
    engine = _engine(arguments, terminal)
    items = _folder(arguments.folder, terminal).items(arguments.split, arguments.limit)
    if arguments.shuffle_images:
        items = with_shuffled_images(items, arguments.seed)
    found = evaluate(engine, items, terminal.progress)
    unanswered = sum(row.answer is None for row in found.rows)
    document = {
        **_rate(found.accuracy),
        "engine": engine.name,
        "model": engine.model,
        "no_answer": unanswered,
        "cut_off": found.cut_off,
        "rouge_l": found.rouge_l,
        "calibration_error": found.calibration_error,
        "slices": {name: _rate(rate) for name, rate in found.slices.items()},
        "rows": [
            {
                "id": row.item.id,
                "rationale": row.rationale,
                "answer": row.answer,
                "probabilities": row.probabilities,
                "gold": LETTERS[row.item.answer],
                "correct": row.correct,
            }
            for row in found.rows
        ],
    }
    lost = f"no answer found for {unanswered}, {found.cut_off} cut off"
    lines = [f"{engine.name} ({engine.model}) on {arguments.split}; {lost}"]
    for name, rate in {"All": found.accuracy, **found.slices}.items():
        low, high = rate.interval
        lines.append(f"{name:6}{rate.value:7.1%}  ({low:.1%} to {high:.1%})  {rate.right} of {rate.total}")
    if found.rouge_l is not None:
        lines.append(f"RougeL of the rationales against the solutions: {found.rouge_l:.1%}")
    if found.calibration_error is not None:
        lines.append(f"Expected calibration error: {found.calibration_error:.3f}")
    return Result(document, "\n".join(lines))


def see_run(arguments: Namespace, terminal: Terminal) -> Result:
    """Run an engine with the pictures, without them, with captions and with other pictures, and store the run."""
    engine, ways = _engine(arguments, terminal), arguments.ways.lower().replace(",", " ").split()
    terminal.progress("Reading the pictures")
    is_sample = arguments.path == "sample:drawn"
    pictures = drawn_set() if is_sample else read_pictures(Path(arguments.path), arguments.split, arguments.limit)
    for warning in pictures.questions.warnings:
        terminal.warn(warning)
    host = settings_of(arguments).spec
    model = host if host.name == engine.model else ModelSpec(engine.model)
    if not ways:
        raise InputError("Name at least one way to show the pictures.")
    spec = picture_spec(pictures, engine.name, model, list(dict.fromkeys(ways)), arguments.limit)
    open_model = api.opener(
        {host.base_url: settings_of(arguments).api_key} if host.base_url else {}, not arguments.no_cache
    )
    return carried_out(new_run(spec, f"{pictures.questions.name}, by {model.title}", arguments), open_model, terminal)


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
    items = plan.items_in(folders)
    out = arguments.out or plan.usual_folder(items)
    with heavy_imports():
        from cot_core.training.stages import train_stages

    trained = train_stages(plan, items, out, terminal.progress, plan.held_out_in(folders[0]))
    if trained is None:  # another process of the same launch reports
        return None
    for warning in trained.warnings:
        terminal.warn(warning)
    text = f"Trained on {trained.questions:,} questions. Use it with `see` or `see-eval` and --weights {out}"
    return Result({"folder": str(out), "questions": trained.questions, "losses": trained.losses}, text)


def _model(arguments: Namespace) -> StoredModel | None:
    """The host's usual model is a language model, so only one that the flags name is shown a picture."""
    is_meant = arguments.engine == "caption" or arguments.model or arguments.base_url
    return settings_of(arguments).open() if is_meant else None


def _engine(arguments: Namespace, terminal: Terminal) -> Engine:
    engine = choose_engine(arguments.engine, arguments.weights, model := _model(arguments))
    _warn_if_unused(model, engine.name, engine.model, terminal)
    return engine


def _warn_if_unused(given: StoredModel | None, engine: str, used: str, terminal: Terminal) -> None:
    if given and engine == "vlm" and given.name != used:
        terminal.warn(f"{given.name} reads no images, so {used} answers. --engine caption would use it.")


def _rate(rate: Rate) -> dict[str, object]:
    return {"n": rate.total, "accuracy": rate.value, "interval": rate.interval}


def _folder(path: Path, terminal: Terminal) -> Folder:
    folder = Folder(path)
    for warning in folder.warnings:
        terminal.warn(warning)
    return folder
