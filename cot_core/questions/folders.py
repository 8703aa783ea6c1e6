"""Read a file, or the files of a folder or a .zip, within limits. No name leads out of the folder or the .zip."""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

import chardet

from cot_core.errors import InputError
from cot_core.questions.table import MAX_BYTES

MAX_FILES = 100_000
_MOST_DEPTH = 6
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"]


class Files:
    """Files by their relative paths, written with `/`. This base has none, as beside a file that was uploaded alone."""

    name = ""

    @cached_property
    def paths(self) -> list[str]:
        return []

    def has(self, path: str) -> bool:
        return False

    def read(self, path: str, most: int = MAX_BYTES) -> bytes:
        raise KeyError(path)


class Directory(Files):
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self.name = self._root.name
        # A download from the Hugging Face hub is a folder of links into the "blobs" beside its "snapshots".
        blobs = [folder.parent / "blobs" for folder in self._root.parents if folder.name == "snapshots"]
        self._inside = [self._root, *blobs[:1]]

    @cached_property
    def paths(self) -> list[str]:
        return list(islice(self._walk(), MAX_FILES))

    def has(self, path: str) -> bool:
        with suppress(OSError, ValueError, RuntimeError):  # no name that this system allows, or a loop of links
            # Before any look at the disk: on Windows, even that would call the computer in //host/share.
            if not Path(path).anchor and ".." not in Path(path).parts:
                file = self._root / path
                return file.is_file() and any(map(file.resolve().is_relative_to, self._inside))
        return False

    def read(self, path: str, most: int = MAX_BYTES) -> bytes:
        return read_bytes(self._root / path, most)

    def _walk(self) -> Iterator[str]:
        """Level by level, so that a sheet in a crowded folder still finds what lies near it."""
        level = [""]
        for _ in range(_MOST_DEPTH):
            folders, level = level[:MAX_FILES], []
            for folder in folders:
                with suppress(OSError):
                    for entry in sorted(os.scandir(self._root / folder), key=lambda entry: entry.name):
                        if _is_hidden(entry.name):
                            continue
                        if entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                            level.append(f"{folder}{entry.name}/")
                        elif entry.is_file(follow_symlinks=False) or self.has(folder + entry.name):
                            yield folder + entry.name


class Archive(Files):
    """A .zip. Nothing is unpacked to the disk."""

    def __init__(self, name: str, source: Path | bytes) -> None:
        self.name = re.sub(r"(?i)\.zip$", "", name)  # the page sends a folder as a .zip too
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"Cannot open {source!s}: {error.strerror}.") from error
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise InputError(f"{name} is damaged, or is no .zip file.") from error
        if len(self._zip.infolist()) > MAX_FILES:
            raise InputError(f"{name} holds more than {MAX_FILES:,} files, which is the limit.")
        self._members = {
            "/".join(parts): member
            for member in self._zip.infolist()
            if (parts := PurePosixPath(_name_of(member)).parts)
            and not (_name_of(member).endswith("/") or stat.S_ISLNK(member.external_attr >> 16))
            and not any(map(_is_hidden, parts))
        }

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self._members)

    def has(self, path: str) -> bool:
        return path in self._members

    def read(self, path: str, most: int = MAX_BYTES) -> bytes:
        member, name = self._members[path], PurePosixPath(path).name
        _check_size(name, member.file_size, most)
        if member.flag_bits & 1:
            raise InputError(f"{self.name} is locked with a password. Unpack it, and give the folder.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
            raise InputError(f"{self.name} uses an unusual compression. Unpack it, and give the folder.")
        try:
            with self._zip.open(member) as file:
                return checked(name, file.read(member.file_size + 1), most)
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, NotImplementedError) as error:
            raise InputError(f"{self.name} is damaged: {name} cannot be unpacked.") from error


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            _check_size(path.name, size := path.stat().st_size, most)
            return checked(path.name, file.read(min(most, size or MAX_BYTES) + 1), most)  # a pipe has no size
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error


def checked(name: str, data: bytes, most: int = MAX_BYTES) -> bytes:
    _check_size(name, len(data), most)
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is only Git LFS's pointer to the file. Download the file, or run git lfs pull.")
    return data


def as_unicode(name: str, data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not a text file. Give CSV, TSV, .xlsx, JSON, JSON Lines, Parquet or text.")
    return data.decode(encoding, errors="replace")


def _check_size(name: str, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{name} is larger than {most // 10**6:,} MB, which is the limit.")


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/").lstrip("/")


def _is_hidden(name: str) -> bool:
    """What systems and office programs leave in a folder. It covers “..” too."""
    return name.startswith((".", "~$", "__MACOSX"))


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of link to a folder."""
    return os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003
