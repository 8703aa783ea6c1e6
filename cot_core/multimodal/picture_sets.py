"""Read pictures with their questions: a sheet that names them, a folder or .zip with one, or ScienceQA's layout."""

import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from cot_core.errors import InputError
from cot_core.multimodal.drawn import drawings
from cot_core.multimodal.scienceqa import Folder, Item
from cot_core.multimodal.ways import Illustration
from cot_core.questions.build import build_set
from cot_core.questions.columns import recognise
from cot_core.questions.files import read_table
from cot_core.questions.images import encoded, open_image
from cot_core.questions.names import key
from cot_core.questions.question import LETTERS, Question, QuestionSet
from cot_core.questions.table import MAX_UNPACKED_BYTES, Record, Table, as_text

MAX_PICTURES = 2000
DRAWN = "Drawn pictures"
_MOST_FILES = 10 * MAX_PICTURES
_KEPT_SIDE = 1024
_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl")
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif", ".avif", ".gif", ".bmp", ".tif", ".tiff")
_PICTURE_COLUMN = re.compile(r"(image|picture|photo|img|figure|diagram|bild|file)s?(path|file)?(name)?")
_ROW = "row of the sheet"


@dataclass(frozen=True)
class PictureSet:
    """`illustrations` follow the questions."""

    questions: QuestionSet
    illustrations: tuple[Illustration, ...]


def drawn_set(count: int = 100) -> PictureSet:
    made = drawings(count)
    questions = tuple(Question(each.id, each.question, "choice", each.choices, LETTERS[each.answer]) for each in made)
    return PictureSet(QuestionSet(DRAWN, questions), tuple(Illustration(encoded(each.image)) for each in made))


def read_pictures(path: Path, split: str | None = None, limit: int | None = None) -> PictureSet:
    """`split` is for ScienceQA's layout: test, or the only one. Only the first `limit` are read."""
    path = path.expanduser()
    if limit is not None and limit < 1:
        raise InputError("The limit must be at least 1.")
    if path.suffix.lower() == ".zip" and not path.is_dir():
        with tempfile.TemporaryDirectory() as folder:
            _unpack(path, unpacked := Path(folder, path.stem))
            try:
                return read_pictures(unpacked, split, limit)
            except InputError as error:
                raise InputError(str(error).replace(str(unpacked), path.name)) from error
    if not path.is_dir():
        return _from_sheet(path, limit)
    if (path / "problems.json").is_file():
        return _from_layout(Folder(path), split, limit)
    found = [file for file in _files_in(path) if file.suffix.lower() in _SHEETS]
    if layout := next((file.parent for file in found if file.name == "problems.json"), None):
        return _from_layout(Folder(layout), split, limit)
    if len(found) != 1:
        has = f"has {len(found)} sheets: {', '.join(file.name for file in found[:5])}" if found else "has no sheet"
        raise InputError(f"{path.name} {has}. It needs one (CSV or .xlsx), with the columns picture, question, answer.")
    return _from_sheet(found[0], limit, path)


def _from_layout(folder: Folder, split: str | None, limit: int | None) -> PictureSet:
    splits = folder.filled_splits
    split = split or ("test" if "test" in splits or not splits else splits[0])
    _check_count(len(folder.ids(split)[:limit]))
    items = folder.items(split, limit)
    questions = QuestionSet(f"{folder.path.name}, {split}", tuple(map(_question_of, items)), tuple(folder.warnings))
    problems = map(Item.problem, items)
    shown = (Illustration(encoded(p.image, _KEPT_SIDE) if p.image else None, p.context, p.caption) for p in problems)
    return PictureSet(questions, tuple(shown))


def _question_of(item: Item) -> Question:
    return Question(item.id, item.asked.question, "choice", item.asked.choices, LETTERS[item.answer])


def _from_sheet(sheet: Path, limit: int | None, root: Path | None = None) -> PictureSet:
    if sheet.suffix.lower() in _PICTURES:
        raise InputError(f"{sheet.name} is one picture. Give a sheet of questions, or a folder or .zip that has one.")
    table = read_table(sheet)
    if not table.records:
        raise InputError(f"{sheet.name} holds no questions.")
    column = _picture_column(table)
    caption = next((name for name in table.columns if key(name) == "caption" and name != column), "")
    rest = replace(table, columns=tuple(name for name in table.columns if name not in (column, caption)))
    columns, guesses = recognise(rest)
    columns = replace(columns, context=columns.context or next((c for c in rest.columns if key(c) == "hint"), None))
    # A question's id is its place in the table, to find its picture by.
    numbered = tuple(Record(row.number, {**row.cells, _ROW: str(at)}) for at, row in enumerate(table.records))
    usable = tuple(name for name in rest.columns if name not in (columns.context, columns.id))
    built = build_set(replace(rest, columns=(*usable, _ROW), records=numbered), replace(columns, id=_ROW, context=None))
    _check_count(len(asked := built.questions[:limit]))
    rows, files = [table.records[int(question.id)] for question in asked], _Files(root or sheet.parent, sheet)
    shown = (
        Illustration(
            files.picture(row, column), *(as_text(row.cells.get(name or "")) for name in (columns.context, caption))
        )
        for row in rows
    )
    questions = tuple(replace(question, id=str(at)) for at, question in enumerate(asked, 1))
    return PictureSet(QuestionSet(sheet.name, questions, (*guesses, *built.warnings)), tuple(shown))


def _picture_column(table: Table) -> str:
    def names_pictures(column: str) -> bool:
        return any(as_text(record.cells.get(column)).lower().endswith(_PICTURES) for record in table.records[:50])

    found = [*filter(names_pictures, table.columns), *(c for c in table.columns if _PICTURE_COLUMN.fullmatch(key(c)))]
    if not found:
        listed = f" Its columns are: {', '.join(table.columns)}." if table.columns else ""
        raise InputError(f"{table.name} has no column “picture” with the names of the pictures' files.{listed}")
    return found[0]


class _Files:
    """Finds a picture by the end of its path, in any letter case, with its ending or without. Only inside `root`."""

    def __init__(self, root: Path, sheet: Path) -> None:
        self._sheet = sheet
        self._read: dict[Path, bytes] = {}
        self._named: dict[str, list[Path]] = defaultdict(list)
        for file in (file for file in _files_in(root) if file.suffix.lower() in _PICTURES):
            for name in (file.name, file.stem):
                self._named[name.casefold()].append(file)

    def picture(self, row: Record, column: str) -> bytes | None:
        if not (given := as_text(row.cells.get(column))):
            return None
        where, parts = f"{self._sheet.name}, row {row.number}", PurePosixPath(given.replace("\\", "/").casefold()).parts
        found = _closest(self._named.get(parts[-1] if parts else "", []), parts[:-1])
        if len(found) != 1:
            cause = f"could be any of {len(found)} files. Give its folder and ending" if found else "is not beside it"
            raise InputError(f"{where}: the picture “{given[:80]}” {cause}.")
        try:
            if found[0] not in self._read:
                self._read[found[0]] = encoded(open_image(found[0]), _KEPT_SIDE)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        return self._read[found[0]]


def _closest(files: list[Path], folders: Sequence[str]) -> list[Path]:
    """Those whose folders agree furthest with the given ones, from the innermost."""

    def agreement(file: Path) -> int:
        pairs = zip(reversed(file.parent.parts), reversed(folders), strict=False)
        return next((at for at, (own, given) in enumerate(pairs) if own.casefold() != given), len(folders))

    best = max(map(agreement, files), default=0)
    return [file for file in files if agreement(file) == best]


def _files_in(folder: Path) -> list[Path]:
    """To two folders down, without the files that systems and spreadsheets hide there."""
    found = (file for pattern in ("*", "*/*", "*/*/*") for file in folder.glob(pattern))
    return [file for file in found if not _is_hidden(file.relative_to(folder).parts) and file.is_file()]


def _is_hidden(parts: Sequence[str]) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in parts)


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            files = archive.infolist()
            if len(files) > _MOST_FILES or sum(file.file_size for file in files) > MAX_UNPACKED_BYTES:
                most = f"{_MOST_FILES:,} files and {MAX_UNPACKED_BYTES // 10**6} MB"
                raise InputError(f"{path.name} holds too much. The limit is {most} when unpacked.")
            folder.mkdir()
            archive.extractall(folder)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except Exception as error:  # each kind of compression fails in its own way
        raise InputError(f"{path.name} is damaged, locked with a password, or no .zip file.") from error


def _check_count(count: int) -> None:
    if count > MAX_PICTURES:
        raise InputError(f"There are {count:,} questions, and a run on pictures may have {MAX_PICTURES:,}.")
