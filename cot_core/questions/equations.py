"""Write one of Word's equations on a line, as a person would type it."""

import re
from typing import Any

_FORMS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "limLow": "{e}_{lim} ",
    "func": "{fName} {e}",
}


def equation_text(element: Any) -> str:
    tag = _tag(element)
    if tag == "t":
        return element.text or ""
    if tag.endswith("Pr"):
        return ""
    parts = [(_tag(child), equation_text(child)) for child in element]
    named = {name: text if re.fullmatch(r"[\d.]+|[^\W\d]+|\([^()]*\)|", text) else f"({text})" for name, text in parts}
    if tag in _FORMS:
        text = _FORMS[tag].format_map(dict.fromkeys(("num", "den", "e", "sup", "sub", "lim", "fName"), "") | named)
        before = element.getprevious()
        # Beside anything but a sign, a fraction needs brackets or a space: 2 1/2 is not 21/2.
        return _set_apart(text, before, element.getnext()) if tag == "f" else text
    if tag == "rad":
        return f"{named.get('e')}^(1/{named['deg']})" if named.get("deg") else f"√{named.get('e')}"
    if tag == "nary":
        limits = "".join(sign + named[name] for sign, name in (("_", "sub"), ("^", "sup")) if named.get(name))
        return f"{_sign(element, 'chr', '∫')}{limits} {dict(parts).get('e', '')}"
    texts = [text for name, text in parts if not name.endswith("Pr")]
    if tag == "d":
        return _sign(element, "begChr", "(") + ", ".join(texts) + _sign(element, "endChr", ")")
    return {"m": "; ", "eqArr": "; ", "mr": ", "}.get(tag, "").join(texts)


def _set_apart(fraction: str, before: Any, after: Any) -> str:
    last, first = (
        "".join(t.text or "" for t in each.iterfind(".//{*}t")) if each is not None else "" for each in (before, after)
    )
    if last[-1:].isdigit() and re.fullmatch(r"\d+/\d+", fraction):
        return f" {fraction}"
    return f"({fraction})" if re.match(r"[\w÷/)]", last[-1:]) or re.match(r"[\w(]", first) else fraction


def _sign(element: Any, name: str, usual: str) -> str:
    found = element.find(f"{{*}}{_tag(element)}Pr/{{*}}{name}")
    return usual if found is None else next(iter(found.attrib.values()), "")


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
