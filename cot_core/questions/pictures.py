"""Tell which of a table's columns hold pictures, and give each question its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cot_core.errors import InputError
from cot_core.questions.choices import read_options
from cot_core.questions.names import is_named, key, names_wrong_answers, option_columns, option_label
from cot_core.questions.picture_finder import Finder
from cot_core.questions.picture_loading import Wanted, load_pictures
from cot_core.questions.picture_names import (
    ENDING,
    file_and_page,
    is_file_name,
    is_picture_column,
    marks_in,
    names_in,
    option_shown_by,
    without_marks,
)
from cot_core.questions.question import LETTERS, Question
from cot_core.questions.table import Record, Table, as_text, prose

_GIVES_AWAY = re.compile(r"answer|solution|explanation|rationale|feedback|mask|thumbnail")
_CAPTION = re.compile(r"(?:image|picture|figure)?(?:captions?|alttext)|(?:image|picture)description")
_NUMBERED = re.compile(r"<image[ _]?(\d\d?)>")


@dataclass(frozen=True)
class Pictures:
    """Where a table's pictures are.

    columns: those that name the pictures of the whole question.
    options: those that name an option's picture.
    caption, page: the columns that describe the picture and pick a page of a PDF, or "".
    """

    table: Table
    finder: Finder
    columns: tuple[str, ...]
    options: tuple[str, ...]
    caption: str
    page: str

    def attach(self, questions: Sequence[Question], records: Sequence[Record], most: int) -> tuple[Question, ...]:
        """Each question with the pictures of its record, and without their names in its texts."""
        wanted = [self._wanted(question, record) for question, record in zip(questions, records, strict=True)]
        return tuple(
            replace(
                question,
                text=without_marks(question.text),
                context=without_marks(question.context),
                choices=tuple(map(self._option_text, question.choices, LETTERS)),
                rationale=question.rationale and re.sub(r" ?!\[[^\]\n]*\]\([^()]*\)", "", question.rationale),
                images=images,
            )
            for question, images in zip(questions, load_pictures(wanted, self.finder.read, most), strict=True)
        )

    def _wanted(self, question: Question, record: Record) -> list[Wanted]:
        where, stated = f"{self.table.name}, row {record.number}", as_text(record.cells.get(self.page))
        found = []
        for name, caption, option in self._named(question, record):
            try:
                path = self.finder.path_of(name)
            except InputError as error:
                raise InputError(f"{where}: {error}") from error
            page = file_and_page(name)[1]
            if page is None and stated.isdecimal() and path.lower().endswith(".pdf"):
                page = int(stated[:9])
            found.append(Wanted(where, path, page, caption, option))
        return sorted(found, key=lambda each: each.option)

    def _named(self, question: Question, record: Record) -> Iterator[tuple[str, str, str]]:
        """Each picture's name, caption and option."""
        lettered = list(zip(LETTERS, question.choices, strict=False))
        # In MMMU, an option may be only a picture's number.
        shown = {int(tag[1]): letter for letter, choice in lettered if (tag := _NUMBERED.fullmatch(choice))}
        told = record.cells.get(self.caption)
        names = [name for column in self.columns for name in names_in(record.cells.get(column))]
        captions = told if isinstance(told, list) and len(told) == len(names) else [prose(told), *[""] * len(names)]
        for number, (name, caption) in enumerate(zip(names, captions, strict=False), 1):
            yield self._shared.get(name, name), as_text(caption), shown.get(number, "")
        yield from ((name, caption, "") for name, caption in marks_in(f"{question.context} {question.text}"))
        for letter, choice in lettered:
            named = [(choice, "")] if is_file_name(choice) and self._are_files(question.choices) else marks_in(choice)
            columns = (column for column in self.options if option_shown_by(column) == letter)
            named += [(name, "") for column in columns for name in names_in(record.cells.get(column))]
            yield from ((name, caption, letter) for name, caption in named)

    def _are_files(self, choices: Sequence[str]) -> bool:
        return any(is_file_name(choice) and self.finder.has(choice) for choice in choices)

    def _option_text(self, choice: str, letter: str) -> str:
        """A file's name, such as cat.png, could give the answer away."""
        is_only_picture = self._are_files([choice]) or not without_marks(choice) or _NUMBERED.fullmatch(choice)
        return f"picture {letter}" if is_only_picture else without_marks(choice)

    @cached_property
    def _shared(self) -> dict[str, str]:
        """In MMBench, a row may give the index of the row that holds its picture."""
        if "index" not in self.table.columns or "image" not in self.columns:
            return {}
        named = ((as_text(r.cells.get("index")), as_text(r.cells.get("image"))) for r in self.table.records)
        return {index: name for index, name in named if name in self.table.embedded}


def with_pictures(table: Table, finder: Finder, *, is_alone: bool) -> Table:
    """The table with `pictures` set, and without their columns. A table that has no pictures stays as it is.

    is_alone: the sheet was given by itself, and not as part of a folder. It then opens even if its pictures are absent.
    """
    texts = {name: "\n".join([str(record.cells.get(name) or "") for record in table.records]) for name in table.columns}
    with_files = [name for name in table.columns if ENDING.search(texts[name])]
    options = [name for name in with_files if option_shown_by(name)]
    others = [name for name in table.columns if name not in options and not _GIVES_AWAY.search(key(name))]
    named = [name for name in others if is_picture_column(name)]
    columns = _finding(table, finder, named, by_stem=True)
    # Files in a column of another name are more likely the questions' source, if they are PDFs.
    unnamed = [name for name in others if name in with_files and not _has_role(name) and ".pdf" not in texts[name]]
    columns = columns or _finding(table, finder, unnamed, by_stem=False)
    inline = [name for column in with_files if _is_shown(column) for name in _names_inside(table, column)]
    inline += [name for column in options for name in _names(table, column)]
    has_pictures = bool(columns) or any(map(finder.has, inline))
    if not has_pictures and not is_alone:  # 7.png for question 7
        ids = [name for name in table.columns if is_named(name, "id") and not set(named) & set(with_files)]
        has_pictures = bool(columns := [name for name in ids if all(map(finder.has, _names(table, name) or [""]))][:1])
    if not has_pictures:
        missing = [name for name in named if name in with_files and not (".pdf" in texts[name] and "file" in key(name))]
        return _without_pictures(table, finder, missing, is_alone=is_alone)

    caption = next((name for name in table.columns if _CAPTION.fullmatch(key(name))), "")
    page = next((name for name in table.columns if key(name) in ("page", "pageno", "pagenumber")), "")
    pictures = Pictures(table, finder, tuple(columns), tuple(options), caption, page)
    taken = {*named, *columns, *options, caption} - {name for name in columns if is_named(name, "id")}
    rest = replace(table, columns=tuple(name for name in table.columns if name not in taken), pictures=pictures)
    return _with_blank_options(rest, options)


def _finding(table: Table, finder: Finder, columns: list[str], *, by_stem: bool) -> list[str]:
    """Those of the columns that name pictures, without one that only names another's pictures again."""
    names = {column: _names(table, column) for column in columns}
    found = [c for c in columns if any((by_stem or is_file_name(name)) and finder.has(name) for name in names[c])]
    if held := [column for column in found if any(name in table.embedded for name in names[column])]:
        return held  # an id or a path beside the picture itself
    with_files = [column for column in columns if any(map(is_file_name, names[column]))]
    if not set(found) & set(with_files):
        return found
    distinct: dict[tuple[str, ...], str] = {}
    # A second column whose files are all missing must be reported, and not passed over.
    for column in (c for c in with_files if c in found or (by_stem and "://" not in names[c][0])):
        stems = (re.sub(r"\.\w+$", "", name.rpartition("/")[2]) for name in names[column])
        if (same := (*stems, re.sub(r"\D", "", column))) not in distinct or distinct[same] not in found:
            distinct[same] = column
    return list(distinct.values())


def _without_pictures(table: Table, finder: Finder, missing: list[str], *, is_alone: bool) -> Table:
    marked = (name for r in table.records[:200] for cell in r.cells.values() for name, _ in marks_in(as_text(cell)))
    first = next((name for column in missing for name in _names(table, column) if is_file_name(name)), "")
    if first and not is_alone and "://" not in first:
        row = next(r.number for r in table.records for column in missing if first in names_in(r.cells.get(column)))
        raise InputError(f"{table.name}, row {row}: the picture “{first[:80]}” is not in the sheet's folder.")
    if first := first or next(marked, ""):
        cause = "The lab fetches no address" if "://" in first else "It was not found"
        note = (
            f"The questions have no pictures, though “{first[:80]}” looks like a picture that they need. {cause}. "
            "Put the pictures into one folder with the sheet, and give that folder or a .zip of it."
        )
    elif not is_alone and finder.has_any:
        note = f"The folder holds pictures, but {table.name} has no column “picture” with the names of their files."
    else:
        return table
    columns = tuple(name for name in table.columns if name not in missing)
    return replace(table, columns=columns, warnings=(*table.warnings, note))


def _with_blank_options(table: Table, options: list[str]) -> Table:
    """Options that are only pictures get a text, so that the question is read as one with options."""
    if not options or any(is_named(name, "choices") for name in table.columns):
        return table
    texts = dict(zip(LETTERS, option_columns(table.columns), strict=False))
    places = {name: texts.get(option_shown_by(name), option_shown_by(name)) for name in options}

    def filled(record: Record) -> Record:
        blank = [name for name in options if record.cells.get(name) and not as_text(record.cells.get(places[name]))]
        return Record(record.number, record.cells | {places[n]: f"picture {option_shown_by(n)}" for n in blank})

    columns = tuple(dict.fromkeys([*table.columns, *places.values()]))
    return replace(table, columns=columns, records=tuple(map(filled, table.records)))


def _names(table: Table, column: str) -> list[str]:
    return [name for record in table.records for name in names_in(record.cells.get(column))]


def _names_inside(table: Table, column: str) -> Iterator[str]:
    """The pictures that are marked in a column's texts, or that are its options."""
    for cell in (record.cells.get(column) for record in table.records):
        yield from (name for name, _ in marks_in(prose(cell)))
        if _is_option(column):
            yield from filter(is_file_name, read_options(cell))


def _is_option(column: str) -> bool:
    return bool(option_label(column) or is_named(column, "choices") or names_wrong_answers(column))


def _is_shown(column: str) -> bool:
    return _is_option(column) or is_named(column, "question", "context") or key(column) == "hint"


def _has_role(column: str) -> bool:
    return _is_option(column) or is_named(column, "question", "gold", "rationale", "context")
