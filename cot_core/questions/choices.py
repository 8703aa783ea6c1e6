"""The options of a multiple-choice question, however they were written down."""

import re
from collections.abc import Sequence

from cot_core.questions.literals import read_literal
from cot_core.questions.names import key
from cot_core.questions.question import LETTERS
from cot_core.questions.table import as_text

_INTRODUCTION = re.compile(r"(?:answer\s+choices|choices|options)\s*:\s*$", re.IGNORECASE)
_START = r"(?:^|(?<=[\s;|,:?）？。；]))"
_LABEL = re.compile(rf"{_START}(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:](?=\s)|^([a-z])\.(?=\s))", re.MULTILINE)
# Chinese and Japanese papers leave no space after a label.
_TIGHT_LABEL = re.compile(rf"{_START}(?:[(（]([A-Z])[)）]|([A-Z])[)）]|([A-Z])[.:．、：])")
_TEXT_FIELDS = ("text", "texts", "choices", "options", "content", "option", "choice", "answer", "answertext", "value")
_LABEL_FIELDS = ("label", "labels", "key", "id")
_MARK_FIELDS = ("correct", "iscorrect", "right", "isright", "weight", "fraction", "score")


def split_inline(text: str) -> tuple[str, tuple[str, ...]]:
    """Part `Which? (A) x (B) y` into the question and its options. Other text has none."""
    found = _split_at(_LABEL, text)
    tight = _split_at(_TIGHT_LABEL, text) if re.search(r"[ぁ-鿿]", text) else found
    return tight if len(tight[1]) > max(2, len(found[1])) else found


def _split_at(pattern: re.Pattern[str], text: str) -> tuple[str, tuple[str, ...]]:
    labels: list[re.Match[str]] = []
    for label in pattern.finditer(text):
        letter = label[label.lastindex or 0]
        # "from town A. Then to town B." names no options: a bare `A.` cannot follow a word.
        follows_word = text[max(label.start() - 2, 0) : label.start()].rstrip(" ")[-1:].isalnum()
        if letter in "Aa" and not (label[3] and follows_word):
            labels = [label]
        elif labels and label.lastindex == labels[0].lastindex and letter.upper() == LETTERS[len(labels) % 26]:
            labels.append(label)
    ends = [label.start() for label in labels[1:]] + [len(text)]
    options = tuple(text[label.end() : end].strip(" \t\n;|,") for label, end in zip(labels, ends, strict=False))
    if len(options) < 2 or not all(options) or _are_prose(text, labels[0], options):
        return text, ()
    return _INTRODUCTION.sub("", text[: labels[0].start()].strip()).strip(), options


def read_options(cell: object) -> tuple[str, ...]:
    """Options from a list, or from one cell that holds them all."""
    options = [text for text, _, _ in _entries(cell)]
    while options and not options[-1]:  # an empty one before others stays, or their letters would shift
        options.pop()
    return without_labels(options)


def option_labels(cell: object) -> list[str]:
    """What the file calls each option, in lower case, such as ARC's 1 to 4. Empty unless each has its own label."""
    labels = [as_text(label).casefold() for _, label, _ in _entries(cell)] if isinstance(cell, dict | list) else []
    return labels if all(labels) and len(set(labels)) == len(labels) else []


def marked_options(cell: object) -> list[tuple[str, bool]]:
    """Each option with whether it is right. Empty unless the options themselves say so."""
    entries = _entries(cell)
    marks = [mark if isinstance(mark, int | float) else 0 for _, _, mark in entries]
    if len(marks) < 2 or not max(marks) > 0:
        return []
    return [(text, mark == max(marks)) for (text, _, _), mark in zip(entries, marks, strict=True)]


def _entries(cell: object) -> list[tuple[str, object, object]]:
    """Each option's text, label and mark."""
    if isinstance(cell, str):
        cell = _split_cell(cell.strip())
    if isinstance(cell, dict):
        cell = _listed(cell)
    entries = []
    for option in cell if isinstance(cell, list | tuple) else ():
        fields = option if isinstance(option, dict) else {"text": option}
        text, label, mark = (_field(fields, names) for names in (_TEXT_FIELDS, _LABEL_FIELDS, _MARK_FIELDS))
        if text is None and len(as_text(label)) > 1:  # {"label": "Rome", "correct": true}
            text = label
        entries.append((" ".join(as_text(text).split()), label, mark))
    return entries


def _listed(cell: dict[str, object]) -> list[dict[str, object]]:
    """`{"text": […], "label": […]}`, `{"Rome": 1, "Oslo": 0}` or `{"A": "Rome", "B": "Oslo"}` as a list of options."""
    if isinstance(texts := _field(cell, _TEXT_FIELDS), list):
        labels = _field(cell, _LABEL_FIELDS + _MARK_FIELDS)
        labels = labels if isinstance(labels, list) and len(labels) == len(texts) else [None] * len(texts)
        # Zeros and ones mark the right options, except that a single 0 and 1 in this order may be numbering.
        are_marks = all(label in (0, 1) for label in labels) and (labels != [0, 1] or "label" not in cell)
        return [{"text": t, "correct" if are_marks else "label": x} for t, x in zip(texts, labels, strict=True)]
    is_lettered = "".join(map(str, cell)).upper() == LETTERS[: len(cell)]
    if not is_lettered and all(isinstance(score, int | float) and 0 <= score <= 1 for score in cell.values()):
        return [{"text": text, "correct": score} for text, score in cell.items()]
    return [{"text": "" if text is None else text, "label": label} for label, text in cell.items()]


def _field(fields: dict[str, object], names: Sequence[str]) -> object:
    known = {key(str(name)): value for name, value in fields.items()}
    return next((known[name] for name in names if known.get(name) is not None), None)


def without_labels(options: Sequence[str]) -> tuple[str, ...]:
    """Drop `A)`, `(B)`, … where every option starts with its own."""
    labels = [
        re.match(rf"\(?{letter}(?:\)|[.:] )\s*", option, re.IGNORECASE)
        for letter, option in zip(LETTERS, options, strict=False)
    ]
    if len(labels) < len(options) or not all(labels):
        return tuple(options)
    return tuple(option[label.end() :] for option, label in zip(options, labels, strict=True) if label)


def _are_prose(text: str, first: re.Match[str], options: tuple[str, ...]) -> bool:
    """`Pipes (A) and (B) fill a tank. How long?` and `A car drives. (a) Find … (b) Find …` have no options."""
    if first.start() == 0 or "?" in text[: first.start()]:
        return False
    asks = all(re.match(r"(?:find|calculate|work out|explain|how|what)\b", option, re.IGNORECASE) for option in options)
    return asks or "?" in options[-1] or options[0] in ("and", "or", "to")


def _split_cell(cell: str) -> object:
    if (literal := read_literal(cell)) is not None:
        return literal
    cell = re.sub(r"(?:^|(?<=, ))([a-j]) \)", r"\1)", cell)  # MathQA: a ) 38 , b ) 27
    before, options = split_inline(cell)
    if options and not before:
        return options
    separator = next((mark for mark in ("\n", "|", ";", ", ", " / ") if mark in cell), ",")
    return [option.strip() for option in cell.split(separator) if option.strip()]


def mention_of(option: str) -> re.Pattern[str]:
    """Finds it as whole words, in any letter case."""
    return re.compile(rf"(?i)(?<!\w){re.escape(option.rstrip('.'))}(?!\w)")
