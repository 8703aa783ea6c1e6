"""Numbers as the lab words them."""

import re

from cot_core.runs.results import Comparison

_TYPES = {"number": "numbers", "choice": "multiple choice", "yes_no": "yes or no", "text": "text"}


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
    return (
        f"{calls}, all stored, so there is no wait"
        if not new
        else calls
        if new == total
        else f"{calls}, {new:,} of them new"
    )


def as_file_stem(title: str, usual: str) -> str:
    return re.sub(r"\W+", "-", title).strip("-")[:50] or usual


def marking_facts(comparison: Comparison, name: str) -> list[str]:
    """What stands beside a variant's accuracy. Each figure says which questions it is about."""
    by_type, overlap = comparison.by_type(name), comparison.overlap(name)
    facts = [f"{_TYPES[kind]} {rate.right}/{rate.total}" for kind, rate in by_type.items() if len(by_type) > 1]
    if overlap:
        scope = "" if set(by_type) == {"text"} else "on the text answers alone, "
        facts.append(f"{scope}exact match {overlap[0]:.0%}, F1 {overlap[1]:.0%}")
    if asked := sum(answer.solution.chain.clarified for answer in comparison.answers(name)):
        facts.append(f"{asked:,} asked again for the final answer")
    marks = [answer.correct for answer in comparison.answers(name) if answer.judges_prompt and not answer.error]
    if judged := len(marks) - marks.count(None):
        facts.append(f"{marks.count(True)} of {judged} judged right")
    return facts + [f"{marks.count(None)} with no verdict from the judge, left out"] * (None in marks)
