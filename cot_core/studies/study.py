"""A study is two pure functions: its settings to specs, and their runs to a finding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cot_core.clustering.atlas import Atlas
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.projection import Layout
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.registry import method_named
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import ModelSpec
from cot_core.questions.question import Question
from cot_core.questions.split import pick
from cot_core.runs.marking import Marking
from cot_core.runs.run import Run
from cot_core.runs.spec import MAX_VARIANTS, DemoSettings, RunSpec, Variant
from cot_core.runs.statistics import detectable_gap
from cot_core.studies.findings import Finding

MAX_SEEDS = 10


@dataclass(frozen=True)
class StudySettings:
    """What a study is run on.

    limit: the number of questions under each condition. None takes all.
    seeds: how often it is repeated, with seeds that count up from the atlas's.
    others, methods: the further sets and the methods of the main table.
    benchmarks: those whose logs the main table reads, if the model is a recording.
    layout: the map of the atlas's questions, if one has been drawn.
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
    marking: Marking = field(default_factory=Marking)
    layout: Layout | None = None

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
    def count(self) -> int:
        return len(self.graded[: self.limit])

    def variants(self, *methods: str, gold: bool = False) -> list[Variant]:
        """Each method under each seed. With `gold`, the demonstrations have the set's own rationales."""
        seeds = [(self.atlas.seed + step) % 2**32 for step in range(self.seeds)]
        return [
            Variant(name, method, self.model, settings=self.settings, demonstrations=demos)
            for method in methods
            for seed in seeds
            for name in [variant_name(method, gold, seed if seeds[1:] else None)]
            for demos in [DemoSettings(self.atlas.k, seed, "gold" if gold else None, self.rules)]
        ]

    def specs(self, variants: Sequence[Variant], questions: Iterable[Question] | None = None) -> list[RunSpec]:
        """On these questions, or else on those that are drawn. It is one spec, unless the variants are too many."""
        whole = self.atlas.question_set
        spec = RunSpec(whole, None, variants[:1], self.count, True, self.atlas.seed, self.atlas.encoder)
        if questions is not None:
            spec = replace(spec, questions=replace(whole, questions=tuple(questions)), limit=None)
        elif len(self.graded) < len(whole):
            spec = replace(spec, questions=replace(whole, questions=tuple(whole.questions[at] for at in self.graded)))
        if spec.questions is not whole:
            spec = replace(spec, pool=whole, shuffle=False)
        parts = (variants[start : start + MAX_VARIANTS] for start in range(0, len(variants), MAX_VARIANTS))
        return [replace(spec, variants=part, marking=self.marking) for part in parts]

    def clusterer_for(self, run: Run) -> Clusterer:
        encoder = run.spec.encoder
        return Clusterer(encoder, [atlas for atlas in (self.atlas, *self.others) if atlas.encoder == encoder])


def variant_name(method: str, gold: bool, seed: int | None) -> str:
    remarks = ["gold rationales"] * gold + [f"seed {seed}"] * (seed is not None)
    return ", ".join([method_named(method).title, *remarks]) if remarks else method


def paired_sensitivity(count: int, things: str = "questions") -> str:
    points = detectable_gap(count)
    found = f"a difference of about {points} points or more" if points else "no difference, however large"
    return f"{count:,} {things.removesuffix('s' * (count == 1))} can detect {found}."


@dataclass(frozen=True)
class Study:
    """One claim, and how to test it.

    claim: what the paper found.
    specs: all that is to be run. It is also given the runs so far, since a later spec may depend on them.
    finding: what the runs show.
    from_recording: whether a GPT-3 recording can take the model's place.
    sensitivity: says, before it runs, what size of effect its questions could show.
    """

    name: str
    title: str
    claim: str
    specs: Callable[[StudySettings, Sequence[Run]], list[RunSpec]]
    finding: Callable[[Sequence[Run]], Finding]
    usual_limit: int | None
    from_recording: bool = False
    sensitivity: Callable[[StudySettings], str] = lambda setup: paired_sensitivity(setup.count)
