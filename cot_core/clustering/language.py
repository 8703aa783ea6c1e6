"""Tell whether questions are in English."""

import re
from collections.abc import Sequence
from math import ceil

from cot_core.loading import heavy_imports
from cot_core.questions.question import Question

_MOST_READ, _MOST_CHARACTERS = 300, 2000
_SHARE_OF_OTHERS = 0.1  # the English encoder makes nothing of those, so a few are enough
_LEAD_IN_LOG_ODDS = 2  # a formula is about as likely in any language
_ONLY_ENGLISH = re.compile(r"(?i)\b(?:the|how|what|which|why|where|when|does|would|could|many|with|and|this|that)\b")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f]{2}")
_WORD = re.compile(r"[^\W\d_]{2}")


def is_english(questions: Sequence[Question]) -> bool:
    """By an even sample. Most English sets are plain from their words, which spares a second of loading."""
    sample = questions[:: max(1, ceil(len(questions) / _MOST_READ))]
    texts = [" ".join((question.text, *question.choices))[-_MOST_CHARACTERS:] for question in sample]
    texts = [text for text in texts if _WORD.search(text)]
    doubtful = [text for text in texts if _OTHER_SCRIPT.search(text) or not _ONLY_ENGLISH.search(text)]
    allowed = _SHARE_OF_OTHERS * len(texts)
    return len(doubtful) <= allowed or sum(map(_is_in_another_language, doubtful)) <= allowed


def _is_in_another_language(text: str) -> bool:
    with heavy_imports():
        import py3langid

    scores = dict(py3langid.rank(text))
    english = max(scores["en"], scores["zxx"])  # zxx is no language: numbers, code
    return max(scores.values()) - english > _LEAD_IN_LOG_ODDS
