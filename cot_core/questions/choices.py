"""The options of a multiple-choice question, however they were written down."""

import ast
import json
import re
from collections.abc import Sequence

from cot_core.questions.question import LETTERS

_INTRODUCTION = re.compile(r"(?:answer\s+choices|choices|options)\s*:\s*$", re.IGNORECASE)
_LABEL = re.compile(r"(?:^|(?<=[\s;|,:?]))(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:](?=\s)|^([a-z])\.(?=\s))", re.M)


def split_inline(text: str) -> tuple[str, tuple[str, ...]]:
    """Part `Which? (A) x (B) y` into the question and its options. Other text has none."""
    labels: list[re.Match[str]] = []
    for label in _LABEL.finditer(text):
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
    if isinstance(cell, str):
        cell = _split_cell(cell.strip())
    if isinstance(cell, dict):
        cell = cell.get("text") or list(cell.values())
    if not isinstance(cell, list | tuple):
        return ()
    texts = [option.get("text", "") if isinstance(option, dict) else option for option in cell]
    return without_labels([" ".join(str(text).split()) for text in texts if text not in (None, "")])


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


def _split_cell(cell: str) -> Sequence[object]:
    if cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                return list(parse(cell))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    before, options = split_inline(cell)
    if options and not before:
        return options
    separator = next((mark for mark in ("\n", "|", ";", ", ", " / ") if mark in cell), ",")
    return [option.strip() for option in cell.split(separator)]
