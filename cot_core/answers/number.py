"""Read a number."""

import re
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from cot_core.answers import languages, mathematics
from cot_core.answers.cleaning import gives_up, sentences
from cot_core.questions.numbers import Number, as_number, find_numbers, simplify
from cot_core.questions.question import Question

_OPERATOR = re.compile(r"[\w ]{0,20}?[ )]*(?:[-+*/×÷=^]|x |% of |\\div|\\cdot)(?!\*)[ ($]*\d")
_CIRCUMSTANCE = re.compile(
    r"(?:\b(?:after|in|for|among|into|from|over|on|per|all|the|not|away|nach|für|après|pour|en|para|через|за)"
    r"|(?:each|out|all) of) \$?$",
    re.IGNORECASE,
)
_REASON = re.compile(rf"\b(?:{languages.BECAUSE})\b")
_FUNCTION = rf"(?<![A-Za-z])(?:{mathematics.FUNCTIONS})(?![A-Za-z])"
_TERM = (
    rf"(?:\\(?!approx|quad|circ|implies|[Rr]ightarrow)[A-Za-z]+|{_FUNCTION}"
    r"|\d+(?:[.,]\d+)*|[√π^_{}()\[\]]|(?<=[\d{}^])[a-z]\b)"
)
_FORMULA = re.compile(rf"-?(?:\b[a-z](?=\^))?{_TERM}(?:\ ?(?:(?:[-+*/×÷·±]|(?<=\d)\*\*(?=\d))\ ?)?{_TERM}){{0,80}}")
# What makes a run of figures and signs a value other than its first figure.
_BEYOND_FIGURES = re.compile(
    r"[√π]|\\(?:[dt]?frac|d?binom|sqrt|pi|log|ln|sin|cos|tan)"
    r"|\d[ *]?pi\b|\bpi/|(?:sqrt ?|\b(?:log|ln|sin|cos|tan))\(|\^[({]?-?\d|\d\*\*\d"
)
_NOTHING = re.compile(
    r"""\b(?:none|nothing|nobody|no\ (?!more\ than)(?:[a-z]+\ ){0,2}?[a-z]+
        |(?:not|\w+n't)\ (?:have\ |be\ )?any(?:\ [a-z]+){0,2}?)
      \ (?:(?:is|are|was|were|will\ be)\ )?(?:left|remain(?:s|ed|ing)?)\b(?P<over>\ over)?
    | \b(?:has|have|had|are|were|with|leaving|leaves|means|owes?|pays?|gets?|needs?)
      \ (?:none|nothing|no\ (?!solutions|answers|details|clues|numbers|options)(?:more\ )?(?:[a-z]+s|money|change))
      (?=\W*$|\ at\ all|\ now|\ any\ ?more)
    | ^\W*(?:none|nothing|no\ (?!solutions)[a-z]+s)\W*$"""
    + f"|(?-x:{languages.NOTHING_LEFT})",
    re.IGNORECASE | re.VERBOSE,
)
_FOLLOWS = re.compile(
    r"\b(?:so|therefore|thus|means|leaves|leaving|now|and (?:has|have|had)|no more)\b\D*$|^\W*after\b", re.IGNORECASE
)
_DOUBT = r"(?P<doubt>(?:maybe|perhaps|possibly|else|even|it (?:could|may|might) be) )?(?:[a-z] ?= ?)?"
_EITHER = re.compile(rf"(?P<unit>[^\d,(=]{{0,20}}?)[,( ]*(?<![a-z])(?:{languages.OR})(?![a-z]) ?{_DOUBT}", re.I)
_BOTH = re.compile(rf" ?(?:[,;、]|,? ?(?:{languages.AND})) ?{_DOUBT}|(?P<range> ?[-–~] ?| to | bis )", re.IGNORECASE)
_UNIT = re.compile(r"(?<=[\d}]) ?(?!pi\b)(?:[A-Za-z]{2,}|[mgshLN]\b)[A-Za-z /]*$")
_RATIO = re.compile(r"\d+ ?: ?(?!00)\d+")  # or a time
_ENDS_SUM = re.compile(r"(?:[-+/×÷]|(?<!\*)\*|\b(?:x|times|plus|minus|by|of|than)) ?$")

# A strict bound says that the answer is not that number. "3 more than 5" and "no more than 5" are none.
_BOUND = re.compile(
    r"""(?:(?:^\W*|\b(?:is|are|was|were|be|has|have|had|takes?|costs?|needs?)\ )[*]{0,2}
    (?:(?:just|slightly|well|much|far|a\ little|a\ bit|definitely|certainly|probably)\ )?
    (?:(?:more|less|fewer|greater|larger|smaller|higher|lower|longer)\ than|over|under|above|below)
    |^[\s*$]*[<>])[\ *$]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_DOZENS = re.compile(
    r"""(?<![\w.])(?:(?P<half>half(?:\ a)?|a\ half)|(?<!\d\ )a(?P<bakers>\ baker's)?
    |(?P<count>\d{1,6}(?:\.\d+)?|(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve)(?:\ and\ a\ half)?))
    [\ -]dozens?\b(?P<and_a_half>\ and\ a\ half)?""",
    re.IGNORECASE | re.VERBOSE,
)


def with_dozens(reply: str, question: Question) -> str:
    """Write "a dozen" as 12, unless the question counts in dozens."""

    def count(found: re.Match[str]) -> str:
        dozens = Decimal(next(find_numbers(found["count"] or "1")).plain) / (2 if found["half"] else 1)
        return f"{((13 if found['bakers'] else 12) * dozens + 6 * bool(found['and_a_half'])).normalize():f}"

    return reply if re.search(r"(?i)\b(?:many|of|in) dozens?\b", question.text) else _DOZENS.sub(count, reply)


def stated(statement: str, question: Question) -> str | None:
    if is_unworked(statement):
        return boxed(sentences(statement)[0].strip(" .*"), question)
    return _in_words(statement, question)


def _in_words(statement: str, question: Question) -> str | None:
    sentence = sentences(statement)[0]
    numbers = [number for number in _numbers(sentence) if _counts(sentence, number)]
    if not numbers or gives_up(sentence):
        return _nothing(sentence, numbers, question)
    if re.search(r"\d", sentence):  # 一个 is also "a"
        numbers = [n for n in numbers if not n.spelled_out or sentence[n.start].isascii()] or numbers
    first = next((number for number in numbers if not _is_bound(sentence, number)), numbers[0])
    if _OPERATOR.match(sentence, first.end):  # "7 + 5 = 12" or "7 + 5, which is 12"
        clause = re.split(r", (?!which|or|giving)| \((?=[a-z])|\b(?:because|since)\b", sentence)[0]
        return _plain(_result(clause, numbers, r"[=≈]|\b(?:is|equals|or|gives|giving|makes)\b") or first)
    if len(sentence[: first.start].split()) > 2:  # "… is that the 3 boxes hold 12"
        return _nothing(sentence, numbers, question) or _plain(_conclusion(sentence, numbers, question))
    clause = sentence.partition(", ")[0]
    if re.search(r"[一-鿿]", clause):  # no spaces tell how many words come first
        return _plain(_conclusion(sentence, [n for n in numbers if n.start < len(clause)] or numbers, question))
    if rounded := re.match(r"[ $]*(?:≈|\\approx) ?", sentence[first.end :]):
        first = next((number for number in numbers if number.start == first.end + rounded.end()), first)
    return _plain(first)


def boxed(content: str, question: Question) -> str | None:
    """All that is in a box belongs to the answer: 5! is 120, and 2x + 1 is no number."""
    formula = re.sub(r"(?:\^\{?\\circ\}?|°) ?[CF]?|\^\{?(?:st|nd|rd|th)\}?|[%$]", "", content)
    formula = " ".join(re.split(r"=|≈|\\approx", formula)[-1].split())
    if number := as_number(formula) or as_number(_UNIT.sub("", formula)):
        return number
    if _RATIO.fullmatch(formula):
        return None
    formula = _UNIT.sub("", formula)
    return mathematics.value(formula) if mathematics.is_formula(formula) else _in_words(content, question)


def is_unworked(statement: str) -> bool:
    """Whether it is a sum and nothing else, as "3 × 4", "3:4" and "2x + 1" are."""
    formula = sentences(statement)[0].strip(" .*$")
    if _RATIO.fullmatch(formula):
        return True
    has_sign = re.search(r"[\d)a-z] ?(?:[+×÷]|(?<!\*)\*(?!\*)|[-/] |\\times|\\cdot) ?[\w(]", formula)
    return bool(has_sign and re.fullmatch(r"[^=≈,%]*\d[^=≈,%]*", formula)) and mathematics.is_formula(formula)


def implied(reply: str, question: Question) -> str | None:
    without_numbering = re.sub(r"(?im)^[ #*]{0,8}(?:step \d+[.:]?|\d+[.)](?= +\S))", "", reply)
    for distance, sentence in enumerate(reversed(sentences(without_numbering))):
        if gives_up(sentence):
            return None
        numbers = _numbers(sentence)
        usable = [number for number in numbers if not number.spelled_out]
        if not usable and distance == 0:
            usable = [number for number in numbers if _counts(sentence, number)]
        if distance == 0 and _nothing(sentence, usable, question):
            return "0"
        if usable and not (usable := [number for number in usable if not _is_bound(sentence, number)]):
            return None
        if usable:
            chosen = _conclusion(sentence, usable, question)
            pairs = [pair for pair in pairwise(numbers) if chosen in pair]
            return None if any(_are_rivals(sentence, *pair, lists=False) for pair in pairs) else _plain(chosen)
    return None


def hedges(statement: str, question: Question) -> bool:
    """Whether it offers several numbers: "6 or 7", "6, 7", "between 6 and 8", "±3", "more than 5"."""
    sentence = sentences(statement)[0]
    numbers = _numbers(sentence)
    if not numbers or len(sentence[: numbers[0].start].split()) > 3 + _is_bound(sentence, numbers[0]):
        return False
    if _is_bound(sentence, numbers[0]) and all(
        _is_bound(sentence, each) or "than" in sentence[numbers[0].end : each.start] for each in numbers
    ):
        return True
    if re.search(r"(?:±|\\pm|\+/-?) ?$", sentence[: numbers[0].start]):
        return True
    return len(numbers) > 1 and _are_rivals(sentence, numbers[0], numbers[1], lists=True)


def _is_bound(sentence: str, number: Number) -> bool:
    return bool(_BOUND.search(sentence[: number.start][-80:]))


def _are_rivals(sentence: str, first: Number, second: Number, *, lists: bool) -> bool:
    """False where the second says the first again: "0.5 or 50%", "2 hours or 120 minutes", "9 + 3, or 12"."""
    between = re.sub(r"[*$]", "", sentence[first.end : second.start])
    after = re.sub(r"[*$]", "", sentence[second.end :])
    if lists and first.spelled_out == second.spelled_out and (both := _BOTH.fullmatch(between)):
        is_list = re.fullmatch(rf"(?:[,、]? ?(?:(?:{languages.OR}|and) )?(?<!\d)-?[\d.]+)*(?: \w+)?\W*", after)
        return bool(is_list) and (_size(first) < _size(second) if both["range"] else first.plain != second.plain)
    either = _EITHER.fullmatch(between)
    if not either or re.match(r" ?[-+*/×÷=] ?\d", after) or _ENDS_SUM.search(sentence[: first.start]):
        return False
    unit = either["unit"].strip().removesuffix("s")
    if unit and not (after.strip().startswith(unit) or unit.startswith("if ")):
        return False
    a, b = _size(first), _size(second)
    coarser = min(len(number.plain.partition(".")[2]) for number in (first, second))
    is_rounding = abs(a - b) < Fraction(1, 2 * 10**coarser) and abs(a - b) < abs(a) / 10
    in_hundredths = re.search(r"%|cent", after[:10]) and abs(100 * a - b) < 1
    restates = "," in between and not either["doubt"] and not lists
    return not (a == b or is_rounding or in_hundredths or restates)


def _numbers(sentence: str) -> list[Number]:
    """A formula such as 6√2 counts as one number. Its `plain` is the formula, until `_plain` works it out."""
    numbers = list(find_numbers(sentence))
    for match in _FORMULA.finditer(sentence) if _BEYOND_FIGURES.search(sentence) else ():
        start, end = _balanced(sentence, *match.span())
        inside = [number for number in numbers if number.start < end and start < number.end]
        is_one_number = len(inside) == 1 and inside[0].start <= start and end <= inside[0].end  # 1.2 × 10^3
        if _BEYOND_FIGURES.search(sentence[start:end]) and not is_one_number:
            numbers = [number for number in numbers if number not in inside]
            numbers.append(Number(sentence[start:end], start, end, spelled_out=False))
    return sorted(numbers, key=lambda number: number.start)


def _balanced(sentence: str, start: int, end: int) -> tuple[int, int]:
    """A formula ends before a bracket that it does not close, or that it did not open."""
    opened = []
    for at in range(start, end):
        if sentence[at] in "([{":
            opened.append(at)
        elif sentence[at] in ")]}":
            if not opened:
                return start, at
            opened.pop()
    return (start + 1, end) if opened == [start] else (start, opened[0] if opened else end)


def _plain(number: Number) -> str | None:
    return number.plain if re.fullmatch(r"-?[\d.]+", number.plain) else mathematics.value(number.plain.strip())


def _size(number: Number) -> Fraction:
    return Fraction(_plain(number) or 0)


def _counts(sentence: str, number: Number) -> bool:
    """False for the "one" of "no one" and "one of them"."""
    if not number.spelled_out or number.plain != "1":
        return True
    is_pronoun = re.search(r"(?i)\b(?:no|this|that|each|which|the|any|tricky|hard) $", sentence[: number.start])
    return not (is_pronoun or re.match(r" (?:of|can|could|must|might|would)\b", sentence[number.end :]))


def _nothing(sentence: str, numbers: list[Number], question: Question) -> str | None:
    """0 for "no apples left", unless that is a remark on another result: "each gets 4, with none left over"."""
    found = _NOTHING.search(sentence)
    if not found or gives_up(sentence) or re.search(r"(?i)\bno one (?!is|was|left|remain)|\bif\b", sentence):
        return None
    asks_rest = re.search(r"(?i)\b(?:left|remain\w*|over|still|now|have|has)\b", question.text[-150:])
    if not asks_rest and (found["over"] or (question.text and re.search("left|remain", found[0]))):
        return None if numbers or question.text or not found["over"] else "0"
    before = sentence[: found.start()]
    rivals = _unexplained(sentence, _new(numbers, question), question)
    rivals = [number for number in rivals if " after " not in sentence[found.end() : number.start]]
    follows = _FOLLOWS.search(f"{before}{found[0]}")
    return "0" if not rivals or (follows and rivals[-1].start < found.start()) else None


def _result(sentence: str, numbers: list[Number], equals: str) -> Number | None:
    """The number after the last equals sign."""
    signs = [sign.end() for sign in re.finditer(equals, sentence)]
    return next((number for number in numbers if signs and number.start >= signs[-1]), None)


def _conclusion(sentence: str, numbers: list[Number], question: Question) -> Number:
    """The number that a sentence is about: the bold one, a result, or else the last that is no aside."""
    bold = [number for number in numbers if sentence.count("**", 0, number.start) % 2]
    if len(bold) == 1:
        return bold[0]
    if reason := _REASON.search(sentence):
        numbers = [number for number in numbers if number.start < reason.start()] or numbers
    numbers = [n for n in numbers if sentence.count("(", 0, n.start) <= sentence.count(")", 0, n.start)] or numbers
    if result := "=" in sentence and _result(sentence, numbers, r"[=≈]|\b(?:is|are)(?= \W{0,3}\d)"):
        return result
    return (_unexplained(sentence, numbers, question) or _new(numbers, question) or numbers)[-1]


def _new(numbers: list[Number], question: Question) -> list[Number]:
    given = {number.plain for number in find_numbers(simplify(question.text))}
    return [number for number in numbers if number.plain not in given]


def _unexplained(sentence: str, numbers: list[Number], question: Question) -> list[Number]:
    """Those that are no circumstance ("after 3 days"), and not the question's own unless all are."""
    numbers = _new(numbers, question) or numbers
    return [n for n in numbers if not _CIRCUMSTANCE.search(sentence, max(0, n.start - 12), n.start)]
