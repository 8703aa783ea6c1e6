"""A value as one file: a zip of KIND.json, which holds its records, and the binary blobs that they point to."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from cot_core.errors import InputError
from cot_core.questions.files import read_bytes
from cot_core.questions.table import MAX_BYTES
from cot_core.store.codec import Decoder, Encoder
from cot_core.store.old_findings import runs_among
from cot_core.store.records import RECORDS, Record

_MOST_UNPACKED, _LARGE_BLOB = 300_000_000, 100_000
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    EOFError,
    MemoryError,
)


def most_experiment_bytes(*, limited: bool) -> int:
    """On one's own computer, only memory sets the limit: the page gets a file whole."""
    return MAX_BYTES if limited else 2_000_000_000


class ArchiveWriter:
    """`remedy` is what to do if the file would be too large.

    One that is not `limited` can be of any size, as long as each document is small enough to be read by itself.
    """

    def __init__(self, kind: str, remedy: str, *, limited: bool = True) -> None:
        self._kind, self._remedy, self._limited = kind, remedy, limited
        self._data, self._unpacked, self._written = io.BytesIO(), 0, set[str]()
        self._archive = zipfile.ZipFile(self._data, "w")

    def add(self, name: str, document: Mapping[str, Any], blobs: Mapping[str, bytes]) -> None:
        """Small records go into the document, where they compress well. Other blobs are kept once for all."""
        shared = {key: blob.decode() for key, blob in blobs.items() if len(blob) < _LARGE_BLOB and blob.isascii()}
        members = {f"blobs/{key}": blob for key, blob in blobs.items() if key not in shared}
        members = {name: json.dumps({**document, "shared": shared}).encode(), **members}
        for member in [member for member in members if member not in self._written]:
            # Undated, so that equal values give equal files.
            self._archive.writestr(zipfile.ZipInfo(member), members[member], zipfile.ZIP_DEFLATED)
            self._unpacked += len(members[member])
            self._written.add(member)
        if self._limited and self._data.tell() > MAX_BYTES:
            self._refuse(f"{MAX_BYTES // 10**6} MB")
        if (self._unpacked if self._limited else sum(map(len, members.values()))) > _MOST_UNPACKED:
            self._refuse(f"{_MOST_UNPACKED // 10**6} MB unpacked")

    def finish(self) -> bytes:
        self._archive.close()
        if self._data.tell() > (most := most_experiment_bytes(limited=self._limited)):
            self._refuse(f"{most // 10**6:,} MB")
        return self._data.getvalue()

    def _refuse(self, limit: str) -> NoReturn:
        raise InputError(f"This {self._kind} is too large to open again: the limit is {limit}. {self._remedy}")


def write_archive(kind: str, version: int, value: Any, remedy: str, records: Sequence[Record] = RECORDS) -> bytes:
    writer, encoder = ArchiveWriter(kind, remedy), Encoder(records)
    writer.add(f"{kind}.json", {"format": version, kind: encoder.encode(value)[0]}, encoder.blobs)
    return writer.finish()


@contextmanager
def reading_archive(
    path: Path, kind: str, version: int, data: bytes | None = None, *, limited: bool = True
) -> Iterator[tuple[Mapping[str, Any], zipfile.ZipFile]]:
    """Its document and its members, which can still be read afterwards. With `data`, the path only names it."""
    data = read_bytes(path) if data is None else data
    with damage_explained(path, kind):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if limited:
            check_size(sum(member.file_size for member in archive.infolist()))
        document = read_document(archive, f"{kind}.json")
        if document["format"] > version:
            raise InputError("A newer version of CoT Lab saved it. Update the lab to open it.")
        yield document, archive


@contextmanager
def damage_explained(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except _DAMAGE as error:
        article = "an" if kind[0] in "aeiou" else "a"
        raise InputError(f"{path.name} is not {article} {kind} that CoT Lab saved, or it is damaged.") from error


def check_size(unpacked: int) -> None:
    if unpacked > _MOST_UNPACKED:
        raise InputError(f"It unpacks to more than {_MOST_UNPACKED // 10**6} MB, which is the limit.")


def read_document(archive: zipfile.ZipFile, name: str) -> Any:
    check_size(archive.getinfo(name).file_size)
    return json.loads(archive.read(name))


def blobs_in(document: Mapping[str, Any], archive: zipfile.ZipFile) -> Callable[[str], bytes]:
    unpacked = 0

    def blob(name: str) -> bytes:
        nonlocal unpacked
        if name in document["shared"]:
            return document["shared"][name].encode()
        check_size(unpacked := unpacked + archive.getinfo(f"blobs/{name}").file_size)
        return archive.read(f"blobs/{name}")

    return blob


def decode_archive(
    document: Mapping[str, Any],
    archive: zipfile.ZipFile,
    kind: Any,
    check: Callable[[Any], Any] | None,
    records: Sequence[Record] = RECORDS,
) -> Any:
    decoder = Decoder(blobs_in(document, archive), records, check)
    value: Any = decoder.decode(record := document[kind.__name__.lower()])
    if not isinstance(value, kind):
        raise ValueError
    if old := runs_among(decoder.retired, record):
        value = replace(value, runs=(*value.runs, *map(check or (lambda run: run), old)))
    return value
