"""Read Moodle's question files: GIFT and Moodle XML."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree import ElementTree

from cot_core.errors import InputError
from cot_core.questions.picture_names import Embedded
from cot_core.questions.quiz import QuizItem, parse_xml, quiz_table
from cot_core.questions.table import Table, within_limit

_BLOCK = re.compile(r"(?:^[^\S\n]*+\S.*+\n?)++", re.MULTILINE)
_COMMENT = re.compile(r"^[^\S\n]*+(?://|\$CATEGORY:).*\n?", re.MULTILINE)
_QUESTION = re.compile(r"(?:::(?:(?!::).)*+::)?+([^{]*+)\{([^{}]*+)\}([^{}]*+)", re.DOTALL)
_ANSWERS = re.compile(r"(?<![\\^_}])\{\s*+(?:[=~#][^{}]|(?:T|F|TRUE|FALSE)\s*+[#}])")
_LATEX = re.compile(r"\\[a-z]+\{")
_FORMAT = re.compile(r"\s*\[(html|moodle|plain|markdown)\]")
# Escaped marks are parked among the private-use characters while a question is taken apart.
_MARKS = "\\~=#{}:"
_RESTORE = {0xF0000 + at: mark for at, mark in enumerate(_MARKS)}


def looks_like_gift(text: str) -> bool:
    blocks = [block for found in _BLOCK.findall(text[:20_000]) if (block := _COMMENT.sub("", found).strip())]
    fitting = [block for block in blocks if _ANSWERS.search(_LATEX.sub("", block)) or re.match(r"::[^{]+\{", block)]
    return bool(fitting) and len(fitting) >= len(blocks) / 2


def read_gift(name: str, text: str) -> Table:
    def items() -> Iterator[tuple[int, QuizItem | None]]:
        line, at = 1, 0
        for found in _BLOCK.finditer(text):
            line, at = line + text.count("\n", at, found.start()), found.start()
            if len(found[0]) > 1_000_000:
                raise InputError(f"Line {line}: a question is far too long. Leave an empty line between questions.")
            if block := _COMMENT.sub("", found[0]).strip():
                yield line, _gift_item(block, line)

    return quiz_table(name, within_limit(items()))


def _gift_item(block: str, line: int) -> QuizItem | None:
    block = re.sub(r"\\([\\~=#{}:n])", lambda m: " " if m[1] == "n" else chr(0xF0000 + _MARKS.index(m[1])), block)
    if "{" not in block:
        return None
    parts = _QUESTION.fullmatch(block)
    if not parts:
        raise InputError(
            f"Line {line}: a GIFT question has one pair of braces. Write other braces as \\{{ and \\}}, "
            "and leave an empty line between questions, but none inside one."
        )
    before, body, after = parts.groups()
    is_html = "[html]" in before

    def plain(text: str) -> str:
        text = _FORMAT.sub("", text).translate(_RESTORE)
        return item.plain(text, _if_embedded) if is_html else text.strip()

    body, _, feedback = body.strip().partition("####")
    item = QuizItem("", has_picture="<img" in block and not is_html)
    item.text, item.feedback = plain(f"{before}_____{after}" if after.strip() else before), plain(feedback)
    is_number, body = body.startswith("#"), body.removeprefix("#").strip()
    if "->" in body and "~" not in body:
        return None
    item.has_options = "~" in body and not is_number
    for mark, weight, answer in re.findall(r"([=~]|^(?![=~]))\s*+(?:%(-?\d+(?:\.\d+)?)%)?([^=~#]*+)[^=~]*+", body):
        if is_number:
            answer, _, tolerance = answer.partition(":")
            item.is_inexact |= bool(tolerance.strip("0. \n")) or ".." in answer
            answer = "" if ".." in answer else answer
        elif not mark:
            answer = {"T": "true", "F": "false"}.get(answer.strip().upper(), answer)
        if answer.strip():
            item.answers.append((plain(answer), float(weight) if weight else 0 if mark == "~" else 100))
    return item


def read_moodle_xml(name: str, text: str) -> Table:
    if not re.search(r"<quiz[\s>]", text[:5000]):
        raise InputError("Of XML files, only Moodle's and QTI can be read. Save the questions as .xlsx, CSV or JSON.")
    quiz = parse_xml(text)
    questions = within_limit(element for element in quiz.iter("question") if element.get("type") != "category")
    return quiz_table(name, [(number, _xml_item(element)) for number, element in enumerate(questions, 1)])


def _xml_item(element: ElementTree.Element) -> QuizItem | None:
    def as_html(part: ElementTree.Element | None) -> str:
        text = part.findtext("text", "") if part is not None else ""
        if part is None or part.get("format", "html") != "html":
            return html.escape(text)
        # Each part has its own files. Their base 64 has been replaced by a name.
        held = {file.get("name", ""): (file.text or "").strip() for file in part.iter("file")}
        return re.sub(
            r"""@@PLUGINFILE@@/(?:[^"'/]*+/)*+([^"'?]*+)[^"']*+""", lambda m: held.get(unquote(m[1]), ""), text
        )

    def share(answer: ElementTree.Element) -> float:
        fraction = answer.get("fraction", "")
        return float(fraction) if re.fullmatch(r"\d+(\.\d+)?", fraction) else 0

    if element.get("type") not in ("multichoice", "truefalse", "shortanswer", "numerical", "essay"):
        return None
    item = QuizItem(
        as_html(element.find("questiontext")),
        [(as_html(answer), share(answer)) for answer in element.findall("answer")],
        element.get("type") == "multichoice",
        as_html(element.find("generalfeedback")),
        any((tolerance.text or "").strip("0. \n") for tolerance in element.iter("tolerance")),
    )
    item.read_html(_if_embedded)
    return item


def _if_embedded(name: str) -> str | None:
    return name if Embedded.NAME.fullmatch(name) else None
