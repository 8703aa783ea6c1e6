"""Find an open answer inside a sentence: "a giraffe" in "The photo shows a giraffe by a tree"."""

import re

from cot_core.questions.question import Question

_MOST_WORDS = 6
_WORD = re.compile(r"[^\W_][\w'’.-]*(?<!\.)")
_PICTURE = r"(?:photo\w*|picture|image|chart|graph|figure|diagram|illustration|map|table|drawing)s?"
# Words that frame an answer, and are never one.
_FRAME = re.compile(
    rf"""(?:{_PICTURE}|an?|the|this|that|these|those|it|it's|its|they|there|here|i|we|you|is|are|was|were|be|been|has|have
    |had|do|does|did|can|of|in|on|at|by|to|for|from|with|as|and|show[ns]?|depict(?:s|ed)|pictured|seen?|visible|appears?
    |seems?|looks?|like|likely|probably|called|named|known|based|according|given|provided|so|therefore|thus|than)""",
    re.IGNORECASE | re.VERBOSE,
)
_PREFACE = re.compile(
    r"(?i)^(?:(?:so|therefore|thus|hence),? |(?:based on|according to|in|from|looking at) [^,]{1,40}, )"
)
_END_OF_CLAUSE = re.compile(r",? (?:because|since|which|while|whereas)\b|, (?:[a-z]+ ){2}|, (?:not|with|at) |;| [-–—(]")
_UNDECIDED = re.compile(r"(?i)\b(?:not|no|never|neither|or|either|cannot|unclear|unsure)\b|n't\b")
_VERB = re.compile(
    r"(?:'s| (?:is|are|was|were|shows|depicts|features|contains|displays|represents"
    r"|(?:can )?see|(?:appears|seems) to (?:be|show)|looks like)\b)"
    r"(?: (?:most likely|likely|probably|clearly))?(?: (?:called|named|known as|made (?:of|from)))?"
)
_PASSIVE = re.compile(r"(?:(?:[a-z]+(?:ed|en|wn)|built|made|born|found|held|sung|won) (?:by|in|on|at|as) |in |at )")
_REFERS = re.compile(r"(?i:it|this|that|these|those|they|there|he|she|I|we|you|its|his|her|their)\b|The (?![A-Z])")
_MODIFIER = re.compile(
    r"(?<!\ba)(?<!\ban)(?<!\bthe),? (?:[a-z]{2,}ing [a-z]|that |who |(?:in|on|at|by|with|near|under) [a-z\d])"
)
_DOING = re.compile(
    r"((?:An?|Two|Three|Four|Five|Some)(?: [a-z-]+){1,3}?) "
    r"(?:(?:is|are) [a-z]+ing|[a-z]+s (?:in|on|at|by|near|under))\b"
)
_NAME = re.compile(r"(?:[A-Z][\w'’.-]* )+(?=(?:has|had|have|wrote|won|made|leads|[a-z]+ed) )")


def within(sentence: str, question: Question) -> str | None:
    """The words that are new beside the question's, or else the side of the verb that is no mere description."""
    clause = _END_OF_CLAUSE.split(_PREFACE.sub("", sentence.strip(" .!")))[0]
    if len(clause.split()) < 3 or _UNDECIDED.search(clause) or re.search(r"[=:$\\\"“`]", clause):
        return None
    found = _new_words(clause, question) or _by_grammar(clause, question)
    return found if found and len(found.split()) <= _MOST_WORDS else None


def _new_words(clause: str, question: Question) -> str | None:
    """If the clause repeats the question, and adds one phrase to it."""
    words = list(_WORD.finditer(clause))
    new = [at for at, word in enumerate(words) if not _FRAME.fullmatch(word[0]) and not _is_asked(word[0], question)]
    repeats = [at for at, word in enumerate(words) if not _FRAME.fullmatch(word[0]) and at not in new]
    if not (new and repeats) or any(new[0] < at < new[-1] for at in repeats):
        return None
    start, end = new[0], new[-1]
    # A name may hold a word of the question: "Pacific Ocean", for "Which ocean …?".
    while end + 1 in repeats and words[end + 1][0][0].isupper() and words[end][0][0].isupper():
        end += 1
    while start - 1 in repeats and words[start - 1][0][0].isupper() and words[start][0][0].isupper():
        start -= 1
    phrase = clause[words[start].start() : words[end].end() + (clause[words[end].end() :][:1] == "%")]
    return None if _VERB.search(phrase) else _without_modifiers(phrase)


def _by_grammar(clause: str, question: Question) -> str | None:
    verb = next((verb for verb in _VERB.finditer(clause) if verb[0][0] == " " or verb.start() < 6), None)
    if (doing := _DOING.match(clause)) and not re.search(_PICTURE, doing[0]):
        return doing[1]
    if not verb:
        return name[0].strip() if (name := _NAME.match(clause)) and not _REFERS.match(clause) else None
    subject, rest = clause[: verb.start()], clause[verb.end() :].strip()
    if re.match(r"[a-z]+ed (?:during|when|through|as an? )", rest) and not _REFERS.match(subject):
        return subject
    is_description = (
        rest.startswith(("the ", "how ", "what "))
        or " than " in rest
        or all(_FRAME.fullmatch(word) for word in _WORD.findall(rest))
    )
    if is_description and not _REFERS.match(subject) and not re.search(_PICTURE, subject):
        return subject
    rest = re.sub(rf"^an? {_PICTURE} of ", "", rest)
    return _without_modifiers(rest[passive.end() :] if (passive := _PASSIVE.match(rest)) else rest)


def _without_modifiers(phrase: str) -> str:
    """A title, whose last word has a capital too, stays whole."""
    words = phrase.split()
    is_title = len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()
    return phrase if is_title else _MODIFIER.split(phrase)[0]


def _is_asked(word: str, question: Question) -> bool:
    """By its stem, so that "represents" repeats "represented"."""

    def stem(text: str) -> str:
        return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|'s|e)$", "", text.casefold())

    return stem(word) in map(stem, _WORD.findall(question.text[-500:]))
