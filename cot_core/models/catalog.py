"""Get a model by its name."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakValueDictionary

from cot_core import paths
from cot_core.arguments import check_arguments, check_fields
from cot_core.errors import InputError
from cot_core.models import runner
from cot_core.models.address import clean_url
from cot_core.models.cache import shared_cache
from cot_core.models.fusion.model import FUSION_MODEL, FusionModel, is_fusion
from cot_core.models.local.model import LocalModel
from cot_core.models.protocol import Budget, Model
from cot_core.models.recorded import PREFIX, RecordedModel
from cot_core.models.stored import StoredModel
from cot_core.models.token_limit import CEILING_HERE, CEILING_ON_A_SERVER
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.models.vision.captions import caption_of
from cot_core.questions.question import Image, QuestionSet

DEFAULT_MODEL = "ibm-granite/granite-4.0-350m"
LARGER_MODEL = "allenai/OLMo-2-0425-1B-Instruct"  # it gets more right, and heeds its demonstrations less
SUGGESTED_MODELS = (
    DEFAULT_MODEL,
    LARGER_MODEL,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
VISION_MODELS = (VISION_MODEL, FUSION_MODEL)
MAX_TOKENS = 32_768

# Everyone who names the same model shares its weights and its batches.
_local_models: dict[str, Model] = {}
_servers: WeakValueDictionary[tuple[str, str, str], Model] = WeakValueDictionary()


@dataclass(frozen=True)
class ModelSpec:
    """A model as a run names it, with `open_model`'s meanings. There is no field for a key."""

    name: str = DEFAULT_MODEL
    base_url: str = ""
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "base_url", self.base_url or "")
        check_fields(self)
        if self.max_tokens is not None:
            check_max_tokens(self.max_tokens)
        if self.base_url:
            object.__setattr__(self, "base_url", clean_url(self.base_url))
        if not self.name.strip():
            raise InputError("Name the model that the server should use." if self.base_url else "Name a model.")

    @classmethod
    def of(cls, model: StoredModel) -> "ModelSpec":
        """The name under which a run stores a model that is open already."""
        return cls(*model.opened_as)

    @property
    def is_recording(self) -> bool:
        return not self.base_url and (self.name.startswith(PREFIX) or self.name.endswith(".log"))

    @property
    def title(self) -> str:
        if self.is_recording:
            return f"GPT-3, recorded on {short_name(self.name.removeprefix(PREFIX))}"
        return short_name(self.name)

    def suited_to(self, *sets: QuestionSet | None) -> "ModelSpec":
        """For questions with pictures, the default language model gives way to the default vision model."""
        has_images = any(each and each.has_images for each in sets)
        return (
            replace(self, name=VISION_MODEL)
            if has_images and (self.name, self.base_url) == (DEFAULT_MODEL, "")
            else self
        )

    def open(self, api_key: str | None = None, *, cache: bool = True) -> StoredModel:
        return open_model(self.name, base_url=self.base_url, api_key=api_key, cache=cache, max_tokens=self.max_tokens)


def short_name(model: str) -> str:
    return model.rstrip("/\\").replace("\\", "/").rpartition("/")[2]


def check_max_tokens(count: int) -> None:
    if not 1 <= count <= MAX_TOKENS:
        raise InputError(f"The most tokens for a reply must be from 1 to {MAX_TOKENS:,}.")


@check_arguments
def open_model(
    name: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    cache: bool = True,
    max_tokens: int | None = None,
) -> StoredModel:
    """A hub name or folder to run here or, with `base_url`, a server's model. Nothing is loaded yet.

    `gpt3:BENCHMARK`, or the name of a .log file, is a recording of GPT-3.
    """
    name = (name or "").strip()
    if max_tokens is not None:
        check_max_tokens(max_tokens)
    model: Model
    if base_url:
        if not name:
            raise InputError("Name the model that the server should use.")
        model = _server_model(name, base_url, api_key or "")
    elif name.startswith(PREFIX) or name.endswith(".log"):
        return open_recording(name)
    else:
        name = name or DEFAULT_MODEL
        model = _local_models.get(name) or _local_models.setdefault(name, new_local_model(name))
    if max_tokens:  # a reasoning model thinks at length even after an answer trigger
        budget = Budget(max_tokens, max_tokens if model.chats else model.budget.answer)
    else:
        budget = replace(model.budget, ceiling=CEILING_ON_A_SERVER if base_url else CEILING_HERE)
    return StoredModel(model, shared_cache(paths.home()) if cache else None, budget, (name, base_url or "", max_tokens))


def new_local_model(name: str) -> Model:
    def describe(image: Image) -> str:
        return runner.last(runner.run([caption_of(image, open_model(VISION_MODEL))])).results[0]

    return FusionModel(name, describe) if is_fusion(name) else LocalModel(name)


def run_here_as(model: Model) -> None:
    """Have this model serve everyone who names it."""
    _local_models[model.name] = model


def recording_name(log: str) -> str:
    """A name that tells a log from a model, and holds in any working folder."""
    return log if log.startswith(PREFIX) else f"{PREFIX}{Path(log).resolve()}"


def open_recording(log: str) -> StoredModel:
    return StoredModel(RecordedModel(log), None, opened_as=(recording_name(log), "", None))


def _server_model(name: str, base_url: str, api_key: str) -> Model:
    """Those who hold the same key wait in one line."""
    from cot_core.models.server import ServerModel

    at_once = os.environ.get("COT_LAB_CONCURRENCY", "4")
    if not (at_once.isdecimal() and 1 <= int(at_once) <= 256):
        raise InputError(f"COT_LAB_CONCURRENCY must be a whole number from 1 to 256, not “{at_once}”.")
    identity = (name, base_url, api_key)
    return _servers.get(identity) or _servers.setdefault(identity, ServerModel(*identity, int(at_once)))
