"""Move a user's work out of the cache folder, where earlier releases kept it, and which people and cleaners empty.

Each step leaves a whole copy in one of the two folders, so the next start finishes a move that was interrupted.
Nothing is written over: where both folders have something of one name, both are kept.
"""

import filecmp
import logging
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from functools import cache
from itertools import count
from pathlib import Path

from filelock import FileLock

DATABASE = "lab.sqlite"
SECOND_DATABASE = "lab.from-cache"  # the stem of one that the store has yet to merge
_MODELS = ("trained", "students")
_FOLDERS = ("packs", *_MODELS)
_log = logging.getLogger(__name__)


@cache
def move_work(old: Path, new: Path) -> frozenset[str]:
    """Gives the names of what has to be used in the old folder for now."""
    stuck = set()
    for name in (DATABASE, *_FOLDERS):
        try:
            if old.resolve() != new.resolve() and _waiting(old / name, new):
                new.mkdir(parents=True, exist_ok=True)
                with FileLock(new / ".moving.lock"):  # the page and a command may start together
                    for source in _waiting(old / name, new):
                        _move_part(name, source, new)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            _log.warning("%s could not be moved to %s (%s). The next start tries again.", old / name, new, cause)
            stuck.add(name)
    return frozenset(name for name in stuck if os.path.exists(old / name) and not _holds_anything(new / name))


def _waiting(path: Path, new: Path) -> list[Path]:
    """All but the links to what has moved. On Windows the old folder itself lies inside the new one."""
    found, target = [path] if path.is_file() else sorted(path.glob("[!.]*")), (new / path.name).resolve()
    return [each for each in found if each.exists() and not each.resolve().is_relative_to(target)]


def _holds_anything(path: Path) -> bool:
    return os.path.isfile(path) or (os.path.isdir(path) and any(path.glob("[!.]*")))


def _move_part(name: str, source: Path, new: Path) -> None:
    if name == DATABASE:
        with closing(sqlite3.connect(source, timeout=1)) as database:
            # This takes the write-ahead log into the file. It fails while an earlier release has the file open.
            database.execute("PRAGMA journal_mode = DELETE")
        is_taken = any(new.glob(f"{DATABASE}*"))
        _move(source, new / (f"{SECOND_DATABASE}.sqlite" if is_taken else DATABASE))
        return
    (new / name).mkdir(exist_ok=True)
    target = _move(source, new / name / source.name)
    if name in _MODELS:  # runs and users' scripts name a model by its path
        with suppress(OSError):
            source.symlink_to(target, target_is_directory=True)


def _move(source: Path, wanted: Path) -> Path:
    names = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
    target = next(each for each in names if not os.path.lexists(each) or _is_same(source, each))
    if not target.exists():
        if source.is_symlink():
            target.symlink_to(source.resolve(), target_is_directory=source.is_dir())
        else:
            try:
                source.rename(target)
                return target
            except OSError:  # the folders are on two disks
                if not os.access(source.parent, os.W_OK):
                    raise
                _copy(source, target)
    # Under a hidden name, what is left of a half-deleted folder is not taken for work.
    _remove(source.replace(source.with_name(f".{source.name}.{os.getpid()}.moved")))
    return target


def _copy(source: Path, target: Path) -> None:
    _remove(part := target.with_name(f".{target.name}.part"))
    try:
        if source.is_dir():
            shutil.copytree(source, part, copy_function=_copy_to_disk)
        else:
            _copy_to_disk(source, part)
        part.rename(target)
    finally:
        _remove(part)


def _copy_to_disk(source: str | Path, target: str | Path) -> None:
    with open(source, "rb") as old, open(target, "wb") as new:
        shutil.copyfileobj(old, new)
        new.flush()
        os.fsync(new.fileno())
    shutil.copystat(source, target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _is_same(first: Path, second: Path) -> bool:
    if first.is_dir() and second.is_dir():
        names = set(os.listdir(first))
        return names == set(os.listdir(second)) and all(_is_same(first / name, second / name) for name in names)
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)
