"""Read a word or a short phrase."""

import re

from cot_core.answers.cleaning import gives_up, sentences
from cot_core.questions.question import Question

_SET_OFF = re.compile(r"""\*\*(.{1,99}?)\*\*|"(.{1,99}?)"|“(.{1,99}?)”|`(.{1,99}?)`|(?<!\w)['‘](.{1,99}?)['’](?!\w)""")


def stated(statement: str, question: Question) -> str | None:
    if re.match(r"[^=.]{1,99}\+[^=.]{1,99}=", statement):  # "n" + "a" = "na"
        statement = statement.partition("=")[2].strip()
    if set_off := _SET_OFF.match(statement) or _SET_OFF.search(sentences(statement)[0]):
        return _bare(set_off[set_off.lastindex or 0])
    return _bare(re.split(r",? (?:because|since|which)\b| \(", sentences(statement)[0])[0])


def implied(reply: str, question: Question) -> str | None:
    last = sentences(reply)[-1]
    if gives_up(last):
        return None
    if set_off := sorted(_SET_OFF.finditer(last), key=lambda part: bool(part[1])):  # bold outranks quotes
        return _bare(set_off[-1][set_off[-1].lastindex or 0])
    ending = re.split(r"\b(?:is|are|was|gives|get)\b:?|[:=]", last)[-1]
    return _bare(ending) if len(ending.split()) <= 5 else None


def _bare(words: str) -> str | None:
    return re.sub(r"^\$(.+)\$$", r"\1", words.strip(" \t.,;:!*_\"'`“”‘’。")) or None
