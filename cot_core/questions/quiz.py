"""What the files of quiz tools have in common: each answer carries its share of the marks."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.etree import ElementTree

from cot_core.errors import InputError
from cot_core.questions.picture_names import mark
from cot_core.questions.question import LETTERS
from cot_core.questions.table import MAX_VALUES, Record, Table, list_rows


@dataclass
class QuizItem:
    text: str
    answers: list[tuple[str, float]] = field(default_factory=list)  # each with its share of the marks, in per cent
    has_options: bool = False
    feedback: str = ""
    is_inexact: bool = False
    has_picture: bool = False  # one that is not at hand

    def read_html(self, find: Callable[[str], str | None]) -> None:
        """Turn its texts from HTML into plain text. `find` gives the name of a picture's file, if that is at hand."""
        self.text, self.feedback = self.plain(self.text, find), self.plain(self.feedback, lambda _: None, needed=False)
        self.answers = [(self.plain(text, find), share) for text, share in self.answers]

    def plain(self, text: str, find: Callable[[str], str | None], *, needed: bool = True) -> str:
        def picture(tag: re.Match[str]) -> str:
            given = {
                name: html.unescape(value) for name, _, value in re.findall(r"""([\w-]++)=(["'])(.*?)\2""", tag[0])
            }
            if latex := given.get("data-equation-content"):  # Canvas shows an equation as a picture
                return html.escape(f" \\({latex}\\) ")
            name = find(unquote(given.get("src", "")))
            self.has_picture |= needed and not name
            return html.escape(f" {mark(name, given.get('alt', ''))} ") if name else ""

        text = re.sub(r"<sup>([^<>]*+)</sup>", r"^\1", re.sub(r"<img\b[^<>]*+>", picture, text))
        text = re.sub(r"</?(?:p|br|div|li|tr|td|th|h\d)\b[^<>]*+>", " ", text)
        return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*+>", "", text)).split())


def parse_xml(text: str) -> ElementTree.Element:
    if text.count("<") > MAX_VALUES:
        raise InputError(f"There are more than {MAX_VALUES:,} tags, which is the limit. Split the file.")
    if "<!ENTITY" in text:
        raise InputError("It defines XML entities, which neither Moodle's files nor QTI do.")
    try:
        return ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise InputError(f"It is not valid XML: {error}.") from error


def quiz_table(name: str, items: list[tuple[int, QuizItem | None]]) -> Table:
    """Each item with its line or number; None for a kind of question that the lab cannot ask."""
    records = []
    for number, item in items:
        if item:
            best = max((share for _, share in item.answers), default=0)
            texts = [text for text, _ in item.answers]
            labels = LETTERS if item.has_options else texts
            right = [label for label, (_, share) in zip(labels, item.answers, strict=False) if share == best > 0]
            cells = {"choices": texts if item.has_options else [], "answer": right, "rationale": item.feedback}
            records.append(Record(number, {"question": item.text, **cells}))
    notes = {
        "Left out for being no question with one answer (matching, cloze, description)": [n for n, i in items if not i],
        "A range or a tolerance is not applied": [number for number, item in items if item and item.is_inexact],
        "Pictures were not read": [number for number, item in items if item and item.has_picture],
    }
    warnings = tuple(f"{note}: {list_rows(numbers)}." for note, numbers in notes.items() if numbers)
    return Table(name, ("question", "choices", "answer", "rationale"), tuple(records), warnings, marked_options=True)
