"""Read a yes or a no."""

import re

from cot_core.answers import languages
from cot_core.answers.cleaning import sentences
from cot_core.questions.question import Question

# "no" must stand alone, or it is the "no" of "no one".
_VERDICT = re.compile(
    r"\b(not |n't )?(yes\b|(?:no|true|false)\b(?=[*_\"'”]*(?: ?(?:[^\w ]|$)| (?:because|since|as|it|the)\b))(?!-\w))"
)
_UNDECIDED = re.compile(r"\b(?:yes|true)\W{1,4}(?:or|and|maybe)\W{1,4}(?:no|false)\b|\bno (?:or|and) yes\b|\byes/no\b")
_FOREIGN = re.compile(
    rf"\W*(?:(?P<no>{languages.NO})|{languages.YES})(?:です)?[*\"'”」]*(?:[^\w -]| [-–—]|$)", re.IGNORECASE
)
_LAST_WORD = re.compile(r"\W*(?:so|therefore|thus|hence|in \w+|actually|wait|sorry|yes|no)\b", re.IGNORECASE)
_BOTH = re.compile(
    r"\W*(?:both |either )?(yes|no|true|false)\W{1,4}(?:or|and)\W{1,4}(?!\1)(?:yes|no|true|false)\b(?! \w)", re.I
)


def stated(statement: str, question: Question) -> str | None:
    return next(map(_meaning, _verdicts(sentences(statement)[0])), None) or _foreign(statement)


boxed = stated


def hedges(statement: str, question: Question) -> bool:
    return bool(_BOTH.match(statement)) and stated(statement, question) is None


def implied(reply: str, question: Question) -> str | None:
    """A yes or no that concludes, or else one that opens a paragraph."""
    closing = _verdicts(sentences(reply)[-1])
    openings = [_verdicts(paragraph.strip()[:40]) for paragraph in reply.split("\n\n")]
    opening = [found[0] for found in openings if found and len(found[0].string[: found[0].start()].split()) <= 1]
    plain = [verdict for verdict in closing if verdict[2] in ("yes", "no")]
    if opening and not _LAST_WORD.match(sentences(reply)[-1]):
        plain = []  # "No. Some would say yes, but …"
    return next(map(_meaning, plain[-1:] or opening or closing), None) or _foreign(reply)


def _foreign(words: str) -> str | None:
    match = _FOREIGN.match(words)
    return match and ("no" if match["no"] else "yes")


def _verdicts(sentence: str) -> list[re.Match[str]]:
    return list(_VERDICT.finditer(_UNDECIDED.sub("", sentence.lower())))


def _meaning(verdict: re.Match[str]) -> str:
    return "yes" if (verdict[2] in ("yes", "true")) != bool(verdict[1]) else "no"
