"""A lesson, the answers that it shows, and a course of lessons. Frozen values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cot_core.errors import InputError
from cot_core.runs.run import Run
from cot_core.store.work import Workspace

MOST_LESSONS, MOST_OPTIONS = 30, 8
MOST_CHARACTERS = {"title": 120, "introduction": 2000, "question": 500, "option": 200, "explanation": 4000}
_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Material:
    """A run, or a study's runs. `workspace` has the questions' map, for exploring them."""

    run: Run | None = None
    study: tuple[Run, ...] | None = None
    workspace: Workspace | None = None


@dataclass(frozen=True, eq=False)
class Lesson:
    """`name` stands in its link. `answer` is the right option's position; a lesson with none is a poll.

    `arms` are the labels of the run's variants that it shows, by their names. `example` is a question's id.
    Votes are stored under the options' `keys`, which outlast a rewording; with none, an option is its own key.
    `changed` is the time at which it was last saved.
    """

    name: str
    title: str
    introduction: str
    question: str
    options: tuple[str, ...]
    answer: int | None
    explanation: str
    material: Material
    arms: Mapping[str, str] = field(default_factory=dict)
    example: str = ""
    keys: tuple[str, ...] = ()
    changed: float = 0.0

    def __post_init__(self) -> None:
        for part in ("title", "introduction", "question", "explanation"):
            check_text(part, getattr(self, part), needed=part != "introduction")
        if not 2 <= len(self.options) <= MOST_OPTIONS:
            raise InputError(f"Give from 2 to {MOST_OPTIONS} options, one to a line.")
        for option in self.options:
            check_text("option", option)
        if len(set(self.options)) < len(self.options):
            raise InputError("Two options are the same. Change one.")
        if self.answer is not None and not 0 <= self.answer < len(self.options):
            raise InputError("The right option is not among the options.")
        if self.keys and not len(set(self.keys)) == len(self.keys) == len(self.options):
            raise InputError("The options do not match their keys.")

    @property
    def wording(self) -> tuple[object, ...]:
        """All that can be changed once it is made."""
        texts = self.title, self.introduction, self.question, self.explanation
        return self.name, *texts, self.options, self.answer, self.example, tuple(self.arms.values())

    def key_of(self, option: str) -> str:
        return self.keys[self.options.index(option)] if self.keys else option

    def option_of(self, key: str) -> str | None:
        """None if that option has been removed."""
        return next((option for option in self.options if self.key_of(option) == key), None)

    def verdict(self, prediction: str) -> bool | None:
        return None if self.answer is None else prediction == self.options[self.answer]


@dataclass(frozen=True, eq=False)
class Course:
    title: str = "My course"
    lessons: tuple[Lesson, ...] = ()

    def __post_init__(self) -> None:
        check_text("title", self.title)

    def within_limit(self) -> "Course":
        """Two courses that are merged can be longer, until that one is saved."""
        if len(self.lessons) > MOST_LESSONS:
            raise InputError(f"A course can have {MOST_LESSONS} lessons.")
        return self

    def with_lessons(self, *lessons: Lesson) -> "Course":
        """One with the name of an old lesson takes its place."""
        named = {each.name: each for each in (*self.lessons, *lessons)}
        return replace(self, lessons=tuple(named.values())).within_limit()


def check_text(part: str, text: str, *, needed: bool = True) -> None:
    if needed and not text.strip():
        raise InputError(f"The {part} is empty.")
    if len(text) > MOST_CHARACTERS[part]:
        raise InputError(f"The {part} has {len(text):,} characters, and can have {MOST_CHARACTERS[part]:,}.")
    if _NOT_TEXT.search(text):
        raise InputError(f"The {part} holds a character that is not text.")
