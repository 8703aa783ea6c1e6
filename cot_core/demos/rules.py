"""The rules that a question and its rationale must pass to become a demonstration."""

from dataclasses import dataclass

from cot_core.arguments import check_fields
from cot_core.demos.demo import Demo
from cot_core.errors import InputError
from cot_core.questions.numbers import find_numbers, same_number, simplify
from cot_core.questions.question import AnswerType, Question

_FULL_STOPS = (".", "。", "．", "।", "۔", "։", "።")


@dataclass(frozen=True)
class Rules:
    """The defaults are the paper's. `max_tries` bounds the rationales made for one cluster."""

    max_words: int = 60
    max_lines: int = 5
    full_stop: bool = True
    answer_near_end: bool = True
    max_tries: int | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        if min(self.max_words, self.max_lines, 1 if self.max_tries is None else self.max_tries) < 1:
            raise InputError("The limits on words, lines and tries must be at least 1.")

    @classmethod
    def suited_to(cls, answer_type: AnswerType, *, chats: bool) -> "Rules":
        if chats:  # Markdown runs to many lines, and often ends in a bold or boxed answer
            return cls(max_lines=25, full_stop=False)
        return cls(max_lines=7 if answer_type == "text" else 5)

    def question_faults(self, question: Question) -> list[str]:
        words = len(question.wording.split())
        return [f"the question has {words} words (at most {self.max_words})"] if words > self.max_words else []

    def rationale_faults(self, demo: Demo) -> list[str]:
        if demo.error:
            return [f"the model call failed: {demo.error}"]
        if demo.source == "gold":  # the rules are there to catch a model's slips
            return []
        lines = sum(bool(line.strip()) for line in demo.rationale.splitlines())
        faults = []
        if demo.is_cut_off:
            faults.append("the rationale was cut off at the token limit")
        elif self.full_stop and not demo.rationale.rstrip("*_\"”'").endswith(_FULL_STOPS):
            faults.append("the rationale does not end with a full stop")
        if lines > self.max_lines:
            faults.append(f"the rationale has {lines} lines (at most {self.max_lines})")
        if demo.answer is None:
            faults.append("no answer was found")
        elif self.answer_near_end and demo.question.answer_type == "number" and not _ends_on(demo, demo.answer):
            faults.append(f"the answer, {demo.answer}, is not near the rationale's end")
        return faults


def _ends_on(demo: Demo, answer: str) -> bool:
    """Whether the number stands in the last sentence or the last ten words."""
    ending = f"{demo.steps[-1]} . {' '.join(demo.rationale.split()[-10:])}"
    return any(same_number(number.plain, answer) for number in find_numbers(simplify(ending)))
