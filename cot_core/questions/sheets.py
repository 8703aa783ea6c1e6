"""Read spreadsheets: delimited text and Excel workbooks."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, time
from itertools import islice
from typing import Any

from cot_core.errors import InputError
from cot_core.questions.columns import is_named
from cot_core.questions.table import MAX_BYTES, MAX_COLUMNS, MAX_QUESTIONS, Record, Table, as_text, within_limit

_Rows = list[tuple[int, Sequence[object]]]
_HEADER_DEPTH = 30
_MAX_UNPACKED_BYTES = 4 * MAX_BYTES
_MAX_TAGS = 8_000_000  # about two million cells
_LAST_EXCEL_ROW = 2**20
_FILLED_ROW = re.compile(rb"</(?:v|is)></c>(?:<c [^<>]{0,80}/>){0,200}+</row>")


def find_separator(text: str, *, needs_header: bool) -> str | None:
    """The separator that gives a known header or, failing that, rows of one width."""
    samples: dict[str, _Rows] = {}
    for separator in "\t;|,":
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
        samples[separator] = list(islice(_filled(enumerate(reader)), 200))
    headers = {mark: rows[at][1] for mark, rows in samples.items() if (at := _known_header(rows)) is not None}
    if headers:
        widest = max(reversed(headers), key=lambda mark: len(headers[mark]))
        return None if needs_header and len(headers[widest]) == 1 else widest
    for separator, rows in samples.items():
        if rows and (not needs_header or separator == "\t"):
            width, count = Counter(len(cells) for _, cells in rows).most_common(1)[0]
            if width > 1 and count >= 0.8 * len(rows) and not _is_prose(text, separator, rows):
                return separator
    return None


def read_delimited(name: str, text: str, separator: str | None) -> Table:
    """With no separator, the file has one column."""
    rows = within_limit(_filled(_split(text, separator or ",")), spare=_HEADER_DEPTH)
    at = _known_header(rows)
    if separator is None or (at is not None and len(rows[at][1]) == 1):
        # In a file of one column, people do not quote their commas.
        lines = text.split("\n")
        rows = [(line, cells if len(cells) == 1 else [lines[line - 1].rstrip(",")]) for line, cells in rows]
    return replace(_table(name, rows), semicolons=separator == ";")


def _check_size(archive: zipfile.ZipFile) -> None:
    """On the raw XML, since parsing a workbook that is past a limit would take minutes."""
    if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
        raise InputError(f"The workbook unpacks to more than {_MAX_UNPACKED_BYTES // 10**6} MB, the limit.")
    tags = 0
    for xml in (archive.read(name) for name in archive.namelist() if name.endswith(".xml")):
        if next(islice(_FILLED_ROW.finditer(xml), MAX_QUESTIONS + _HEADER_DEPTH, None), None):
            raise InputError(f"A sheet has more than {MAX_QUESTIONS:,} rows, which is the limit. Split the file.")
        if re.search(rb">[^<]{1000000}", xml):
            raise InputError("A cell has more than a million characters, far over the limit for a question.")
        if (tags := tags + xml.count(b"<")) > _MAX_TAGS:
            raise InputError("The workbook has more than 2 million cells, which is the limit. Keep only the questions.")
        if any(row.count(b"</c>") > MAX_COLUMNS for row in xml.split(b"</row>", _LAST_EXCEL_ROW)):
            raise InputError(f"A sheet has more than {MAX_COLUMNS} columns, which is the limit.")


def read_workbook(name: str, data: bytes) -> Table:
    """The first sheet with a question column, or else the first that holds anything."""
    import openpyxl

    try:
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)

        def rows_of(title: str) -> Iterator[tuple[int, Sequence[object]]]:
            book[title].reset_dimensions()  # the stated size is often wrong
            cells = islice(book[title].iter_rows(), _LAST_EXCEL_ROW)
            return _filled(enumerate((list(map(_shown, row[:MAX_COLUMNS])) for row in cells), 1))

        tops = {sheet.title: list(islice(rows_of(sheet.title), _HEADER_DEPTH)) for sheet in book.worksheets}
        titles = [title for title, top in tops.items() if _known_header(top) is not None]
        titles = titles or [title for title, top in tops.items() if top]
        rows = within_limit(rows_of(titles[0]), spare=_HEADER_DEPTH) if titles else []
    except InputError:
        raise
    except Exception as error:  # openpyxl has no common error for a damaged file
        raise InputError(f"It is not a readable Excel workbook ({error}). Save it again as .xlsx or CSV.") from error
    table = _table(name, rows)
    notes = [f"Only the sheet “{titles[0]}” was read, and not: {', '.join(titles[1:])}."] if titles[1:] else []
    dates = [number for number, cells in rows if any(isinstance(cell, date | time) for cell in cells)]
    if dates:
        notes.append(f"Row {dates[0]} holds a date. If that was typed as a fraction, format the cell as text.")
    return replace(table, warnings=(*table.warnings, *notes))


def _shown(cell: Any) -> object:
    """A percentage is stored as a fraction, but was typed, and will be answered, as shown."""
    is_percentage = isinstance(cell.value, int | float) and "%" in cell.number_format
    return f"{cell.value * 100:.12g}%" if is_percentage else cell.value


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


def _filled(rows: Iterator[tuple[int, Sequence[object]]]) -> Iterator[tuple[int, Sequence[object]]]:
    return ((number, cells) for number, cells in rows if any(as_text(cell).strip("-: ") for cell in cells))


def _is_prose(text: str, separator: str, rows: _Rows) -> bool:
    """Whether the "separator" is only the punctuation of sentences, one to a line."""
    lines = [line for line in text[:100_000].splitlines() if line.strip()]
    spaced = all(line.count(separator) == line.count(separator + " ") for line in lines)
    return spaced and all(as_text(cells[-1]).endswith(("?", ".")) for _, cells in rows)


def _known_header(rows: _Rows) -> int | None:
    """Of the first rows that name a question column, the one that names most. A title may be "Questions"."""
    scores = {
        at: sum(is_named(as_text(cell)) for cell in cells[:MAX_COLUMNS])
        for at, (_, cells) in enumerate(rows[:_HEADER_DEPTH])
        if any(is_named(as_text(cell), "question") for cell in cells[:MAX_COLUMNS])
        and not any(len(as_text(cell)) > 80 or (as_text(cell).endswith("?") and " " in as_text(cell)) for cell in cells)
    }
    return max(scores, key=lambda at: scores[at], default=None)


def _table(name: str, rows: _Rows) -> Table:
    if not rows:
        return Table(name, (), ())
    at = _known_header(rows)
    if at is None:
        widths = [sum(bool(as_text(cell)) for cell in cells) for _, cells in rows[:_HEADER_DEPTH]]
        at = next((index for index, width in enumerate(widths) if width > 1), 0)
        has_header = len(rows) > at + 1 and all(map(_could_be_name, rows[at][1]))
    else:
        has_header = True
    header = [as_text(cell) for cell in rows[at][1]] if has_header else [""] * max(len(cells) for _, cells in rows)
    if len(header) > MAX_COLUMNS:
        raise InputError(f"There are more than {MAX_COLUMNS} columns, which is the limit.")
    body = [row for row in rows[at + has_header :] if [as_text(cell) for cell in row[1]] != header]
    names: list[str] = []
    for position, title in enumerate(header, 1):
        names.append(f"{title} {position}" if title in names else title or f"column {position}")
    for number, cells in body:
        if any(map(as_text, cells[len(names) :])):
            raise InputError(
                f"Row {number} has {len(cells)} cells but the header has {len(names)}. "
                "Name every column, and put quotation marks around a cell that holds the separator."
            )
    records = tuple(Record(number, dict(zip(names, cells, strict=False))) for number, cells in body)
    used = [column for column in names if any(as_text(record.cells.get(column)) for record in records)]
    if (named := [title for title in names if is_named(title, "question")]) and body and not set(named) & set(used):
        raise InputError(f"The column “{named[0]}” is empty.")
    if len(used) == 1 and not has_header:
        return Table(name, ("question",), tuple(Record(r.number, {"question": r.cells[used[0]]}) for r in records))
    skipped = [f"Rows above row {rows[at][0]} were taken for a title."] if at and not has_header else []
    return Table(name, tuple(used), records, tuple(skipped))


def _could_be_name(cell: object) -> bool:
    text = as_text(cell)
    return len(text.split()) <= 4 and not re.search(r"^\W*\d|[?？。.]$", text)
