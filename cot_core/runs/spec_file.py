"""A run's spec as a TOML file."""

import os
import tomllib
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from cot_core.arguments import check_arguments
from cot_core.clustering.atlas import DEFAULT_K, DEFAULT_SEED
from cot_core.clustering.embedding import Encoder
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo_file import read_demos
from cot_core.demos.written import read_written
from cot_core.errors import InputError
from cot_core.methods.registry import find_methods
from cot_core.methods.settings import COUNTS, MethodSettings
from cot_core.models.catalog import DEFAULT_MODEL, ModelSpec
from cot_core.prompts.prompt import THINK, Format, Pictures, PromptStyle
from cot_core.questions.benchmarks import load_benchmark
from cot_core.questions.files import read_questions, read_text
from cot_core.questions.labels import with_task
from cot_core.questions.question import QuestionSet
from cot_core.questions.samples import load_sample
from cot_core.questions.split import split_questions
from cot_core.runs.marking import Marking
from cot_core.runs.spec import DemoSettings, RunSpec, Variant

_METHOD_SETTINGS = (*COUNTS, "temperature", "base")


class _Variant(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    name: str
    method: str
    model: str | None = None
    base_url: str | None = None
    max_tokens: int | None = None
    k: int = DEFAULT_K
    seed: int | None = None
    trigger: str = THINK
    system: str = ""
    format: Format | None = None
    pictures: Pictures = "own"
    rationales_from: str | None = None
    rationales_base_url: str | None = None
    demos: str | None = None
    written: str | None = None
    samples: int | None = None
    temperature: float | None = None
    base: str | None = None
    batch_size: int | None = None
    passages: int | None = None
    policy_questions: int | None = None
    policy_epochs: int | None = None
    pool_questions: int | None = None


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    questions: str
    pool: str | None = None
    instruction: str | None = None
    labels: list[str] | None = None
    test_size: int | None = None
    limit: int | None = None
    shuffle: bool = False
    seed: int = DEFAULT_SEED
    encoder: Encoder = "auto"
    tolerance: float = 0
    judge: str | None = None
    judge_base_url: str | None = None
    variants: list[_Variant]


class _Usual(NamedTuple):
    name: str
    base_url: str
    max_tokens: int | None = None


@dataclass(frozen=True)
class _Folder:
    """Paths are relative to the spec."""

    path: Path

    def file(self, name: str) -> Path:
        if "\0" in name:
            raise InputError("A path holds a null character. On Windows, write it in single quotes.")
        return self.path / os.path.expanduser(name)

    def questions(self, name: str) -> QuestionSet:
        return shipped_questions(name) or read_questions(self.file(name))

    def model(self, name: str, base_url: str, max_tokens: int | None) -> ModelSpec:
        if name.endswith(".log") or (not base_url and name and self.file(name).is_dir()):
            name = str(self.file(name).resolve())
        recording = ModelSpec(name or "-")
        return recording if recording.is_recording else ModelSpec(name, base_url, max_tokens)


def shipped_questions(name: str) -> QuestionSet | None:
    """For `sample:NAME` and `benchmark:NAME`."""
    kind, _, rest = name.partition(":")
    return load_sample(rest) if kind == "sample" else load_benchmark(rest) if kind == "benchmark" else None


@check_arguments
def read_spec(path: str | Path, model: ModelSpec | None = None, base_url: str = "") -> RunSpec:
    """`model` serves the variants that name none. Its server, or `base_url`, serves those that name no server."""
    path = Path(path)
    usual = (
        _Usual(model.name, model.base_url, model.max_tokens)
        if model
        else _Usual("" if base_url else DEFAULT_MODEL, base_url)
    )
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return _spec(_Spec.model_validate(_lower_keys(tomllib.loads(text))), _Folder(path.parent), usual)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.") from error
    except ValidationError as error:
        # A mistyped key explains the missing one.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(f"{path.name}: {_explain(first)}") from error
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def _spec(given: _Spec, folder: _Folder, model: _Usual) -> RunSpec:
    variants = []
    for variant in given.variants:
        try:
            variants.append(_variant(variant, given.seed, folder, model))
        except InputError as error:
            raise InputError(f"variant “{variant.name}”: {error}") from error
    if given.pool and given.test_size is not None:
        raise InputError("Give either a pool or a test_size, which splits one off the questions.")
    questions, pool = folder.questions(given.questions), folder.questions(given.pool) if given.pool else None
    questions, pool = (
        with_task(questions, given.instruction, given.labels),
        pool and with_task(pool, None, given.labels),
    )
    if given.test_size is not None:
        pool, questions = split_questions(questions, given.test_size, given.seed)
    server = model.base_url if given.judge_base_url is None else given.judge_base_url
    marking = Marking(given.tolerance, folder.model(given.judge, server, None) if given.judge else None)
    return RunSpec(questions, pool, variants, given.limit, given.shuffle, given.seed, given.encoder, marking=marking)


def _variant(given: _Variant, seed: int, folder: _Folder, usual: _Usual) -> Variant:
    base_url = usual.base_url if given.base_url is None else given.base_url
    name = given.model or (usual.name if base_url == usual.base_url else "" if base_url else DEFAULT_MODEL)
    model = folder.model(name, base_url, usual.max_tokens if given.max_tokens is None else given.max_tokens)
    demos = DemoSettings(given.k, seed if given.seed is None else given.seed)
    if (author := (given.rationales_from or "").strip()).lower() == "gold":
        demos = replace(demos, author="gold")
    elif author:
        server = base_url if given.rationales_base_url is None else given.rationales_base_url
        demos = replace(demos, author=folder.model(author, server, model.max_tokens))
    if given.demos:
        demos = replace(demos, selections=tuple(Selection(None, demo) for demo in read_demos(folder.file(given.demos))))
    settings = MethodSettings(
        **{key: value for key in _METHOD_SETTINGS if (value := getattr(given, key)) is not None},
        written=read_written(folder.file(given.written)) if given.written else None,
    )
    style = PromptStyle(given.trigger.strip(), given.system.strip(), given.format, given.pictures)
    return Variant(given.name, find_methods([given.method])[0].name, model, style, settings, demos)


def _lower_keys(value: Any) -> Any:
    if isinstance(value, dict):
        lowered = {key.strip().lower().replace("-", "_"): _lower_keys(item) for key, item in value.items()}
        return {
            key: item.strip().lower() if key in ("format", "encoder", "pictures") and isinstance(item, str) else item
            for key, item in lowered.items()
        }
    return list(map(_lower_keys, value)) if isinstance(value, list) else value


def _explain(fault: Any) -> str:
    place = fault["loc"]
    key, where = place[-1], f"variant {place[1] + 1}: " if len(place) > 2 else ""
    if fault["type"] == "missing":
        return f"{where}“{key}” is missing."
    if fault["type"] != "extra_forbidden":
        return f"{where}“{key}”: {fault['msg']}."
    known, other = (_Variant, _Spec) if where else (_Spec, _Variant)
    if key in other.model_fields:
        return f"{where}“{key}” belongs {'above the first' if where else 'under a'} [[variants]]."
    close = get_close_matches(key, known.model_fields, 1)
    hint = f"Is it “{close[0]}”?" if close else f"The keys are: {', '.join(known.model_fields)}."
    return f"{where}there is no key “{key}”. {hint}"
