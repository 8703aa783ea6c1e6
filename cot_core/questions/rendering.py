"""Draw a page of a PDF, or an SVG, as pixels."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any
from xml.etree import ElementTree

from PIL import Image as Pillow

from cot_core.errors import InputError

SIDE = 1200  # a page gets the area of this square, which is about 120 dots to the inch on A4
_MOST_SVG_BYTES, _MOST_SVG_DEPTH = 5_000_000, 100
_PDFIUM = threading.Lock()  # it may not be called from two threads


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip().startswith(b"%PDF-")


def is_svg(data: bytes) -> bool:
    return data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and b"<svg" in data[:4096]


def page_count(name: str, data: bytes) -> int:
    with _document(name, data) as document:
        return len(document)


def draw_page(name: str, data: bytes, number: int) -> Pillow.Image:
    """Pages count from 1."""
    with _document(name, data) as document, closing(document[number - 1]) as page:
        width, height = (max(1, side) for side in page.get_size())
        scale = min(SIDE / (width * height) ** 0.5, 10 * SIDE / max(width, height), 4)
        with closing(page.render(scale=scale)) as bitmap:
            return bitmap.to_pil().convert("RGB")


def draw_svg(name: str, data: bytes) -> Pillow.Image:
    import resvg_py

    advice = "Save it as PNG."
    if len(data) > _MOST_SVG_BYTES:
        raise InputError(f"{name} is an SVG of more than {_MOST_SVG_BYTES // 10**6} MB, which is the limit. {advice}")
    try:
        root = ElementTree.fromstring(data.lstrip())
        if cause := _why_not_drawn(root):
            raise InputError(f"{name} is an SVG that {cause}. {advice}")
        # resvg gets the tree that was checked, and not the file.
        drawn = resvg_py.svg_to_bytes(ElementTree.tostring(root, "unicode"), width=1024, height=1024, dpi=96)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{name} is an SVG that cannot be drawn ({str(error)[:80]}). {advice}") from error
    return Pillow.open(io.BytesIO(bytes(drawn)))


def _why_not_drawn(root: ElementTree.Element) -> str:
    level = [root]
    for _ in range(_MOST_SVG_DEPTH):
        for element in level:
            tag = element.tag.rpartition("}")[2]
            links = [value for name, value in element.items() if name.endswith("href") and tag != "a"]
            # resvg would read any file of this computer that the picture names.
            if not all(re.match(r"#[\w.:-]*$|data:image/(?:png|jpe?g|gif|webp);base64,", link) for link in links):
                return "refers to another file"
            if tag == "foreignObject" and not any(other.tag.endswith("}switch") for other in root.iter()):
                return "holds HTML"
            if tag == "text" and not _has_font():
                return "holds text, for which this computer has no font"
        if not (level := [child for element in level for child in element]):
            return ""
    return "is nested too deeply"


@cache
def _has_font() -> bool:
    """Without one, resvg leaves text out and says nothing."""
    import resvg_py

    sample = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><text y="16">A</text></svg>'
    return Pillow.open(io.BytesIO(bytes(resvg_py.svg_to_bytes(sample)))).getbbox() is not None


@contextmanager
def _document(name: str, data: bytes) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{name} is a PDF that is damaged, or locked with a password.") from error
