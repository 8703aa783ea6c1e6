"""From flags to the model, rules and settings that they choose."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from cot_core import InputError, Marking, MethodSettings, QuestionSet, Rules
from cot_core.api.runs import opener
from cot_core.demos.written import read_written
from cot_core.methods.settings import COUNTS
from cot_core.models.catalog import ModelSpec, open_recording, recording_name
from cot_core.models.protocol import Model
from cot_core.models.stored import StoredModel
from cot_ui.settings import ModelSettings


def settings_of(arguments: Namespace) -> ModelSettings:
    return ModelSettings.of_host(arguments.model, arguments.base_url, arguments.max_tokens, not arguments.no_cache)


def spec_of(arguments: Namespace, *sets: QuestionSet | None) -> ModelSpec:
    """With no model named, `sets` that have pictures get the default vision model."""
    recording = getattr(arguments, "recording", None)
    spec = ModelSpec(recording_name(recording)) if recording else settings_of(arguments).spec
    if arguments.model and spec.suited_to(*sets) != spec:
        raise InputError(
            f"{spec.name} cannot see pictures, and these questions have some. Name a vision model, or none."
        )
    return spec.suited_to(*sets)


def model_of(arguments: Namespace, *sets: QuestionSet | None) -> StoredModel:
    host = settings_of(arguments)
    return (
        open_recording(arguments.recording)
        if arguments.recording
        else spec_of(arguments, *sets).open(host.api_key, cache=host.reuse)
    )


def marking_of(arguments: Namespace, usual: Marking) -> Marking:
    """A flag changes only its own part of the rule. An empty --judge takes the judge away."""
    if arguments.judge_base_url is not None and not arguments.judge:
        raise InputError("--judge-base-url needs --judge, with the model's name.")
    server = settings_of(arguments).base_url if arguments.judge_base_url is None else arguments.judge_base_url
    judge = ModelSpec(arguments.judge, server) if arguments.judge else None
    tolerance = usual.tolerance if arguments.tolerance is None else arguments.tolerance
    return Marking(tolerance, usual.judge if arguments.judge is None else judge)


def with_judge(model: StoredModel, marking: Marking, arguments: Namespace) -> Callable[[ModelSpec], StoredModel]:
    """Opens the judge, and gives `model` for any other. The key is for the server of --base-url alone."""
    host = settings_of(arguments)
    open_judge = opener({host.base_url: host.api_key} if host.base_url and host.api_key else {}, host.reuse)
    return lambda spec: open_judge(spec) if spec == marking.judge else model


def rules_of(arguments: Namespace, questions: QuestionSet, model: Model) -> Rules:
    given = {name: getattr(arguments, name) for name in ("max_words", "max_lines", "max_tries")}
    usual = Rules.suited_to(questions.answer_type, chats=model.chats)
    return replace(usual, **{name: value for name, value in given.items() if value is not None})


def method_settings(arguments: Namespace) -> MethodSettings:
    given = {name: getattr(arguments, name) for name in (*COUNTS, "temperature", "base")}
    return MethodSettings(**given, written=read_written(arguments.written) if arguments.written else None)
