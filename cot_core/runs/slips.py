"""Find the wrong answers that follow wrong demonstrations, and those that repeat one's slip."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import product
from math import isclose

from rapidfuzz import fuzz

from cot_core.answers.grading import is_right
from cot_core.demos.demo import Demo
from cot_core.runs.rereading import source_of
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_OPERATORS = {"+": operator.add, "−": operator.sub, "×": operator.mul, "÷": operator.truediv}
_MOST_NUMBERS, _LEAST_LIKENESS = 5, 75


@dataclass(frozen=True)
class Slip:
    """One wrong calculation, with the numbers of the demonstration at `demo`, and with those of the question."""

    demo: int
    there: str
    here: str


@dataclass(frozen=True)
class Mistake:
    """A wrong answer that was given behind at least one wrong demonstration."""

    variant: str
    key: str
    wrong_demos: int
    slip: Slip | None


def mistakes_behind_wrong_demos(run: Run) -> list[Mistake]:
    """The clearest first: a repeated slip, on a question that the other columns with demonstrations got right."""
    ranked = []
    drawing = [variant.name for variant in run.spec.variants if variant.draws_on_pool]
    for row in run.comparison.rows:
        answers = {name: row.answers[name] for name in drawing if name in row.answers}
        mended = sum(answer.correct is True for answer in answers.values())
        for name, answer in answers.items():
            if answer.outcome == "wrong" and (
                wrong := [at for at, d in enumerate(answer.demos) if is_wrong(d, run.spec)]
            ):
                slips = [slip for at in wrong if (slip := repeated_slip(answer, at))]
                rank = bool(slips), mended, len(slips), len(wrong)
                ranked.append((rank, Mistake(name, row.key, len(wrong), slips[0] if slips else None)))
    return [mistake for _, mistake in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def is_wrong(demo: Demo, spec: RunSpec) -> bool | None:
    """None if the pool has no gold answer for it."""
    known = source_of(demo, spec.demo_pool)
    return not is_right(demo.answer, known, spec.marking.tolerance) if known and known.gold is not None else None


def repeated_slip(answer: Answer, at: int) -> Slip | None:
    """If the two questions are look-alikes, and one calculation on up to three of their numbers gives both answers."""
    demo = answer.demos[at]
    texts = demo.question.text, answer.question.text
    there, here = (_NUMBER.findall(text) for text in texts)
    if answer.question.answer_type != "number" or not 1 <= len(there) == len(here) <= _MOST_NUMBERS:
        return None
    if fuzz.ratio(*(_NUMBER.sub("", text) for text in texts)) < _LEAST_LIKENESS:
        return None
    try:
        wanted = [float(Decimal(given or "")) for given in (demo.answer, answer.answer)]
    except InvalidOperation:
        return None
    numbers = [tuple(float(number.replace(",", "")) for number in pair) for pair in zip(there, here, strict=True)]
    for formula, values in _calculations(numbers):
        if all(isclose(value, goal, rel_tol=1e-3) for value, goal in zip(values, wanted, strict=True)):
            return Slip(at, f"{formula.format(*there)} = {demo.answer}", f"{formula.format(*here)} = {answer.answer}")
    return None


def _calculations(numbers: list[tuple[float, ...]]) -> Iterator[tuple[str, tuple[float, ...]]]:
    """Each as a format string, with its value in either question. The shortest come first."""

    def joined(lefts: list, rights: list) -> list[tuple[str, tuple[float, ...]]]:
        return [
            (f"{left} {sign} {right}", tuple(map(operation, first, second)))
            for (left, first), (right, second), (sign, operation) in product(lefts, rights, _OPERATORS.items())
            if sign != "÷" or all(second)
        ]

    singles = [(f"{{{at}}}", values) for at, values in enumerate(numbers)]
    yield from singles
    yield from (pairs := joined(singles, singles))
    bracketed = [(f"({formula})", values) for formula, values in pairs]
    yield from joined(bracketed, singles)
    yield from joined(singles, bracketed)
