"""Turn values into the JSON of records.py and the blobs that it points to, and back."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from cot_core.errors import InputError
from cot_core.store.records import RECORDS, Record

MOST_EXPANDED = 2_000_000_000  # bytes, counting a blob again each time that it is pointed to
_PLAIN = (str, int, float, bool, type(None))
_LONG_TEXT, _LONG_LIST = 4000, 64  # a draft or the training calls of a policy are worth sharing too


class Encoder:
    """`blobs` gathers what is new, for the caller to store and clear. A shared value is encoded only once."""

    def __init__(self, records: Sequence[Record] = RECORDS) -> None:
        self.blobs: dict[str, bytes] = {}
        self._records = {record.kind: (record, record.fields.split()) for record in records}
        self._known: dict[object, tuple[Any, dict[str, str], frozenset[str]]] = {}
        self._seen: set[object] = set()
        self._used: set[str] = set()

    def encode(self, value: Any) -> tuple[str, set[str]]:
        """The JSON, and the digests of all the blobs that it needs."""
        self._used = set()
        return _dumps(self._plain(value)), self._used

    def forget_unused(self) -> None:
        """Let go of the values that were not met since the last call."""
        self._known, self._seen = {key: self._known[key] for key in self._seen}, set()

    def _plain(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return self._shared(value, "ref", _as_json) if kind is str and len(value) > _LONG_TEXT else value
        if kind in (tuple, list):
            if len(value) > _LONG_LIST and kind is tuple:
                return self._shared(value, "ref", lambda items: _as_json([self._plain(item) for item in items]))
            return [self._plain(item) for item in value]
        if kind is bytes:
            return self._shared(value, "bytes", bytes)
        if kind is np.ndarray:
            return self._shared(value, "array", _as_npy)
        if isinstance(value, Mapping):
            return {"map": [[key, self._plain(item)] for key, item in value.items()]}
        shared = self._records[kind][0].shared
        if shared(value) if callable(shared) else shared:
            return self._shared(value, "ref", lambda record: _as_json(self._record(record)))
        return self._record(value)

    def _record(self, value: Any) -> dict[str, list[Any]]:
        record, names = self._records[type(value)]
        value = record.pack(value) if record.pack else value
        return {record.name: [None if name[0] == "-" else self._plain(getattr(value, name)) for name in names]}

    def _shared(self, value: Any, tag: str, write: Callable[[Any], bytes]) -> dict[str, str]:
        # Every prompt makes its exemplars anew, so those are known by their text.
        key = value if type(value).__name__ == "Exemplar" else id(value)
        if key not in self._known:
            outer, self._used = self._used, set()
            blob = write(value)
            self.blobs[name := digest(blob)] = blob
            self._known[key], self._used = (value, {tag: name}, frozenset({name, *self._used})), outer
        self._seen.add(key)
        self._used |= self._known[key][2]
        return self._known[key][1]


class Decoder:
    """With a `check`, the source is not trusted: types and sizes are verified, and each value is checked.

    `retired` gathers what old records hold in their retired fields, each with the value that it was part of.
    """

    def __init__(
        self,
        blob: Callable[[str], bytes],
        records: Sequence[Record] = RECORDS,
        check: Callable[[Any], Any] | None = None,
    ) -> None:
        self._blob, self._check = blob, check
        self._records = {record.name: (record, record.fields.split()) for record in records}
        self._known: dict[tuple[str, str], tuple[Any, int]] = {}
        self._expanded = 0
        self.retired: list[tuple[Any, Any]] = []
        self._json = json.JSONDecoder(object_hook=self._rich)

    def decode(self, text: str) -> Any:
        return _frozen(self._json.decode(text))

    def _rich(self, cell: dict[str, Any]) -> Any:
        ((tag, content),) = cell.items()
        if tag in ("ref", "bytes", "array"):
            return self._follow(tag, content)
        if tag == "map":
            return {key: _frozen(item) for key, item in content}
        record, names = self._records[tag]
        if len(content) > len(names):
            raise InputError("A newer version of CoT Lab saved it. Update the lab to open it.")
        given = {
            name: _frozen(item) if type(item) is list else item for name, item in zip(names, content, strict=False)
        }
        given = record.upgrade(given) if record.upgrade else given
        old = [given.pop(name, None) for name in names if name[0] == "-"] if "-" in record.fields else ()
        value = self._check(validated(record.kind, given)) if self._check else record.kind(**given)
        if old:
            self.retired += [(value, part) for part in old if part]
        value = record.unpack(value) if record.unpack else value
        return self._check(value) if self._check and not isinstance(value, record.kind) else value

    def _follow(self, tag: str, name: str) -> Any:
        if known := self._known.get((tag, name)):
            self._expanded += known[1]
        else:
            before, blob = self._expanded, self._blob(name)
            self._expanded += len(blob) if tag == "ref" else 0
            value = (
                self.decode(blob.decode()) if tag == "ref" else blob if tag == "bytes" else np.load(io.BytesIO(blob))
            )
            known = self._known[tag, name] = value, self._expanded - before
        if self._check and self._expanded > MOST_EXPANDED:
            raise InputError("It holds more text than the lab can show.")
        return known[0]


def validated(kind: type, given: Mapping[str, Any]) -> Any:
    return _adapter(kind).validate_python([given])[0]


def digest(blob: bytes) -> str:
    return hashlib.sha256(blob).hexdigest()[:24]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """In a list, since a dataclass by itself takes no config."""
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


def _frozen(value: Any) -> Any:
    return tuple([_frozen(item) if type(item) is list else item for item in value]) if type(value) is list else value


def _dumps(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _as_json(value: Any) -> bytes:
    return _dumps(value).encode()


def _as_npy(array: np.ndarray) -> bytes:
    np.save(data := io.BytesIO(), array)
    return data.getvalue()
