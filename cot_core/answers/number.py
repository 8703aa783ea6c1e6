"""Read a number."""

import re

from cot_core.answers.cleaning import gives_up, sentences
from cot_core.questions.numbers import Number, find_numbers, simplify
from cot_core.questions.question import Question

_OPERATOR = re.compile(r"[\w ]{0,20}?[ )]*(?:[-+*/×÷=^]|x |% of |\\div|\\cdot)(?!\*)[ ($]*\d")
_CIRCUMSTANCE = re.compile(
    r"(?:\b(?:after|in|for|among|into|from|over|on|per|all|the|not|away)|(?:each|out|all) of) \$?$", re.IGNORECASE
)


def stated(statement: str, question: Question) -> str | None:
    sentence = sentences(statement)[0]
    numbers = [number for number in find_numbers(sentence) if _counts(sentence, number)]
    if not numbers or gives_up(sentence):
        return None
    first = numbers[0]
    if _OPERATOR.match(sentence, first.end):  # "7 + 5 = 12" or "7 + 5, which is 12"
        clause = re.split(r", (?!which|or|giving)| \((?=[a-z])|\b(?:because|since)\b", sentence)[0]
        return (_result(clause, numbers, r"[=≈]|\b(?:is|equals|or|gives|giving|makes)\b") or first).plain
    if len(sentence[: first.start].split()) > 2:  # "… is that the 3 boxes hold 12"
        return _conclusion(sentence, numbers, question)
    return first.plain


def implied(reply: str, question: Question) -> str | None:
    without_numbering = re.sub(r"(?im)^[ #*]{0,8}(?:step \d+[.:]?|\d+[.)](?= +\S))", "", reply)
    for distance, sentence in enumerate(reversed(sentences(without_numbering))):
        if gives_up(sentence):
            return None
        numbers = list(find_numbers(sentence))
        usable = [number for number in numbers if not number.spelled_out]
        if not usable and distance == 0:
            usable = [number for number in numbers if _counts(sentence, number)]
        if usable:
            return _conclusion(sentence, usable, question)
    return None


def _counts(sentence: str, number: Number) -> bool:
    """False for the "one" of "no one" and "one of them"."""
    if not number.spelled_out or number.plain != "1":
        return True
    is_pronoun = re.search(r"(?i)\b(?:no|this|that|each|which|the|any|tricky|hard) $", sentence[: number.start])
    return not (is_pronoun or re.match(r" (?:of|can|could|must|might|would)\b", sentence[number.end :]))


def _result(sentence: str, numbers: list[Number], equals: str) -> Number | None:
    """The number after the last equals sign."""
    signs = [sign.end() for sign in re.finditer(equals, sentence)]
    return next((number for number in numbers if signs and number.start >= signs[-1]), None)


def _conclusion(sentence: str, numbers: list[Number], question: Question) -> str:
    """The number that a sentence is about: the bold one, a result, or else the last that is no aside."""
    bold = [number for number in numbers if sentence.count("**", 0, number.start) % 2]
    if len(bold) == 1:
        return bold[0].plain
    numbers = [n for n in numbers if sentence.count("(", 0, n.start) <= sentence.count(")", 0, n.start)] or numbers
    if result := "=" in sentence and _result(sentence, numbers, r"[=≈]|\b(?:is|are)(?= \W{0,3}\d)"):
        return result.plain
    given = {number.plain for number in find_numbers(simplify(question.text))}
    numbers = [number for number in numbers if number.plain not in given] or numbers
    main = [n for n in numbers if not _CIRCUMSTANCE.search(sentence, max(0, n.start - 12), n.start)]
    return (main or numbers)[-1].plain
