"""Read JSON and JSON Lines, in the shapes that benchmarks and data tools write."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cot_core.errors import InputError
from cot_core.questions.columns import is_named
from cot_core.questions.table import MAX_COLUMNS, Record, Table, within_limit

_SPACE = re.compile(r"\s*")


def read_json(name: str, text: str) -> Table:
    values = json_values(text)
    items = _items(values[0]) if len(values) == 1 else values
    spellings: dict[str, str] = {}  # "Answer" in one item and "answer" in the next are one column
    records = tuple(
        Record(
            number, {spellings.setdefault(key.strip().lower(), key): cell for key, cell in _cells(item, number).items()}
        )
        for number, item in enumerate(within_limit(items), 1)
    )
    columns = tuple(spellings.values())
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"There are more than {MAX_COLUMNS} different fields, which is the limit.")
    return Table(name, columns, records)


def json_values(text: str) -> list[Any]:
    """One value for a JSON document, and many for JSON Lines, whatever the file is called."""

    def values() -> Iterator[Any]:
        decoder = json.JSONDecoder(strict=False)
        at = 0
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = decoder.raw_decode(text, space.end())
            yield value

    try:
        return within_limit(values())
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError("The JSON is nested too deeply, or holds too long a number.") from error


def _items(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    question = next((value for key, value in document.items() if is_named(key, "question")), None)
    if isinstance(question, str) or (isinstance(question, dict) and "stem" in question):
        return [document]
    if isinstance(question, dict | list) and (rows := _from_columns(document, question)):
        return rows
    lists = [value for value in document.values() if isinstance(value, list) and value]
    sections = [
        items for items in lists if isinstance(items[0], dict) and any(is_named(k, "question") for k in items[0])
    ]
    if sections:
        return [item for section in sections for item in section]
    if lists:
        return max(lists, key=lambda items: (isinstance(items[0], dict), items is question, len(items)))
    if all(isinstance(value, dict) for value in document.values()):
        if len(document) == 1:
            return _items(*document.values())
        return [{"id": key, **value} for key, value in document.items()]
    raise InputError(f"The JSON holds no list of questions. Its fields are: {', '.join(list(document)[:8])}.")


def _from_columns(document: dict[str, Any], question: Any) -> list[dict[str, Any]]:
    """Rows from `{"question": [...], "answer": [...]}`, as pandas and datasets write it."""
    keys = list(question) if isinstance(question, dict) else range(len(question))
    if not all(isinstance(question[key], str) for key in keys):
        return []
    columns = {name: cells for name, cells in document.items() if isinstance(cells, type(question))}
    for name, cells in columns.items():
        if is_named(name) and (len(cells) != len(keys) or (isinstance(cells, dict) and set(cells) != set(keys))):
            raise InputError(f"“{name}” has {len(cells)} entries, which do not match the {len(keys)} questions.")
    return [{name: cells[key] for name, cells in columns.items() if is_named(name)} for key in within_limit(keys)]


def _cells(item: Any, number: int) -> dict[str, object]:
    if item is None or isinstance(item, str):
        return {"question": item}
    if not isinstance(item, dict):
        raise InputError(f'Item {number} is neither a text nor an object such as {{"question": …, "answer": …}}.')
    cells = dict(item)
    if isinstance(cells.get("question"), dict):  # CommonsenseQA and ARC
        cells |= cells.pop("question")
    if isinstance(scores := cells.get("target_scores"), dict) and scores:  # BIG-bench
        del cells["target_scores"]
        cells |= {"choices": list(scores), "answer": max(scores, key=lambda option: scores[option] == 1)}
    for name in [name for name, cell in cells.items() if is_named(name, "gold", "choices") and isinstance(cell, list)]:
        options = cells[name]
        marked = [option for option in options if isinstance(option, dict) and option.get("correct") is True]
        if marked:  # [{"text": "Rome", "correct": true}, …]
            del cells[name]
            cells |= {"choices": options, "answer": marked[0].get("text")}
        elif name.lower() == "answers" and sum(is_named(other, "gold") for other in cells) > 1:
            cells["choices"] = cells.pop(name)  # another field says which of them is right
    return cells
