"""A prompt keeps its parts until it is sent. Stored replies are keyed by `text`, so that must never change."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from cot_core.arguments import check_fields
from cot_core.errors import InputError
from cot_core.models.protocol import Turn
from cot_core.questions.question import LETTERS, Image, Question

THINK = "Let's think step by step."
MAX_STYLE_CHARACTERS = 10_000
_EXAMPLE = re.compile(r"^Q: ([^\n]+)\nA:(.*?)(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
Format = Literal["plain", "chat"]
Pictures = Literal["own", "caption", "none", "other"]
PICTURES: dict[Pictures, str] = {
    "own": "With the picture",
    "caption": "A caption in its place",
    "none": "Without the picture",
    "other": "Another picture",
}


@dataclass(frozen=True)
class PromptStyle:
    """How a variant's prompts are worded and sent.

    trigger: the sentence that starts a rationale.
    system: the system prompt.
    format: with none, a local language model continues plain text, and a server gets that text as one chat message.
    pictures: what stands in each picture's place: its `own`, a `caption`, `none`, or an `other` picture of the set.
    """

    trigger: str = THINK
    system: str = ""
    format: Format | None = None
    pictures: Pictures = "own"

    def __post_init__(self) -> None:
        check_fields(self)
        if self.format not in (None, "plain", "chat"):
            raise InputError(f"The format must be plain or chat, not “{self.format}”.")
        if self.pictures not in PICTURES:
            raise InputError(f"“pictures” must be one of {', '.join(PICTURES)}, not “{self.pictures}”.")
        if max(len(self.trigger), len(self.system)) > MAX_STYLE_CHARACTERS:
            raise InputError(f"A trigger or system prompt may have {MAX_STYLE_CHARACTERS:,} characters.")


@dataclass(frozen=True)
class Exemplar:
    """A demonstration as it stands in a prompt."""

    question: str
    reply: str


@dataclass(frozen=True)
class Prompt:
    """The model goes on from the last of `trigger`, `rationale` and `answer_trigger` that is given.

    `instructions` are a method's own text. With no `question`, they are the whole prompt.
    `images` are the pictures whose tags it holds, once it is ready to be sent.
    `asked` makes it a stage of Multimodal-CoT, and is the question that stages.py lays out.
    `task` is the question's instruction and its list of labels.
    """

    question: str | None = None
    exemplars: tuple[Exemplar, ...] = ()
    trigger: str = ""
    rationale: str = ""
    answer_trigger: str = ""
    instructions: str = ""
    system: str = ""
    images: tuple[Image, ...] | None = None
    asked: Question | None = None
    task: str = ""

    @property
    def lead(self) -> str:
        """All that stands after the question's `A:`."""
        lead = "\n".join(filter(None, (self.rationale or self.trigger, self.answer_trigger)))
        return lead if not lead or lead[0].isspace() else f" {lead}"

    @property
    def examples(self) -> list[tuple[str, str]]:
        """Each question that is shown with its reply, among the instructions too."""
        shown = [(exemplar.question, exemplar.reply) for exemplar in self.exemplars]
        return [*_EXAMPLE.findall(self.instructions), *shown]

    @property
    def text(self) -> str:
        return _paragraphs(self.system, self._body)

    def as_one_message(self) -> tuple[Turn, ...]:
        return (*self._system_turn, ("user", self._body))

    def as_dialogue(self) -> tuple[Turn, ...]:
        """Each demonstration is a turn of the user's and one of the assistant's."""
        turns = [
            turn for shown in self.exemplars for turn in (("user", opening(shown.question)), ("assistant", shown.reply))
        ]
        turns.append(("user", self._asking))
        return (*self._system_turn, ("user", _paragraphs(self.task, self.instructions, turns[0][1])), *turns[1:])

    @property
    def _body(self) -> str:
        shown = (f"{opening(exemplar.question)} {exemplar.reply}" for exemplar in self.exemplars)
        return _paragraphs(self.task, self.instructions, *shown, self._asking)

    @property
    def _asking(self) -> str:
        return "" if self.question is None else opening(self.question) + self.lead

    @property
    def _system_turn(self) -> tuple[Turn, ...]:
        return (("system", self.system),) if self.system else ()


def opening(question: str) -> str:
    return f"Q: {question}\nA:"


def direct_prompt(question: Question) -> Prompt:
    trigger = _answer_trigger(question)
    return Prompt(question.wording, answer_trigger=trigger[0].upper() + trigger[1:])


def answer_prompt(question: Question, rationale: str, exemplars: tuple[Exemplar, ...] = ()) -> Prompt:
    """`rationale` begins with its trigger."""
    trigger = f"Therefore, {_answer_trigger(question)}"
    return Prompt(question.wording, exemplars, rationale=rationale, answer_trigger=trigger)


def closing_prompt(first: Prompt, question: Question, rationale: str) -> Prompt:
    """Asks for the answer after a rationale, with the demonstrations and pictures that the `first` prompt had."""
    closing = answer_prompt(question, rationale, first.exemplars)
    if first.images is None and not first.asked:
        return closing
    return replace(closing, question=first.question, images=first.images, asked=first.asked)


def _answer_trigger(question: Question) -> str:
    """Kojima et al.'s wording for each type of answer. Labels are not listed here: a small model then copies one."""
    if question.answer_type == "choice":
        return f"among A through {LETTERS[len(question.choices) - 1]}, the answer is"
    hint = {"number": " (arabic numerals)", "yes_no": " (Yes or No)", "text": ""}[question.answer_type]
    return f"the answer{hint} is"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
