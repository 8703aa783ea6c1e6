"""What a comparison found. Frozen values; the front ends only draw them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

from cot_core.answers.grading import Outcome, is_right
from cot_core.answers.overlap import exact_match, f1
from cot_core.demos.demo import Demo
from cot_core.methods.method import Solution
from cot_core.models.protocol import Origin
from cot_core.prompts.chain import Call
from cot_core.prompts.prompt import THINK, Prompt
from cot_core.questions.question import AnswerType, Question
from cot_core.runs.marking import Judgement, Marking, judges_prompt
from cot_core.runs.rereading import solution_for
from cot_core.runs.scores import Score, as_dataframe, as_html_table, as_plain_table, score_rows
from cot_core.runs.statistics import Difference, Rate, Scores, differences


@dataclass(frozen=True)
class Answer:
    """One variant's work on one question. `overruled` is the user's mark, which stands in for the lab's."""

    question: Question
    solution: Solution
    overruled: bool | None = None
    marking: Marking = field(default_factory=Marking)

    def to(self, question: Question, marking: Marking) -> "Answer":
        """The same replies, as an answer to the question as it now is, and marked by that rule."""
        if marking != self.marking:
            return replace(self, marking=marking).to(question, marking)
        if question.answer_type == self.question.answer_type:
            return self if question is self.question else replace(self, question=question)
        return replace(self, question=question, solution=solution_for(self.solution, question))

    @property
    def calls(self) -> tuple[Call, ...]:
        return self.solution.chain.calls

    @property
    def demos(self) -> tuple[Demo, ...]:
        return self.solution.demos

    @property
    def prompt(self) -> str:
        return self.calls[0].transcript

    @property
    def output(self) -> str:
        """All that follows the first prompt, with a second call's trigger and reply."""
        if self.solution.output is not None:
            return self.solution.output
        text = self.calls[0].reply.text
        for call in self.calls[1:]:
            text = f"{text.rstrip()}\n{call.prompt.answer_trigger} {call.reply.text.strip()}"
        return text

    @property
    def rationale(self) -> str:
        """What the answer was drawn from, after any repairs, and without a trigger that only asks for steps."""
        last = self.calls[-1].prompt
        written = last.rationale if last.answer_trigger and self.calls[1:] else self.solution.chain.rationale
        return written.removeprefix(THINK).strip()

    @property
    def answer(self) -> str | None:
        return None if self.error else self.solution.chain.answer

    @cached_property
    def error(self) -> str | None:
        return self.solution.chain.error or (self._judging.reply.error if self._judging else None)

    @cached_property
    def judges_prompt(self) -> Prompt | None:
        """None unless it is one for the judge: a whole reply to an open question, which does not match."""
        chain, question, tolerance = self.solution.chain, self.question, self.marking.tolerance
        if not self.marking.judge or question.answer_type not in ("number", "text") or question.labels or chain.error:
            return None
        is_open = is_right(chain.answer, question, tolerance) is False and not chain.lacks_tokens
        return judges_prompt(question, self.output, tolerance) if is_open else None

    @cached_property
    def judgement(self) -> Judgement | None:
        return Judgement.read(self._judging.reply.text) if self._judging and not self.error else None

    @property
    def awaits_judge(self) -> bool:
        """After a change of the rule or of the gold answer."""
        return bool(self.judges_prompt) and not self._judging

    @property
    def _judging(self) -> Call | None:
        judge, call = self.solution.judging or (None, None)
        return call if call and (judge, call.prompt) == (self.marking.judge, self.judges_prompt) else None

    @cached_property
    def correct(self) -> bool | None:
        """None without a gold answer, and for a failed call, which says nothing about the variant."""
        if self.error:
            return None
        if self.overruled is not None:
            return self.overruled
        if self.judges_prompt:
            return self.judgement.is_right if self.judgement else None
        return is_right(self.answer, self.question, self.marking.tolerance)

    @cached_property
    def cut_off(self) -> bool:
        """Whether the limit on tokens may have cost it the mark."""
        return not (self.error or self.correct) and self.overruled is None and self.solution.chain.lacks_tokens

    @property
    def outcome(self) -> Outcome:
        if self.error:
            return "failed"
        if self.answer is None and self.overruled is None and not self.judges_prompt:
            return "cut_off" if self.cut_off else "no_answer"
        return "ungraded" if self.correct is None else "right" if self.correct else "wrong"

    @property
    def origins(self) -> list[Origin]:
        return list(dict.fromkeys(call.reply.origin for call in self.calls))


def demo_calls(answers: Sequence[Answer]) -> Iterator[Call]:
    """The calls that wrote the answers' demonstrations, or learnt to choose them. Shared work is walked once."""
    groups = [demo.chain.calls for answer in answers for demo in answer.demos if demo.chain]
    groups += [answer.solution.preparation for answer in answers]
    return (call for calls in {id(calls): calls for calls in groups}.values() for call in calls)


@dataclass(frozen=True)
class Cost:
    """What calls took when they were first made. Tokens are None if a server did not count them."""

    calls: int
    prompt_tokens: int | None
    output_tokens: int | None
    seconds: float

    @classmethod
    def of(cls, calls: Iterable[Call]) -> "Cost":
        replies = list(
            {(call.reply.model, call.request): call.reply for call in calls if not call.reply.error}.values()
        )
        counted = all(reply.prompt_tokens is not None for reply in replies)
        return cls(
            len(replies),
            sum(reply.prompt_tokens or 0 for reply in replies) if counted else None,
            sum(reply.output_tokens or 0 for reply in replies) if counted else None,
            sum(reply.seconds for reply in replies),
        )


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix.

    counts: a row for each of the `labels` as the gold answer, and in it a column for each as the answer given.
    no_answer: for each row, the replies that gave none.
    """

    labels: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    no_answer: tuple[int, ...]


@dataclass(frozen=True)
class Row:
    """A question and its answers so far, by variant. `key` is its id in the run."""

    question: Question
    position: int | None
    cluster: int | None
    answers: Mapping[str, Answer]
    key: str = ""

    def disagree(self, methods: Iterable[str]) -> bool:
        """Whether those of the methods that answered it gave different answers."""
        answers = [self.answers[method] for method in methods if method in self.answers]
        answers = [answer for answer in answers if not answer.error]
        return len({True if a.correct else a.answer and a.answer.casefold() for a in answers}) > 1


@dataclass(frozen=True, repr=False)
class Comparison:
    """`methods` are the variants' names. A stopped run has fewer `rows` than `asked`. `calls` are by origin."""

    model: str
    methods: tuple[str, ...]
    rows: tuple[Row, ...]
    asked: int
    calls: Counter[Origin]

    def answers(self, method: str) -> list[Answer]:
        return [row.answers[method] for row in self.rows if method in row.answers]

    def accuracy(self, method: str, cluster: int | None = None) -> Rate:
        """Over the graded questions. No answer and a cut-off reply count against it; a failed call is left out."""
        marks = self._marks[method]
        if cluster is not None:
            marks = [mark for mark, row in zip(marks, self.rows, strict=True) if row.cluster == cluster]
        return Rate(marks.count(True), len(marks) - marks.count(None))

    def failed(self, method: str) -> list[str]:
        """The ids of the questions whose calls failed."""
        return [answer.question.id for answer in self.answers(method) if answer.error]

    def cut_off(self, method: str) -> list[str]:
        """The ids of the questions whose answers the limit on tokens cut off."""
        return [answer.question.id for answer in self.answers(method) if answer.cut_off]

    def failures(self) -> Counter[str]:
        """How many answers failed, by cause."""
        return Counter(answer.error for row in self.rows for answer in row.answers.values() if answer.error)

    def by_type(self, method: str) -> dict[AnswerType, Rate]:
        """The accuracy on each type of answer that was graded."""
        marks = Counter((answer.question.answer_type, answer.correct) for answer in self.answers(method))
        graded = (kind for kind, mark in marks if mark is not None)
        return {kind: Rate(marks[kind, True], marks[kind, True] + marks[kind, False]) for kind in graded}

    def overlap(self, method: str) -> tuple[float, float] | None:
        """Mean exact match and F1, over the questions whose gold answer is text."""
        scores = [
            (max(exact_match(answer.answer, gold) for gold in golds), max(f1(answer.answer, gold) for gold in golds))
            for answer in self.answers(method)
            if answer.question.answer_type == "text"
            and answer.question.gold
            and not (answer.error or answer.question.labels)
            for golds in [(answer.question.gold, *answer.question.aliases)]
        ]
        return (fmean(score[0] for score in scores), fmean(score[1] for score in scores)) if scores else None

    def confusion(self, method: str) -> Confusion | None:
        """Over the questions with labels and a gold answer, if there are any. A failed call is left out."""
        answers = [each for each in self.answers(method) if each.question.labels and each.correct is not None]
        pairs = Counter((each.question.gold, each.answer) for each in answers if each.question.gold)
        if not pairs:
            return None
        met = (label for pair in pairs for label in pair if label)  # a corrected gold answer may be a new label
        labels = tuple(dict.fromkeys((*answers[0].question.labels, *met)))
        counts = tuple(tuple(pairs[gold, given] for given in labels) for gold in labels)
        return Confusion(labels, counts, tuple(pairs[gold, None] for gold in labels))

    def outcomes(self, method: str) -> Counter[Outcome]:
        return Counter(answer.outcome for answer in self.answers(method))

    def differences(self) -> list[Difference]:
        """For every pair of variants with a graded question in common."""
        return list(self._differences)

    @property
    def scores(self) -> list[Score]:
        return [Score(name, "", self.accuracy(name), cut_off=len(self.cut_off(name))) for name in self.methods]

    def answer_rows(self) -> Iterator[dict[str, Any]]:
        for row in self.rows:
            asked = {"id": row.question.id, "question": row.question.words, "gold": row.question.gold}
            for name, answer in row.answers.items():
                said = {part: getattr(answer, part) for part in ("answer", "correct", "outcome", "output", "prompt")}
                yield {**asked, "cluster": row.cluster, "variant": name, **said, "error": answer.error}

    def to_dataframe(self) -> Any:
        """A row for each answer. `correct` is missing where the call failed, or there is no gold answer."""
        return as_dataframe(self.answer_rows())

    def scores_dataframe(self) -> Any:
        return as_dataframe(score_rows(self.scores))

    def __repr__(self) -> str:
        return as_plain_table(f"A comparison with {self.model}", self.scores)

    def _repr_html_(self) -> str:
        return as_html_table(f"A comparison with {self.model}", self.scores)

    def answering_cost(self, method: str) -> Cost:
        return Cost.of(call for answer in self.answers(method) for call in answer.calls)

    def demo_cost(self, method: str) -> Cost:
        """Of writing the demonstrations that the method used, and of learning to choose them; each call once."""
        return Cost.of(demo_calls(self.answers(method)))

    @cached_property
    def _marks(self) -> dict[str, list[bool | None]]:
        return {
            name: [row.answers[name].correct if name in row.answers else None for row in self.rows]
            for name in self.methods
        }

    @cached_property
    def _differences(self) -> list[Difference]:
        def scores(name: str) -> Scores:
            graded = ((at, mark) for at, mark in enumerate(self._marks[name]) if mark is not None)
            return Scores(name, ((at, int(mark), self.rows[at].answers[name].cut_off) for at, mark in graded))

        pairs = combinations(map(scores, self.methods), 2)
        return differences([(a, b) for a, b in pairs if not a.by_question.keys().isdisjoint(b.by_question)])
