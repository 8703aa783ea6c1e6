"""What a lesson's card shows of its material: a sentence, one chart and one example."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from cot_core.lessons.lesson import Material
from cot_core.prompts.prompt import Exemplar
from cot_core.questions.question import Question
from cot_core.runs.results import Answer
from cot_core.runs.statistics import Difference, Rate
from cot_core.studies.findings import compared, point

Arms = Mapping[str, Sequence[Answer]]  # each condition's answers, by its label


@dataclass(frozen=True)
class Bar:
    label: str
    rate: Rate
    group: str = ""
    cut_off: int = 0


@dataclass(frozen=True)
class Sample:
    """One arm's answer to the example. `demo` is the position of a demonstration that is worth showing with it."""

    label: str
    answer: Answer
    demo: int | None = None
    remark: str = ""

    @property
    def exemplar(self) -> Exemplar | None:
        """That demonstration, as it stood in the prompt."""
        shown = self.answer.calls[0].prompt.exemplars
        return shown[self.demo] if self.demo is not None and self.demo < len(shown) else None


@dataclass(frozen=True, eq=False)
class Evidence:
    """`exhibits` are labelled texts to read before predicting. `answers` are all that the chart counts.

    `option` is the one that the data bear out, if they settle it. `facts` are figures for the lesson's text.
    The example's question `is_posed` before the prediction, unless that would give the answer away.
    """

    material: Material
    sentence: str
    measure: str = ""
    bars: tuple[Bar, ...] = ()
    samples: tuple[Sample, ...] = ()
    answers: tuple[Answer, ...] = ()
    exhibits: tuple[tuple[str, str], ...] = ()
    option: int | None = None
    facts: Mapping[str, float | str] = field(default_factory=dict)
    is_posed: bool = True

    @property
    def question(self) -> Question | None:
        return self.samples[0].answer.question if self.samples else None

    @property
    def key(self) -> str:
        """The example's, in the material's run."""
        asked = self.material.run.spec.asked if self.material.run else {}
        return next((key for key, question in asked.items() if question == self.question), "")


def arms_of(material: Material, labels: Mapping[str, str]) -> dict[str, list[Answer]]:
    """A failed call says nothing about an arm, so it is left out."""
    assert material.run
    answers = material.run.comparison.answers
    return {label: [answer for answer in answers(name) if not answer.error] for name, label in labels.items()}


def all_answers(arms: Arms) -> tuple[Answer, ...]:
    return tuple(answer for answers in arms.values() for answer in answers)


def rate_of(marks: Iterable[bool | None]) -> Rate:
    known = [mark for mark in marks if mark is not None]
    return Rate(known.count(True), len(known))


def bars_of(arms: Arms, group: str = "") -> tuple[Bar, ...]:
    return tuple(
        Bar(label, rate_of(answer.correct for answer in answers), group, sum(answer.cut_off for answer in answers))
        for label, answers in arms.items()
    )


def tested(*pairs: tuple[Sequence[Answer], Sequence[Answer]]) -> list[Difference]:
    return compared(*((point("", "", first), point("", "", second)) for first, second in pairs))


def share(rate: Rate) -> float:
    return rate.value or 0.0


def samples_of(arms: Arms, example: str) -> tuple[Sample, ...]:
    """The arms' answers to that question. Failing that, to one on which they differ, with the last arm right."""
    rows: dict[str, dict[str, Answer]] = {}
    for label, answers in arms.items():
        for answer in answers:
            rows.setdefault(answer.question.id, {}).setdefault(label, answer)

    def merit(key: str) -> tuple[bool, int, bool, bool]:
        marks = [answer.correct for answer in rows[key].values()]
        return key == example, len(marks), len(set(marks)) > 1, bool(marks[-1])

    return tuple(Sample(*pair) for pair in rows[max(rows, key=merit)].items()) if rows else ()
