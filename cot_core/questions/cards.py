"""Read flash cards as Quizlet exports them: a term and its definition on each line, with a tab between."""

import re

from cot_core.questions.lines import check_line_count
from cot_core.questions.names import is_named, key
from cot_core.questions.table import Record, Table, within_limit

_HEADINGS = {"term", "terms", "definition", "definitions", "front", "back", "word", "meaning", "translation"}
_WORDS = re.compile(r"(?!(?:yes|no|true|false)$)(?=.*[^\W\d]{2})[^?？]*", re.IGNORECASE)


def looks_like_cards(text: str) -> bool:
    """They have no header. With questions, numbers or quoted cells, the text is read as a sheet."""
    lines = text[:20_000].split("\n")[: -1 if len(text) > 20_000 else None]
    rows = [[cell.strip() for cell in line.strip().split("\t")] for line in lines if line.strip()]
    if len(rows) < 2 or any(len(row) != 2 or row[1].startswith('"') or "?" in row[0] for row in rows):
        return False
    if any(is_named(cell) or key(cell) in _HEADINGS for cell in rows[0]):
        return False
    return sum(all(_WORDS.fullmatch(cell) for cell in row) for row in rows[1:]) > (len(rows) - 1) / 2


def read_cards(name: str, text: str) -> Table:
    check_line_count(text)
    sides = within_limit((at, line.partition("\t")) for at, line in enumerate(text.split("\n"), 1) if line.strip())
    records = tuple(Record(at, {"question": term, "answer": definition}) for at, (term, _, definition) in sides)
    preview = tuple((record.number, tuple(map(str, record.cells.values()))) for record in records[:12])
    note = "It was read as flash cards: no header, and a term and its answer on each line."
    return Table(name, ("question", "answer"), records, (note,), header_row=0, preview=preview)
