"""One reader for each answer type."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from cot_core.questions.numbers import Number, find_numbers, simplify
from cot_core.questions.question import LETTERS, AnswerType, Question

_SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!\b[A-Z]\.)(?<!\b(?:St|Mr|Dr|Mt)\.)\s+|\n+")
_GIVES_UP = re.compile(
    r"\b(?:cannot|can't|can not|impossible to|unable to) (?:be )?(?:determin|tell|know|answer|calculat)"
    r"|\b(?:not enough|insufficient) information|\bunknown\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reader:
    stated: Callable[[str, Question], str | None]  # reads the words after "the answer is"
    implied: Callable[[str, Question], str | None]  # reads a text that names no answer


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if re.search(r"\w", sentence)] or [""]


def _after_equals(sentence: str, numbers: list[Number]) -> Number | None:
    equals = max(sentence.rfind("="), sentence.rfind("≈"))
    return next((number for number in numbers if 0 <= equals < number.start), None)


def _emphasised(sentence: str, numbers: list[Number]) -> Number | None:
    bold = [number for number in numbers if sentence.count("**", 0, number.start) % 2]
    return bold[-1] if len(bold) == 1 else None


def _stated_number(statement: str, question: Question) -> str | None:
    sentence = _sentences(statement)[0]
    numbers = [number for number in find_numbers(sentence) if not number.spelled_out or _counts(sentence, number)]
    if not numbers or _GIVES_UP.search(sentence):
        return None
    first = numbers[0]
    if re.match(r"[\w ]{0,20}?[ )]*(?:[-+*/×÷=^]|x |\\div|\\cdot)(?!\*)[ ($]*\d", sentence[first.end :]):
        clause = re.split(r", | \((?=[a-z])|\b(?:because|since)\b", sentence)[0]
        return (_after_equals(clause, numbers) or first).plain
    if len(sentence[: first.start].split()) > 2:  # "… is that the 3 boxes hold 12"
        return _concluding_number(sentence, numbers, question)
    return first.plain


def _counts(sentence: str, number: Number) -> bool:
    """False for the "one" of "no one" and "one of them"."""
    before, after = sentence[: number.start].lower(), sentence[number.end :]
    is_pronoun = before.endswith(("no ", "this ", "that ", "each ", "which ", "the ", "any ", "tricky ", "hard "))
    return number.plain != "1" or not (is_pronoun or re.match(r" (?:of|can|could|must|might|would)\b", after))


def _concluding_number(sentence: str, numbers: list[Number], question: Question) -> str:
    given = {number.plain for number in find_numbers(simplify(question.text))}
    outside = [n for n in numbers if sentence.count("(", 0, n.start) <= sentence.count(")", 0, n.start)] or numbers
    new = [number for number in outside if number.plain not in given]
    return (_emphasised(sentence, numbers) or _after_equals(sentence, outside) or (new or outside)[-1]).plain


def _implied_number(text: str, question: Question) -> str | None:
    sentences = _sentences(re.sub(r"(?im)^[ #*]*(?:step \d+[.:]?|\d+[.)](?= +\S))", "", text))
    for distance, sentence in enumerate(reversed(sentences)):
        if _GIVES_UP.search(sentence):
            return None
        numbers = list(find_numbers(sentence))
        usable = [number for number in numbers if not number.spelled_out]
        if not usable and distance == 0:
            usable = [number for number in numbers if _counts(sentence, number)]
        if usable:
            return _concluding_number(sentence, usable, question)
    return None


def _letters(question: Question) -> str:
    return LETTERS[: len(question.choices) or None]


def _labelled(sentence: str, question: Question) -> set[str]:
    found = re.findall(r"\(([A-Za-z])\)|(?i:\b(?:option|choice) )[*(]*([A-Z])\b|\*\*([A-Z])[*.)]|\b([A-Z])\)", sentence)
    return {letter for groups in found if (letter := "".join(groups).upper()) in _letters(question)}


def _spelled(sentence: str, question: Question) -> set[str]:
    """The options that a sentence spells out, leaving out those that are only part of another."""
    spans = {}
    for letter, choice in zip(LETTERS, question.choices, strict=False):
        words = re.sub(r"(?i)^(?:an?|the) ", "", simplify(choice)).strip(" .")
        if words and (match := re.search(rf"(?<![\w.]){re.escape(words)}(?!\w|[.,]\d)", sentence, re.IGNORECASE)):
            spans[letter] = match.span()
    return {
        letter
        for letter, (start, end) in spans.items()
        if not any(a <= start and end <= b and b - a > end - start for a, b in spans.values())
    }


def _only(letters: set[str]) -> str | None:
    return next(iter(letters)) if len(letters) == 1 else None


def _opening_letter(text: str, question: Question) -> str | None:
    match = re.match(r"""(?:option |choice |letter |[\s*_$"'`(\[{])*([A-Z])(?![\w'’]|\.\w\.)(.?.?)""", text, re.I)
    if not match or match[1].upper() not in _letters(question):
        return None
    if re.match(r"[)*]* (?:or|and) [(*]*[A-Z]\b", text[match.end(1) :]):
        return None
    could_be_word = (match[1] in "AI" or match[1].islower()) and re.match(r" [\w*]", match[2])
    gives_reason = re.match(r" (?:because|since|as|is)\b", text[match.end(1) :])
    return None if could_be_word and not gives_reason else match[1].upper()


def _named_choice(sentence: str, question: Question) -> str | None:
    clause = re.split(r"\b(?:because|since|rather than)\b|, (?:and |but )?not\b", sentence)[0]
    if re.search(r"\b(?:not|cannot|incorrect|wrong|neither)\b|n't\b", clause) and not _is_option(clause, question):
        return None
    return _only(_labelled(clause, question) or _spelled(clause, question))


def _is_option(clause: str, question: Question) -> bool:
    """Whether a negation may belong to the option's own words."""
    return any(re.search(r"not\b|n't\b", choice) and choice.lower() in clause.lower() for choice in question.choices)


def _stated_choice(statement: str, question: Question) -> str | None:
    # "most likely C", but not the article in "A bird"
    sentence = re.sub(r"(?<![\w(*])([B-HJ-Z]|A(?! (?!or |and )[a-z]))(?![\w)])", r"(\1)", _sentences(statement)[0])
    is_hedged = re.match(r"[a-z ]+\(", sentence)
    return _opening_letter(statement, question) or _named_choice(
        sentence if is_hedged else _sentences(statement)[0], question
    )


def _implied_choice(text: str, question: Question) -> str | None:
    sentences = _sentences(text)
    if len(re.findall(r"(?m)^\W*[A-Z][.)] ", text)) > 1 and re.match(r"\W*[A-Z][.)] ", text.rpartition("\n")[2]):
        return None  # it ends on a list of the options
    opens_with_verdict = re.match(r"\W*[A-Za-z](?:[).:*]|\s*$|\n)", text) and len(_labelled(text, question)) <= 1
    return (
        _named_choice(sentences[-1], question)
        or (_opening_letter(sentences[-1], question) if len(sentences[-1].split()) == 1 else None)
        or (_opening_letter(text, question) if opens_with_verdict else None)
    )


_VERDICT = re.compile(r"\b(yes|no|true|false)\b(?=[*_\"'”]*(?:\s*(?:[.,;:!()—–]|-\s|$)| (?:because|since|as|it)\b))")
_UNDECIDED = re.compile(r"\b(?:yes|true)\W+(?:or|and)\W+(?:no|false)\b|\byes/no\b")


def _verdicts(sentence: str) -> list[re.Match[str]]:
    return list(_VERDICT.finditer(_UNDECIDED.sub("", sentence.lower())))


def _yes_or_no(verdict: re.Match[str]) -> str:
    negated = verdict.string[: verdict.start()].endswith(("not ", "n't "))
    return "yes" if (verdict[1] in ("yes", "true")) != negated else "no"


def _stated_yes_no(statement: str, question: Question) -> str | None:
    sentence = _sentences(statement)[0]
    if opening := re.match(r"\W*(yes|no)\b(?! (?:one|longer|or|and)\b|/)", sentence, re.IGNORECASE):
        return opening[1].lower()
    return next(map(_yes_or_no, _verdicts(sentence)), None)


def _implied_yes_no(text: str, question: Question) -> str | None:
    sentences = _sentences(text)
    closing = [verdict for verdict in _verdicts(sentences[-1]) if verdict[1] in ("yes", "no")]
    opening = [v for sentence in sentences for v in _verdicts(sentence) if len(v.string[: v.start()].split()) <= 1]
    return next(map(_yes_or_no, closing[-1:] or opening or _verdicts(sentences[-1])), None)


_SET_OFF = re.compile(r"""\*\*(.+?)\*\*|"(.+?)"|“(.+?)”|`(.+?)`|(?<!\w)['‘](.+?)['’](?!\w)""")


def _bare(text: str) -> str | None:
    return text.strip(" \t.,;:!*_\"'`“”‘’。") or None


def _stated_text(statement: str, question: Question) -> str | None:
    if set_off := _SET_OFF.match(statement) or _SET_OFF.search(_sentences(statement)[0]):
        return _bare(set_off[set_off.lastindex or 0])
    return _bare(re.split(r",? (?:because|since|which)\b| \(", _sentences(statement)[0])[0])


def _implied_text(text: str, question: Question) -> str | None:
    last = _sentences(text)[-1]
    if _GIVES_UP.search(last) or re.search(r"\b(?:not|don't) know\b", last):
        return None
    if set_off := list(_SET_OFF.finditer(last)):
        return _bare(set_off[-1][set_off[-1].lastindex or 0])
    ending = re.split(r"\b(?:is|are|was|gives|get)\b:?|[:=]", last)[-1]
    return _bare(ending) if len(ending.split()) <= 5 else None


READERS: dict[AnswerType, Reader] = {
    "number": Reader(_stated_number, _implied_number),
    "choice": Reader(_stated_choice, _implied_choice),
    "yes_no": Reader(_stated_yes_no, _implied_yes_no),
    "text": Reader(_stated_text, _implied_text),
}
