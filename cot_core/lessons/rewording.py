"""Follow a lesson's options through a change of their wording, so that the votes for them stay."""

import secrets
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product

from rapidfuzz import fuzz

from cot_core.lessons.lesson import Lesson

_PLAINLY_THE_SAME = 70


def keys_for(options: Sequence[str], old: Lesson) -> tuple[str, ...]:
    """An option that goes on from one of the `old` lesson's has its key. A new one's key is its text."""
    known = {new: old.key_of(former) for former, new in successors(old.options, options).items()}
    taken = set(map(old.key_of, old.options))
    return tuple(
        known.get(option) or (f"{option} {secrets.token_hex(3)}" if option in taken else option) for option in options
    )


def successors(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """What each old option has become: itself, wherever it stands; a close rewording; or the line in its place."""
    found = {option: option for option in old if option in new}

    def unpaired(former: Sequence[str], later: Sequence[str]) -> tuple[list[str], list[str]]:
        return [each for each in former if each not in found], [each for each in later if each not in found.values()]

    if len(close := _close_pairs(*unpaired(old, new))) == min(map(len, unpaired(old, new))):
        return found | close
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        stretch = old[start:end], new[new_start:new_end]
        if end - start != new_end - new_start:  # a line was added or removed, so places say little
            found |= _close_pairs(*unpaired(*stretch))
        found |= zip(*unpaired(*stretch), strict=False)
    return found | _close_pairs(*unpaired(old, new))


def _close_pairs(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for former, later in sorted(product(old, new), key=lambda pair: -fuzz.ratio(*pair)):
        if former not in pairs and later not in pairs.values() and fuzz.ratio(former, later) >= _PLAINLY_THE_SAME:
            pairs[former] = later
    return pairs
