"""Open a file of questions, whatever its format."""

import re
from pathlib import Path

import chardet

from cot_core.errors import InputError
from cot_core.questions.build import build_set
from cot_core.questions.columns import Columns
from cot_core.questions.lines import looks_like_list, read_lines
from cot_core.questions.question import AnswerType, QuestionSet
from cot_core.questions.records import read_json
from cot_core.questions.sheets import find_separator, read_delimited, read_workbook
from cot_core.questions.table import MAX_BYTES, Table

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"]
_OTHER_FORMATS = {".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".rtf", ".zip", ".parquet"}


def read_questions(
    path: str | Path, *, columns: Columns | None = None, answer_type: AnswerType | None = None
) -> QuestionSet:
    """Read CSV, TSV, Excel, JSON, JSON Lines or text. Columns and answer type are recognised unless given."""
    return build_set(read_table(Path(path)), columns, answer_type)


def read_table(path: Path) -> Table:
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path.name}: {suffix} files cannot be read. Save it as .xlsx, CSV, JSON or text.")
    content = read_bytes(path) if suffix in (".xlsx", ".xlsm") else read_text(path)
    try:
        if isinstance(content, bytes):
            return read_workbook(path.name, content)
        return parse_text(path.name, content, suffix)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def parse_text(name: str, text: str, suffix: str = "") -> Table:
    """Text from a file or from the clipboard."""
    if len(text) > MAX_BYTES:
        raise InputError(f"The text is longer than {MAX_BYTES // 10**6} MB, which is the limit.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    text = re.sub(r"(?m)^```\w* *$", "", text)  # copied from a chat
    opening = "".join(text[:200].split())[:2]
    if suffix in (".json", ".jsonl", ".ndjson") or opening in ('{"', "[{", '["'):
        return read_json(name, text)
    is_sheet = suffix in (".csv", ".tsv")
    if not is_sheet and looks_like_list(text):
        return read_lines(name, text)
    separator = find_separator(text, needs_header=not is_sheet)
    return read_delimited(name, text, separator) if is_sheet or separator else read_lines(name, text)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB, which is the limit.")
    return data


def read_text(path: Path) -> str:
    data = read_bytes(path)
    encoding = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path.name} is not a text file. Give CSV, TSV, Excel (.xlsx), JSON, JSON Lines or text.")
    return data.decode(encoding, errors="replace")
