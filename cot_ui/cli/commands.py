"""The commands that run language models."""

from argparse import Namespace

import cot_core
from cot_core import InputError
from cot_core.methods.registry import all_methods
from cot_ui.cli import documents
from cot_ui.cli.choices import model_of, rules_of, settings_of
from cot_ui.cli.reading import json_objects, open_questions
from cot_ui.cli.terminal import Result, Terminal


def serve(arguments: Namespace, terminal: Terminal) -> None:
    from cot_ui.web.server import launch

    launch(settings_of(arguments), arguments.host, arguments.port, open_browser=arguments.open, course=arguments.course)


def demos(arguments: Namespace, terminal: Terminal) -> Result:
    """Choose Auto-CoT's demonstrations."""
    questions = open_questions(arguments, terminal)
    model = model_of(arguments, questions)
    found = cot_core.build_demos(
        questions,
        model,
        k=arguments.k,
        seed=arguments.seed,
        encoder=arguments.encoder,
        rules=rules_of(arguments, questions, model),
        accept_best=arguments.accept_best,
        report=terminal.progress,
    )
    if len(found.selections) < arguments.k:
        terminal.warn(f"There are too few distinct questions for k = {arguments.k}, so k is {len(found.selections)}.")
    for selection in found.selections:
        if selection.overruled or not selection.demo:
            offer = "--accept-best takes its best candidate." if selection.with_best().demo else "None was finished."
            remedy = "Its best candidate was taken." if selection.demo else offer
            terminal.warn(f"No candidate of cluster {selection.cluster} passes the rules. {remedy}")
    if arguments.export:
        found.save(arguments.export)
    return documents.of_demos(found, model.name)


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
    return Result({"methods": listed}, "\n".join(f"{m.name:18}{m.title:21}{m.summary}" for m in known))
