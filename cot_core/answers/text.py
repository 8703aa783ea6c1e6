"""Read a word, a short phrase or a formula."""

import re

from cot_core.answers.cleaning import gives_up, sentences
from cot_core.answers.mathematics import has_operation, is_formula
from cot_core.answers.phrases import within
from cot_core.questions.question import Question

_SET_OFF = re.compile(
    r"""(?<![A-Za-z\d)])\*\*(.{1,99}?)\*\*|"(.{1,99}?)"|“(.{1,99}?)”|`(.{1,99}?)`|(?<!\w)['‘](.{1,99}?)['’](?!\w)
    |[「«](.{1,99}?)[」»]""",
    re.VERBOSE,
)
_INLINE_MATH = re.compile(r"(?<!\\)\$((?:\\\$|[^$]){1,300})\$(?!\d)")
# A bracket of three words or more explains the answer. A shorter one may be part of it, and grading tries both.
_EXPLANATION = re.compile(r",? (?:because|since|which)\b| \((?=(?:[^()\s]+ ){2}|[^()]*$)(?=[^()]*[^\W\d]{3})")


def stated(statement: str, question: Question) -> str | None:
    opening = statement.partition(". ")[0]
    if not re.search(r"[^\W_]", opening) and (signs := _signs(opening)):  # such as the brackets that close a sequence
        return signs
    sentence = sentences(statement)[0]
    for formula in (_bare(sentence), _bare(_EXPLANATION.split(sentence)[0])):
        if _is_mathematics(formula) and not _is_joining(sentence):
            return formula
    if re.match(r"[^=.]{1,99}\+[^=.]{1,99}=", statement):  # "n" + "a" = "na"
        statement = statement.partition("=")[2].strip()
        sentence = sentences(statement)[0]
    if set_off := _SET_OFF.match(statement) or _SET_OFF.search(sentence):
        return _bare(set_off[set_off.lastindex or 0])
    if (
        (inline := _INLINE_MATH.match(sentence))
        and sentence.count("$") == 2
        and re.match(",| for| when", sentence[inline.end() :])
    ):
        return inline[1].strip()
    return _bare(_EXPLANATION.split(sentence)[0])


def boxed(content: str, question: Question) -> str | None:
    wrapped = _SET_OFF.fullmatch(content)
    return " ".join((wrapped[wrapped.lastindex or 0] if wrapped else content).split()) or None


def implied(reply: str, question: Question) -> str | None:
    if not re.search(r"[^\W_]", reply):
        return _signs(reply)
    last = sentences(reply)[-1]
    if gives_up(last):
        return None
    if set_off := sorted(_SET_OFF.finditer(last), key=lambda part: bool(part[1])):  # bold outranks quotes
        return _bare(set_off[-1][set_off[-1].lastindex or 0])
    ending = re.split(r"\b(?:is|are|was|gives|get)\b:?|(?<!\d):|:(?!\d)", last)[-1]
    if _is_mathematics(formula := _bare(ending)) and not _is_joining(ending):
        return formula
    if formulas := _INLINE_MATH.findall(ending):
        return ", ".join(formula.strip() for formula in formulas) if len(formulas) < 3 else None
    if phrase := within(last, question):
        return _bare(phrase)
    ending = ending.rpartition("=")[2]
    is_bare_list = ending == reply and reply[0].islower() and reply[-1].isalpha()
    return _bare(ending) if len(ending.split()) <= 5 or is_bare_list else None


def hedges(statement: str, question: Question) -> bool:
    """A plain "or" may belong to a title or to a set of roots, so that answer is kept, and compared whole."""
    first = _SET_OFF.match(statement)
    joiner = first and re.compile(r",? \(?or (?:maybe |perhaps |possibly )?").match(statement, first.end())
    if first and joiner and (second := _SET_OFF.match(statement, joiner.end())):
        return re.sub(r"\W", "", first[0]).casefold() != re.sub(r"\W", "", second[0]).casefold()
    return bool(re.search(r"^either .+ or |\bor (?:maybe|perhaps|possibly) ", sentences(statement)[0]))


def _is_mathematics(words: str | None) -> bool:
    return bool(words and has_operation(words) and is_formula(words) and not re.search(r"""["“`]""", words))


def _is_joining(words: str) -> bool:
    """Letters put together, "n + a = na", are no sum."""
    parts, _, whole = (re.sub(r"[^\w+]", "", side).casefold() for side in words.partition("="))
    return "+" in parts and parts.replace("+", "").isalpha() and whole.isalpha() and len(whole) > 1


def _signs(words: str) -> str | None:
    return words.strip(" \t\n.*_\"'`") or None


def _bare(words: str) -> str | None:
    words = re.sub(r"^(\W*?)\.(?=\d)", r"\g<1>0.", words).strip(" \t.,;:*_\"'`“”‘’。")
    if not re.search(r"(?:\d|\)|\b\w)!$", words):  # a factorial keeps its sign
        words = words.strip(" \t.,;:!*_\"'`“”‘’。")
    words = re.sub(r"^([^ぁ-ん].*?)です$", r"\1", words)
    return _INLINE_MATH.sub(r"\1", words).strip() or None
