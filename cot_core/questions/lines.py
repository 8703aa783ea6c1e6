"""Read questions that were typed or pasted: one to a line or paragraph, or as a numbered list."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import groupby

from cot_core.errors import InputError
from cot_core.questions.names import is_named
from cot_core.questions.picture_names import without_marks
from cot_core.questions.table import MAX_QUESTIONS, Record, Table, list_rows, within_limit

_QUESTION = "Question|Frage|Aufgabe|Pregunta|Domanda|Pergunta|Вопрос|问题|题目|問題"
_ANSWER_WORD = "Ans|Answer|Correct answer|Antwort|Réponse|Respuesta|Risposta|Resposta|Ответ|答案|答え"
NUMBERED = re.compile(
    rf"(?:(?:Q|(?:{_QUESTION}) ?)(\d*)(?:[.)]| ?[:：])|\(?(\d{{1,5}})(?:[.)](?=\s)|、)|[-*•](?=\s))\s*", re.IGNORECASE
)
OPTION = re.compile(
    r"(?P<star>\*)?\(?(?P<letter>[A-J])[.)．、]\s*\S|(?:answer choices|choices|options):", re.IGNORECASE
)
ANSWER = re.compile(rf"(?:A\d*:|A\d+[.)]|Ans\.|(?:{_ANSWER_WORD}) ?\d*[:=：])\s*(.*)", re.IGNORECASE)
RATIONALE = re.compile(r"(?:Solution|Explanation|Rationale|Reasoning):\s*(.*)", re.IGNORECASE)
_ANSWER_ON_THE_LINE = re.compile(r"(?<=[?.？]) +(?=(?:Ans|Answer):)", re.IGNORECASE)
KEY_HEADING = re.compile(r"\W*(?:answers|answer key|solutions)\W*", re.IGNORECASE)
_FRAGMENT = re.compile(r"(?:[^\s?=+*/]++ ?){1,3}")
_MAX_LINES = 600_000
_Lines = list[tuple[int, str]]


@dataclass
class _Item:
    line: int
    label: str | None
    parts: list[str]
    answer: str | None = None
    rationale: list[str] = field(default_factory=list)

    def take(self, line: str, *, wrapped: bool) -> bool:
        """Add a line that belongs to this question. `wrapped` says that a plain line would."""
        option = OPTION.match(line)
        if answer := ANSWER.fullmatch(line):
            self.answer = answer[1]
        elif self.answer == "" and not RATIONALE.fullmatch(line) and not line.endswith("?") and wrapped:
            self.answer = line  # below a line that only says "Answer:"
        elif rationale := RATIONALE.fullmatch(line):
            self.rationale.append(rationale[1])
        elif option and not self.rationale and (len(self.parts) > 1 or not line.endswith("?")):
            self.answer = option["letter"] if option["star"] else self.answer
            self.parts.append(line.removeprefix("*"))
        elif wrapped or _is_picture(line):
            (self.rationale if self.rationale or self.answer else self.parts).append(line)
        else:
            return False
        return True

    def record(self) -> Record:
        parts, answer = self.parts, self.answer
        if answer is None and len(parts) == 2 and parts[1].startswith("A. "):  # an answer, since no B follows
            parts, answer = parts[:1], parts[1][3:]
        cells = {"question": "\n".join(parts), "answer": answer, "rationale": "\n".join(self.rationale)}
        return Record(self.line, dict(cells))


def looks_like_list(text: str) -> bool:
    """Whether tabs only follow a word processor's numbering, and make no columns."""
    tabbed = [line.strip() for line in text[:20_000].splitlines() if "\t" in line.strip()]
    return bool(tabbed) and all(re.fullmatch(r"(?:\*?\(?\w{1,5}[.)]|•)\t[^\t]*", line) for line in tabbed)


def check_line_count(text: str) -> None:
    if text.count("\n") > _MAX_LINES:
        raise InputError(f"There are more than {_MAX_LINES:,} lines, which is the limit. Split the file.")


def read_lines(name: str, text: str) -> Table:
    check_line_count(text)
    return table_of_lines(name, enumerate(text.split("\n"), 1), _paragraph_continuations(text))


def table_of_lines(name: str, given: Iterable[tuple[int, str]], running_on: Container[int] = ()) -> Table:
    """Each line comes with its number. `running_on` has those that only go on from the line before."""
    lines = [(at, part) for at, line in given for part in _ANSWER_ON_THE_LINE.split(line.strip()) if part]
    lines, key = _split_off_key(lines)
    starts = [at for at, (_, line) in enumerate(lines) if NUMBERED.match(line)]
    numbered = len(starts) >= 2 or starts == [0]
    first = starts[0] if numbered else int(_has_title([line for _, line in lines]))
    if any(line.endswith(("?", "？")) for _, line in lines[:first]):
        numbered, first = False, 0
    items: list[_Item] = []
    # A picture above the first question is that question's, unless a title stands between.
    above = [line for _, line in lines[first - 1 : first] if _is_picture(line)] if first else []
    for number, line in lines[first:]:
        if _is_picture(line) and not (items and items[-1].answer is None):
            above.append(line)
            continue
        label = NUMBERED.match(line)
        if label or not items or not items[-1].take(line, wrapped=numbered or number in running_on):
            items.append(_Item(number, label and (label[1] or label[2]), [line[label.end() :] if label else line]))
            items[-1].parts[0], above = " ".join([*above, items[-1].parts[0]]), []
        if len(items) > MAX_QUESTIONS:
            break
    for item in items:
        item.answer = item.answer or key.get(item.label)
    warnings = [f"“{lines[0][1][:60]}” was taken for a title."] if first and not _is_picture(lines[0][1]) else []
    asking = sum("?" in item.parts[0] for item in items)
    loose = [item.line for item in items if _FRAGMENT.fullmatch(" ".join(item.parts)) and not item.answer]
    if asking and len(loose) >= max(2, asking):
        warnings.append(f"Read as questions, though they look like options or headings: {list_rows(loose)}.")
    records = tuple(item.record() for item in within_limit(items))
    filled = [column for column in ("answer", "rationale") if any(record.cells[column] for record in records)]
    return Table(name, ("question", *filled), records, tuple(warnings))


def _is_picture(line: str) -> bool:
    return line.startswith(("![", "<img")) and not without_marks(line)


def _paragraph_continuations(text: str) -> set[int]:
    """Between blank lines, a few lines of which only the last asks something are one question."""
    paragraphs = [
        [(number, line.strip()) for number, line in group]
        for filled, group in groupby(enumerate(text.split("\n"), 1), lambda pair: bool(pair[1].strip()))
        if filled
    ]
    return {
        number
        for *told, asked in paragraphs
        if len(paragraphs) > 1 and len(told) < 8 and asked[1].endswith("?") and not any("?" in line for _, line in told)
        for number, _ in [*told, asked][1:]
    }


def _split_off_key(lines: _Lines) -> tuple[_Lines, dict[str | None, str]]:
    """The numbered answers under an "Answer key" heading at the end."""
    at = next((at for at in range(len(lines) - 2, 0, -1) if KEY_HEADING.fullmatch(lines[at][1])), len(lines))
    labels = [NUMBERED.match(line) for _, line in lines[at + 1 :]]
    if not all(label and (label[1] or label[2]) for label in labels):
        return lines, {}
    return lines[:at], {label[1] or label[2]: label.string[label.end() :] for label in labels if label}


def _has_title(lines: list[str]) -> bool:
    if len(lines) < 2:
        return False
    sentences = [line.endswith((".", "?", "？", "。")) for line in lines]
    return is_named(lines[0], "question") or (not sentences[0] and all(sentences[1:]) and len(lines[0].split()) <= 6)
