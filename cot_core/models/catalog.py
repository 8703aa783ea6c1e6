"""Get a model by its name."""

from functools import lru_cache

from cot_core import paths
from cot_core.errors import InputError
from cot_core.models.cache import shared_cache
from cot_core.models.local import LocalModel
from cot_core.models.protocol import Budget, Model
from cot_core.models.stored import StoredModel

DEFAULT_MODEL = "allenai/OLMo-2-0425-1B-Instruct"
SUGGESTED_MODELS = (
    DEFAULT_MODEL,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
MAX_TOKENS = 32_768

# Everyone who names the same model shares its weights and its batches.
_local_model = lru_cache(maxsize=None)(LocalModel)


def check_max_tokens(count: int) -> None:
    if not 1 <= count <= MAX_TOKENS:
        raise InputError(f"The most tokens for a reply must be from 1 to {MAX_TOKENS:,}.")


def open_model(
    name: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    cache: bool = True,
    max_tokens: int | None = None,
) -> StoredModel:
    """A hub name or folder to run here or, with `base_url`, a server's model. Nothing is loaded yet."""
    name = (name or "").strip()
    if max_tokens is not None:
        check_max_tokens(max_tokens)
    model: Model
    if base_url:
        if not name:
            raise InputError("Name the model that the server should use.")
        from cot_core.models.server import ServerModel

        model = ServerModel(name, base_url, api_key)
    else:
        model = _local_model(name or DEFAULT_MODEL)
    # A reasoning model thinks at length even after an answer trigger.
    budget = Budget(max_tokens, max_tokens if model.chats else model.budget.answer) if max_tokens else None
    return StoredModel(model, shared_cache(paths.home()) if cache else None, budget=budget)
