"""Read flash cards as Quizlet exports them: a term and its definition, with a tab, a comma or a dash between."""

import re

from cot_core.questions.lines import check_line_count
from cot_core.questions.names import is_named, key
from cot_core.questions.table import Record, Table, within_limit

_HEADINGS = {"term", "terms", "definition", "definitions", "front", "back", "word", "meaning", "translation"}
_WORDS = re.compile(r"(?!(?:yes|no|true|false)$)(?=.*[^\W\d]{2})[^?？]*", re.IGNORECASE)
_SEPARATORS = tuple(map(re.compile, ("\t", r" [-–—] ", r",(?!\s)", r";(?!\s)")))  # prose has a space after the last two
_MOST_WORDS_IN_A_TERM = 5


def looks_like_cards(text: str) -> bool:
    return _separator_of(text) is not None


def _separator_of(text: str) -> re.Pattern[str] | None:
    lines = [line.strip() for line in _lines(text[:20_000])[: -1 if len(text) > 20_000 else None] if line.strip()]
    for separator in _SEPARATORS:
        rows = [[cell.strip() for cell in separator.split(line)] for line in lines]
        are_terms = separator.pattern == "\t" or all(len(row[0].split()) <= _MOST_WORDS_IN_A_TERM for row in rows)
        if are_terms and _are_cards(rows):
            return separator
    return None


def _lines(text: str) -> list[str]:
    """Quizlet can also put a semicolon between the cards."""
    return text.split("\n" if "\n" in text.strip() else ";")


def _are_cards(rows: list[list[str]]) -> bool:
    """They have no header. With questions, numbers or quoted cells, the text is read as a sheet."""
    if len(rows) < 2 or any(len(row) != 2 or row[1].startswith('"') or "?" in row[0] for row in rows):
        return False
    if any(is_named(cell) or key(cell) in _HEADINGS for cell in rows[0]):
        return False
    return sum(all(_WORDS.fullmatch(cell) for cell in row) for row in rows[1:]) > (len(rows) - 1) / 2


def read_cards(name: str, text: str) -> Table:
    check_line_count(text)
    separator = _separator_of(text) or _SEPARATORS[0]
    sides = within_limit(
        (at, [*separator.split(line, 1), ""]) for at, line in enumerate(_lines(text), 1) if line.strip()
    )
    records = tuple(Record(at, {"question": term, "answer": definition}) for at, (term, definition, *_) in sides)
    preview = tuple((record.number, tuple(map(str, record.cells.values()))) for record in records[:12])
    note = "It was read as flash cards: no header, and a term and its answer on each line."
    return Table(name, ("question", "answer"), records, (note,), header_row=0, preview=preview)
