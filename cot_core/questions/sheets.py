"""Read delimited text, such as CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice

from cot_core.errors import InputError
from cot_core.questions.header import HEADER_DEPTH, Rows, named_header, sheet_table
from cot_core.questions.table import (
    MAX_COLUMNS,
    MAX_VALUES,
    Table,
    as_text,
    within_limit,
)

_MAX_SEPARATORS = 500_000
_LONG_LINE = re.compile(rf"^.{{{_MAX_SEPARATORS},}}", re.MULTILINE)
_TOO_WIDE = f"There are more than {MAX_COLUMNS} columns, which is the limit."


def find_separator(text: str, *, needs_header: bool) -> str | None:
    """The separator that gives a known header or, failing that, rows of one width."""
    samples: dict[str, Rows] = {}
    for separator in "\t;|,":
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
        samples[separator] = list(islice(filled_rows(enumerate(reader)), 200))
    headers = {mark: rows[at][1] for mark, rows in samples.items() if (at := named_header(rows)) is not None}
    widest = max(reversed(headers), key=lambda mark: len(headers[mark]), default=None)
    if widest and len(headers[widest]) > 1:
        return widest
    # Under the lone heading "Questions", commas are more likely those of sentences and of numbers such as 1,250.
    is_list = bool(widest) and not re.search(r"[^\d\s],\S|\d,(?!\d{3}\b)\S", text[:100_000])
    for separator, rows in samples.items():
        if _makes_columns(text, separator, rows, is_sheet=not needs_header and not (is_list and separator == ",")):
            return separator
    return None


def _makes_columns(text: str, separator: str, rows: Rows, *, is_sheet: bool) -> bool:
    usual = Counter(len(cells) for _, cells in rows[len(rows) // 2 :]).most_common(1)[0][0] if rows else 0
    # Title rows may be narrower than the table.
    body = list(dropwhile(lambda row: len(row[1]) < usual and not as_text(row[1][0]).endswith("?"), rows))
    if not body or len(body) < len(rows) / 2:
        return False
    # Tabs need not fill every row to the same width.
    fitting = sum(len(cells) > 1 and (len(cells) == usual or separator == "\t") for _, cells in body)
    if fitting < 0.8 * len(body) or _is_prose(text, separator, body):
        return False
    has_answers = all(
        len(cells) > 1 and (as_text(cells[-2]).endswith("?") or re.fullmatch("[A-J]", as_text(cells[-1])))
        for _, cells in body[1:] or body
    )
    return is_sheet or separator == "\t" or has_answers


def read_delimited(name: str, text: str, separator: str | None, header_row: int | None = None) -> Table:
    """With no separator, the file has one column."""
    # The csv module takes a line apart whole, into cells that need twenty times its room.
    if any(line[0].count(separator or ",") > _MAX_SEPARATORS for line in _LONG_LINE.finditer(text)):
        raise InputError(_TOO_WIDE)
    rows = within_limit(filled_rows(_within_size(_split(text, separator or ","))), spare=HEADER_DEPTH)
    if separator is None:
        # In a file of one column, people do not quote their commas.
        lines = text.split("\n")
        rows = [(line, cells if len(cells) == 1 else [lines[line - 1].rstrip(",")]) for line, cells in rows]
    return replace(sheet_table(name, rows, header_row), semicolons=separator == ";")


def _within_size(rows: Iterator[tuple[int, Sequence[object]]]) -> Iterator[tuple[int, Sequence[object]]]:
    """Without the empty cells that spreadsheets write beyond the last column."""
    values = 0
    for number, cells in rows:
        if any(cells[MAX_COLUMNS:]):
            raise InputError(_TOO_WIDE)
        if (values := values + len(cells) - cells.count("")) > MAX_VALUES:
            raise InputError(f"There are more than {MAX_VALUES:,} values, which is the limit. Keep only the questions.")
        yield number, cells[:MAX_COLUMNS]


def _split(text: str, separator: str) -> Iterator[tuple[int, Sequence[object]]]:
    def parse(quoting: bool) -> Iterator[tuple[int, Sequence[object]]]:
        quote = '"' if quoting else None
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True, quotechar=quote)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            cause = "a cell is too long" if "limit" in str(error) else "a cell's quotation marks do not pair up"
            raise InputError(f"Row {line}: {cause}. Inside a quoted cell, write a quotation mark twice.") from error

    # Tab-separated files often have no quoting at all: "Hi," he said.
    unquoted = separator == "\t" and re.search(r'(?:^|\t)"[^"\t\n]+"[^"\t\n]', text, re.MULTILINE)
    return parse(quoting=not unquoted)


def filled_rows(rows: Iterator[tuple[int, Sequence[object]]]) -> Iterator[tuple[int, Sequence[object]]]:
    return ((number, cells) for number, cells in rows if any(as_text(cell).strip("-: ") for cell in cells))


def _is_prose(text: str, separator: str, rows: Rows) -> bool:
    """Whether the "separator" is only the punctuation of sentences, one to a line."""
    lines = [line for line in text[:100_000].splitlines() if line.strip()]
    spaced = all(line.count(separator) == line.count(separator + " ") for line in lines)
    return spaced and all(as_text(cells[-1]).endswith(("?", ".")) for _, cells in rows)
