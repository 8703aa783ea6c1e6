"""Pick the file of questions in a folder or a .zip, which may also hold other splits, notes and tables of data."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath

from cot_core.errors import InputError
from cot_core.questions.folders import Files
from cot_core.questions.names import is_named
from cot_core.questions.table import Table, as_text, within_limit

_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".parquet", ".pq")
_DOCUMENTS = (".docx", ".txt", ".md", ".gift", ".xml")
_NOTES = re.compile(r"readme|licen[cs]e|changelog|dataset_?infos?$|dataset_dict$|state$", re.IGNORECASE)
_SHARD = re.compile(r"-\d{5}-of-\d{5}.*|^\d{4}(?=\.parquet)")
_SPLIT = re.compile(r"(?<![a-z])(testmini|test|val|dev|train)(?:ing|id|idation)?(?![a-z])")
_TEST_FIRST = ("test", "testmini", "val", "dev", "train")
_MOST_TRIED = 30


def chosen_split(splits: Sequence[str], *, for_pool: bool) -> tuple[str, list[str]]:
    """The split that is read when none is named, and a warning if there are others."""
    order = ("train", *_TEST_FIRST) if for_pool else _TEST_FIRST
    chosen = min(splits, key=lambda name: order.index(usual) if (usual := split_of(name)) else len(order))
    others = ", ".join(name for name in splits if name != chosen)
    return chosen, [f"Only the split “{chosen}” was read, and not: {others}."] if others else []


def table_in(files: Files, read: Callable[[str], Table], split: str | None, *, for_pool: bool) -> tuple[Table, str]:
    """The table of questions, and the folder that it lies in. `read` reads one of the files."""
    paths = [path for path in files.paths if not _NOTES.match(PurePosixPath(path).stem)]
    sheets, documents = ([p for p in paths if p.lower().endswith(endings)] for endings in (_SHEETS, _DOCUMENTS))
    if not (paths := sheets or documents):
        raise InputError(
            f"{files.name} has no sheet. It needs one (CSV or .xlsx), with the columns picture, question, answer."
        )
    splits = list(dict.fromkeys(filter(None, map(split_of, paths))))
    notes: list[str] = []
    # Beside questions.csv, a file called test.csv is just another sheet.
    if not split and splits and all(split_of(path) for path in paths if _depth(path) == min(map(_depth, paths))):
        wanted, notes = chosen_split(splits, for_pool=for_pool)
        paths = [path for path in paths if split_of(path) == wanted]
    elif split and (named := [path for path in paths if _is_in(path, split)]):
        paths = named
    elif split and splits:
        raise InputError(f"{files.name} has no questions in the split “{split}”. Its splits are: {', '.join(splits)}.")
    tables = _with_questions(paths, read) if paths[1:] else {paths[0]: read(paths[0])}
    if not tables:
        raise InputError(f"No sheet in {files.name} has a column “question”. It holds: {_listed(paths)}.")
    first = next(iter(tables))
    wholes = {(_folder(path), split_of(path) or _SHARD.sub("", PurePosixPath(path).name)) for path in tables}
    if len(wholes) > 1 or len({frozenset(table.columns) for table in tables.values()}) > 1:
        raise InputError(f"{files.name} has {len(tables)} sheets of questions: {_listed(list(tables))}. Keep one.")
    if len(tables) > 1:
        notes.append(f"{len(tables)} files were read as one set: {_listed(list(tables))}.")
    records = tuple(within_limit(record for table in tables.values() for record in table.records))
    table = replace(tables[first], records=records, warnings=(*notes, *tables[first].warnings))
    is_chosen = split and _is_in(first, split)
    return table if is_chosen else rows_of_split(table, split), _folder(first)


def rows_of_split(table: Table, split: str | None) -> Table:
    """A single sheet may give each row's split in a column."""
    if not split:
        return table
    column = next((name for name in table.columns if name.lower() == "split"), None)
    if column is None:
        return replace(table, warnings=(*table.warnings, f"{table.name} has no splits, so all of it was read."))
    splits = [as_text(record.cells.get(column)).lower() for record in table.records]
    if split.lower() not in splits:
        known = ", ".join(list(dict.fromkeys(filter(None, splits)))[:8])
        raise InputError(f"{table.name} has no questions in the split “{split}”. Its splits are: {known}.")
    return replace(
        table, records=tuple(r for r, own in zip(table.records, splits, strict=True) if own == split.lower())
    )


def _with_questions(paths: list[str], read: Callable[[str], Table]) -> dict[str, Table]:
    """The files nearest the top that have a question column."""
    refusal = None
    for _, level in groupby(sorted(paths, key=_depth), _depth):
        tables: dict[str, Table] = {}
        for at, path in enumerate(level):
            if at >= _MOST_TRIED and len(tables) < at:  # a folder of data, such as a table for each chart
                break
            try:
                table = read(path)
            except InputError as error:
                if _SHARD.search(PurePosixPath(path).name):
                    raise
                refusal = refusal or error
                continue
            if table.header_row != 0 and any(is_named(name, "question") for name in table.columns):
                tables[path] = table
                within_limit(range(sum(len(each.records) for each in tables.values())))
        if tables:
            return tables
    if refusal:
        raise refusal
    return {}


def split_of(path: str) -> str:
    found = _SPLIT.findall(path.lower())
    return found[-1] if found else ""


def _is_in(path: str, split: str) -> bool:
    """A split may be named as its file or folder is, or by its usual name."""
    *folders, name = PurePosixPath(path.lower()).parts
    is_usual = _SPLIT.fullmatch(split.lower()) and split_of(path) == split_of(split)
    return bool(is_usual) or split.lower() in (*folders, name, _SHARD.sub("", name.rpartition(".")[0]))


def _depth(path: str) -> int:
    return path.count("/")


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _listed(paths: list[str]) -> str:
    return ", ".join(paths[:5]) + (" and more" if paths[5:] else "")
