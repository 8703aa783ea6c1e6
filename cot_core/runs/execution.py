"""Get the answers that a run lacks."""

import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from threading import Event as Flag

from cot_core.answers.grading import is_right
from cot_core.clustering.atlas import Atlas, unmapped
from cot_core.clustering.clusterer import Clusterer, nearest_clusters
from cot_core.clustering.embedding import Vectors
from cot_core.demos.demo import by_position
from cot_core.demos.pool import GOLD, Pool
from cot_core.demos.rules import Rules
from cot_core.errors import InputError, LabError
from cot_core.methods.method import Context
from cot_core.methods.registry import method_named
from cot_core.models import runner
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Model, Request
from cot_core.models.recorded import RecordedModel
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompt import THINK, Prompt, PromptStyle
from cot_core.prompts.prompter import Prompter
from cot_core.questions.question import QuestionSet
from cot_core.runs.judging import judged
from cot_core.runs.results import Answer
from cot_core.runs.run import Result, Run
from cot_core.runs.spec import RunSpec, Variant

OpenModel = Callable[[ModelSpec], Model]
_VARIANTS_SIDE_BY_SIDE, _QUESTIONS_IN_A_TURN = 5, 12
_FEWEST_TO_TIME = 8  # live answers, before their rate says anything


@dataclass(frozen=True)
class RunProgress:
    """`new` came since the last report. `writing` has the replies under way, by variant and question."""

    run: Run
    new: tuple[Result, ...]
    done: int
    to_do: int
    writing: Mapping[tuple[str, str], str]
    status: str | None
    outages: tuple[LabError, ...]
    seconds_left: float | None = None


def execute(
    run: Run, open_model: OpenModel, clusterer: Clusterer | None = None, stop: Flag | None = None
) -> Generator[RunProgress, None, None]:
    """Failed answers are asked for again. A model that breaks down fails its own answers, and the others go on."""
    spec, clusterer = run.spec, clusterer or Clusterer(run.spec.encoder)
    spec.check_methods()
    tasks = [
        (name, key)
        for name, key in _in_order(spec)
        if (answer := run.answers_of(name).get(key)) is None or answer.error or answer.awaits_judge
    ]
    if not tasks:
        yield RunProgress(run, (), 0, 0, {}, None, ())
        return
    open_model, asked = cache(open_model), list(spec.asked.values())
    if _needs_no_map(run, clusterer):
        clusterer, outside = None, {}
    else:
        vectors = clusterer.vectors(asked)
        run = _with_clusters(run, clusterer, vectors)
        outside = {question.wording: vector for question, vector in zip(asked, vectors, strict=True)}
    variants = {name: spec.variant(name) for name in {name for name, _ in tasks}}
    contexts = {name: _context(spec, variant, open_model, clusterer, outside) for name, variant in variants.items()}
    recipes = (
        method_named(variants[name].method).solve(spec.asked[key].without_gold(), contexts[name]) for name, key in tasks
    )
    recipes = (judged(recipe, run, *task, open_model) for recipe, task in zip(recipes, tasks, strict=True))
    done, live, started = 0, 0, time.monotonic()
    for progress in runner.run(recipes, stop=stop, persevere=True):
        arrived = ((*tasks[task], solution) for task, solution in islice(progress.results.items(), done, None))
        new = tuple(
            (name, key, Answer(spec.asked[key], solution, None, spec.marking)) for name, key, solution in arrived
        )
        if new:
            run, done = run.with_results(new), done + len(new)
            live += sum("live" in answer.origins for _, _, answer in new)  # stored answers take no time
        if progress.calls != run.calls:
            run = replace(run, calls=progress.calls)
        writing = {tasks[task]: lead + text for task, (lead, text) in progress.writing.items()}
        seconds = max(0.0, time.monotonic() - started - progress.loading_seconds)
        left = seconds / live * (len(tasks) - done) if live >= _FEWEST_TO_TIME else None
        yield RunProgress(run, new, done, len(tasks), writing, progress.status, progress.outages, left)


def _needs_no_map(run: Run, clusterer: Clusterer) -> bool:
    """Embedding pictures takes a while, so it is left out where no method would use the vectors."""
    spec = run.spec
    if any(method.uses_demos or method.uses_vectors for variant in spec.variants for method in variant.methods_at_work):
        return False
    return run.kind in ("picture", "prompt") or (
        spec.questions.has_images and not clusterer.knows(spec.demo_pool.questions)
    )


def gallery_for(open_model: OpenModel, seed: int, *sets: QuestionSet) -> Gallery:
    images = {tag: image for each in sets for tag, image in each.images.items()}
    return Gallery(images, partial(open_model, ModelSpec(VISION_MODEL)), seed)


def pool_for(
    variant: Variant, atlas: Atlas, open_model: OpenModel, outside: Mapping[str, Vectors] | None = None
) -> tuple[Pool, Rules]:
    """The questions that a variant draws on, with their author, and the rules for that author's rationales."""
    author = variant.author if variant.draws_on_pool else variant.model
    given, answer_type = variant.demonstrations.rules, atlas.question_set.answer_type
    if not isinstance(author, ModelSpec):
        return Pool(atlas, GOLD, outside=outside), given or Rules.suited_to(answer_type, chats=False)
    # A recording knows one wording only. Its rationales get the variant's trigger when they are shown.
    style = PromptStyle() if author.is_recording else variant.prompt
    prompter = Prompter(open_model(author), style, gallery_for(open_model, atlas.seed, atlas.question_set))
    usable = _recorded_in(author, atlas) if author.is_recording and author != variant.model else None
    pool = Pool(atlas, prompter, usable, outside, author.is_recording)
    return pool, given or Rules.suited_to(answer_type, chats=prompter.chats)


def _recorded_in(author: ModelSpec, atlas: Atlas) -> frozenset[int]:
    recording = RecordedModel(author.name)
    prompts = (Prompt(question.wording, trigger=THINK).text for question in atlas.questions)
    if found := frozenset(at for at, prompt in enumerate(prompts) if recording.find(Request(prompt, 0))):
        return found
    raise InputError(f"The recording {author.name} holds no rationale for a question of {atlas.question_set.name}.")


def _context(
    spec: RunSpec, variant: Variant, open_model: OpenModel, clusterer: Clusterer | None, outside: Mapping[str, Vectors]
) -> Context:
    demos = variant.demonstrations
    atlas = clusterer.atlas(spec.demo_pool, demos.k, demos.seed) if clusterer else unmapped(spec.demo_pool)
    pool, rules = pool_for(variant, atlas, open_model, outside)
    asked = [question.without_gold() for question in spec.asked.values()]
    return Context(
        Prompter(
            open_model(variant.model),
            variant.prompt,
            gallery_for(open_model, spec.seed, spec.questions, spec.demo_pool),
        ),
        pool,
        demos.k,
        demos.seed,
        rules,
        demos.selections,
        variant.settings,
        asked,
        {question: at for at, question in enumerate(asked)},
        lambda position, answer: is_right(answer, atlas.questions[position], spec.marking.tolerance),
        known=spec.known_to(variant),
        set_name=spec.questions.name,
        examples=None if demos.examples is None else by_position(demos.examples),
    )


def _with_clusters(run: Run, clusterer: Clusterer, vectors: Vectors) -> Run:
    spec, first = run.spec, run.spec.variants[0].demonstrations
    atlas = clusterer.atlas(spec.demo_pool, first.k, first.seed)
    if spec.pool is None:
        clusters = {key: atlas.cluster_of[at] for key, at in spec.positions.items()}
    else:
        clusters = dict(zip(spec.asked, nearest_clusters(atlas, vectors), strict=True))
    return replace(run, clusters=clusters, cluster_names=atlas.names)


def _in_order(spec: RunSpec) -> list[tuple[str, str]]:
    """Question by question, so that whole rows come early.

    The prompts of many variants do not all fit in a local model's memory, so those take a few questions each in turn.
    """
    keys, block = list(spec.asked), 1 if len(spec.variants) <= _VARIANTS_SIDE_BY_SIDE else _QUESTIONS_IN_A_TURN
    return [
        (variant.name, key)
        for start in range(0, len(keys), block)
        for variant in spec.variants
        for key in keys[start : start + block]
    ]
