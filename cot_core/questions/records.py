"""Read JSON and JSON Lines, in the shapes that benchmarks and data tools write."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from cot_core.errors import InputError
from cot_core.questions.chats import is_chat
from cot_core.questions.google_forms import is_form, read_form
from cot_core.questions.names import is_named
from cot_core.questions.nested import flat_table, from_columns, holds_questions, is_question, rows_in
from cot_core.questions.table import MAX_QUESTIONS, MAX_VALUES, Record, Table, within_limit

_SPACE = re.compile(r"\s*")
_UP_TO_A_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"?)*+(?:[,\[{]|\Z)', re.DOTALL)


def read_json(name: str, text: str) -> Table:
    values = json_values(text)
    if len(values) == 1 and is_form(values[0]):
        return read_form(name, values[0])
    items = _items(values[0]) if len(values) == 1 else values
    return flat_table(name, (Record(number, _cells(item, number)) for number, item in enumerate(items, 1)))


def json_values(text: str) -> list[Any]:
    """One value for a JSON document, and many for JSON Lines, whatever the file is called."""

    def values() -> Iterator[Any]:
        decoder = json.JSONDecoder(strict=False)
        at = 0
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = decoder.raw_decode(text, space.end())
            yield value

    _check_size(text)
    try:
        return within_limit(values())
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError("The JSON is nested too deeply, or holds too long a number.") from error


def _check_size(text: str) -> None:
    """On the text, since parsed values take up to thirty times its room. The quick count includes marks in strings."""
    if sum(map(text.count, ",[{")) > MAX_VALUES and next(islice(_UP_TO_A_VALUE.finditer(text), MAX_VALUES, None), None):
        raise InputError(
            f"There are more than {MAX_QUESTIONS:,} questions or {MAX_VALUES:,} values, which is the limit. "
            "Split the file."
        )


def _items(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) and not is_chat(document) else [document]
    question = next((value for key, value in document.items() if is_named(key, "question")), None)
    if any(map(is_chat, document.values())):
        return [document]
    if is_question(question) or any(map(holds_questions, document.values())) or from_columns(document, question):
        return within_limit(rows_in(document))
    if isinstance(names := document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        # pandas' "split" layout
        return [dict(zip(map(str, names), r, strict=False)) if isinstance(r, list) else r for r in within_limit(rows)]
    if lists := [value for value in document.values() if isinstance(value, list) and value]:
        listed = max(lists, key=lambda items: (isinstance(items[0], dict), items is question, len(items)))
        # The hub's viewer lists its "features" beside its "rows".
        return rows if isinstance(rows := document.get("rows"), list) and rows else listed
    if all(isinstance(value, dict) for value in document.values()):
        if len(document) == 1:
            return _items(*document.values())
        return [{"id": key, **value} for key, value in within_limit(document.items())]
    raise InputError(f"The JSON holds no list of questions. Its fields are: {', '.join(list(document)[:8])}.")


def _cells(item: Any, number: int) -> dict[str, object]:
    if item is None or isinstance(item, str) or is_chat(item):
        return {"question": item}
    if not isinstance(item, dict):
        raise InputError(f'Item {number} is neither a text nor an object such as {{"question": …, "answer": …}}.')
    return item
