"""The commands that run language models."""

from argparse import Namespace
from dataclasses import replace

import cot_core
from cot_core import InputError, QuestionSet, Rules
from cot_core.experiments import recording
from cot_core.methods.registry import all_methods
from cot_core.models.protocol import Model
from cot_ui.cli import documents
from cot_ui.cli.reading import json_objects, open_questions
from cot_ui.cli.terminal import Result, Terminal
from cot_ui.settings import ModelSettings


def serve(arguments: Namespace, terminal: Terminal) -> None:
    from cot_ui.web.server import launch

    launch(settings_of(arguments), arguments.host, arguments.port, open_browser=arguments.open)


def demos(arguments: Namespace, terminal: Terminal) -> Result:
    """Choose Auto-CoT's demonstrations."""
    questions, model = open_questions(arguments, terminal), settings_of(arguments).open()
    found = cot_core.build_demos(
        questions,
        model,
        k=arguments.k,
        seed=arguments.seed,
        rules=_rules(arguments, questions, model),
        accept_best=arguments.accept_best,
        report=terminal.progress,
    )
    if len(found.selections) < arguments.k:
        terminal.warn(f"There are too few distinct questions for k = {arguments.k}, so k is {len(found.selections)}.")
    for selection in found.selections:
        if selection.overruled or not selection.demo:
            remedy = "Its best candidate was taken." if selection.demo else "--accept-best takes its best candidate."
            terminal.warn(f"No candidate of cluster {selection.cluster} passes the rules. {remedy}")
    if arguments.export:
        try:
            found.save(arguments.export)
        except OSError as error:
            raise InputError(f"Cannot write {arguments.export}: {error.strerror}.") from error
    return documents.of_demos(found, model.name)


def compare(arguments: Namespace, terminal: Terminal) -> Result:
    """Answer questions by several methods, and compare them."""
    questions, model = open_questions(arguments, terminal), settings_of(arguments).open()
    comparison = cot_core.compare(
        questions,
        arguments.methods.split(","),
        model,
        limit=arguments.limit,
        shuffle=arguments.shuffle,
        k=arguments.k,
        seed=arguments.seed,
        rules=_rules(arguments, questions, model),
        demos=arguments.demos,
        report=terminal.progress,
    )
    answers = [answer for row in comparison.rows for answer in row.answers.values()]
    if failed := [answer.error for answer in answers if answer.error]:
        terminal.warn(f"{len(failed)} of {len(answers)} answers failed, and count as wrong. The first: {failed[0]}")
    if "auto" in comparison.methods and not arguments.demos:
        fewest = min(len(row.answers["auto"].demos) for row in comparison.rows)
        if fewest < arguments.k:
            terminal.warn(f"Auto-CoT had as few as {fewest} of {arguments.k} demonstrations; `cot-lab demos` says why.")
    return documents.of_comparison(comparison)


def generate(arguments: Namespace, terminal: Terminal) -> Result:
    """Continue prompts as raw text, greedily."""
    prompts = [item["prompt"] for item in json_objects(arguments.file, "prompt")]
    if unusable := [number for number, prompt in enumerate(prompts, 1) if not isinstance(prompt, str) or not prompt]:
        raise InputError(f"{arguments.file.name}: the prompt of item {unusable[0]} is empty or not a text.")
    model = settings_of(arguments).open()
    made = cot_core.generate(prompts, model, max_tokens=arguments.max_tokens or 256, report=terminal.progress)
    return Result({"outputs": list(made.outputs), "seconds": made.seconds}, "\n---\n".join(made.outputs))


def methods(arguments: Namespace, terminal: Terminal) -> Result:
    """List the prompting methods."""
    known = all_methods().values()
    listed = [{"name": method.name, "title": method.title, "summary": method.summary} for method in known]
    return Result({"methods": listed}, "\n".join(f"{m.name:15}{m.title:17}{m.summary}" for m in known))


def record(arguments: Namespace, terminal: Terminal) -> Result:
    """Rebuild the recorded run that the page opens on, with the default model."""
    for message in recording.record(cot_core.open_model(), arguments.limit):
        terminal.progress(message)
    return Result({"folder": str(recording.FOLDER)}, f"Recorded in {recording.FOLDER}")


def settings_of(arguments: Namespace) -> ModelSettings:
    return ModelSettings.of_host(arguments.model, arguments.base_url, arguments.max_tokens, not arguments.no_cache)


def _rules(arguments: Namespace, questions: QuestionSet, model: Model) -> Rules:
    given = {name: getattr(arguments, name) for name in ("max_words", "max_lines", "max_tries")}
    usual = Rules.suited_to(questions.answer_type, chats=model.chats)
    return replace(usual, **{name: value for name, value in given.items() if value is not None})
