"""A rationale as steps, each with its calculations checked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from cot_core.answers.turns import said_and_thought, without_tags
from cot_core.arguments import check_arguments
from cot_core.chains.calculations import Calculation, calculations_in
from cot_core.chains.doubts import OTHER_ARITHMETIC
from cot_core.demos.demo import SENTENCE_END
from cot_core.questions.numbers import find_numbers, simplify

_FEWEST_LINES, _LONGEST_LINE = 3, 200
# A displayed formula is one line, and so is a calculation that goes on below.
_LINE = re.compile(r"(?:\\\[(?s:.{0,600}?)\\\]|\$\$(?s:.{0,600}?)\$\$|\n(?=[ \t]*&?=)|.)+")
_UNFINISHED = re.compile(r"(?:[^-*\s] [-+*/×÷]|\\(?:cdot|times|log|ln|exp|sin|cos|tan)) *\n\s*\Z")
_CONTINUED = re.compile(r" *\n *(?:& *(?:\\quad *)?[-+]|\\(?:cdot|times)\b)")


@dataclass(frozen=True)
class Step:
    """It lies from `start` to `end` of the rationale. A model's `thinking` is never checked.

    calculations: those that were recomputed, and found right or wrong.
    unjudged: the number of others, such as algebra, or a result that may be rounded.
    """

    text: str
    start: int
    end: int
    thinking: bool = False
    calculations: tuple[Calculation, ...] = ()
    unjudged: int = 0

    @property
    def slip(self) -> Calculation | None:
        return next((each for each in self.calculations if not each.is_right), None)

    @property
    def check(self) -> Literal["right", "wrong"] | None:
        return "wrong" if self.slip else "right" if self.calculations else None


@dataclass(frozen=True)
class Checked:
    """`unused` are the question's numbers that no step names."""

    text: str
    steps: tuple[Step, ...]
    unused: tuple[str, ...] = ()

    @property
    def first_wrong(self) -> int | None:
        return next((at for at, step in enumerate(self.steps) if step.slip), None)

    @property
    def unjudged(self) -> int:
        return sum(step.unjudged for step in self.steps)

    @property
    def summary(self) -> str:
        """What was checked and what was not, for a rationale in which no calculation is wrong."""
        right, others = sum(len(step.calculations) for step in self.steps), self.unjudged
        if not others:
            return "Every calculation is right" if right else "There is no calculation to check"
        if not right:
            return f"Its {'calculation' if others == 1 else f'{others} calculations'} could not be judged"
        counted = "1 calculation was checked and is" if right == 1 else f"{right} calculations were checked and are"
        return f"{counted} right; {others} more could not be judged"

    def number_of(self, at: int) -> int:
        """As a reader counts it: from 1, and without the thinking."""
        return sum(not step.thinking for step in self.steps[: at + 1])

    def before(self, at: int) -> str:
        """The rationale up to that step."""
        return self.text[: self.steps[at - 1].end] if at else ""

    def changed(self, at: int, text: str) -> str:
        """The rationale up to that step, and the text in its place."""
        return self.text[: self.steps[at].start] + text.strip()

    def with_result(self, at: int, calculation: Calculation, value: str) -> str:
        """The rationale through that step. Later numbers of the step rest on the old result, so it ends before them."""
        text = self.steps[at].text
        rest = text[calculation.end :]
        return self.changed(at, text[: calculation.start] + value + ("" if re.search(r"\d", rest) else rest))

    def mended(self) -> str | None:
        """The rationale through its first wrong calculation, with the right value."""
        at = self.first_wrong
        slip = None if at is None else self.steps[at].slip
        return self.with_result(at, slip, slip.value) if slip and at is not None else None

    @property
    def plain_results(self) -> list[tuple[int, Calculation]]:
        """The right results that are one plain number, each with its step. A slip can be planted in these."""
        found = ((at, each) for at, step in enumerate(self.steps) for each in step.calculations)
        return [(at, each) for at, each in found if each.is_right and re.fullmatch(r"\d+(?:\.\d+)?", each.stated)]


@lru_cache(maxsize=1024)
@check_arguments
def check(rationale: str, question: str = "") -> Checked:
    """Split a rationale into steps, and recompute each stated calculation. It needs no model."""
    steps, is_ordinary = [], not OTHER_ARITHMETIC.search(rationale)
    for number, (start, end) in enumerate(said_and_thought(rationale)):
        is_thinking = bool(number % 2)
        for first, last in _spans(without_tags(rationale[start:end]) if is_thinking else rationale[start:end]):
            text = rationale[start + first : start + last]
            found = [] if is_thinking else list(calculations_in(text))
            if not is_ordinary or _is_broken_off(rationale, start + first, start + last):
                found = [each if each and each.is_right else None for each in found]
            steps.append(
                Step(text, start + first, start + last, is_thinking, tuple(filter(None, found)), found.count(None))
            )
    return Checked(rationale, tuple(steps), _unused(question, rationale))


def _is_broken_off(text: str, start: int, end: int) -> bool:
    """Whether a formula comes from the line above this step, or goes on below it."""
    return bool(_UNFINISHED.search(text[max(0, start - 20) : start]) or _CONTINUED.match(text, end))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """A writer who uses lines has marked the steps. Else, and in a long line, each sentence is one."""
    lines = [line for line in _LINE.finditer(text) if line[0].strip()]
    for line in lines:
        is_step = len(lines) >= _FEWEST_LINES and len(line[0]) <= _LONGEST_LINE
        ends = [] if is_step else [end.end() for end in SENTENCE_END.finditer(line[0])]
        for first, last in pairwise([0, *ends, len(line[0])]):
            if words := re.search(r"\S(?s:.*\S)?", line[0][first:last]):
                yield line.start() + first + words.start(), line.start() + first + words.end()


def _unused(question: str, rationale: str) -> tuple[str, ...]:
    """20% may be used as 0.2, 1/4 as a division by 4, and "two" as "twice"."""
    if not question:
        return ()
    text = re.sub(r"(?i)\b(?:twice|double|half|both|pair)", "2 ", simplify(rationale))
    used = {abs(Fraction(n.plain)) for form in (text, text.replace("/", " / ")) for n in find_numbers(form)}
    asked = simplify(question)
    return tuple(
        dict.fromkeys(
            asked[number.start : number.end]
            for number in find_numbers(asked)
            if (value := abs(Fraction(number.plain))) > 1 or not number.spelled_out
            if not used & {value, value / 100, value * 100, 1 / (value or 1), 1 + value / 100, 1 - value / 100}
        )
    )
