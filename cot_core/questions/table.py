"""What every file reader gives: named columns and numbered rows, not yet understood."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from cot_core.errors import InputError

MAX_QUESTIONS = 50_000
MAX_BYTES = 50_000_000
MAX_COLUMNS = 200

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Record:
    number: int  # the row, line or item, as the user would count it in the file
    cells: dict[str, object]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    records: tuple[Record, ...]
    warnings: tuple[str, ...] = ()
    semicolons: bool = False  # such files often come from places that write decimal commas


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


def within_limit(items: Iterable[_Item], spare: int = 0) -> list[_Item]:
    """Read no further than it takes to see that there are too many."""
    taken = list(islice(items, MAX_QUESTIONS + spare + 1))
    if len(taken) > MAX_QUESTIONS + spare:
        raise InputError(f"There are more than {MAX_QUESTIONS:,} questions, which is the limit. Split the file.")
    return taken
