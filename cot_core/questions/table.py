"""What every file reader gives: named columns and numbered rows, not yet understood."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol, TypeVar

from cot_core.errors import InputError
from cot_core.questions.question import Question

MAX_QUESTIONS = 50_000
MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 4 * MAX_BYTES
MAX_BYTES_WITH_PICTURES = 10 * MAX_BYTES
MAX_COLUMNS = 200
MAX_VALUES = 3_000_000

_Item = TypeVar("_Item")
_TEXT_FIELDS = ("title", "text", "content", "sentences", "paragraph_text", "context", "contexts", "passage_text")


@dataclass(frozen=True)
class Record:
    number: int  # the row, line or item, as the user would count it in the file
    cells: dict[str, object]


class PictureSource(Protocol):
    def attach(self, questions: Sequence[Question], records: Sequence[Record], most: int) -> tuple[Question, ...]: ...


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    records: tuple[Record, ...]
    warnings: tuple[str, ...] = ()
    semicolons: bool = False  # such files often come from places that write decimal commas
    header_row: int | None = None  # from 1; 0 for a sheet with no header; None for a format without rows
    preview: tuple[tuple[int, tuple[str, ...]], ...] = ()  # a sheet's first filled rows, each with its number
    refusal: str = ""  # why no questions can be built with this header row
    marked_options: bool = False  # the right option was marked among the others, so their order may give it away
    embedded: Mapping[str, bytes] = field(default_factory=dict)  # the pictures inside the file, by the cells' names
    pictures: PictureSource | None = None  # None if no question has one
    # A layout with fixed fields has no columns to recognise. Given limits on questions and pictures, this reads it.
    fixed_layout: Callable[[int | None, int], Sequence[Question]] | None = None


def as_text(cell: object) -> str:
    """A cell as the user saw it. A list stands for its first item, as in MultiArith's solutions."""
    if isinstance(cell, list):
        return as_text(cell[0]) if cell else ""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    # JSON can hold half of a surrogate pair, which cannot be printed or tokenized.
    return str(cell).encode(errors="replace").decode().replace("\u200b", "").replace("\ufeff", "").strip()


def prose(cell: object, depth: int = 0) -> str:
    """All the text in a cell, which may hold paragraphs, or titles with their sentences."""
    if isinstance(cell, dict):
        parts = [cell[name] for name in _TEXT_FIELDS if cell.get(name)]
        parts = parts if parts and parts != [cell.get("title")] else list(cell.values())
        # The hub stores a list of objects as an object of lists.
        is_columns = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
        cell = list(map(list, zip(*parts, strict=True))) if is_columns else parts
    if not isinstance(cell, list):
        return as_text(cell)
    texts = [prose(item, depth + 1) for item in cell] if depth < 8 else []
    if depth and len(texts) == 2 and all(texts) and isinstance(cell[0], str) and isinstance(cell[1], list):
        return f"{texts[0]}: {texts[1]}"
    return " ".join(filter(None, texts))


def list_rows(numbers: Sequence[int]) -> str:
    numbers = list(dict.fromkeys(numbers))
    listed = ", ".join(map(str, numbers[:5])) + (f" and {len(numbers) - 5} more" if len(numbers) > 5 else "")
    return f"row {listed}" if len(numbers) == 1 else f"rows {listed}"


def within_limit(items: Iterable[_Item], spare: int = 0) -> list[_Item]:
    """Read no further than it takes to see that there are too many."""
    taken = list(islice(items, MAX_QUESTIONS + spare + 1))
    if len(taken) > MAX_QUESTIONS + spare:
        raise InputError(f"There are more than {MAX_QUESTIONS:,} questions, which is the limit. Split the file.")
    return taken
