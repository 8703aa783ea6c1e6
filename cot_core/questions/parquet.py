"""Read Parquet, in which the Hugging Face hub serves its data sets."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cot_core.errors import InputError
from cot_core.questions.names import is_named
from cot_core.questions.nested import flat_table
from cot_core.questions.picture_names import Embedded, is_picture_column, option_shown_by
from cot_core.questions.table import (
    MAX_BYTES_WITH_PICTURES,
    MAX_COLUMNS,
    MAX_UNPACKED_BYTES,
    MAX_VALUES,
    Record,
    Table,
    within_limit,
)


def read_parquet(name: str, data: bytes, embedded: Embedded) -> Table:
    """Its pictures go into `embedded`."""
    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        schema = metadata.schema.to_arrow_schema()
        pictures = [field.name for field in schema if _holds_pictures(field, schema)]
        binary = [field.name for field in schema if _holds_media(field.type) and field.name not in pictures]
        _check_size(metadata, pictures + binary)
        classes = _class_names(schema)
        rows = within_limit(_rows(data, metadata, pictures + binary))
        media = [column for column in binary if not any(_is_picture(row[column]) for row in rows)]
        for row in rows:
            row |= {column: _named(row[column], embedded) for column in pictures + binary if column not in media}
            for column in media:
                del row[column]
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"It is not a readable Parquet file ({str(error).strip()[:120]}).") from error
    for row in rows:
        for column in classes.keys() & row.keys():
            row[column] = classes[column].get(str(row[column]))  # -1 stands for a hidden label
    table = flat_table(name, (Record(number, row) for number, row in enumerate(rows, 1)))
    notes = [f"Binary data that is no picture was not read: {', '.join(media)}."] if media else []
    return replace(table, warnings=tuple(notes))


def _check_size(metadata: Any, pictures: list[str]) -> None:
    """From the file's footer, before anything is unpacked."""
    within_limit(range(metadata.num_rows))
    if metadata.num_columns > MAX_COLUMNS:
        raise InputError(f"There are more than {MAX_COLUMNS} columns, which is the limit.")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    sizes, values = Counter[bool](), 0
    for chunk in (group.column(at) for group in groups for at in range(group.num_columns)):
        sizes[chunk.path_in_schema.partition(".")[0] in pictures] += chunk.total_uncompressed_size
        values += chunk.num_values
    _check_sizes(sizes)
    if values > MAX_VALUES:
        raise InputError(f"There are more than {MAX_VALUES:,} values, which is the limit. Keep only the questions.")


def _check_sizes(sizes: Counter[bool]) -> None:
    """The bytes of the pictures are under True, and the rest under False."""
    if sizes[False] > MAX_UNPACKED_BYTES:
        raise InputError(
            f"It unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, the limit. Keep only the questions."
        )
    if sizes[True] > MAX_BYTES_WITH_PICTURES:
        raise InputError(
            f"Its pictures unpack to more than {MAX_BYTES_WITH_PICTURES // 10**6} MB, the limit. Split it."
        )


def _rows(data: bytes, metadata: Any, pictures: list[str]) -> Iterator[dict[str, object]]:
    # The footer counts a repeated text once. Read as a dictionary, it can be measured before it is copied.
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=texts)
    sizes = Counter[bool]()
    for group in range(metadata.num_row_groups):
        for batch in file.iter_batches(256, row_groups=[group], use_threads=False):
            for column, array in zip(batch.schema.names, batch.columns, strict=True):
                sizes[column in pictures] += _unpacked_size(array)
            _check_sizes(sizes)
            yield from batch.to_pylist(maps_as_pydicts="lossy")


def _unpacked_size(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _holds_pictures(field: Any, schema: Any) -> bool:
    """By its name, or by the hub's description of it."""
    is_described = bool(re.search(r'"_type": "(?:Image|Pdf)"', json.dumps(_features(schema).get(field.name))))
    has_name = is_picture_column(field.name) or option_shown_by(field.name) or is_named(field.name, "choices")
    return is_described or bool(has_name and (_holds_media(field.type) or not is_named(field.name)))


def _is_picture(cell: object) -> bool:
    if isinstance(cell, dict | list):
        return any(map(_is_picture, cell.values() if isinstance(cell, dict) else cell))
    return isinstance(cell, bytes) and (
        cell.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8")) or cell[8:12] == b"WEBP"
    )


def _named(cell: object, embedded: Embedded) -> object:
    """With a name in place of each picture. The hub stores one as its bytes, or else its path."""
    if isinstance(cell, dict) and "bytes" in cell:
        cell = cell["bytes"] or cell.get("path")
    if isinstance(cell, dict):
        return {name: _named(value, embedded) for name, value in cell.items()}
    if isinstance(cell, list):
        return [_named(item, embedded) for item in cell]
    return (
        embedded.add(cell) if isinstance(cell, bytes) else embedded.take_from(cell) if isinstance(cell, str) else cell
    )


def _features(schema: Any) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    return {}


def _holds_media(kind: Any) -> bool:
    is_binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)
    return is_binary or any(_holds_media(kind.field(at).type) for at in range(kind.num_fields))


def _class_names(schema: Any) -> dict[str, dict[str, str]]:
    """The hub stores a label as a number, and what each number stands for in the file's metadata."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        return {
            column: {str(number): str(label) for number, label in enumerate(feature["names"])}
            for column, feature in _features(schema).items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}
