"""Leave out what a reply says beside its answer, and what it takes back."""

import re

_START = r"(?:^|(?<=[.!?] )|(?<=[.!?]\*\* ))[ >*_(#-]{0,8}"
# These open a part that runs to the end of the reply.
_SECTION = re.compile(
    rf"""{_START}(?:why\ not\ (?:the\ )?others?|why\ (?:the\ )?(?:others?|rest)\b[^\n.]{{0,40}}
        |(?:the\ )?(?:other|incorrect|wrong|remaining)\ (?:options|choices|answers)(?:\ are\ \w+(?:\ because)?)?
        |sources?|references)[*_ ]{{0,3}}(?:[:?]|$)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# These open a remark that runs to the end of its line.
_REMARK = re.compile(
    rf"""{_START}(?:(?:side\ )?note[*_]{{0,2}}\ ?[:–—]|(?:caveat|tip|fun\ fact|bonus|aside|disclaimer)[*_]{{0,2}}:
        |p\.s\.|n\.b\.|(?:for|by|in)\ (?:comparison|contrast|reference|context)\b|by\ the\ way|incidentally
        |(?:my\ )?(?:confidence|certainty)(?:\ (?:level|score))?[*_]{{0,2}}\ ?(?:[:=(–—]|is\b)
        |I(?:'m|\ am)\ (?:\w+\ )?(?:\d+\ ?%\ (?:sure|certain|confident)|confident\ ?\())[^\n]*""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CONFIDENCE = re.compile(
    r"(?i),? ?[(\[]?(?:with )?(?:confidence[:=] ?[\d.]+ ?%?|(?<![\d.])[\d.]+ ?% (?:sure|confiden\w+)\b(?! int))[)\]]?"
)
_SUPPOSING = re.compile(
    r"(?i)\b(?:if|unless|had (?:we|you|it|the)|otherwise|alternatively|assuming|(?:might|may) (?:think|say|argue)"
    r"|(?:common|tempting|intuitive|naive) (?:\w+ )?(?:mistake|error|answer))\b"
)
_FINAL = re.compile(r"(?i)final answer|\\boxed")
_ADMISSION = re.compile(
    r"""\b(?:wait|hmm+|actually|no|hold\ on|sorry)\W{1,3}(?:no\W{1,3})?
        that(?:'s|\ is|\ was)\ (?:wrong|not\ right|incorrect)
    | (?<!if\ )(?<!whether\ )\bI\ (?:(?:have|had|just)\ )?
        (?:forgot|missed|overlooked|mis[a-z]{3,12}|double.counted|was\ wrong|made\ (?:an?|a\ \w+)\ (?:mistake|error))\b
    | \b(?:oops|my\ (?:mistake|bad|error)|scratch\ that|on\ second\ thoughts?|let\ me\ (?:correct|redo))\b
    | ^\W{0,4}correction\W{0,2}:""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_DOUBT = re.compile(rf"{_START}(?:but |oh,? )?(?:wait|actually|hold on|hmm+)\b", re.IGNORECASE | re.MULTILINE)


def without_asides(reply: str) -> str:
    """Notes, comparisons, a confidence, and why the other options are wrong. One that opens the reply stays."""
    for section in _SECTION.finditer(reply, 1):
        if not re.search(
            r"(?i)answer(?: is|\W{0,2}:)|\\boxed|\b(?:so|therefore|thus)\b[^\n]*\Z", reply[section.end() :]
        ):
            reply = reply[: section.start()]
            break
    kept = _REMARK.sub(lambda remark: remark[0] if _stays(remark) else "", reply)
    return _CONFIDENCE.sub("", kept).strip() or reply


def _stays(remark: re.Match[str]) -> bool:
    """In the middle of the working, a note may be a step of it."""
    is_first = not re.search(r"\w", remark.string[: remark.start()])
    is_confidence = re.search(r"(?i)confiden|certain|sure", remark[0][:40])
    return (is_first and not is_confidence) or bool(_FINAL.search(remark[0]) and not _SUPPOSING.search(remark[0]))


def is_supposed(before: str) -> bool:
    """Whether the words before a statement put it under a condition, or in brackets: "If the driver counts, …"."""
    clause = re.split(r"[.!?]\W{0,2}\s|\n|\b(?i:so|therefore|thus|hence)\b", before)[-1]
    return bool(_SUPPOSING.search(clause)) or clause.count("(") > clause.count(")")


def last_admission(reply: str) -> int:
    """Where the reply last admits an error, or 0. What it said before that no longer counts."""
    return max((words.end() for words in _ADMISSION.finditer(reply)), default=0)


def last_doubt(reply: str) -> int:
    """Where it last stops to think again, or 0. It may go on to confirm its answer, or to change it."""
    return max((words.end() for words in _DOUBT.finditer(reply)), default=0)
