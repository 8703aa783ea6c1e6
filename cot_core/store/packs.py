"""Packs as files: those that ship, and those in the lab's own folder."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from cot_core import paths
from cot_core.errors import InputError
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Reply
from cot_core.runs.run import Run
from cot_core.store.archive import decode_archive, reading_archive, write_archive
from cot_core.store.pack import Pack
from cot_core.store.records import RECORDS
from cot_core.store.soundness import checked
from cot_core.store.work import Workspace
from cot_core.writing import write_whole

FORMAT = 1
SUFFIX = ".cotpack"
SHIPPED = paths.ASSETS / "packs"
_AS_RECORDED = [
    replace(record, pack=lambda value: replace(value, origin="recorded")) if record.kind is Reply else record
    for record in RECORDS
]


def own_folder() -> Path:
    return paths.work("packs")


def save_pack(pack: Pack, path: Path) -> None:
    """An earlier file stays whole until the new one is."""
    data = write_archive("pack", FORMAT, pack, "Record fewer runs in one pack.", _AS_RECORDED)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    write_whole(path, data)


def open_pack(path: Path, check: Callable[[Any], Any] | None = checked) -> Pack:
    with reading_archive(path, "pack", FORMAT) as (document, archive):
        return decode_archive(document, archive, Pack, check)


@cache
def shipped_packs() -> dict[str, Pack]:
    """By name. They need neither a model nor scikit-learn, so the page is up before those are."""
    return {path.stem: open_pack(path, None) for path in sorted(SHIPPED.glob(f"*{SUFFIX}"))}


def all_packs() -> list[Pack]:
    return [*shipped_packs().values(), *(found for found in _own_packs() if isinstance(found, Pack))]


def unreadable_packs() -> list[str]:
    """What is wrong with each."""
    return [found for found in _own_packs() if isinstance(found, str)]


def find_packed(run_id: str | None) -> tuple[Pack, Run] | None:
    return next(((pack, run) for pack in all_packs() for run in pack.runs if run.id == run_id), None)


def packed_like(workspace: Workspace) -> list[Workspace]:
    """The packs' work on the same questions and clusters."""
    return [each for pack in all_packs() for each in pack.workspaces if each.key == workspace.key]


def recorded_replies(model: ModelSpec) -> Mapping[str, Reply]:
    found: list[Any] = [replies for pack in all_packs() for replies in pack.replies_of(model)]
    return ChainMap(*found)


def _own_packs() -> list[Pack | str]:
    """Looked for each time, so that a pack can be added while the lab runs."""
    try:
        files = [(path, path.stat()) for path in sorted(own_folder().glob(f"[!.]*{SUFFIX}"))]
    except OSError as error:
        return [f"The folder of packs cannot be read: {error.strerror}."]
    return _opened(tuple((path, status.st_mtime_ns, status.st_size) for path, status in files))


@lru_cache(maxsize=1)
def _opened(files: tuple[tuple[Path, int, int], ...]) -> list[Pack | str]:
    found: list[Pack | str] = []
    for path, _, _ in files:
        try:
            found.append(open_pack(path))
        except InputError as error:
            found.append(str(error))
    return found
