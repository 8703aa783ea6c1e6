"""Flatten nested records, from JSON, Parquet or a sheet's cells, into a table with one question to a row."""

from collections.abc import Iterable, Iterator
from typing import Any

from cot_core.errors import InputError
from cot_core.questions.chats import is_chat, split_chat
from cot_core.questions.choices import marked_options
from cot_core.questions.literals import read_literal
from cot_core.questions.names import is_named
from cot_core.questions.picture_names import ENDING, is_picture_column
from cot_core.questions.question import LETTERS
from cot_core.questions.table import MAX_COLUMNS, MAX_VALUES, Record, Table, within_limit

_Cells = dict[str, Any]
_MAX_DEPTH = 4


def flat_table(name: str, records: Iterable[Record]) -> Table:
    given = within_limit(records)
    rows = within_limit(
        Record(record.number, cells) for record in with_literals(given) or given for cells in rows_in(record.cells)
    )
    spellings: dict[str, str] = {}  # "Answer" in one item and "answer" in the next are one column
    flat, marked = [], False
    for row in rows:
        cells = _lifted(row.cells)
        if with_marks := _with_marked_options(cells):
            cells, marked = with_marks, True
        flat.append(Record(row.number, {spellings.setdefault(k.strip().lower(), k): v for k, v in cells.items()}))
        if len(spellings) > MAX_COLUMNS:
            raise InputError(f"There are more than {MAX_COLUMNS} different fields, which is the limit.")
    return Table(name, tuple(spellings.values()), tuple(flat), marked_options=marked)


def with_literals(records: list[Record]) -> list[Record] | None:
    """The records with their printed lists and objects read, or None if no column holds any."""
    names = {name for record in records[:200] for name in record.cells}
    printed = [name for name in names if is_named(name) and _holds_literals(name, records[:200])]
    if not printed:
        return None
    texts = [cell for record in records for name in printed if isinstance(cell := record.cells.get(name), str)]
    if sum(text.count(mark) for text in texts for mark in ",[{'") > 2 * MAX_VALUES:
        raise InputError(f"The lists in the cells hold more than {MAX_VALUES:,} values, the limit. Split the file.")

    def read(name: str, cell: object) -> object:
        value = read_literal(cell) if name in printed and isinstance(cell, str) else None
        return cell if value is None else value

    return [Record(r.number, {name: read(name, cell) for name, cell in r.cells.items()}) for r in records]


def _holds_literals(name: str, records: list[Record]) -> bool:
    def is_one(text: str) -> bool:
        value = read_literal(text)
        if isinstance(value, list) and is_named(name, "question"):
            return is_chat(value)
        # As an answer, [0, 1] is an interval.
        is_interval = isinstance(value, list) and len(value) > 1 and all(isinstance(v, int | float) for v in value)
        return value is not None and not (is_interval and is_named(name, "gold") and not name.lower().endswith("s"))

    texts = [cell for record in records if isinstance(cell := record.cells.get(name), str) and cell.strip()]
    return bool(texts) and sum(map(is_one, texts)) >= len(texts) / 2


def is_question(cell: object) -> bool:
    """Whether a field that is named like a question holds one, and not many."""
    return isinstance(cell, str) or is_chat(cell) or (isinstance(cell, dict) and bool({"stem", "text"} & set(cell)))


def holds_questions(value: object, depth: int = 0) -> bool:
    """Whether this is a list of questions, or of objects that hold such lists."""
    if not (isinstance(value, list) and value and isinstance(value[0], dict)) or depth > _MAX_DEPTH or is_chat(value):
        return False
    return any(is_named(name, "question") or holds_questions(cell, depth + 1) for name, cell in value[0].items())


def rows_in(item: _Cells, depth: int = 0) -> Iterator[_Cells]:
    """An item may be a passage with several questions, each of which then gets the passage."""
    asked = {name: cell for name, cell in item.items() if is_named(name, "question")}
    inner = {
        name: cell for name, cell in item.items() if holds_questions(cell) and not is_named(name, "gold", "choices")
    }
    own = [name for name, cell in asked.items() if is_question(cell)]
    # Beside a list of questions, "text" and "instruction" are what the questions share.
    if depth > _MAX_DEPTH or (own and not (inner.keys() & asked.keys())):
        yield item
        return
    children = [child for cell in inner.values() for child in cell if isinstance(child, dict)]
    children = children or next((rows for cell in asked.values() if (rows := from_columns(item, cell))), [])
    shared = {name: cell for name, cell in item.items() if is_named(name, "context") and name not in inner}
    if own and not shared:
        shared = {"context": item[own[0]]}
    shared |= {name: cell for name, cell in item.items() if is_picture_column(name) and ENDING.search(str(cell))}
    if not children:
        yield item
    for child in children:
        yield from rows_in(shared | child, depth + 1)


def from_columns(document: _Cells, question: object) -> list[_Cells]:
    """Rows from `{"question": [...], "answer": [...]}`, as pandas and datasets write it."""
    if not isinstance(question, dict | list):
        return []
    keys: list[Any] = within_limit(question if isinstance(question, dict) else range(len(question)))
    if not all(isinstance(question[key], str | None) for key in keys):
        return []
    columns = {}
    for name, cells in document.items():
        if isinstance(question, list) and isinstance(cells, dict) and cells:
            # The hub stores a list of objects as an object of lists.
            lists = {field: part for field, part in cells.items() if isinstance(part, list) and len(part) == len(keys)}
            if len(lists) == len(cells) and not is_named(name, "context"):
                cells = [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]
        if not isinstance(cells, dict | list) or type(cells) is not type(question):
            continue
        if len(cells) == len(keys) and (isinstance(cells, list) or set(cells) == set(keys)):
            columns[name] = cells
        elif is_named(name) and not is_named(name, "context"):
            raise InputError(f"“{name}” has {len(cells)} entries, which do not match the {len(keys)} questions.")
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"There are more than {MAX_COLUMNS} different fields, which is the limit.")
    return [{name: cells[key] for name, cells in columns.items()} for key in keys]


def _lifted(item: _Cells) -> _Cells:
    """Bring up a question, a gold answer or a rationale that lies one level down, and take a chat apart."""
    cells = dict(item)
    for role in ("question", "gold", "rationale"):
        for name, cell in list(cells.items()):
            if not isinstance(cell, dict):
                continue
            wraps = not is_named(name) and any(is_named(inner, role) for inner in cell)
            if role == "question" and is_named(name, role) and any(is_named(inner, role) for inner in cell):
                cells |= cells.pop(name)  # {"question": {"stem": …, "choices": …}}
            elif wraps and not any(is_named(other, role) for other in cells):
                lifted = {inner: value for inner, value in cell.items() if role == "question" or is_named(inner, role)}
                cells |= {name: {inner: value for inner, value in cell.items() if inner not in lifted}} | lifted
    chat = next((name for name, cell in cells.items() if is_chat(cell)), None)
    if chat and not any(is_named(name, "question") and isinstance(cell, str) for name, cell in cells.items()):
        earlier, question, reply = split_chat(cells.pop(chat))
        extra = {"earlier turns" if "context" in cells else "context": earlier, "response": reply}
        cells = {"question": question} | {name: text for name, text in extra.items() if text} | cells
    golds = [name for name in cells if is_named(name, "gold") and not is_named(name, "aliases")]
    listed = next((name for name in golds if name.lower() == "answers" and isinstance(cells[name], list)), None)
    if listed and len(golds) > 1 and not any(is_named(name, "choices") for name in cells):
        cells["choices"] = cells.pop(listed)  # another field says which of them is right
    return cells


def _with_marked_options(cells: _Cells) -> _Cells | None:
    """Options that say which of them is right, as a list of options and a gold answer."""
    for name, cell in cells.items():
        if isinstance(cell, dict | list) and is_named(name, "gold", "choices") and (marked := marked_options(cell)):
            right = [letter for letter, (_, is_right) in zip(LETTERS, marked, strict=False) if is_right]
            others = {other: value for other, value in cells.items() if other != name}
            return others | {"choices": [text for text, _ in marked], "answer": right}
    return None
