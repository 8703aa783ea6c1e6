"""Questions as a Python program has them: a set, a list or a DataFrame."""

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias

from cot_core.arguments import check_fields
from cot_core.errors import InputError
from cot_core.questions.build import build_set
from cot_core.questions.question import Question, QuestionSet
from cot_core.questions.records import read_json
from cot_core.questions.table import Table

Questions: TypeAlias = Any  # whatever `as_set` takes; pandas is too slow to import for an annotation
_NAME = "Your questions"


def as_set(given: Questions) -> QuestionSet:
    """Dicts and a DataFrame's rows are read as a JSON file's are: their columns and answer type are recognised."""
    if isinstance(given, QuestionSet):
        return given
    if (rows := _rows(given)) and all(isinstance(row, Question) for row in rows):
        for question in rows:
            check_fields(question)
        return QuestionSet(_NAME, tuple(rows))
    return build_set(table_of(rows))


def table_of(given: Questions) -> Table:
    rows = _rows(given)
    if odd := [row for row in rows if not isinstance(row, str | Mapping)]:
        raise InputError(f"The questions must be texts or dicts, or all Questions. One is {repr(odd[0])[:40]}.")
    try:
        return read_json(_NAME, json.dumps(rows, default=_plain))
    except (TypeError, ValueError) as error:
        raise InputError(f"The questions cannot be read: {error}.") from error


def _rows(given: Questions) -> list[Any]:
    if hasattr(given, "to_dicts"):  # polars
        return list(given.to_dicts())
    if hasattr(given, "columns") and hasattr(given, "notna"):  # pandas
        return list(given.astype(object).where(given.notna(), None).rename(columns=str).to_dict("records"))
    if isinstance(given, str | PathLike):
        raise InputError("Give the questions as a list, or read a file with read_questions first.")
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        kind = type(given).__name__
        raise InputError(f"The questions must be a QuestionSet, a list or a DataFrame, not a {kind}.")
    return list(given)


def _plain(value: Any) -> Any:
    """Such as numpy's numbers and arrays, and dates."""
    return value.tolist() if hasattr(value, "tolist") else dict(value) if isinstance(value, Mapping) else str(value)
