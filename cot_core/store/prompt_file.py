"""A saved prompt as a file. It holds text, numbers and pictures, and never code or a key."""

from dataclasses import replace
from pathlib import Path

from cot_core.models.protocol import Reply
from cot_core.optimize.saved_prompt import SavedPrompt
from cot_core.store.archive import decode_archive, reading_archive, write_archive
from cot_core.store.records import RECORDS
from cot_core.store.soundness import checked

FORMAT = 1
SUFFIX = ".cotprompt"
_KIND = "prompt"
_AS_SAVED = [
    replace(record, pack=lambda reply: replace(reply, origin="saved")) if record.kind is Reply else record
    for record in RECORDS
]


def prompt_bytes(prompt: SavedPrompt) -> bytes:
    return write_archive(_KIND, FORMAT, prompt, "Use a smaller pool.", _AS_SAVED)


def open_prompt(path: Path, data: bytes | None = None) -> SavedPrompt:
    """With `data`, the path only names it."""
    with reading_archive(path, _KIND, FORMAT, data) as (document, archive):
        return decode_archive({**document, "savedprompt": document[_KIND]}, archive, SavedPrompt, checked)
