"""A run: its spec, and the answers so far."""

import re
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from cot_core.arguments import check_arguments
from cot_core.clustering.projection import Layout
from cot_core.demos.demo import Demo
from cot_core.errors import InputError
from cot_core.methods.registry import method_named
from cot_core.models.catalog import ModelSpec, short_name
from cot_core.models.protocol import Origin
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.marking import Marking
from cot_core.runs.rereading import demo_for, solution_for
from cot_core.runs.results import Answer, Comparison, Row
from cot_core.runs.scores import Score, as_dataframe, as_html_table, as_plain_table, means_by_seed, score_rows
from cot_core.runs.spec import RunSpec, Variant
from cot_core.runs.statistics import Scores

RunState = Literal["finished", "failed", "unfinished"]
RunKind = Literal["comparison", "question", "picture", "prompt"]
Result = tuple[str, str, Answer]  # with its variant's name and its question's id
_BY_SOURCE = {"edited": "you", "spoiled": "you", "imported": "a file", "written": "a written set", "gold": "gold"}
_BY_SOURCE["published"] = "Wei et al."


def new_id() -> str:
    return secrets.token_hex(5)


@dataclass(frozen=True)
class StudyPart:
    """Marks a run as part of a study.

    name: the study's.
    id: shared by the runs that make one finding.
    layout: the map of the pool's questions, if the finding shows one.
    """

    name: str
    id: str
    layout: Layout | None = None


@dataclass(frozen=True)
class SearchPart:
    """Marks a run as part of a search for the best prompt.

    id: shared by the runs of one search.
    budget: the most model calls that the search may make.
    is_test: whether this run scores the winner. The others are the rounds of the race.
    """

    id: str
    budget: int
    is_test: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`answers` are by variant name and question id. `clusters` are the first variant's, by question id.

    `calls` counts the replies that the latest work on it took. An `imported` run came out of a file.
    `own_server` is the address that the user gave for their key when they began it. No file can set that.
    It is `retyped` once a correction has changed the type of a question's answer.
    """

    spec: RunSpec
    name: str = ""
    kind: RunKind = "comparison"
    id: str = field(default_factory=new_id)
    created: float = field(default_factory=time.time)
    clusters: Mapping[str, int] = field(default_factory=dict)
    cluster_names: tuple[str, ...] = ()
    imported: bool = False
    answers: Mapping[str, Mapping[str, Answer]] = field(default_factory=dict)
    calls: Counter[Origin] = field(default_factory=Counter)
    own_server: str = ""
    retyped: bool = False
    study: StudyPart | None = None
    search: SearchPart | None = None

    def answers_of(self, variant: str) -> Mapping[str, Answer]:
        return self.answers.get(variant, {})

    @property
    def results(self) -> list[Result]:
        return [(name, key, answer) for name, found in self.answers.items() for key, answer in found.items()]

    @cached_property
    def counts(self) -> tuple[int, int, int]:
        """The answers that it has, those that failed, and how many it is to have."""
        failed = [bool(answer.error) for _, _, answer in self.results if not answer.awaits_judge]
        return failed.count(False), failed.count(True), len(self.spec.asked) * len(self.spec.variants)

    @property
    def question(self) -> Question:
        """The first that it asks, which for a run of one question is the only one."""
        return next(iter(self.spec.asked.values()))

    @property
    def state(self) -> RunState:
        return state_of(*self.counts)

    @cached_property
    def comparison(self) -> Comparison:
        spec, rows = self.spec, []
        columns = [(variant.name, self.answers_of(variant.name)) for variant in spec.variants]
        for key, question in spec.asked.items():
            if found := {name: answers[key] for name, answers in columns if key in answers}:
                rows.append(Row(question, spec.positions[key], self.clusters.get(key), found, key))
        replies = (answer.calls[0].reply for _, answers in columns for answer in answers.values() if not answer.error)
        models = ", ".join(dict.fromkeys(reply.model for reply in replies)) or spec.variants[0].model.name
        return Comparison(models, tuple(name for name, _ in columns), tuple(rows), len(spec.asked), self.calls)

    @cached_property
    def authors(self) -> dict[str, str | None]:
        """For each variant, who wrote the rationales of the demonstrations that it was shown."""
        return {variant.name: self._authors_of(variant) for variant in self.spec.variants}

    def _authors_of(self, variant: Variant) -> str | None:
        answers = self.answers_of(variant.name).values()
        demos = {id(demo): demo for answer in answers if not answer.error for demo in answer.demos}.values()
        if not demos:
            return author_name(variant.author) if variant.draws_on_pool else None
        return " and ".join(dict.fromkeys(author_of(demo) or variant.model.title for demo in demos))

    @cached_property
    def scores(self) -> list[Score]:
        """Variants that differ only in their seed are one condition."""
        return list(dict.fromkeys(self.score_of.values()))

    @cached_property
    def score_of(self) -> dict[str, Score]:
        """By the variant's name."""
        groups, found = self.spec.repeats, dict[str, Score]()
        for group in groups:
            marked = [
                (variant.demonstrations.seed, key, answer)
                for variant in group
                for key, answer in self.answers_of(variant.name).items()
                if answer.correct is not None
            ]
            is_only = group[1:] and sum(other[0].method == group[0].method for other in groups) == 1
            title = method_named(group[0].method).title if is_only else re.sub(r", seed \d+$", "", group[0].title)
            rate = Scores(title, ((key, int(bool(answer.correct)), False) for _, key, answer in marked)).rate
            by_seed = means_by_seed((seed, bool(answer.correct)) for seed, _, answer in marked)
            score = Score(title, self.spec.questions.name, rate, by_seed, sum(each[2].cut_off for each in marked))
            found |= dict.fromkeys((variant.name for variant in group), score)
        return found

    def answer_rows(self) -> Iterator[dict[str, Any]]:
        setups = {
            variant.name: {"method": variant.method, "model": variant.model.name, "seed": variant.demonstrations.seed}
            for variant in self.spec.variants
        }
        for row in self.comparison.answer_rows():
            yield {"run": self.id, "set": self.spec.questions.name, **row, **setups[row["variant"]]}

    def to_dataframe(self) -> Any:
        """A row for each answer."""
        return as_dataframe(self.answer_rows())

    def scores_dataframe(self) -> Any:
        return as_dataframe(score_rows(self.scores))

    def __repr__(self) -> str:
        return as_plain_table(f"Run {self.id}, {self.state}: {self.name}", self.scores)

    def _repr_html_(self) -> str:
        return as_html_table(f"Run {self.id}, {self.state}: {self.name}", self.scores)

    def with_results(self, new: Sequence[Result]) -> "Run":
        answers = {variant.name: dict(self.answers_of(variant.name)) for variant in self.spec.variants}
        for name, key, answer in new:
            answers[name][key] = answer.to(self.spec.asked[key], self.spec.marking)  # either may have changed since
        return replace(self, answers=answers)

    def extended(self, limit: int | None = None, variants: Sequence[Variant] = ()) -> "Run":
        """With more questions or more variants. What it has stays."""
        spec = self.spec
        if limit is not None and limit < len(spec.asked):
            raise InputError(f"This run has {len(spec.asked):,} questions already. Give a larger number.")
        new = [variant for variant in variants if variant not in spec.variants]
        if self.search and (new or limit):
            raise InputError("A run of a search cannot be extended. Search again with a larger budget.")
        if new and self.study:
            raise InputError("A study's run keeps its own columns. Run the others apart, and compare the two runs.")
        wider = replace(spec, limit=limit or spec.limit, variants=(*spec.variants, *new))
        if wider.is_split != spec.is_split or any(spec.known_to(v) != wider.known_to(v) for v in spec.variants):
            raise InputError(
                "A column that reads the pool's answers must not read those of the questions that are asked, "
                "so this run cannot be extended. Start a new run."
            )
        return replace(self, spec=wider)

    def marked_by(self, marking: Marking) -> "Run":
        """Its replies stay. Under a new judge it is unfinished, until that has seen them."""
        return replace(self, spec=replace(self.spec, marking=marking)).with_results(self.results)

    def on(self, questions: QuestionSet, pool: QuestionSet | None) -> "Run":
        """With corrected copies of its sets: the same questions, with other gold answers or types."""
        spec = replace(self.spec, questions=questions, pool=pool)
        answers = {
            name: {key: replace(answer, question=spec.asked[key]) for key, answer in found.items()}
            for name, found in self.answers.items()
        }
        retyped = self.retyped or _types_in(spec) != _types_in(self.spec)
        return replace(self, spec=spec, answers=answers, retyped=retyped).as_it_reads_now()

    def as_it_reads_now(self) -> "Run":
        """A stored reply comes with the answer that it gave under the type that it was asked with."""
        if not self.retyped:
            return self
        shared = {id(demo): demo for _, _, answer in self.results for demo in answer.demos}
        demos = {known: demo_for(demo, self.spec.demo_pool) for known, demo in shared.items()}

        def again(answer: Answer) -> Answer:
            shown = tuple(demos[id(demo)] for demo in answer.demos)
            return replace(answer, solution=replace(solution_for(answer.solution, answer.question), demos=shown))

        return self.with_results([(name, key, again(answer)) for name, key, answer in self.results])


def _types_in(spec: RunSpec) -> list[str]:
    return [question.answer_type for question in (*spec.questions.questions, *spec.demo_pool.questions)]


def state_of(answered: int, failed: int, expected: int) -> RunState:
    return "finished" if answered >= expected else "failed" if answered + failed >= expected else "unfinished"


def author_name(author: ModelSpec | Literal["gold"]) -> str:
    return author.title if isinstance(author, ModelSpec) else author


def author_of(demo: Demo) -> str | None:
    return _BY_SOURCE.get(demo.source) or (short_name(demo.chain.calls[0].reply.model) if demo.chain else None)


def shared_questions(first: Run, second: Run) -> dict[str, str]:
    """Their ids in the second run, by those in the first."""
    theirs = {question.wording: key for key, question in second.spec.asked.items()}
    return {key: theirs[question.wording] for key, question in first.spec.asked.items() if question.wording in theirs}


@check_arguments
def side_by_side(first: Run, second: Run) -> Run:
    """Two runs as one, on the questions that both asked, marked by the first one's gold answers and rule."""
    theirs = shared_questions(first, second)
    shared = {key: first.spec.asked[key] for key in theirs}
    if not shared:
        raise InputError("These two runs have no question in common.")
    variants, answers = [], {}
    for label, run in (("A", first), ("B", second)):
        for variant in run.spec.variants:
            variants.append(replace(variant, name=f"{label}: {variant.title}"))
            found = run.answers_of(variant.name)
            answers[variants[-1].name] = {
                key: answer.to(question, first.spec.marking)
                for key, question in shared.items()
                if (answer := found.get(key if run is first else theirs[key]))
            }
    questions = tuple(replace(question, id=key) for key, question in shared.items())
    asked = replace(first.spec.questions, questions=questions)
    spec = RunSpec(asked, first.spec.demo_pool, variants, marking=first.spec.marking)
    name = f"A: {first.name}; B: {second.name}"
    return replace(
        first,
        spec=spec,
        name=name,
        id=f"{first.id}+{second.id}",
        answers=answers,
        calls=Counter(),
        study=None,
        search=None,
    )
