"""How a file of questions refers to a picture: by a name in a cell, by a mark in a text, or by holding it."""

import base64
import binascii
import html
import re
from urllib.parse import quote, unquote

from cot_core.questions.literals import read_literal
from cot_core.questions.names import key
from cot_core.questions.table import as_text

ENDING = re.compile(r"\.(?:png|jpe?g|jfif|webp|hei[cf]|avif|gif|bmp|tiff?|svg|pdf)\b", re.IGNORECASE)
_FILE = re.compile(rf"(?s)(.*{ENDING.pattern})(?:\?[^#]*)?(?:#page=(\d{{1,6}}))?", re.IGNORECASE)
_MARK = re.compile(
    r"""!\[(?P<alt>[^\]\n]{0,500})\]\(<?(?P<name>(?:[^()<>"\n]|\(\w*\)){1,500}?)>?(?:\ +"[^"\n]{0,200}")?\)
      | <img\b[^<>]{0,500}?\bsrc=["'](?P<src>[^"'<>]{1,500})["'][^<>]{0,500}>""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = r"(?:image|picture|pic|photo|img|figure|fig|diagram|chart|screenshot|scan|pdf|bild|imagen|图片|file)s?"
_COLUMN = re.compile(
    rf"(?:question|decoded|input|first|second|left|right)?{_WORD}\d{{0,2}}"
    r"(?:(?:file|path|name|id|index|url|link|base64|b64|bytes|data|list)s?){0,2}(?:\d\d?|[a-j])?"
)
_OPTION_COLUMN = re.compile(
    rf"(?:option|choice|answer)?([a-j]){_WORD}|(?:(?:option|choice){_WORD}|{_WORD}(?:option|choice))([a-j])"
)
_FIELDS = ("bytes", "path", "file_name", "filename", "src", "url", "image", "image_url")
# Base 64 that begins as a picture does. JSON may escape its slashes, and some encoders break its lines.
_LETTER = r"(?:[A-Za-z0-9+/]|\\/)"
_BASE64 = re.compile(
    r"(?:data:(?:image\\?/[\w.+-]{1,20}|application\\?/pdf);base64,"
    r"|(?<![\w+/\\])(?=iVBORw0KGgo|\\?/9j\\?/|R0lGOD[dl]h|UklGR.{6}XRUJQ|SUkqA|JVBERi0))"
    rf"((?:{_LETTER}{{76}}(?:\r?\n|\\n)(?={_LETTER}))*+(?:[A-Za-z0-9+/]++|\\/)++=*+)(?:\\n(?=\"))?"
)
_BASE64_OPENINGS = ("base64,", "iVBORw0KGgo", "/9j", "R0lGOD", "UklGR", "SUkqA", "JVBERi0")


class Embedded(dict[str, bytes]):
    """The pictures that a file holds in itself. Each gets a name, which then stands in its place."""

    NAME = re.compile(r"embedded-\d+\.png")

    def add(self, data: bytes) -> str:
        self[name := f"embedded-{len(self) + 1}.png"] = data
        return name

    def take_from(self, text: str) -> str:
        """The text, with a name in place of each picture in base 64."""

        def named(found: re.Match[str]) -> str:
            letters = re.sub(r"\\n|[\\\r\n=]", "", found[1])
            try:
                return self.add(base64.b64decode(letters + "==")) if len(letters) > 40 else found[0]
            except binascii.Error:  # cut short, as by a spreadsheet; reading the picture will say that it is damaged
                return self.add(base64.b64decode(letters[:-1]))

        return _BASE64.sub(named, text) if holds_base64(text) else text


def holds_base64(text: str) -> bool:
    """A quick first look."""
    return any(opening in text for opening in _BASE64_OPENINGS)


def is_picture_column(name: str) -> bool:
    return bool(_COLUMN.fullmatch(key(name)))


def option_shown_by(column: str) -> str:
    """`B` for a column such as “Option B image”, and "" for any other."""
    match = _OPTION_COLUMN.fullmatch(key(column))
    return (match[1] or match[2]).upper() if match else ""


def names_in(cell: object, depth: int = 0) -> list[str]:
    """A cell may hold one name, several with separators between, a list, or an object such as the hub writes."""
    if isinstance(cell, str):
        cell = read_literal(cell) if read_literal(cell) is not None else cell
    if isinstance(cell, dict):
        cell = [next((cell[field] for field in _FIELDS if cell.get(field)), None)]
    if isinstance(cell, list):
        return [name for item in cell for name in names_in(item, depth + 1)] if depth < 3 else []
    text = as_text(cell)[:5000].strip("\"'")
    if marked := marks_in(text):
        return [name for name, _ in marked]
    parts = [part.strip() for part in re.split(r"[;|,\n]", text) if part.strip()]
    if parts and all(map(is_file_name, parts)):
        return parts
    return [] if text.casefold() in ("", "-", "–", "none", "null", "nan", "n/a", "no") else [text]


def is_file_name(text: str) -> bool:
    return len(text) < 1000 and bool(_FILE.fullmatch(text))


def file_and_page(name: str) -> tuple[str, int | None]:
    """As in `a.pdf#page=2`."""
    match = _FILE.fullmatch(name)
    return (match[1], int(match[2]) if match[2] else None) if match else (name, None)


def mark(name: str, caption: str = "") -> str:
    """What holds a picture's place in a question's or an option's text, as Markdown writes it."""
    return f"![{' '.join(caption.replace(']', ')').split())[:500]}]({quote(name, safe='/#=?:')})"


def marks_in(text: str) -> list[tuple[str, str]]:
    """The name and the caption of each picture in a text."""
    return [(unquote(html.unescape(m["name"] or m["src"])).strip(), m["alt"] or "") for m in _MARK.finditer(text)]


def without_marks(text: str) -> str:
    """Also without LLaVA's `<image>`. A numbered `<image 1>` stays, since the question refers to it."""
    return " ".join(_MARK.sub(" ", text).replace("<image>", " ").split())
