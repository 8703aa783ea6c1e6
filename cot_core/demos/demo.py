"""A demonstration, and the ways to change one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from cot_core.errors import InputError
from cot_core.prompts.chain import Chain
from cot_core.prompts.prompt import THINK, Exemplar, opening
from cot_core.questions.gold import standard_gold
from cot_core.questions.labels import label_named
from cot_core.questions.numbers import with_number_replaced
from cot_core.questions.question import LETTERS, Question

DemoSource = Literal["generated", "edited", "spoiled", "imported", "written", "published", "gold"]
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!^\d\.)(?<!Mr\.)(?<!Ms\.)(?<!Dr\.) +(?=[A-Z\d])")


@dataclass(frozen=True)
class Demo:
    """`position` is the question's place in the set, if it is there. `question` never holds gold."""

    question: Question
    rationale: str
    answer: str | None
    position: int | None = None
    source: DemoSource = "generated"
    chain: Chain | None = None

    @classmethod
    def from_chain(cls, question: Question, position: int | None, chain: Chain) -> "Demo":
        return cls(question, chain.rationale, chain.answer, position, chain=chain)

    @property
    def error(self) -> str | None:
        """Why the model wrote no rationale, if a call failed."""
        return self.chain.error if self.chain and self.source == "generated" else None

    @property
    def is_refused(self) -> bool:
        """The model will never write this rationale, so a search passes its question by."""
        return bool(self.error and self.chain and any(call.reply.refused for call in self.chain.calls))

    @property
    def is_pending(self) -> bool:
        """Its call failed by chance. Taking another in its place would make the demonstrations depend on luck."""
        return bool(self.error) and not self.is_refused

    @property
    def is_cut_off(self) -> bool:
        return bool(self.chain and self.chain.cut_off and self.source != "edited")

    @property
    def is_whole(self) -> bool:
        """Whether it can stand in a prompt: its rationale was written to the end."""
        return not (self.error or self.is_cut_off)

    @property
    def text(self) -> str:
        return f"{opening(self.question.wording)} {self.exemplar(self.trigger).reply}"

    @property
    def trigger(self) -> str:
        return self.chain.trigger if self.chain else THINK

    def rationale_after(self, trigger: str) -> str:
        """With another trigger in place of the one that it was written after."""
        if trigger == self.trigger:
            return self.rationale
        return self.rationale.replace(self.trigger, trigger) if self.trigger else f"{trigger} {self.rationale}"

    def exemplar(self, trigger: str) -> Exemplar:
        """The rationale goes on one line, as the authors write it."""
        closing = f" The answer is {self.answer}." if self.answer is not None else ""
        return Exemplar(self.question.wording, " ".join(self.rationale_after(trigger).split()) + closing)

    @property
    def steps(self) -> list[str]:
        return steps_of(self.rationale)


def by_position(demos: Iterable[Demo]) -> dict[int, Demo]:
    return {demo.position: demo for demo in demos if demo.position is not None}


def steps_of(text: str) -> list[str]:
    return [part.strip() for line in text.split("\n") for part in SENTENCE_END.split(line) if part.strip()]


def edit(demo: Demo, rationale: str, answer: str) -> Demo:
    kind = demo.question.answer_type
    standard = standard_gold(answer, kind, demo.question.choices)
    if not rationale.strip():
        raise InputError("A demonstration needs a rationale.")
    if demo.question.labels and not (standard := label_named(answer, demo.question.labels)):
        raise InputError(f"The answer must be one of the labels: {', '.join(demo.question.labels)}.")
    if not standard:
        wanted = {"number": "a number", "choice": "a choice's letter", "yes_no": "yes or no", "text": "some text"}
        raise InputError(f"The answer must be {wanted[kind]}.")
    return replace(demo, rationale=rationale.strip(), answer=standard, source="edited")


def spoil(demo: Demo, gold: str | None = None) -> Demo:
    """Give it a wrong answer, in the rationale's last two steps too. `gold` is only there to be avoided."""
    if demo.answer is None:
        raise InputError("This demonstration has no answer to spoil. Edit it instead.")
    wrong = next((other for other in _other_answers(demo.question, demo.answer) if other != gold), demo.answer)
    start = demo.rationale.rfind(demo.steps[-2:][0]) if demo.steps else 0
    forms = {"choice": rf"(?<=\(){demo.answer}(?=\))|(?<=is ){demo.answer}\b", "yes_no": rf"(?i:\b{demo.answer}\b)"}
    mention = forms.get(demo.question.answer_type, rf"(?<![\w.,]){re.escape(demo.answer)}(?![\w]|[.,]\d)")
    ending = re.sub(mention, lambda _: wrong, demo.rationale[start:])
    if demo.question.answer_type == "number":
        ending = with_number_replaced(demo.rationale[start:], demo.answer, wrong)
    return replace(demo, rationale=demo.rationale[:start] + ending, answer=wrong, source="spoiled")


def _other_answers(question: Question, answer: str) -> list[str]:
    if question.labels:
        return [label for label in question.labels if label != answer]
    if question.answer_type == "number":
        return [f"{Decimal(answer) + offset:f}" for offset in (3, 7)]
    if question.answer_type == "choice":
        return [letter for letter in LETTERS[: len(question.choices)] if letter != answer]
    if question.answer_type == "yes_no":
        return ["no" if answer == "yes" else "yes"]
    return [other for letter in "xqz" if (other := answer[:-1] + letter) != answer]
