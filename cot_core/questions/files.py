"""Open a file of questions, whatever its format."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path, PurePosixPath

from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.questions.blackboard import looks_like_blackboard, read_blackboard
from cot_core.questions.build import build_set
from cot_core.questions.cards import looks_like_cards, read_cards
from cot_core.questions.columns import Columns
from cot_core.questions.folders import Archive, Directory, Files, as_unicode, checked, read_bytes
from cot_core.questions.given import Questions, table_of
from cot_core.questions.lines import looks_like_list, read_lines
from cot_core.questions.markdown import looks_like_markdown, read_markdown
from cot_core.questions.moodle import looks_like_gift, read_gift, read_moodle_xml
from cot_core.questions.picture_finder import Finder
from cot_core.questions.picture_names import Embedded, holds_base64, is_file_name
from cot_core.questions.pictures import with_pictures
from cot_core.questions.qti import looks_like_qti, read_qti
from cot_core.questions.question import AnswerType, QuestionSet
from cot_core.questions.records import json_values, read_json
from cot_core.questions.scienceqa import Folder
from cot_core.questions.sheet_choice import chosen_split, rows_of_split, split_of, table_in
from cot_core.questions.sheets import find_separator, read_delimited
from cot_core.questions.table import MAX_BYTES, MAX_BYTES_WITH_PICTURES, Table
from cot_core.questions.workbooks import WORKBOOKS, read_workbook

_OTHER_FORMATS = {".numbers", ".pages", ".doc", ".odt", ".rtf", ".pptx", ".gz", ".tar", ".7z", ".rar", ".arrow"}
_OTHER_FORMATS |= {".feather", ".html", ".htm", ".yaml", ".yml", ".toml", ".apkg"}
_ARCHIVES = (".zip", ".imscc")
_PARQUET = (".parquet", ".pq")
_LAYOUT = "problems.json"


@check_arguments
def read_questions(
    path: Questions,
    *,
    columns: Columns | None = None,
    answer_type: AnswerType | None = None,
    header_row: int | None = None,
    split: str | None = None,
    limit: int | None = None,
) -> QuestionSet:
    """Read a sheet, JSON, Parquet, a quiz tool's file or text, or a folder or .zip that has one, with its pictures.

    A list of texts or of dicts, or a DataFrame, can stand in place of the path.
    Columns, answer type and header row are recognised unless given. `header_row` counts from 1; 0 means none.
    Of several splits, "test" is read unless `split` names another. `limit` keeps only the first questions.
    """
    table = read_table(Path(path), header_row, split) if isinstance(path, str | PathLike) else table_of(path)
    return build_set(table, columns, answer_type, limit=limit)


def read_table(path: Path, header_row: int | None = None, split: str | None = None) -> Table:
    _check_header_row(header_row)
    with suppress(RuntimeError):  # as for Word's ~$quiz.docx, which names no user
        path = path.expanduser()
    if path.is_dir():
        return _from_files(Directory(path), header_row, split)
    if path.suffix.lower() in _ARCHIVES:
        return _from_files(Archive(path.name, path), header_row, split)
    _check_format(path.name)
    data, beside = read_bytes(path, MAX_BYTES_WITH_PICTURES), Directory(path.parent)
    if path.name == _LAYOUT and re.search(rb'"image": ?"', data) and _is_layout(data):
        return _from_layout(Folder(path.parent), split, for_pool=False)
    return _from_sheet(path.name, data, beside, header_row, split)


def read_upload(name: str, data: bytes, header_row: int | None = None, *, for_pool: bool = False) -> Table:
    """A file that a visitor sent, which can name no file of this computer. A pool is read from the training split."""
    _check_header_row(header_row)
    if name.lower().endswith(_ARCHIVES):
        return _from_files(Archive(name, data), header_row, None, for_pool=for_pool)
    _check_format(name)
    return _from_sheet(name, checked(name, data, MAX_BYTES_WITH_PICTURES), Files(), header_row, None)


def _from_sheet(name: str, data: bytes, beside: Files, header_row: int | None, split: str | None) -> Table:
    table = rows_of_split(_parse(name, data, header_row, Embedded()), split)
    return with_pictures(table, Finder(beside, "", table.embedded), is_alone=True)


def _from_files(files: Files, header_row: int | None, split: str | None, *, for_pool: bool = False) -> Table:
    layout = _LAYOUT if files.has(_LAYOUT) else next((p for p in files.paths if p.endswith(f"/{_LAYOUT}")), None)
    if layout and _is_layout(files.read(layout)):
        return _from_layout(Folder(layout.rpartition("/")[0], files), split, for_pool=for_pool)
    embedded = Embedded()
    if any(PurePosixPath(path).name == "imsmanifest.xml" for path in files.paths):
        return _from_package(files, embedded)

    def read(path: str) -> Table:
        return _parse(PurePosixPath(path).name, files.read(path, MAX_BYTES_WITH_PICTURES), header_row, embedded)

    table, folder = table_in(files, read, split, for_pool=for_pool)
    if table.refusal or not table.records:
        return table
    table = with_pictures(table, Finder(files, folder, embedded), is_alone=False)
    return replace(table, name=", ".join(filter(None, [files.name, split_of(f"{folder}/{table.name}")])))


def _from_package(files: Files, embedded: Embedded) -> Table:
    """A course platform's export, with all its quizzes."""
    finder, texts, size = Finder(files, "", embedded), [], 0
    for path in (path for path in files.paths if path.lower().endswith(".xml")):
        if (size := size + len(data := files.read(path))) > MAX_BYTES:
            raise InputError(f"The XML in {files.name} takes more than {MAX_BYTES // 10**6} MB, which is the limit.")
        texts.append(embedded.take_from(as_unicode(path, data)))
    try:
        table = read_qti(files.name, filter(looks_like_qti, texts), finder.has)
    except InputError as error:
        raise InputError(f"{files.name}: {error}") from error
    return with_pictures(replace(table, embedded=embedded), finder, is_alone=True)


def _is_layout(problems: bytes) -> bool:
    """Whether a problems.json is ScienceQA's: one object, which has each question under its id."""
    text = as_unicode(_LAYOUT, checked(_LAYOUT, problems))
    try:
        values = json_values(text)
    except InputError as error:
        raise InputError(f"{_LAYOUT}: {error}") from error
    first = next(iter(values[0].values()), None) if len(values) == 1 and isinstance(values[0], dict) else None
    return isinstance(first, dict) and "choices" in (name.strip().lower() for name in first)


def _from_layout(folder: Folder, split: str | None, *, for_pool: bool) -> Table:
    notes: list[str] = []
    if not split:
        split, notes = chosen_split(folder.filled_splits or ["test"], for_pool=for_pool)
    name, warnings = f"{folder.path.resolve().name}, {split}", (*notes, *folder.warnings)
    return Table(name, (), (), warnings, fixed_layout=partial(folder.questions, split))


def _check_format(name: str) -> None:
    if (suffix := Path(name).suffix.lower()) in _OTHER_FORMATS:
        raise InputError(f"{name}: {suffix} files cannot be read. Save it as .xlsx, .docx, CSV, JSON, Parquet or text.")
    if is_file_name(name):
        raise InputError(
            f"{name} is {'a PDF, which is read only as a' if suffix == '.pdf' else 'one'} picture. "
            "Give a sheet of questions that names it, or a folder or .zip that has both."
        )


def _parse(name: str, data: bytes, header_row: int | None, embedded: Embedded) -> Table:
    suffix = Path(name).suffix.lower()
    if suffix not in _PARQUET and not holds_base64(data[:1_000_000].decode("latin-1")):
        checked(name, data, MAX_BYTES)
    if suffix == ".xls" and not data.startswith((b"\xd0\xcf", b"PK", b"<")):
        suffix = ".csv"  # many programs export text under that ending
    content = data if suffix in (".docx", *WORKBOOKS, *_PARQUET) else as_unicode(name, data)
    try:
        if isinstance(content, str):
            table = parse_text(name, embedded.take_from(content), suffix, header_row)
        elif suffix in _PARQUET:
            from cot_core.questions.parquet import read_parquet  # pyarrow is slow to import

            table = _without_rows(read_parquet(name, content, embedded), header_row)
        elif suffix == ".docx":
            from cot_core.questions.word import read_word

            table = read_word(name, content, header_row, embedded)
        else:
            table = read_workbook(name, content, header_row, embedded)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return replace(table, embedded=embedded)


def parse_text(name: str, text: str, suffix: str = "", header_row: int | None = None) -> Table:
    """Text from a file or from the clipboard."""
    if len(text) > MAX_BYTES:
        raise InputError(f"The text is longer than {MAX_BYTES // 10**6} MB, which is the limit.")
    _check_header_row(header_row)
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    whole, text = text, re.sub(r"(?m)^```\w* *$", "", text)  # copied from a chat
    opening = "".join(text[:200].split())
    is_sheet = suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or opening.startswith(('{"', "[{", '["')):
        reader = read_json
    elif opening.startswith("<") and looks_like_qti(text):
        return _without_rows(read_qti(name, [text], lambda source: bool(Embedded.NAME.fullmatch(source))), header_row)
    elif suffix == ".xml" or opening.startswith(("<?xml", "<quiz>")):
        reader = read_moodle_xml
    elif suffix == ".gift" or (not is_sheet and looks_like_gift(text)):
        reader = read_gift
    elif header_row is None and looks_like_blackboard(text):
        reader = read_blackboard
    elif not is_sheet and looks_like_markdown(text) and find_separator(text, needs_header=True) in (None, "|"):
        return _without_rows(read_markdown(name, whole), header_row)
    elif not is_sheet and looks_like_list(text):
        reader = read_lines
    elif not is_sheet and not header_row and looks_like_cards(text):
        return read_cards(name, text)
    elif (separator := find_separator(text, needs_header=not is_sheet and header_row is None)) or is_sheet:
        return read_delimited(name, text, separator, header_row)
    elif suffix in (".md", ".markdown") and re.search(r"(?m)^(?:#|\*\*| +[-*+] )", text):
        return _without_rows(read_markdown(name, whole), header_row)
    else:
        reader = read_lines
    return _without_rows(reader(name, text), header_row)


def _check_header_row(header_row: int | None) -> None:
    if header_row is not None and header_row < 0:
        raise InputError(f"The header row is counted from 1, or is 0 for none; it cannot be {header_row}.")


def _without_rows(table: Table, header_row: int | None) -> Table:
    notes = ["This file is no sheet, so the header row was ignored."] if header_row else []
    return replace(table, warnings=(*table.warnings, *notes))


def read_text(path: Path) -> str:
    return as_unicode(path.name, read_bytes(path))
