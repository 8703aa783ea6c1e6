"""Exact match and F1, as open-domain question answering reports them."""

import re
from collections import Counter


def exact_match(answer: str | None, gold: str) -> bool:
    return answer is not None and _words(answer) == _words(gold)


def f1(answer: str | None, gold: str) -> float:
    found, wanted = Counter(_words(answer or "")), Counter(_words(gold))
    shared = (found & wanted).total()
    return 2 * shared / (found.total() + wanted.total()) if shared else float(exact_match(answer, gold))


def _words(text: str) -> list[str]:
    """SQuAD's convention: without case, punctuation and articles."""
    return [word for word in re.sub(r"[^\w\s]", "", text.casefold()).split() if word not in ("a", "an", "the")]
