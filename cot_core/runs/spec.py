"""All that decides a run's results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from cot_core.arguments import check_fields
from cot_core.clustering.atlas import DEFAULT_K, DEFAULT_SEED, check_seed, check_settings
from cot_core.clustering.embedding import Encoder, encoder_for
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo import Demo
from cot_core.demos.known import known_answers
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.method import Method
from cot_core.methods.registry import all_methods, base_method, existing_method, method_named
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import ModelSpec
from cot_core.prompts.prompt import PICTURES, Pictures, PromptStyle
from cot_core.questions.given import as_set
from cot_core.questions.labels import asked_alike
from cot_core.questions.question import Question, QuestionSet
from cot_core.questions.split import pick
from cot_core.runs.marking import Marking

MAX_VARIANTS = 100
_MOST_ASKED = 0.75  # of a set whose other questions' answers are read
# The names of the variants that together show what the pictures are worth.
WAYS: dict[str, Pictures] = {
    "with-picture": "own",
    "caption": "caption",
    "no-picture": "none",
    "other-picture": "other",
}


@dataclass(frozen=True)
class DemoSettings:
    """How a variant chooses its demonstrations.

    k: how many it shows, and the number of clusters.
    seed: drives the clusters and every random choice.
    author: the model that writes the rationales, or `gold` for the set's own. By default, the answering model.
    rules: what Auto-CoT asks of a demonstration. By default, the rules that suit the author.
    selections: fixed demonstrations for Auto-CoT.
    examples: fixed demonstrations for a method that reads the pool's answers to choose among.
    """

    k: int = DEFAULT_K
    seed: int = DEFAULT_SEED
    author: ModelSpec | Literal["gold"] | None = None
    rules: Rules | None = None
    selections: tuple[Selection, ...] | None = None
    examples: tuple[Demo, ...] | None = None

    def __post_init__(self) -> None:
        if not (self.author in (None, "gold") or isinstance(self.author, ModelSpec)):
            raise InputError("The author of the rationales must be a ModelSpec, “gold” or None.")
        check_fields(self)
        check_settings(self.k, self.seed)


@dataclass(frozen=True)
class Variant:
    """One column of a comparison. It `is_own` if a user's own method is at work in it; it then opens without that."""

    name: str
    method: str
    model: ModelSpec = field(default_factory=ModelSpec)
    prompt: PromptStyle = field(default_factory=PromptStyle)
    settings: MethodSettings = field(default_factory=MethodSettings)
    demonstrations: DemoSettings = field(default_factory=DemoSettings)
    is_own: bool = field(default=False, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.name.strip():
            raise InputError("A variant needs a name.")
        if not self.is_own:
            object.__setattr__(self, "method", existing_method(self.method).name)
            base = all_methods().get(self.settings.base) if self.method == "self-consistency" else None
            object.__setattr__(self, "is_own", (base or method_named(self.method)).is_own)

    @property
    def title(self) -> str:
        if WAYS.get(self.name) == self.prompt.pictures:
            return PICTURES[self.prompt.pictures]
        return method_named(self.method).title if self.name == self.method else self.name

    def repeats(self, other: "Variant") -> bool:
        """Whether it is the other one under a new seed."""
        reseeded = replace(self.demonstrations, seed=other.demonstrations.seed)
        return reseeded != self.demonstrations and replace(self, name=other.name, demonstrations=reseeded) == other

    @property
    def methods_at_work(self) -> list[Method]:
        """Its own, and the one that Self-Consistency samples."""
        base = method_named if self.is_own else base_method
        sampled = [base(self.settings.base)] if self.method == "self-consistency" else []
        return [method_named(self.method), *sampled]

    @property
    def draws_on_pool(self) -> bool:
        return any(method.uses_demos for method in self.methods_at_work)

    @property
    def reads_answers(self) -> bool:
        return any(method.reads_answers for method in self.methods_at_work)

    @property
    def author(self) -> ModelSpec | Literal["gold"]:
        return self.demonstrations.author or self.model

    @property
    def models(self) -> list[ModelSpec]:
        return [self.model, *([self.author] if self.draws_on_pool and isinstance(self.author, ModelSpec) else [])]


@dataclass(frozen=True)
class RunSpec:
    """Demonstrations come from `pool`, or from the questions themselves. `seed` draws the questions if `shuffle`.

    If the questions have pictures, a variant that would show them to the default model gets the default vision model.
    If a variant reads the pool's answers, and too few questions would be left for it, only a random half is asked.
    """

    questions: QuestionSet
    pool: QuestionSet | None = None
    variants: Sequence[Variant] = ()
    limit: int | None = None
    shuffle: bool = False
    seed: int = DEFAULT_SEED
    encoder: Encoder = "auto"
    marking: Marking = field(default_factory=Marking, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "questions", as_set(self.questions))
        object.__setattr__(self, "pool", None if self.pool is None else as_set(self.pool))
        check_fields(self)
        object.__setattr__(self, "variants", tuple(map(self._able_to_see, self.variants)))
        check_seed(self.seed)
        pick(0, self.limit, None)
        if not self.questions or not self.demo_pool:
            raise InputError("A run needs at least one question, and so does its pool.")
        if self.pool is not None:
            for name, alike in zip(("questions", "pool"), asked_alike(self.questions, self.pool), strict=True):
                object.__setattr__(self, name, alike)
        if not 1 <= len(self.variants) <= MAX_VARIANTS:
            raise InputError(f"A run needs from 1 to {MAX_VARIANTS} variants.")
        name, count = Counter(variant.name for variant in self.variants).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} variants are called “{name}”. Give each a name of its own.")
        object.__setattr__(
            self, "encoder", encoder_for(self.encoder, self.questions.questions, self.demo_pool.questions)
        )

    def _able_to_see(self, variant: Variant) -> Variant:
        model = variant.model.suited_to(self.questions, self.pool if variant.draws_on_pool else None)
        return replace(variant, model=model) if variant.prompt.pictures in ("own", "other") else variant

    @property
    def demo_pool(self) -> QuestionSet:
        return self.questions if self.pool is None else self.pool

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the questions that are asked, in their order, by id. An id that comes again gets its position added."""
        keys: dict[str, None] = {}
        for at, question in enumerate(self.questions.questions):
            key = question.id
            while key in keys:
                key += f"#{at}"
            keys[key] = None
        listed = list(keys)
        limit, seed = (
            (len(listed) // 2, self.seed) if self.is_split else (self.limit, self.seed if self.shuffle else None)
        )
        return {listed[at]: at for at in pick(len(listed), limit, seed)}

    @property
    def is_split(self) -> bool:
        """Whether half of the questions are set aside, for the variants that read the pool's answers."""
        count = len(self.questions)
        is_most = self.pool is None and count > 1 and (self.limit or count) > count * _MOST_ASKED
        return is_most and any(variant.reads_answers for variant in self.variants)

    def known_to(self, variant: Variant) -> dict[int, Question]:
        """The pool's questions whose gold answers it reads, by position."""
        if not variant.reads_answers or variant.demonstrations.examples is not None:
            return {}
        return known_answers(self.demo_pool.questions, self.asked.values(), variant.demonstrations.seed)

    @cached_property
    def asked(self) -> dict[str, Question]:
        return {key: self.questions.questions[at] for key, at in self.positions.items()}

    @property
    def models(self) -> list[ModelSpec]:
        models = (model for variant in self.variants for model in variant.models)
        return list(dict.fromkeys((*models, *filter(None, [self.marking.judge]))))

    @property
    def repeats(self) -> list[list[Variant]]:
        """The variants, in groups that differ only in their seed."""
        groups: list[list[Variant]] = []
        for variant in self.variants:
            own = next((group for group in groups if all(variant.repeats(other) for other in group)), None)
            if own is None:
                groups.append(own := [])
            own.append(variant)
        return groups

    def variant(self, name: str) -> Variant:
        if found := next((variant for variant in self.variants if variant.name == name), None):
            return found
        raise InputError(f"There is no variant “{name}”. The variants are: {', '.join(v.name for v in self.variants)}.")

    def check_methods(self) -> None:
        kinds = {question.answer_type for question in self.asked.values()}
        for method in (method for variant in self.variants for method in variant.methods_at_work):
            if kinds - set(method.answer_types):
                raise InputError(
                    f"{method.title} is only for questions with {' or '.join(method.answer_types)} answers."
                )
        for variant in self.variants:
            if variant.reads_answers and variant.demonstrations.examples is None and not self.known_to(variant):
                raise InputError(
                    f"{variant.title} learns from questions that have a gold answer and are not asked, "
                    f"and {self.demo_pool.name} has none."
                )


def methods_spec(
    questions: QuestionSet, model: ModelSpec, methods: Sequence[str], count: int, demos: DemoSettings | None = None
) -> RunSpec:
    """Methods side by side, on questions drawn by the seed as the page draws them."""
    demos = demos or DemoSettings()
    variants = [Variant(method, method, model, demonstrations=demos) for method in methods]
    return RunSpec(questions, None, variants, count, True, demos.seed)
