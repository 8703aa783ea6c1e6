"""Cut a step into numbers, signs and words, however they are written: plainly, in words or in LaTeX."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

# `odd` is mathematics that is not read here, such as a clock time or a function. `stop` is punctuation.
Kind = Literal["number", "operator", "open", "close", "equals", "word", "odd", "stop"]
ROOT = "sqrt("  # the text of a bracket that opens a square root
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_PLAIN = str.maketrans(f"{SUPERSCRIPTS}−–", "0123456789---")

_LETTER = rf"[^\W\d_{SUPERSCRIPTS}₀-₉¼-¾⅐-⅞π]"
_OPERATORS = {
    "+": r"\+|\bplus\b",
    "-": r"(?<![^\W\d])-|-(?![^\W\d])|[−–]|\bminus\b",
    "**": r"\^|(?<=\d)\*\*(?=\d)",
    "*": r"(?<!\*)\\?\*(?!\*)|[×✕·⋅∗•]|\\(?:times|cdot)(?![a-z])|\b(?:times|multiplied\ by)\b(?=\ [\d$(.])"
    r"|(?<![^\W\d])x(?=\ ?(?:\\?[$€£(]|\.?\d))",
    "/": r"/(?!\ ?(?:(?!sqrt)[^\W\d]|\\text|\\mathrm))|÷|\\div|\bdivided\ by\b",
}
_CURRENCY = r"\\?[$€£¥₹]"
_EXPONENT = (
    rf"(?:\^(?:\{{[-−+]?\d{{1,3}}\}}|\([-−+]?\d{{1,3}}\)|[-−+]?\d{{1,3}}(?!\.?\d))|⁻?[{SUPERSCRIPTS[:-1]}]{{1,3}})"
)
_TOKEN = re.compile(
    rf"""
    (?P<odd>\d+(?::\d+)+|\d+(?:[.-]\d+){{2,}}(?<!\d-\d)(?=\ ?[ap]m)|\d{{31,}}|(?<=\))!|\.\.\.
      | [|π∛∜±∑∫°…%<>≤≥≠≡∞′⌊⌋⌈⌉₀-₉]|(?<=[\w)\]}}])_(?:\{{(?:[^{{}}]|\{{[^{{}}]{{0,40}}\}}){{0,40}}\}}|\w))
  | (?P<factorial>\d\d?)\ ?!(?=\ ?(?:[-+*/=×÷·()}}\\≈]|x\ |\d\d?!))
  | \\[dt]?binom\{{(?P<among>\d{{1,3}})\}}\{{(?P<chosen>\d{{1,3}})\}}
  | (?P<currency>{_CURRENCY}\ ?)?(?P<number>
        (?:(?P<whole>\d{{1,9}})(?:\ |(?=[¼-¾⅐-⅞\\])))?
        (?:(?<!√)(?P<top>\d{{1,9}})/(?P<bottom>\d{{1,9}})(?![\d^!{SUPERSCRIPTS}]|[.,]\d|e-?\d)|(?P<vulgar>[¼-¾⅐-⅞])
          |\\[dt]?frac\ ?(?P<upper>\{{\d{{1,9}}\}}|\d)\ ?(?P<lower>\{{\d{{1,9}}\}}|\d))
      | (?<!\^)(?P<mantissa>\d{{1,9}}(?:\.\d{{1,30}})?)
        (?P<exponent>\ ?(?:[x×*·]|\\times|\\cdot)\ ?10{_EXPONENT}|e[-+]?\d\d?(?![\d.]\d|\w))
      | (?P<grouped>\d{{1,3}}(?:(?:,|\{{,\}}|,\\!|\\,)\d{{3}}){{1,9}}(?!\d)(?:\.\d{{1,30}})?)
      | \d{{1,30}}(?:\.\d{{1,30}}|,\d\d?(?!\d))?|(?<![\w.])\.\d{{1,30}})
    (?P<percent>(?:\ |\ ?\\,\ ?)?\\?%|\ percent\b)?
  | (?P<arrow>[-=]+>|[<>!]=|<<[^<>]{{0,200}}>>|\\(?:begin|end)\{{\w+\*?\}}|\\(?:Rightarrow|implies|therefore)\b
        |(?:\\\\|\\q?quad)(?!\s*&?\s*(?:[-+=≈]|\\approx|\\times|\\q?quad)))
  | (?P<equals>==?|≈|\\approx|\b(?:is\ equal\ to|equals?|is|gives(?:\ us)?|yields)\b)
  | {"|".join(f"(?P<operator{at}>{pattern})" for at, pattern in enumerate(_OPERATORS.values()))}
  | (?P<power>(?<=[\d)])⁻?[{SUPERSCRIPTS[:-1]}]{{1,3}})
  | (?P<root>(?:√|\\?sqrt)\ ?[({{]|√)
  | (?P<word>(?:\\(?:text|mathrm)\ ?\{{[^{{}}\d]{{0,60}}\}}|{_LETTER}+(?:['’-]{_LETTER}+)*){_EXPONENT}?
        |\((?=[^()]{{0,20}}{_LETTER}{{3}}){_LETTER}[^()\d+*^=]{{0,60}}\)|[/¢])
  | (?P<blank>\s+|\\(?:[()\[\],;:!\ \\]|(?:left|right|boxed|q?quad|textbf|mathbf|displaystyle)(?![a-z]))|\*\*
        |{_CURRENCY}|[&_`~])
  | (?P<fraction>\\[dt]?frac\{{)|(?P<open>[(\[{{])|(?P<close>[)\]]|\}}(?:\ ?\{{)?)
  | (?P<command>\\[a-z]+|[{SUPERSCRIPTS}])
  | (?P<stop>.)""",
    re.VERBOSE | re.IGNORECASE,
)
_BULLET = re.compile(r"\s*[-*+•–]\s+")
_ARTICLES = ("the", "his", "her", "their")
# "Multiplying 13 by 7": the verb, the word between its numbers, and the sign that this word stands for.
_VERBS = {
    "multiplying multiply": {"by": "*", "and": "*"},
    "dividing divide": {"by": "/"},
    "adding add": {"to": "+", "and": "+"},
    "subtracting subtract": {"from": "+"},
    "sum": {"and": "+"},
    "product": {"and": "*"},
}
_SIGNS_OF_VERB = {verb: signs for verbs, signs in _VERBS.items() for verb in verbs.split()}


@dataclass(frozen=True)
class Token:
    """A piece of a step, from `start` to `end`.

    value: of a number, without its percent sign.
    parts: the numerator and the denominator of a plain fraction.
    scale: the power of ten of a number in scientific notation.
    is_worked: the number is a calculation by itself, such as 5!.
    """

    kind: Kind
    text: str
    start: int
    end: int
    value: Fraction = Fraction(0)
    parts: tuple[int, int] | None = None
    is_percent: bool = False
    is_money: bool = False
    scale: Fraction | None = None
    is_worked: bool = False

    @property
    def places(self) -> int:
        """Its digits after the decimal point."""
        decimals = re.search(r"\.(\d+)|^\d+,(\d\d?)$", self.text)
        return len(decimals[1] or decimals[2]) if decimals else 0

    @property
    def last_place(self) -> Fraction:
        """What one more in its last digit would add."""
        return (self.scale or 1) / Fraction(10**self.places)


def tokens_of(text: str) -> list[Token]:
    bullet = _BULLET.match(text)
    found = list(_scan(text, bullet.end() if bullet else 0))
    is_table_row = text.startswith("|") and text.endswith("|") and text.count("|") > 2
    tokens: list[Token] = []
    for at, token in enumerate(found):
        if tokens and tokens[-1].text == "*" and token.text in _ARTICLES:
            continue
        is_share = tokens and (tokens[-1].is_percent or 0 < tokens[-1].value < 1 or tokens[-1].parts)
        follows = [later.kind for later in found[at + 1 : at + 3] if later.text not in _ARTICLES]
        if token.text == "of" and is_share and follows[:1] in (["number"], ["open"]):
            token = replace(token, kind="operator", text="*")
        elif token.text == "|" and is_table_row:
            token = replace(token, kind="stop")
        elif token.kind == "number" and tokens and tokens[-1].text == "√":
            tokens[-1:] = replace(tokens[-1], kind="open", text=ROOT), token
            token = Token("close", ")", token.end, token.end)
        tokens.append(token)
    return _with_verbs_as_signs(tokens)


def _with_verbs_as_signs(tokens: list[Token]) -> list[Token]:
    """“Multiplying 13 by 7, we get 81” becomes “13 * 7 gives 81”."""
    for at in reversed([at for at, token in enumerate(tokens) if token.text in _SIGNS_OF_VERB]):
        verb, start = tokens[at], at + 1 + (tokens[at].text in ("sum", "product"))
        if len(found := tokens[start : start + 6]) < 5 or not found[0].kind == found[2].kind == "number":
            continue
        first, between, second, *after = found
        to_get = [token.text for token in after] in ([",", "we", "get"], [",", "we", "obtain"])
        if between.text in _SIGNS_OF_VERB[verb.text] and (to_get or after[0].kind == "equals"):
            minus = [replace(verb, kind="operator", text="-")] if between.text == "from" else []
            sign = replace(between, kind="operator", text=_SIGNS_OF_VERB[verb.text][between.text])
            equals = replace(after[0], kind="equals", text="gives")
            tokens[at : start + (6 if to_get else 4)] = [*minus, first, sign, second, equals]
    return tokens


def _scan(text: str, start: int) -> Iterator[Token]:
    braces: list[str] = []  # what each open one belongs to
    for match in _TOKEN.finditer(text, start):
        name, written, span = match.lastgroup or "", match[0].lower(), match.span()
        if match["number"]:
            yield _number(match)
        elif name in ("factorial", "chosen"):
            count = math.factorial(int(match[name])) if name == "factorial" else 0
            count = count or math.comb(int(match["among"]), int(match["chosen"]))
            yield Token("number", written, *span, Fraction(count), is_worked=True)
        elif name.startswith("operator"):
            yield Token("operator", list(_OPERATORS)[int(name[-1])], *span)
        elif name == "power":
            yield Token("operator", "**", *span)
            yield Token("number", written, *span, Fraction(written.translate(_PLAIN)))
        elif written == "√":
            yield Token("odd", written, *span)  # unless a number follows
        elif name in ("fraction", "open", "root"):
            braces += [name] * written.endswith("{")
            yield from [Token("open", ROOT if name == "root" else "(", *span)] * (2 if name == "fraction" else 1)
        elif name == "close":
            opened = braces.pop() if braces and written[0] == "}" else ""
            yield from [Token("close", ")", *span)] * (2 if opened == "denominator" else 1)
            if written.endswith("{"):
                braces.append("denominator")
                yield from (Token("operator" if opened == "fraction" else "odd", "/", *span), Token("open", "(", *span))
            elif opened == "fraction":
                yield Token("odd", "/", *span)
        elif name in ("word", "equals"):
            yield Token("word" if name == "word" else "equals", re.sub(r"\\\w+ ?\{[ ~]*| *\}", "", written), *span)
        elif name != "blank" and not written.startswith("<<"):  # GSM8K's notes for a calculator
            yield Token("odd" if name in ("odd", "command") else "stop", written, *span)


def _number(match: re.Match[str]) -> Token:
    written, whole, scale = match["number"], int(match["whole"] or 0), None
    top, bottom = (
        (match[plain] or match[tex] or "").strip("{}") for plain, tex in (("top", "upper"), ("bottom", "lower"))
    )
    if match["vulgar"]:
        value = whole + Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
    elif top:
        if not int(bottom) or (match["whole"] and int(top) >= int(bottom)):
            return Token("odd", written, *match.span())
        value = whole + Fraction(int(top), int(bottom))
    elif match["mantissa"]:
        power = re.sub(r"^[^eE]*?10|[^-\d]", "", match["exponent"].replace("times", "").translate(_PLAIN))
        value = Fraction(match["mantissa"]) * (scale := Fraction(10) ** int(power))
    else:
        value = Fraction(re.sub(r"[^\d.]", "", written) if match["grouped"] else written.replace(",", "."))
    parts = (int(top), int(bottom)) if top and not match["whole"] else None
    is_percent, is_money = bool(match["percent"]), bool(match["currency"])
    return Token("number", written, *match.span("number"), value, parts, is_percent, is_money, scale)
