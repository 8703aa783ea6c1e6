"""Read questions that were typed or pasted: one to a line, or as a numbered list."""

import re
from dataclasses import dataclass

from cot_core.questions.columns import is_named
from cot_core.questions.table import Record, Table, within_limit

_NUMBERED = re.compile(r"(?:(?:Q|Question ?)\d*[.:)]|\(?\d{1,5}[.)](?=\s)|\d{1,5}、|[-*•](?=\s))\s*", re.IGNORECASE)
_OPTION = re.compile(r"\(?[A-Ja-j][.)]\s*\S|(?:answer choices|choices|options):", re.IGNORECASE)
_ANSWER = re.compile(r"(?:A|Ans|Answer|Correct answer)\s*:\s*(.*)", re.IGNORECASE)


@dataclass
class _Item:
    line: int
    parts: list[str]
    answer: str | None = None


def read_lines(name: str, text: str) -> Table:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    starts = [at for at, (_, line) in enumerate(lines) if _NUMBERED.match(line)]
    numbered = len(starts) >= 2 or (starts == [0] and len(lines) == 1)
    first = starts[0] if numbered else int(_has_title([line for _, line in lines]))
    if any(line.endswith(("?", "？")) for _, line in lines[:first]):
        numbered, first = False, 0
    items: list[_Item] = []
    for number, line in lines[first:]:
        label = _NUMBERED.match(line)
        if items and (answer := _ANSWER.fullmatch(line)):
            items[-1].answer = answer[1]
        elif items and not label and (numbered or _continues(items[-1], line)):
            items[-1].parts.append(line)
        else:
            items.append(_Item(number, [line[label.end() :] if label else line]))
    records = [Record(item.line, {"question": "\n".join(item.parts), "answer": item.answer}) for item in items]
    warnings = [f"“{lines[0][1][:60]}” was taken for a title."] if first else []
    return Table(name, ("question", "answer"), tuple(within_limit(records)), tuple(warnings))


def _continues(item: _Item, line: str) -> bool:
    """An option belongs to the question above it, but "B. Smith has 3 cats. …?" is a new one."""
    return bool(_OPTION.match(line)) and (len(item.parts) > 1 or not line.endswith("?"))


def _has_title(lines: list[str]) -> bool:
    if len(lines) < 2:
        return False
    sentences = [line.endswith((".", "?", "？", "。")) for line in lines]
    return is_named(lines[0], "question") or (not sentences[0] and all(sentences[1:]) and len(lines[0].split()) <= 6)
