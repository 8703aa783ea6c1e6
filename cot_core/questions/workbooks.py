"""Read workbooks: Excel's, old and new, and OpenDocument's. Each gives its cells as they are shown."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, time
from functools import partial
from itertools import islice
from typing import Any

from cot_core.errors import InputError
from cot_core.questions.header import HEADER_DEPTH, named_header, sheet_table
from cot_core.questions.names import option_label
from cot_core.questions.picture_names import Embedded
from cot_core.questions.sheets import filled_rows
from cot_core.questions.table import (
    MAX_COLUMNS,
    MAX_QUESTIONS,
    MAX_UNPACKED_BYTES,
    Record,
    Table,
    as_text,
    within_limit,
)

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_TAGS = 8_000_000  # about two million cells
_MAX_CELLS = 2_000_000
_LAST_EXCEL_ROW = 2**20
_FILLED_ROW = re.compile(rb"</(?:v|is)></c>(?:<c [^<>]{0,80}/>){0,200}+</row>")
_TOO_MANY_ROWS = f"A sheet has more than {MAX_QUESTIONS:,} rows, which is the limit. Split the file."
_TOO_MANY_COLUMNS = f"A sheet has more than {MAX_COLUMNS} columns, which is the limit."
_TOO_MANY_CELLS = "The workbook has more than 2 million cells, which is the limit. Keep only the questions."
_TOO_LARGE = f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, the limit."
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_Sheets = dict[str, Callable[[], Iterator[Sequence[object]]]]  # by title; each gives its rows, from the first


def read_workbook(name: str, data: bytes, header_row: int | None, embedded: Embedded) -> Table:
    """The first sheet with a question column, or else the first that holds anything."""
    try:
        archive = None if data.startswith(b"\xd0\xcf\x11\xe0") else zipfile.ZipFile(io.BytesIO(data))
        if archive:
            _check_size(archive)
        sheets = _xls(data) if not archive else _ods(archive) if "content.xml" in archive.namelist() else _xlsx(data)
        tops = {title: list(islice(filled_rows(enumerate(rows(), 1)), HEADER_DEPTH)) for title, rows in sheets.items()}
        titles = [title for title, top in tops.items() if named_header(top) is not None]
        titles = titles or [title for title, top in tops.items() if top]
        rows = within_limit(filled_rows(enumerate(sheets[titles[0]](), 1)), spare=HEADER_DEPTH) if titles else []
        media = [part for part in (archive.namelist() if archive else ()) if re.match("xl/media/|Pictures/.", part)]
        pasted = _pasted_pictures(data, titles[0]) if titles and media and media[0].startswith("xl/") else []
    except InputError:
        raise
    except Exception as error:  # the libraries have no common error for a damaged file
        kind = "OpenDocument" if name.lower().endswith(".ods") else "Excel"
        raise InputError(f"It is not a readable {kind} workbook ({error}). Save it again as .xlsx or CSV.") from error

    def named(cell: object) -> object:
        return embedded.take_from(cell) if isinstance(cell, str) and len(cell) > 60 else cell

    # No separator can split a workbook's cell, so a column beyond the header's end only lacks a name.
    width = max((len(cells) for _, cells in rows), default=0)
    rows = [(number, [*map(named, cells), *[None] * (width - len(cells))]) for number, cells in rows]
    table = sheet_table(name, rows, header_row)
    notes = [f"Only the sheet “{titles[0]}” was read, and not: {', '.join(titles[1:])}."] if titles[1:] else []
    dates = [row.number for row in table.records if any(isinstance(cell, date | time) for cell in row.cells.values())]
    if dates:
        notes.append(f"Row {dates[0]} holds a date. If that was typed as a fraction, format the cell as text.")
    if pasted:
        table = _with_pasted(table, dict(rows).get(table.header_row or 0, ()), pasted, embedded)
    if media and not embedded:
        notes.append("Its pictures were not read. In .xlsx, place each over a cell of its question's row.")
    return replace(table, warnings=(*table.warnings, *notes))


def _check_size(archive: zipfile.ZipFile) -> None:
    """On the raw XML, since parsing a workbook that is past a limit would take minutes."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(_TOO_LARGE)
    tags = 0
    for xml in (archive.read(name) for name in archive.namelist() if name.endswith(".xml")):
        if next(islice(_FILLED_ROW.finditer(xml), MAX_QUESTIONS + HEADER_DEPTH, None), None):
            raise InputError(_TOO_MANY_ROWS)
        if re.search(rb""">[^<]{1000000}|text:c=["']\d{4}""", xml):
            raise InputError("A cell has more than a million characters, far over the limit for a question.")
        if (tags := tags + xml.count(b"<")) > _MAX_TAGS:
            raise InputError(_TOO_MANY_CELLS)
        if any(row.count(b"</c>") > MAX_COLUMNS for row in xml.split(b"</row>", _LAST_EXCEL_ROW)):
            raise InputError(_TOO_MANY_COLUMNS)


def _xlsx(data: bytes) -> _Sheets:
    import openpyxl

    def rows_of(sheet: Any) -> Iterator[Sequence[object]]:
        sheet.reset_dimensions()  # the stated size is often wrong
        for row in islice(sheet.iter_rows(), _LAST_EXCEL_ROW):
            yield [_shown(cell.value, cell.number_format) for cell in row[:MAX_COLUMNS]]

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    return {sheet.title: partial(rows_of, sheet) for sheet in book.worksheets}


def _xls(data: bytes) -> _Sheets:
    """By xlrd, since calamine does not tell a percentage from a number."""
    import xlrd

    def value_of(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
            return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else "#N/A"
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(cell.value, style.format_str if style else "")

    def rows_of(sheet: Any) -> Iterator[Sequence[object]]:
        return ([value_of(cell) for cell in row[:MAX_COLUMNS]] for row in sheet.get_rows())

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    return {sheet.name: partial(rows_of, sheet) for sheet in book.sheets()}


def _ods(archive: zipfile.ZipFile) -> _Sheets:
    from python_calamine import CalamineWorkbook

    def as_shown(cell: re.Match[bytes]) -> bytes:
        value = re.search(rb'office:value="([^"]*)"', cell[0])
        shown = str(_shown(float(value[1]), "%")).encode() if value else b""
        rest = re.sub(rb'office:value(?:-type)?="[^"]*"', b"", cell[1])
        return b'<table:table-cell office:value-type="string" office:string-value="%s"%s>' % (shown, rest)

    _check_repeats(content := archive.read("content.xml"))
    # calamine does not tell a percentage from a number, so it gets each as a text.
    content = re.sub(rb'<table:table-cell([^<>]*office:value-type="percentage"[^<>]*)>', as_shown, content)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as copy:
        for name in ("mimetype", "META-INF/manifest.xml", "content.xml"):
            copy.writestr(name, content if name == "content.xml" else archive.read(name))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data.getvalue()))

    def rows_of(title: str) -> Iterator[Sequence[object]]:
        return iter(book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False))

    return {title: partial(rows_of, title) for title in book.sheet_names}


def _check_repeats(content: bytes) -> None:
    """OpenDocument writes equal rows and cells once, with their number, so a few bytes can stand for billions."""
    row = column = width = height = cells = size = copies = start = 0
    rows = 1
    for tag in _ODS_TAG.finditer(content):
        size, start, copies = size + copies * (tag.start() - start), tag.start(), 0
        repeats = int(found[1]) if (found := re.search(rb"""repeated\s*=\s*["']\D*(\d{1,20})""", tag[2])) else 1
        if tag[1] == b"table":
            row, cells, width, height = 0, cells + width * height, 0, 0
        elif tag[1] == b"table-row":
            row, rows, column = row + repeats, repeats, 0
        elif (column := column + repeats) and b"value" in tag[2]:
            width, height, copies = max(width, column), row, rows * repeats
        if width > MAX_COLUMNS or height > MAX_QUESTIONS + HEADER_DEPTH:
            raise InputError(_TOO_MANY_COLUMNS if width > MAX_COLUMNS else _TOO_MANY_ROWS)
        if cells + width * height > _MAX_CELLS:
            raise InputError(_TOO_MANY_CELLS)
    if size + copies * (content.find(b"</table:table-row>", start) - start) > MAX_UNPACKED_BYTES:
        raise InputError(_TOO_LARGE)


def _shown(value: object, number_format: str) -> object:
    """A percentage is stored as a fraction, but was typed, and will be answered, as shown."""
    return f"{value * 100:.12g}%" if isinstance(value, int | float) and "%" in number_format else value


def _pasted_pictures(data: bytes, title: str) -> list[tuple[int, int, bytes]]:
    """The row, from 1, and the column, from 0, of each picture's upper left corner. openpyxl keeps these private."""
    import openpyxl
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.reader.drawings import find_images

    archive = zipfile.ZipFile(io.BytesIO(data))
    links = get_rels_path(openpyxl.load_workbook(io.BytesIO(data), read_only=True)[title]._worksheet_path)
    related = get_dependents(archive, links) if links in archive.namelist() else ()
    images = [i for link in related if link.Type.endswith("/drawing") for i in find_images(archive, link.target)[1]]
    placed = [(image.anchor._from, image.ref.getvalue()) for image in images if hasattr(image.anchor, "_from")]
    return sorted((corner.row + 1, corner.col, content) for corner, content in placed)


def _with_pasted(
    table: Table, header: Sequence[object], pasted: list[tuple[int, int, bytes]], embedded: Embedded
) -> Table:
    """A picture over an option's cell is that option's. One outside the questions' rows is a logo."""
    cells: dict[int, dict[str, list[str]]] = {record.number: {} for record in table.records}
    for row, column, content in pasted:
        if row in cells:
            label = option_label(as_text(header[column])) if column < len(header) else None
            name = f"option {label} picture" if label and label.isalpha() else "picture data"
            cells[row].setdefault(name, []).append(embedded.add(content))
    records = tuple(Record(record.number, {**record.cells, **cells[record.number]}) for record in table.records)
    added = sorted({name for own in cells.values() for name in own})
    return replace(table, columns=(*table.columns, *added), records=records)
