"""Read the letter of an option, whether the model names the letter or the option's words."""

import re

from cot_core.answers.cleaning import sentences
from cot_core.questions.numbers import simplify
from cot_core.questions.question import LETTERS, Question

_LABEL = re.compile(
    r"""\(([A-Za-z])\) | (?i:\b(?:option|choice)\ )[*(]{0,3}([A-Z])\b | \*\*([A-Z])[*.)] | \b([A-Z])\)
    | \b([A-Z])\ is\ (?:the\ )?(?:correct|right|best|answer)
    | (?i:\b(?:with|choose|pick|say|likely|probably|either|be|is|it's|or|and)\ )([A-Z])(?=[.,!]|$|\ or\b)""",
    re.VERBOSE,
)
_OPENING = re.compile(r"""(?:option |choice |letter |[\s*_$"'`(\[{]){0,9}([A-Z])(?![\w'’]|\.\w\.)""", re.IGNORECASE)
_TWO_OPTIONS = re.compile(r"\b[A-Z]\)?,? (?:or \(?[A-Z]\b|and \(?[A-Z]\W{0,3}$)")
_NEGATION = re.compile(r"\b(?:not|cannot|incorrect|wrong|neither)\b|n't\b")
_VERDICT = re.compile(r"\b(?:correct|best|right|answer)\b")


def stated(statement: str, question: Question) -> str | None:
    return _opening_letter(statement, question) or _named(sentences(statement)[0], question)


def implied(reply: str, question: Question) -> str | None:
    parts = sentences(reply)
    listed = [line for line in reply.splitlines() if re.match(r"\W{0,4}[A-Z][.)] ", line)]
    for sentence in reversed(parts[-50:]):
        if _VERDICT.search(sentence) and (letter := _named(sentence, question)):
            return letter
    if len(listed) > 1 and reply.endswith(listed[-1]):
        return None  # it ends on a list of the options
    if len(listed) < 2 and re.match(r"\W{0,4}[A-Za-z](?:[).:*]| *$| *\n)", reply):
        return _opening_letter(reply, question)
    return _named(parts[-1], question) or (_opening_letter(parts[-1], question) if " " not in parts[-1] else None)


def _letters(question: Question) -> str:
    return LETTERS[: len(question.choices) or None]


def _opening_letter(words: str, question: Question) -> str | None:
    match = _OPENING.match(words)
    if not match or match[1].upper() not in _letters(question):
        return None
    rest = words[match.end() :]
    is_word = (match[1] in "AI" or match[1].islower()) and re.match(r" (?!(?:because|since|as|is)\b)[\w*]", rest)
    is_one_of_two = re.match(r"[)*]* (?:or|and) [(*]*[A-Z]\b", rest)
    return None if is_word or is_one_of_two else match[1].upper()


def _named(sentence: str, question: Question) -> str | None:
    """The one option that a sentence speaks for."""
    clause = re.split(r"\b(?:because|since|rather than)\b|, (?:and |but )?not\b", sentence)[0]
    clause = re.sub(r"\b(?:that|which) (?:can't|cannot|does not|doesn't)\b", "", clause)  # the question's own words
    negated_options = [choice for choice in question.choices if _NEGATION.search(choice)]
    if _NEGATION.search(clause) and not any(choice.lower() in clause.lower() for choice in negated_options):
        return None
    if _TWO_OPTIONS.search(clause) and not re.search(r"\b(?:so|but|then)\b", clause):
        return None  # "C or D" names neither
    labels = {"".join(groups).upper() for groups in _LABEL.findall(clause)} & set(_letters(question))
    letters = labels or _spelled(clause, question)
    return letters.pop() if len(letters) == 1 else None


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
