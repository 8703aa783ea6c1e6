"""Numbers as the lab words them."""

import re


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def calls_needed(total: int, new: int, *, about: str = "") -> str:
    """`about` qualifies a count that is not exact."""
    if not total:
        return "no model calls"
    calls = f"{about if new else ''} {counted(total, 'model call')}".strip()
    return f"{calls}, all stored: no wait" if not new else calls if new == total else f"{calls}, {new:,} of them new"


def as_file_stem(title: str, usual: str) -> str:
    return re.sub(r"\W+", "-", title).strip("-")[:50] or usual
