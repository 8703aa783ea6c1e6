"""Open a file of questions, whatever its format."""

import re
from dataclasses import replace
from pathlib import Path

import chardet

from cot_core.errors import InputError
from cot_core.questions.blackboard import looks_like_blackboard, read_blackboard
from cot_core.questions.build import build_set
from cot_core.questions.columns import Columns
from cot_core.questions.lines import looks_like_list, read_lines
from cot_core.questions.moodle import looks_like_gift, read_gift, read_moodle_xml
from cot_core.questions.question import AnswerType, QuestionSet
from cot_core.questions.records import read_json
from cot_core.questions.sheets import find_separator, read_delimited, read_workbook
from cot_core.questions.table import MAX_BYTES, Table

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"]
_OTHER_FORMATS = {".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".rtf", ".zip", ".gz", ".arrow", ".feather"}
_OTHER_FORMATS |= {".html", ".htm", ".yaml", ".yml", ".toml", ".apkg"}


def read_questions(
    path: str | Path,
    *,
    columns: Columns | None = None,
    answer_type: AnswerType | None = None,
    header_row: int | None = None,
) -> QuestionSet:
    """Read CSV, TSV, Excel, JSON, JSON Lines, Parquet, quiz tools' formats or text.

    Columns, answer type and header row are recognised unless given. `header_row` counts from 1; 0 means none.
    """
    return build_set(read_table(Path(path), header_row), columns, answer_type)


def read_table(path: Path, header_row: int | None = None) -> Table:
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path.name}: {suffix} files cannot be read. Save it as .xlsx, CSV, JSON, Parquet or text.")
    _check_header_row(header_row)
    content = read_bytes(path) if suffix in (".xlsx", ".xlsm", ".parquet", ".pq") else read_text(path)
    try:
        if isinstance(content, str):
            return parse_text(path.name, content, suffix, header_row)
        if suffix in (".xlsx", ".xlsm"):
            return read_workbook(path.name, content, header_row)
        from cot_core.questions.parquet import read_parquet  # pyarrow is slow to import

        return _without_rows(read_parquet(path.name, content), header_row)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def parse_text(name: str, text: str, suffix: str = "", header_row: int | None = None) -> Table:
    """Text from a file or from the clipboard."""
    if len(text) > MAX_BYTES:
        raise InputError(f"The text is longer than {MAX_BYTES // 10**6} MB, which is the limit.")
    _check_header_row(header_row)
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    text = re.sub(r"(?m)^```\w* *$", "", text)  # copied from a chat
    opening = "".join(text[:200].split())
    is_sheet = suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or opening.startswith(('{"', "[{", '["')):
        reader = read_json
    elif suffix == ".xml" or opening.startswith(("<?xml", "<quiz>")):
        reader = read_moodle_xml
    elif suffix == ".gift" or (not is_sheet and looks_like_gift(text)):
        reader = read_gift
    elif header_row is None and looks_like_blackboard(text):
        reader = read_blackboard
    elif not is_sheet and looks_like_list(text):
        reader = read_lines
    elif (separator := find_separator(text, needs_header=not is_sheet and header_row is None)) or is_sheet:
        return read_delimited(name, text, separator, header_row)
    else:
        reader = read_lines
    return _without_rows(reader(name, text), header_row)


def _check_header_row(header_row: int | None) -> None:
    if header_row is not None and header_row < 0:
        raise InputError(f"The header row is counted from 1, or is 0 for none; it cannot be {header_row}.")


def _without_rows(table: Table, header_row: int | None) -> Table:
    notes = ["This file is no sheet, so the header row was ignored."] if header_row else []
    return replace(table, warnings=(*table.warnings, *notes))


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(min(most, max(MAX_BYTES, path.stat().st_size)) + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    if len(data) > most:
        raise InputError(f"{path.name} is larger than {most // 10**6:,} MB, which is the limit.")
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path.name} is only Git LFS's pointer to the file. Download the file, or run git lfs pull.")
    return data


def read_text(path: Path) -> str:
    data = read_bytes(path)
    encoding = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path.name} is not a text file. Give CSV, TSV, .xlsx, JSON, JSON Lines, Parquet or text.")
    return data.decode(encoding, errors="replace")
