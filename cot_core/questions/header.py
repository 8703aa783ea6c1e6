"""Find the row of a sheet that names its columns, and make a table of the rows below it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import median

from cot_core.questions.names import is_named
from cot_core.questions.nested import flat_table, with_literals
from cot_core.questions.table import MAX_COLUMNS, Record, Table, as_text

Rows = list[tuple[int, Sequence[object]]]
HEADER_DEPTH = 30
_PREVIEW_ROWS = 12
_SHAPES = {
    "number": re.compile(r"[-+$€£ ]*\d[\d.,/: -]*[%$€£]?"),
    "letter": re.compile(r"\(?[A-Ja-j][).]?"),
    "truth": re.compile(r"yes|no|true|false", re.IGNORECASE),
    "sentence": re.compile(r".*\S\s.*[?.!:=]|.*[？。]", re.DOTALL),
    "sum": re.compile(r".*\d ?[-+*/×÷x^] ?\(?\d.*", re.DOTALL),
}


def named_header(rows: Rows) -> int | None:
    """Of the first rows that name a question column or two others, the one that names most."""
    scores = {}
    for at, row in enumerate(_texts(rows[:HEADER_DEPTH])):
        named = [text for text in row if is_named(text)]
        asks = any(is_named(text, "question") for text in named)
        if asks or sum(len(text) > 1 and _shape(text) == "words" for text in set(named)) > 1:
            scores[at] = (asks, len(named))
    return max(scores, key=lambda at: scores[at], default=None)


def sheet_table(name: str, rows: Rows, header_row: int | None) -> Table:
    """What another header row could mend is left in the table's `refusal`, beside its preview."""
    top = rows[:_PREVIEW_ROWS]
    preview = tuple((number, tuple(texts)) for (number, _), texts in zip(top, _texts(top), strict=True))
    numbers = [number for number, _ in rows]
    if header_row and header_row not in numbers:
        refusal = f"Row {header_row} cannot be the header: it is empty, or the sheet has no such row."
        return Table(name, (), (), header_row=header_row, preview=preview, refusal=refusal)
    if not rows:
        return Table(name, (), (), header_row=0)
    notes = []
    if header_row is None:
        at, has_header = _guess(_texts(rows[: 3 * HEADER_DEPTH]), named_header(rows))
        if has_header and at != named_header(rows):
            notes.append(f"Row {numbers[at]} was taken for the header.")
        elif at and not has_header:
            notes.append(f"Rows above row {numbers[at]} were taken for a title.")
    else:
        at, has_header = numbers.index(header_row) if header_row else 0, bool(header_row)
    header, body = [as_text(cell) for cell in rows[at][1]] if has_header else [], rows[at + has_header :]
    if header and body and sum(bool(re.search(r"(?i)\((required|optional)", as_text(c))) for c in body[0][1]) > 1:
        notes.append(f"Row {body.pop(0)[0]} was taken for a template's instructions.")
    table = _table(name, header, body)
    return replace(table, warnings=tuple(notes), header_row=numbers[at] if has_header else 0, preview=preview)


def _texts(rows: Rows) -> list[list[str]]:
    return [[as_text(cell) for cell in cells[:MAX_COLUMNS]] for _, cells in rows]


def _shape(text: str) -> str:
    short = text if len(text) <= 200 else text[:100] + text[-100:]
    return next((shape for shape, pattern in _SHAPES.items() if pattern.fullmatch(short)), "words")


def _guess(rows: list[list[str]], named: int | None) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with a header: a full row that is unlike those below it."""
    rows = [list(row) for row in zip(*zip_longest(*rows, fillvalue=""), strict=True)]
    lower = rows[(len(rows) + 1) // 2 :] or rows  # well below any title
    columns = list(zip(*lower, strict=True))
    main = max(range(len(columns)), key=lambda at: (_asking(columns[at]) > len(lower) / 2, sum(map(len, columns[at]))))
    width = median(sum(map(bool, row)) for row in lower)

    def is_full(at: int) -> bool:
        filled = sum(map(bool, rows[at])) + (not rows[at][0] and lower[0][0].isdigit())  # row numbers need no name
        return bool(rows[at][main]) and filled >= min(width, max(2, 0.7 * width))

    def contrast(at: int) -> int:
        return _contrast(rows[at], [row for row in rows[at + 1 : at + 41] if row != rows[at]], main)

    if named is not None:
        names = sum(map(is_named, rows[named]))
        # A title may be "Questions", and an option may be "input".
        is_title = (
            names == 1
            and named + 2 < len(rows)
            and is_full(named + 1)
            and contrast(named + 1) > 1 + bool(_asking(rows[named + 2]))
        )
        is_title |= sum(map(bool, rows[named])) == 1 < width
        if not is_title and (is_named(rows[named][main]) or contrast(named) >= 0):
            return named, True
    scores: dict[int, int] = {}
    for at in filter(is_full, range(min(len(rows), HEADER_DEPTH))):
        score = contrast(at)
        # A title with a year in it looks a little like a question with its answer.
        if score < -1 or (score < 0 and not (at + 2 < len(rows) and contrast(at + 1) > 1)):
            break
        scores[at] = score
    if scores and max(scores.values()) > 0:
        return max(reversed(scores), key=lambda at: scores[at]), True
    starts = (at for at, row in enumerate(rows[:HEADER_DEPTH]) if is_full(at) or _asking(row) or _is_short_row(row))
    start = next(starts, 0)
    could_be_names = all(len(text.split()) <= 4 and not text[:1].isdigit() for text in rows[start])
    return start, start in scores and start + 1 < len(rows) and could_be_names


def _asking(texts: Sequence[str]) -> int:
    return sum(text.endswith(("?", "？")) for text in texts)


def _is_short_row(row: list[str]) -> bool:
    """Whether a row with empty cells is more likely a question than a title."""
    return sum(map(bool, row)) > 1 and any(_shape(text) in ("sentence", "sum", "letter") for text in row)


def _contrast(row: list[str], below: list[list[str]], main: int) -> int:
    """Above zero where a row is unlike the rows below it, and below zero where it is one of them."""
    score, is_names = 0, False
    for at, text in enumerate(row):
        others = [other[at] for other in below if other[at]]
        if not text or not others:
            continue
        usual, count = Counter(map(_shape, others)).most_common(1)[0]
        if at == main and _shape(text) in ("sentence", "sum"):
            score -= 3 if text.endswith(("?", "？")) else 2
        elif usual == _shape(text) == "letter":
            score -= 2
        elif text in others:
            score -= 1
        elif usual != "words" and count > len(others) / 2:
            # A heading may ask, as "Checked?" does, where the values below never would.
            score += -1 if _shape(text) == usual else 4 if at != main and text.endswith("?") else 1
        if at == main:
            length = median(map(len, others))
            score += 1 if len(text) < min(length / 2, 30) else -1 if len(text.split()) > 6 else 0
        is_names |= len(text) > 1 and text not in others and _shape(text) == "words" and is_named(text)
    return score + is_names


def _table(name: str, header: list[str], body: Rows) -> Table:
    body = [row for row in body if [as_text(cell) for cell in row[1]] != header]
    names: list[str] = []
    for position, title in enumerate(header or [""] * max(len(cells) for _, cells in body), 1):
        title = " ".join(title.split())
        names.append(f"{title} {position}" if title in names else title or f"column {position}")
    records = [Record(number, dict(zip(names, cells, strict=False))) for number, cells in body]
    used = [column for column in names if any(as_text(record.cells.get(column)) for record in records)]
    if len(used) == 1 and not header:
        return Table(name, ("question",), tuple(Record(r.number, {"question": r.cells.get(used[0])}) for r in records))
    refusal = ""
    if ragged := next((row for row in body if any(map(as_text, row[1][len(names) :]))), None):
        refusal = (
            f"Row {ragged[0]} has {len(ragged[1])} cells but the header has {len(names)}. "
            "Name every column, and put quotation marks around a cell that holds the separator."
        )
    elif (named := [title for title in names if is_named(title, "question")]) and body and not set(named) & set(used):
        refusal = f"The column “{named[0]}” is empty."
    # An empty column of answers stays, so that it is reported.
    kept = [column for column in names if column in used or (used and is_named(column, "gold"))]
    if read := with_literals(records):
        flat = flat_table(name, (Record(r.number, {column: r.cells.get(column) for column in kept}) for r in read))
        return replace(flat, refusal=refusal)
    return Table(name, tuple(kept), tuple(records), refusal=refusal)
