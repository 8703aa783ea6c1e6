"""One column of a run, with all that it takes to ask new questions in the same way."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from threading import Event as Flag
from typing import Any

from cot_core.clustering.atlas import Atlas
from cot_core.clustering.clusterer import Clusterer
from cot_core.demos.demo_file import place_demos
from cot_core.demos.known import answer_example
from cot_core.errors import InputError
from cot_core.methods.views import Verification
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Reply
from cot_core.models.stored import StoredModel
from cot_core.questions.build import typed_question
from cot_core.questions.labels import label_named
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.execution import RunProgress, execute
from cot_core.runs.marking import Marking
from cot_core.runs.results import Answer, demo_calls
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec, Variant
from cot_core.runs.statistics import Rate


@dataclass(frozen=True, eq=False)
class SavedPrompt:
    """A prompt as a file keeps it.

    variant: the method, wording and model. Its demonstrations are fixed where the method allows that.
    form: a question with no text. It has the type of answer, and whatever else the set's questions share.
    atlas: the pool that demonstrations are chosen from, with its vectors. None if the method needs no pool.
    replies: what the model wrote for the demonstrations, by request digest, so that none is written again.
    marking, right, total: the rule by which the run was marked, and its score.
    """

    variant: Variant
    form: Question
    atlas: Atlas | None
    replies: Mapping[str, Reply]
    marking: Marking
    right: float
    total: int

    @property
    def score(self) -> Rate:
        return Rate(self.right, self.total)

    def answered_by(self, model: ModelSpec) -> "SavedPrompt":
        """With another model, or the same one at another address. It also writes any demonstration that is missing."""
        return replace(self, variant=replace(self.variant, model=model))

    def typed(self, text: str) -> Question:
        """A question from one text, which holds its options if it has any."""
        kind = self.form.answer_type
        return typed_question(text, kind, answer_type=None if kind in ("choice", "number") else kind)

    def shaped(self, question: Question) -> Question:
        """The question in the form of those that the prompt was made for."""
        kind = self.form.answer_type
        is_known = question.choices or kind == "choice" or (question.gold is not None and kind != "text")
        own: dict[str, Any] = {name: getattr(question, name) for name in _OWN_FIELDS}
        own |= {"gold": label_named(question.gold or "", self.form.labels) or question.gold}
        return replace(self.form, **own, answer_type=question.answer_type if is_known else kind)

    def answering(
        self, questions: QuestionSet, open_model: Callable[[ModelSpec], StoredModel], stop: Flag | None = None
    ) -> Iterator[RunProgress]:
        """A run of the prompt on the questions. It is not stored."""
        atlas, variant = self.atlas, self.variant
        asked = replace(questions, questions=tuple(map(self.shaped, questions.questions)))
        encoder, seed = atlas.encoder if atlas else "english", variant.demonstrations.seed
        pool = atlas.question_set if atlas else asked
        spec = RunSpec(asked, pool, [variant], seed=seed, encoder=encoder, marking=self.marking)

        def knowing(model: ModelSpec) -> StoredModel:
            return open_model(model).with_recording(self.replies if model == variant.author else {})

        run = Run(spec, variant.title, "comparison" if atlas else "prompt")
        return execute(run, knowing, Clusterer(encoder, [atlas] if atlas else []), stop)


_OWN_FIELDS = ("id", "text", "choices", "gold", "aliases", "context", "images")


def prompt_of(run: Run, name: str, clusterer: Clusterer | None = None) -> SavedPrompt:
    """The run's variant of that name."""
    spec, variant = run.spec, run.spec.variant(name)
    answers = [answer for answer in run.answers_of(name).values() if not answer.error]
    if not answers:
        raise InputError(f"{variant.title} has no answer yet, so there is no prompt to save. Run it first.")
    if variant.model.is_recording:
        raise InputError("A recording cannot answer new questions, so its prompt cannot be saved.")
    atlas, demos = None, variant.demonstrations
    if variant.draws_on_pool:
        atlas = (clusterer or Clusterer(spec.encoder)).atlas(spec.demo_pool, demos.k, demos.seed)
        variant = _with_fixed_demos(variant, spec, answers, atlas)
        atlas = replace(atlas, question_set=_pool_for(variant, spec))
    if (shown := max((answer.demos for answer in answers), key=len)) and shown[0].source == "published":
        variant = replace(variant, settings=replace(variant.settings, written=shown))  # they go with the benchmark
    asked = QuestionSet("", tuple(answer.question for answer in answers))
    kind = asked.answer_type
    typical = next(question for question in asked.questions if question.answer_type == kind)
    form = replace(typical.without_gold(), id="", text="", choices=(), context="", images=())
    score = run.comparison.accuracy(name)
    replies = _prepared(answers) if variant.demonstrations.examples is None else {}
    return SavedPrompt(variant, form, atlas, replies, spec.marking, score.right, score.total)


def _pool_for(variant: Variant, spec: RunSpec) -> QuestionSet:
    """With only those gold answers that the variant still has to read."""
    pool = spec.demo_pool
    if variant.author == "gold" or any(method.name == "prompt-pg" for method in variant.methods_at_work):
        return pool
    known = spec.known_to(variant)
    return QuestionSet(pool.name, tuple(known.get(at, each.without_gold()) for at, each in enumerate(pool.questions)))


def _with_fixed_demos(variant: Variant, spec: RunSpec, answers: list[Answer], atlas: Atlas) -> Variant:
    demos = variant.demonstrations
    if isinstance(view := answers[0].solution.view, Verification):
        demos = replace(demos, examples=tuple(view.demos.values()))
    elif variant.method == "pool-few-shot" and demos.examples is None:
        demos = replace(demos, examples=tuple(answer_example(*each) for each in spec.known_to(variant).items()))
    elif variant.method == "auto" and demos.selections is None:
        # A question that is a demonstration itself got a stand-in, so the most common choice is Auto-CoT's own.
        shown = Counter(tuple(demo.position for demo in answer.demos) for answer in answers).most_common(1)[0][0]
        usual = next(answer.demos for answer in answers if tuple(demo.position for demo in answer.demos) == shown)
        demos = replace(demos, selections=place_demos(usual, atlas))
    return replace(variant, demonstrations=demos)


def _prepared(answers: list[Answer]) -> dict[str, Reply]:
    return {call.request.digest(): call.reply for call in demo_calls(answers) if not call.reply.error}
