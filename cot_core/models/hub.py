"""Find a model's files: a folder, or a hub repository that is downloaded on first use."""

import io
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

from cot_core import paths
from cot_core.errors import ModelError

Report = Callable[[str], None]

_SETTINGS = ["*.json", "*.txt", "*.model", "*.jinja"]
_EXPORTS = ["onnx/*", "openvino/*", "runs/*", "original/*", "consolidated*"]


def version(name: str) -> str:
    """A string that changes when the model's files do. Downloads no weights."""
    folder = local_folder(name)
    if folder:
        files = sorted(file for file in folder.iterdir() if file.is_file())
        return repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    return _snapshot(name).name


def settings_folder(name: str) -> Path:
    """A folder with the model's config.json, and perhaps no more."""
    return local_folder(name) or _snapshot(name)


def fetch(name: str, report: Report) -> Path:
    """The folder that holds the model. Once it is whole, the network is not asked again."""
    from huggingface_hub import HfApi, snapshot_download

    folder = settings_folder(name)
    if local_folder(name) or _is_whole(name, folder):
        return folder
    report(f"Downloading {name}")
    try:
        for patterns in _wanted(HfApi().list_repo_files(name, revision=folder.name)):
            snapshot_download(
                name,
                revision=folder.name,
                cache_dir=_cache_of(folder),
                allow_patterns=patterns,
                ignore_patterns=_EXPORTS,
                tqdm_class=_progress_bar(name, report),
            )
    except Exception as error:
        if not _looks_whole(folder):  # offline, what another program fetched may well do
            raise _explain(name, error) from error
    return folder


def _wanted(files: list[str]) -> tuple[list[str], list[str]]:
    """Patterns for the settings and for the weights. Those come last, so that the rest is there if they are."""
    safetensors = any(file.endswith(".safetensors") for file in files)
    return _SETTINGS, ["*.safetensors" if safetensors else "*pytorch_model*.bin"]


def fetch_files(name: str, patterns: list[str], report: Report) -> Path:
    """A folder, or the files that match in a repository that is not one transformers model."""
    from huggingface_hub import snapshot_download

    try:
        return local_folder(name) or Path(
            snapshot_download(
                name, cache_dir=paths.downloads(), allow_patterns=patterns, tqdm_class=_progress_bar(name, report)
            )
        )
    except Exception as error:
        raise _explain(name, error) from error


def local_folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if folder.is_dir() else None


def _snapshot(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        shared = try_to_load_from_cache(name, "config.json")
        if isinstance(shared, str) and _looks_whole(Path(shared).parent):  # no second copy in COT_LAB_HOME
            return Path(shared).parent
        config = try_to_load_from_cache(name, "config.json", cache_dir=paths.downloads())
        if not isinstance(config, str):
            config = hf_hub_download(name, "config.json", cache_dir=paths.downloads())
    except Exception as error:
        raise _explain(name, error) from error
    return Path(config).parent


def _cache_of(snapshot: Path) -> Path:
    return snapshot.parents[2]


def _is_whole(name: str, folder: Path) -> bool:
    """By the repository's list of files, which a download keeps. Other programs fetch only those that they need."""
    from huggingface_hub import errors, get_cached_repo_tree
    from huggingface_hub.utils import filter_repo_objects

    try:
        files = [file.path for file in get_cached_repo_tree(name, revision=folder.name, cache_dir=_cache_of(folder))]
    except errors.CachedRepoTreeNotFoundError:
        return False
    needed = filter_repo_objects(files, allow_patterns=list(chain(*_wanted(files))), ignore_patterns=_EXPORTS)
    return all((folder / file).is_file() for file in needed)


def _looks_whole(folder: Path) -> bool:
    weights = [*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]
    if not weights or not any([*folder.glob("tokenizer*"), *folder.glob("preprocessor*")]):
        return False
    _, sharded, count = weights[0].stem.rpartition("-of-")
    return not sharded or len(weights) >= int(count)


def _progress_bar(name: str, report: Report) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False, "mininterval": 0.5})

        def display(self, *args: Any, **options: Any) -> None:
            if self.unit == "B" and (self.total or 0) > 1e7:
                report(f"Downloading {name}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB")

    return Bar


def _explain(name: str, error: Exception) -> ModelError:
    from huggingface_hub import errors

    if isinstance(error, errors.HFValidationError):
        cause = "it is neither a folder nor a hub name of the form owner/model"
    elif isinstance(error, errors.GatedRepoError):
        cause = "it is gated. Accept its terms on the hub, then run `hf auth login`"
    elif isinstance(error, errors.RepositoryNotFoundError):
        cause = "the hub has no such model, or it is private"
    elif isinstance(error, errors.LocalEntryNotFoundError):
        cause = "it is not on this machine, and the hub cannot be reached or does not serve it"
    elif isinstance(error, errors.EntryNotFoundError):
        cause = "it has no config.json, so it is not a transformers model"
    else:
        cause = str(error).strip().partition("\n")[0]
    return ModelError(f"Cannot get the model {name}: {cause.rstrip('.')}.")
