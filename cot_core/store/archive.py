"""A value as one file: a zip of KIND.json, which holds its records, and the binary blobs that they point to."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cot_core.errors import InputError
from cot_core.questions.files import read_bytes
from cot_core.questions.table import MAX_BYTES
from cot_core.store.codec import Decoder, Encoder
from cot_core.store.records import RECORDS, Record

_MOST_UNPACKED = 300_000_000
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


def write_archive(kind: str, version: int, value: Any, remedy: str, records: Sequence[Record] = RECORDS) -> bytes:
    """`remedy` is what to do if the file would be too large."""
    encoder = Encoder(records)
    record, _ = encoder.encode(value)
    # Records go into one member, where they compress well.
    binary = {f"blobs/{name}": blob for name, blob in encoder.blobs.items() if not blob.isascii()}
    shared = {name: blob.decode() for name, blob in encoder.blobs.items() if blob.isascii()}
    members = {f"{kind}.json": json.dumps({"format": version, kind: record, "shared": shared}).encode(), **binary}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so equal values match
    if data.tell() > MAX_BYTES or sum(map(len, members.values())) > _MOST_UNPACKED:
        raise InputError(f"This {kind} is too large to open again: the limit is {MAX_BYTES // 10**6} MB. {remedy}")
    return data.getvalue()


@contextmanager
def reading_archive(
    path: Path, kind: str, version: int, data: bytes | None = None
) -> Iterator[tuple[Mapping[str, Any], zipfile.ZipFile]]:
    """Its document and its members. Whatever goes wrong in reading them is reported as damage.

    With `data`, the path only names it.
    """
    data = read_bytes(path) if data is None else data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED:
                raise InputError(f"It unpacks to more than {_MOST_UNPACKED // 10**6} MB, which is the limit.")
            document = json.loads(archive.read(f"{kind}.json"))
            if document["format"] > version:
                raise InputError("A newer version of CoT Lab saved it. Update the lab to open it.")
            yield document, archive
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except _DAMAGE as error:
        article = "an" if kind[0] in "aeiou" else "a"
        raise InputError(f"{path.name} is not {article} {kind} that CoT Lab saved, or it is damaged.") from error


def decode_archive(
    document: Mapping[str, Any],
    archive: zipfile.ZipFile,
    kind: type,
    check: Callable[[Any], Any] | None,
    records: Sequence[Record] = RECORDS,
) -> Any:
    def blob(name: str) -> bytes:
        return document["shared"][name].encode() if name in document["shared"] else archive.read(f"blobs/{name}")

    value = Decoder(blob, records, check).decode(document[kind.__name__.lower()])
    if not isinstance(value, kind):
        raise ValueError
    return value
