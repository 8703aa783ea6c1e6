"""Read a quiz in a Word document: its paragraphs, its lists as Word labels them, its equations and its pictures."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import docx
from docx.oxml.ns import qn

from cot_core.errors import InputError
from cot_core.questions.equations import equation_text
from cot_core.questions.header import Rows, named_header, sheet_table
from cot_core.questions.images import decoded, encoded, stored_form
from cot_core.questions.lines import NUMBERED, OPTION
from cot_core.questions.outline import Block, read_outline
from cot_core.questions.picture_names import Embedded, mark
from cot_core.questions.table import MAX_BYTES, MAX_UNPACKED_BYTES, Table

_MAX_TAGS = 2_000_000
_MARKS = ("b", "u", "highlight", "color", "shd")
_NOT_MARKED = ("0", "false", "none", "auto", "000000", "clear", "nil")
_SIGNS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = ("del", "moveFrom", "Fallback", "pPr", "rPr")
_SCRIPTS = {"superscript": "^", "subscript": "_"}


def read_word(name: str, data: bytes, header_row: int | None, embedded: Embedded) -> Table:
    """A table with a question column is read as a sheet. Its pictures go into `embedded`."""
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
        document = _Document(docx.Document(io.BytesIO(data)), embedded)
        rows = document.sheet()
        blocks = [] if rows else list(document.blocks())
    except InputError:
        raise
    except Exception as error:  # python-docx has no common error for a damaged file
        raise InputError("It is not a readable Word document, or is locked. Save it again as .docx.") from error
    table = sheet_table(name, rows, header_row) if rows else read_outline(name, blocks)
    if document.unread:
        note = f"Not read: {document.unread} of its shapes, charts or old equations. Paste them into it as pictures."
        return replace(table, warnings=(*table.warnings, note))
    return table


def _check_size(archive: zipfile.ZipFile) -> None:
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"The document unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, the limit.")
    if sum(part.file_size for part in parts) > MAX_BYTES or sum(archive.read(p).count(b"<") for p in parts) > _MAX_TAGS:
        raise InputError(f"Its text has more than {MAX_BYTES // 10**6} MB or {_MAX_TAGS:,} tags, the limit. Split it.")


class _Document:
    """`unread` counts the drawings that are no pictures."""

    def __init__(self, document: Any, embedded: Embedded) -> None:
        self._part, self._body, self._embedded = document.part, document.element.body, embedded
        self._styles = {_value(style, "", "styleId"): style for style in document.styles.element}
        self._formats = self._list_formats()
        self._counts: Counter[tuple[str, int]] = Counter()
        self.unread = 0

    def sheet(self) -> Rows:
        """The rows of the tables that have a header with a question column."""
        rows: list[list[str]] = []
        for table in self._body.iterchildren(qn("w:tbl")):
            first = [["".join(t.text or "" for t in cell.iter(qn("w:t"))) for cell in row] for row in _cells(table)[:2]]
            if first[1:] and named_header([(1, first[0])]) == 0 and not re.search(r"\d|:", first[0][0]):
                rows += [[self._text_of(cell).strip() for cell in row] for row in _cells(table)]
        return list(enumerate(rows, 1))

    def blocks(self) -> Iterator[Block]:
        lines = (block for each in self._blocks_in(self._body) for block in _by_line(each))
        return (replace(block, line=number) for number, block in enumerate(lines, 1))

    def _blocks_in(self, parent: Any) -> Iterator[Block]:
        for element in parent:
            if _tag(element) == "p":
                yield self._block(element)
            elif _tag(element) == "tbl":
                for row in _cells(element):
                    cells = [[block for block in self._blocks_in(cell) if block.text.strip()] for cell in row]
                    inner = [block for cell in cells for block in cell]
                    # A table may only lay out a question's options. Else it is data, and keeps its rows.
                    if any(b.kind != "plain" or OPTION.match(b.text) or NUMBERED.match(b.text) for b in inner):
                        yield from inner
                    elif inner:
                        yield Block(0, f"| {' | '.join(' '.join(b.text for b in cell) for cell in cells)} |")
            elif _tag(element) not in _UNSEEN:
                yield from self._blocks_in(element)

    def _block(self, paragraph: Any) -> Block:
        text, settings = self._text_of(paragraph), list(self._settings(paragraph))
        runs = [(run, "".join(t.text or "" for t in run.iter(qn("w:t")))) for run in paragraph.iter(qn("w:r"))]
        worded = [run for run, words in runs if not re.fullmatch(r"\s*(?:\(?[A-Ja-j]?[.)]\s*)?", words)]
        block = Block(0, text, is_marked=bool(worded) and all(map(_is_marked, worded)))
        listing = next(filter(None, (_value(each, "w:pPr/w:numPr/w:numId") for each in settings)), "")
        depth = int(next(filter(None, (_value(each, "w:pPr/w:numPr/w:ilvl") for each in settings)), 0))
        form, start = self._formats.get((listing, depth), ("none", 1))
        if form == "none":
            is_heading = any(re.match(r"(?i)heading|(?:sub)?title", _value(each, "w:name")) for each in settings)
            return replace(block, kind="heading") if is_heading else block
        self._counts[listing, depth] += 1
        for deeper in range(depth + 1, 9):
            del self._counts[listing, deeper]
        block = replace(block, number=self._counts[listing, depth] + start - 1, depth=depth)
        return replace(block, kind="bullet" if form == "bullet" else "letter" if "Letter" in form else "number")

    def _settings(self, paragraph: Any) -> Iterator[Any]:
        """The paragraph, its style, and the styles that this is based on."""
        yield paragraph
        name = _value(paragraph, "w:pPr/w:pStyle")
        for _ in range(10):
            if not name or name not in self._styles:
                return
            yield self._styles[name]
            name = _value(self._styles[name], "w:basedOn")

    def _list_formats(self) -> dict[tuple[str, int], tuple[str, int]]:
        """How each level of each list is labelled, and its first number."""
        parts = [rel.target_part.element for rel in self._part.rels.values() if rel.reltype.endswith("/numbering")]
        kinds = {_value(kind, "", "abstractNumId"): kind for part in parts for kind in part.iter(qn("w:abstractNum"))}
        return {
            (_value(listing, "", "numId"), int(_value(level, "", "ilvl"))): (
                _value(level, "w:numFmt"),
                int(_value(level, "w:start") or 1),
            )
            for part in parts
            for listing in part.iter(qn("w:num"))
            for source in (kinds.get(_value(listing, "w:abstractNumId"), listing), listing)
            for level in source.iter(qn("w:lvl"))
        }

    def _text_of(self, element: Any) -> str:
        tag = _tag(element)
        if tag in _UNSEEN or (tag == "r" and _is_set(element, "vanish")):
            return ""
        if tag == "oMath":
            return equation_text(element)
        if tag in ("drawing", "pict", "object"):
            return self._drawing(element)
        if tag == "t" or tag in _SIGNS:
            return _SIGNS.get(tag) or element.text or ""
        text = "".join(map(self._text_of, element))
        sign = _SCRIPTS.get(_value(element, "w:rPr/w:vertAlign"), "") if tag == "r" else ""
        if sign and text.strip() not in ("", "st", "nd", "rd", "th"):
            return sign + (text if re.fullmatch(r"-?\w+\W*", text) else f"({text})")
        return f"{text}\n" if tag == "p" else text

    def _drawing(self, element: Any) -> str:
        """A mark for each of its pictures, and the words of its text boxes."""
        caption = next((each.get("descr", "") for each in element.iterfind(".//{*}docPr")), "")
        texts = [self._text_of(box) for box in element.iterfind(".//{*}txbxContent")]
        for picture in (*element.iterfind(".//{*}blip"), *element.iterfind(".//{*}imagedata")):
            part = self._part.related_parts.get(picture.get(qn("r:embed")) or picture.get(qn("r:id")))
            if part is not None and not part.partname.endswith((".emf", ".wmf")):
                texts.append(mark(self._embedded.add(_cropped(part, picture.getparent().find("{*}srcRect"))), caption))
        self.unread += not texts
        return f" {' '.join(texts)} "


def _cropped(part: Any, crop: Any) -> bytes:
    """Word keeps what was cropped away, which may be the answer."""
    cuts = [max(0, int(crop.get(side, 0))) / 100_000 for side in "ltrb"] if crop is not None else []
    if not any(cuts):
        return part.blob
    image = decoded(stored_form(part.partname.filename, part.blob))
    left, top = int(cuts[0] * image.width), int(cuts[1] * image.height)
    right, bottom = round((1 - cuts[2]) * image.width), round((1 - cuts[3]) * image.height)
    return encoded(image.crop((left, top, max(left + 1, right), max(top + 1, bottom))))


def _by_line(block: Block) -> Iterator[Block]:
    first, *others = (" ".join(line.split()) for line in block.text.strip().split("\n"))
    yield replace(block, text=first)
    yield from (Block(0, line) for line in others)


def _cells(table: Any) -> list[list[Any]]:
    return [row.findall(qn("w:tc")) for row in table.iterchildren(qn("w:tr"))]


def _is_marked(run: Any) -> bool:
    return any(_is_set(run, name) for name in _MARKS) or _value(run, "w:rPr/w:rStyle") == "Strong"


def _is_set(run: Any, name: str) -> bool:
    setting = run.find(f"{qn('w:rPr')}/{qn(f'w:{name}')}")
    return setting is not None and setting.get(qn("w:val")) not in _NOT_MARKED


def _value(element: Any, path: str, attribute: str = "val") -> str:
    found = element.find("/".join(map(qn, path.split("/")))) if path else element
    return "" if found is None else found.get(qn(f"w:{attribute}"), "")


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
