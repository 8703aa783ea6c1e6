"""Read which of a question's labels a text names."""

import re
from functools import lru_cache

from cot_core.answers.cleaning import sentences
from cot_core.questions.labels import label_named, words_of
from cot_core.questions.question import Question

_DENIED = re.compile(
    r"(?:\b(?:not|neither|nor|rather than|instead of|unlike)|n't)\W+(?:(?:an?|the|about|really|be)\W+){0,3}$",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r"\W*(?:,|/|\b(?:or|and)\b)(?:\W+(?:maybe|perhaps|possibly))?\W*", re.IGNORECASE)


def stated(statement: str, question: Question) -> str | None:
    return next((label for label, _ in _mentions(sentences(statement)[0], question.labels)), None)


def boxed(content: str, question: Question) -> str | None:
    return stated(content, question)


def implied(reply: str, question: Question) -> str | None:
    """The one label of the last sentence that names any."""
    found = next(filter(None, (named(part, question) for part in reversed(sentences(reply)))), ())
    return found[0] if len(found) == 1 else None


def hedges(statement: str, question: Question) -> bool:
    found = _mentions(sentence := sentences(statement)[0], question.labels)
    if len(found) < 2 or found[0][0] == found[1][0]:
        return False
    return bool(_ALTERNATIVE.fullmatch(sentence, found[0][1][1], found[1][1][0]))


def named(text: str, question: Question) -> tuple[str, ...]:
    """Each label that the text names and does not deny."""
    return tuple(dict.fromkeys(label for label, _ in _mentions(text, question.labels)))


def _mentions(text: str, labels: tuple[str, ...]) -> list[tuple[str, tuple[int, int]]]:
    if whole := label_named(text.strip(" .*\"'`"), labels):
        return [(whole, (0, len(text)))]
    longest_first, pattern = _pattern(labels)
    return [
        (longest_first[(found.lastindex or 1) - 1], found.span())
        for found in pattern.finditer(text)
        if not _DENIED.search(text, max(0, found.start() - 50), found.start())
    ]


@lru_cache(maxsize=64)
def _pattern(labels: tuple[str, ...]) -> tuple[list[str], re.Pattern[str]]:
    def spelled(label: str) -> str:
        words = words_of(label)
        if len("".join(words)) < 2 or "-" in (label[0], label[-1]):  # the grade A is not the article
            return f"(?-i:{re.escape(label)})"
        loose = r"(?:\\?[\W_]){0,3}".join(map(re.escape, words))
        return f"{re.escape(label)}|{loose}"

    longest_first = sorted(labels, key=len, reverse=True)
    either = "|".join(f"({spelled(label)})" for label in longest_first)
    # Scripts such as Chinese put no space around a word.
    return longest_first, re.compile(rf"(?<![a-zà-ӿ\d])(?:{either})(?![a-zà-ӿ\d+#])", re.IGNORECASE)
