"""Read QTI, in which Canvas and other course platforms export a quiz: version 1.2, and the items of version 2."""

import html
import re
from collections.abc import Callable, Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cot_core.questions.quiz import QuizItem, parse_xml, quiz_table
from cot_core.questions.table import Table, within_limit

_ROOT = re.compile(r"<(?:\w+:)?(?:questestinterop|assessmentItem)[\s>]")
_OPEN_KINDS = ("textEntryInteraction", "extendedTextInteraction")


def looks_like_qti(text: str) -> bool:
    return bool(_ROOT.search(text[:5000]))


def read_qti(name: str, texts: Iterable[str], has_picture: Callable[[str], bool]) -> Table:
    """`texts` are the XML files of one package."""
    roots = map(parse_xml, texts)
    elements = within_limit(e for root in roots for e in root.iter() if _tag(e) in ("item", "assessmentItem"))
    items = [(_item if _tag(each) == "item" else _version_2_item)(each) for each in elements]
    for item in filter(None, items):
        item.read_html(lambda source: source if has_picture(source) else None)
    return quiz_table(name, list(enumerate(items, 1)))


def _item(element: Element) -> QuizItem | None:
    shown = element.find("{*}presentation")
    asked = [] if shown is None else [each for each in shown.iter() if re.fullmatch("response_(?!label).*", _tag(each))]
    if shown is None or len(asked) != 1 or asked[0].get("rcardinality") == "Ordered":
        return None
    labels = asked[0].findall(".//{*}render_choice//{*}response_label")
    inside = {id(part) for label in labels for part in label.iter()}
    marks: dict[str, float] = {}
    is_inexact = False
    for condition in element.iterfind(".//{*}respcondition"):
        score = max((_number(each.text) for each in condition.iterfind("{*}setvar")), default=0)
        excluded = {id(each) for each in condition.iterfind(".//{*}not//{*}varequal")}
        values = [each.text or "" for each in condition.iterfind(".//{*}varequal") if id(each) not in excluded]
        bounds = {_number(each.text) for each in condition.iter() if re.fullmatch("var[gl]te?", _tag(each))}
        if score > 0:
            marks |= {value.strip(): score for value in values}
            is_inexact |= len(bounds) > 1
    answers = [(html.escape(value), score) for value, score in marks.items()]
    if labels:
        answers = [(_material(label.iter()), marks.get(label.get("ident", ""), 0)) for label in labels]
    feedback = [each for each in element.iterfind("{*}itemfeedback") if each.get("ident") == "general_fb"]
    text = _material(part for part in shown.iter() if id(part) not in inside)
    return QuizItem(text, answers, bool(labels), _material(feedback[0].iter()) if feedback else "", is_inexact)


def _material(parts: Iterable[Element]) -> str:
    """As HTML."""

    def written(part: Element) -> str:
        if _tag(part) == "matimage":
            return f'<img src="{html.escape(part.get("uri", ""))}">'
        return _inner_html(part, escaped=False) if "html" in part.get("texttype", "") else html.escape(part.text or "")

    return " ".join(written(part) for part in parts if _tag(part) in ("mattext", "matimage"))


def _version_2_item(element: Element) -> QuizItem | None:
    body = element.find("{*}itemBody")
    asked = [] if body is None else [each for each in body.iter() if _tag(each).endswith("Interaction")]
    if body is None or len(asked) != 1 or _tag(asked[0]) not in ("choiceInteraction", *_OPEN_KINDS):
        return None
    right = [(value.text or "").strip() for value in element.iterfind(".//{*}correctResponse/{*}value")]
    right += [e.get("mapKey", "") for e in element.iterfind(".//{*}mapEntry") if _number(e.get("mappedValue")) > 0]
    options = asked[0].findall("{*}simpleChoice")
    answers = [(_inner_html(option), 100.0 * (option.get("identifier") in right)) for option in options]
    for option in options:
        asked[0].remove(option)
    answers = answers or [(html.escape(value), 100) for value in dict.fromkeys(right)]
    return QuizItem(_inner_html(body), answers, has_options=bool(options))


def _inner_html(element: Element, *, escaped: bool = True) -> str:
    for part in element.iter():
        part.tag = {"prompt": "p"}.get(_tag(part), _tag(part))
        if part.tag in ("feedbackInline", "feedbackBlock", "rubricBlock"):  # they would give the answer away
            part.text, part[:] = "", []
    children = "".join(ElementTree.tostring(child, "unicode") for child in element)
    return (html.escape(element.text or "") if escaped else element.text or "") + children


def _number(text: str | None) -> float:
    return float(text) if text and re.fullmatch(r"\s*-?\d{1,30}(?:\.\d+)?\s*", text) else 0


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
