"""A study turns its settings into specs, and their runs into a finding."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from cot_core.clustering.atlas import Atlas
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import ModelSpec
from cot_core.questions.question import Question
from cot_core.questions.split import pick
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import DemoSettings, RunSpec, Variant
from cot_core.runs.statistics import detectable_gap
from cot_core.studies.findings import Finding

MAX_SEEDS = 10
_Result = TypeVar("_Result")
Stages = Generator[RunSpec, Run, _Result]  # a later spec may depend on an earlier run


@dataclass(frozen=True)
class StudySettings:
    """`limit` is the number of questions under each condition; None takes all. Seeds count up from the atlas's.

    `others` and `methods` are for the main table. With a recording as the model, `benchmarks` takes their place.
    """

    atlas: Atlas
    model: ModelSpec
    rules: Rules | None = None
    limit: int | None = None
    seeds: int = 1
    settings: MethodSettings = field(default_factory=MethodSettings)
    others: Sequence[Atlas] = ()
    methods: Sequence[str] = ()
    benchmarks: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}.")
        pick(0, self.limit, None)
        if not self.graded:
            raise InputError(f"A study needs gold answers, and {self.atlas.question_set.name} has none.")

    @cached_property
    def graded(self) -> list[int]:
        """The questions with a gold answer, in the order in which Compare draws them. It is the same for all seeds."""
        drawn = pick(len(self.atlas.questions), None, self.atlas.seed)
        return [at for at in drawn if self.atlas.questions[at].gold is not None]

    @property
    def asked(self) -> list[Question]:
        return [self.atlas.questions[at] for at in self.graded[: self.limit]]

    def answers(
        self, method: str, questions: Iterable[Question] | None = None, *, seeds: int = 0, gold: bool = False
    ) -> Stages[list[Answer]]:
        """One condition, as a run with a variant for each seed. Failed answers are among them."""
        atlas = self.atlas
        demos = DemoSettings(atlas.k, atlas.seed, "gold" if gold else None, self.rules)
        variants = [
            Variant(str(seed), method, self.model, settings=self.settings, demonstrations=replace(demos, seed=seed))
            for seed in ((atlas.seed + step) % 2**32 for step in range(seeds or self.seeds))
        ]
        asked = replace(atlas.question_set, questions=tuple(questions or self.asked))
        run = yield RunSpec(asked, atlas.question_set, variants, encoder=atlas.encoder)
        return [run.answers[variant.name][key] for variant in variants for key in run.spec.asked]


def paired_sensitivity(count: int, things: str = "questions") -> str:
    points = detectable_gap(count)
    found = f"a difference of about {points} points or more" if points else "no difference, however large"
    return f"{count:,} {things.removesuffix('s' * (count == 1))} can detect {found}."


@dataclass(frozen=True)
class Study:
    """`claim` is what the paper found. A study that is not `from_recording` needs a live model for all of it.

    `sensitivity` says, before it runs, what size of effect its questions could show.
    """

    name: str
    title: str
    claim: str
    conduct: Callable[[StudySettings], Stages[Finding]]
    usual_limit: int | None
    from_recording: bool = False
    sensitivity: Callable[[StudySettings], str] = lambda setup: paired_sensitivity(len(setup.asked))
