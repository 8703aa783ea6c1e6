"""Read a quiz that was typed in a document, from its headings, lists and paragraphs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from cot_core.questions.lines import ANSWER, KEY_HEADING, NUMBERED, OPTION, RATIONALE, table_of_lines
from cot_core.questions.picture_names import without_marks
from cot_core.questions.question import LETTERS
from cot_core.questions.table import Table

_BOX = re.compile(r"(?:\[ \]|[☐□○◯]|(?P<ticked>\[[xX✓]\]|[☑☒✅✔✓]\ufe0f?))\s*")
_TICK = re.compile(r"\s*(?:[✅✔✓☑]\ufe0f?|\((?:correct|right)(?: answer)?\))$", re.IGNORECASE)
_LABEL = re.compile(r"(?P<star>\*)?\(?(?P<letter>[A-Ja-j])[.)．、]\s*")
_ONLY_A_NUMBER = re.compile(r"(?:Q|Question|Problem|Exercise|Task) ?(\d+)(?:[.:)]|$| [-–—])\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    """One line of a document.

    kind: `number`, `letter` and `bullet` are the items of a list that the program labels.
    depth: of a list's item, from 0.
    is_marked: all of it is bold, underlined, highlighted or coloured, as a teacher marks the right option.
    """

    line: int
    text: str
    kind: Literal["plain", "heading", "number", "letter", "bullet"] = "plain"
    number: int = 0
    depth: int = 0
    is_marked: bool = False


def read_outline(name: str, blocks: Sequence[Block]) -> Table:
    table = table_of_lines(name, list(_lines([block for block in blocks if block.text])))
    return replace(table, marked_options=any(_BOX.match(block.text) for block in blocks))


def _lines(blocks: list[Block]) -> Iterator[tuple[int, str]]:
    """In the form that a plain text file would have."""
    at, asking, has_started = 0, None, False
    while at < len(blocks):
        block, later = blocks[at], blocks[at + 1 : at + 40]
        if asking and (options := _options([block, *later], asking)):
            yield from _option_lines(options)
            at, asking = at + len(options), None
            continue
        at += 1
        if not without_marks(block.text):  # a picture on a line of its own
            yield block.line, f"{block.number}. {block.text}" if block.kind == "number" else block.text
            asking = block if block.kind == "number" else asking
        elif number := _ONLY_A_NUMBER.match(block.text):
            yield block.line, f"Q{number[1]}. {block.text[number.end() :]}"
            asking, has_started = block, True
        elif block.kind == "heading" and not (KEY_HEADING.fullmatch(block.text) or ANSWER.fullmatch(block.text)):
            if NUMBERED.match(block.text) or _heads_a_question(block, later):
                yield block.line, block.text if NUMBERED.match(block.text) else f"Q: {block.text}"
                asking, has_started = block, True
        else:
            label = {"number": f"{block.number}. ", "bullet": "" if has_started else "- "}.get(block.kind, "")
            if block.kind == "letter":
                label = f"{LETTERS[(block.number - 1) % 26]}) "
            is_answer = ANSWER.fullmatch(block.text) or RATIONALE.fullmatch(block.text)
            yield block.line, block.text if is_answer else label + block.text
            asking = None if is_answer else block
            has_started |= block.kind == "number" or (block.kind == "plain" and bool(NUMBERED.match(block.text)))


def _heads_a_question(heading: Block, later: list[Block]) -> bool:
    """Any other heading is the title of the quiz, or of a part of it."""
    later = [block for block in later if without_marks(block.text)]
    if not later or later[0].kind == "heading" or heading.text.endswith(("?", "？")):
        return heading.text.endswith(("?", "？"))
    return bool(_options(later, heading) or ANSWER.fullmatch(later[0].text))


def _options(blocks: list[Block], asking: Block) -> list[Block]:
    """The options that these blocks begin with, if they do."""
    first = blocks[0]
    is_typed = bool(_BOX.match(first.text) or OPTION.match(first.text))
    is_deeper = first.kind in ("bullet", "number") and (asking.kind != first.kind or first.depth > asking.depth)
    if ANSWER.fullmatch(first.text) or not (is_typed or is_deeper or first.kind == "letter"):
        return []

    def is_alike(block: Block) -> bool:
        has_label = bool(_BOX.match(block.text) or OPTION.match(block.text))
        is_answer = ANSWER.fullmatch(block.text) or RATIONALE.fullmatch(block.text)
        return (block.kind, block.depth, has_label) == (first.kind, first.depth, is_typed) and not is_answer

    found = list(takewhile(is_alike, blocks[: len(LETTERS)]))
    if len(found) < 2 or all(block.text.endswith(("?", "？")) for block in found):
        return []
    if is_typed or first.kind == "letter":
        # Several to a line, as in "A) one  B) two", or parted by pictures, they are read as plain text is.
        labels = [label["letter"].upper() for block in found if (label := _LABEL.match(_BOX.sub("", block.text, 1)))]
        return found if labels == list(LETTERS[: len(labels)]) else []
    # A list with no letters may as well give the facts of a problem, or be the questions under a title.
    following = blocks[len(found)].text if blocks[len(found) :] else ""
    is_marked = 0 < sum(map(_is_right, found)) < len(found)
    is_asked = "?" in asking.text or (first.depth > 0 and not following.endswith("?"))
    if first.kind == "number" and not first.depth:
        return found if "?" in asking.text and (is_marked or ANSWER.fullmatch(following)) else []
    return found if is_asked or is_marked or ANSWER.fullmatch(following) else []


def _is_right(option: Block) -> bool:
    box, label = _BOX.match(option.text), _LABEL.match(option.text)
    return bool((box and box["ticked"]) or (label and label["star"]) or _TICK.search(option.text) or option.is_marked)


def _option_lines(options: list[Block]) -> Iterator[tuple[int, str]]:
    """A line such as "Answer: B" below them has the last word."""
    for letter, option in zip(LETTERS, options, strict=False):
        text = _TICK.sub("", option.text)
        for prefix in (_BOX, _LABEL) if all(_LABEL.match(_BOX.sub("", each.text, 1)) for each in options) else (_BOX,):
            text = text[found.end() :] if (found := prefix.match(text)) else text
        yield option.line, f"({letter}) {text}"
    right = [letter for letter, option in zip(LETTERS, options, strict=False) if _is_right(option)]
    if 0 < len(right) < len(options):
        yield options[-1].line, f"Answer: {', '.join(right)}"
