"""The lab's work as plain functions. `cot_core` exports them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from cot_core.answers.grading import is_right
from cot_core.arguments import check_arguments
from cot_core.clustering.atlas import DEFAULT_K, DEFAULT_SEED, Atlas
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.embedding import Encoder, encoder_for
from cot_core.demos.auto_cot import Selection, failures_in, select_all
from cot_core.demos.demo import Demo
from cot_core.demos.demo_file import export_demos, import_demos, place_demos
from cot_core.demos.pool import Pool
from cot_core.demos.rules import Rules
from cot_core.errors import ModelError
from cot_core.methods.registry import find_methods
from cot_core.methods.settings import MethodSettings
from cot_core.models import runner
from cot_core.models.address import clean_url
from cot_core.models.catalog import ModelSpec, check_max_tokens, open_model
from cot_core.models.hub import Report
from cot_core.models.protocol import Model, Reply, Request
from cot_core.models.runner import Recipe, last
from cot_core.models.stored import StoredModel
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompter import Prompter
from cot_core.questions.given import Questions, as_set
from cot_core.questions.question import QuestionSet
from cot_core.runs.execution import OpenModel, RunProgress, execute
from cot_core.runs.marking import Marking
from cot_core.runs.results import Comparison
from cot_core.runs.run import Run
from cot_core.runs.spec import DemoSettings, RunSpec, Variant
from cot_core.store.runs import RunStore, RunSummary
from cot_core.writing import write_whole


def _silent(message: str) -> None:
    pass


@dataclass(frozen=True)
class Demonstrations:
    """What Auto-CoT chose, cluster by cluster. `written` holds every rationale that it asked for."""

    atlas: Atlas
    selections: tuple[Selection, ...]
    written: tuple[Demo, ...]
    recorded: tuple[Demo, ...] = ()  # a recording has a rationale for every question, at no cost

    @property
    def demos(self) -> list[Demo]:
        return [selection.demo for selection in self.selections if selection.demo]

    def error_rate(self, cluster: int) -> float | None:
        """Zero-Shot-CoT's, if every question of the cluster has a gold answer and a rationale."""
        known = {demo.question.wording: demo for demo in (*self.recorded, *self.written) if not demo.error}
        questions = [self.atlas.questions[member] for member in self.atlas.clusters[cluster].members]
        marks = [is_right(known[q.wording].answer, q) if q.wording in known else None for q in questions]
        return None if None in marks else marks.count(False) / len(marks)

    def save(self, path: str | Path) -> None:
        """Write the demonstrations in the Auto-CoT authors' format."""
        write_whole(Path(path), export_demos(self.selections, self.atlas).encode())


@dataclass(frozen=True)
class Generation:
    outputs: tuple[str, ...]
    seconds: float


@check_arguments
def build_demos(
    questions: Questions,
    model: Model | None = None,
    *,
    k: int = DEFAULT_K,
    seed: int = DEFAULT_SEED,
    encoder: Encoder = "auto",
    rules: Rules | None = None,
    accept_best: bool = False,
    report: Report = _silent,
) -> Demonstrations:
    """Run Auto-CoT. `accept_best` gives a cluster where nothing passes its best candidate."""
    questions = as_set(questions)
    model = model or ModelSpec().suited_to(questions).open()
    atlas = Clusterer(encoder_for(encoder, questions.questions), report=report).atlas(questions, k, seed)
    pool = Pool(atlas, Prompter(model, gallery=Gallery(questions.images)))
    for progress in select_all(pool, rules or Rules.suited_to(questions.answer_type, chats=model.chats)):
        report(progress.status or f"Clusters done: {len(progress.results)} of {len(atlas.clusters)}")
    selections = [progress.results[cluster] for cluster in range(len(atlas.clusters))]
    if failed := failures_in(selections):
        raise ModelError(f"A rationale could not be written. {failed[0].error}")
    if accept_best:
        selections = [selection if selection.demo else selection.with_best() for selection in selections]
    written, recorded = tuple(pool.written.values()), dict[int, Demo]()
    if getattr(model, "is_recording", False):
        with suppress(ModelError):  # it was made on other questions
            recorded |= last(runner.run(map(pool.demo, range(len(questions))))).results
    return Demonstrations(atlas, tuple(selections), written, tuple(recorded.values()))


@check_arguments
def compare(
    questions: Questions,
    methods: str | Sequence[str] = ("auto", "retrieval", "random"),
    model: Model | None = None,
    *,
    limit: int | None = None,
    shuffle: bool = False,
    k: int = DEFAULT_K,
    seed: int = DEFAULT_SEED,
    encoder: Encoder = "auto",
    rules: Rules | None = None,
    demos: Demonstrations | Sequence[Demo] | str | Path | None = None,
    settings: MethodSettings | None = None,
    pool: Questions = None,
    tolerance: float = 0,
    judge: Model | None = None,
    report: Report = _silent,
) -> Comparison:
    """Answer `limit` questions by each method. `demos`, or a file of them, replaces Auto-CoT's own.

    Demonstrations come from `pool`, or from the questions themselves. Nothing is stored but the replies.
    """
    questions, pool = as_set(questions), None if pool is None else as_set(pool)
    encoder = encoder_for(encoder, questions.questions, (pool or questions).questions)
    chosen, clusterer = model or ModelSpec().suited_to(questions, pool).open(), Clusterer(encoder, report=report)
    selections = None if demos is None else placed(demos, clusterer.atlas(pool or questions, k, seed))
    # The name stands for the model that is given, whatever it is.
    named, demonstrations = ModelSpec(chosen.name), DemoSettings(k, seed, None, rules, selections)
    variants = variants_of(methods, named, settings or MethodSettings(), demonstrations)
    marking = Marking(tolerance, ModelSpec(f"{judge.name} (judge)") if judge else None)
    spec = RunSpec(questions, pool, variants, limit, shuffle, seed, encoder, marking=marking)
    reports = execute(Run(spec), lambda wanted: judge if judge and wanted == marking.judge else chosen, clusterer)
    return finish(reports, report, strict=True).comparison


@check_arguments
def run(
    spec: RunSpec,
    *,
    name: str = "",
    keys: Mapping[str, str] | None = None,
    cache: bool = True,
    report: Report = _silent,
) -> Run:
    """Answer by every variant, and store each answer as it arrives. `keys` are the servers' API keys, by address."""
    return carry_on(Run(spec, name or spec.questions.name), opener(keys, cache), report)


@check_arguments
def resume(
    run_id: str,
    *,
    limit: int | None = None,
    variants: Sequence[Variant] = (),
    marking: Marking | None = None,
    keys: Mapping[str, str] | None = None,
    cache: bool = True,
    report: Report = _silent,
) -> Run:
    """Get a stored run's missing and failed answers. A larger `limit` or more `variants` extend it.

    With a `marking`, its answers are marked again by that rule. A pack's run is copied first.
    """
    begun = open_run(run_id).extended(limit, variants)
    begun = RunStore().own_copy(begun.marked_by(marking) if marking else begun)
    return carry_on(begun, opener(keys, cache), report)


@check_arguments
def open_run(run_id: str) -> Run:
    store = RunStore()
    if not store.read_only(run_id):
        store.checked_summaries()
    return store.open(run_id)


def list_runs() -> list[RunSummary]:
    """The newest first."""
    return RunStore().checked_summaries()


def opener(keys: Mapping[str, str] | None, cache: bool) -> Callable[[ModelSpec], StoredModel]:
    by_address = {clean_url(url): key for url, key in (keys or {}).items()}
    return lambda model: model.open(by_address.get(model.base_url), cache=cache)


def spec_and_opener(
    model: ModelSpec | StoredModel | None, keys: Mapping[str, str] | None, cache: bool, *sets: QuestionSet | None
) -> tuple[ModelSpec, Callable[[ModelSpec], StoredModel]]:
    """The name that runs store for `model`, and a function that opens it and any other model."""
    by_spec = opener(keys, cache)
    if not isinstance(model, StoredModel):
        return (model or ModelSpec()).suited_to(*sets), by_spec
    named = ModelSpec.of(model)
    return named, lambda spec: model if spec == named else by_spec(spec)


def carry_on(
    begun: Run,
    open_model: OpenModel,
    report: Report,
    clusterer: Clusterer | None = None,
    *,
    strict: bool = False,
    on_start: Callable[[], None] = lambda: None,
) -> Run:
    """`on_start` is called once the run is in the store."""
    clusterer = clusterer or Clusterer(begun.spec.encoder, report=report)
    reports = RunStore().keeping(execute(begun, open_model, clusterer))
    first = next(reports)
    on_start()
    return finish(chain([first], reports), report, strict=strict)


def finish(reports: Iterator[RunProgress], report: Report, *, strict: bool) -> Run:
    """If `strict`, it is an error that a model broke down, or that nothing was answered."""
    for progress in reports:
        left = f", about {progress.seconds_left / 60:.1f} min left" if progress.seconds_left else ""
        report(progress.status or f"Answers: {progress.done:,} of {progress.to_do:,}{left}")
    if strict and progress.outages:
        raise progress.outages[0]
    if strict and not progress.run.counts[0]:
        raise ModelError(progress.run.comparison.failures().most_common(1)[0][0])
    return progress.run


def variants_of(
    methods: Sequence[str],
    model: ModelSpec,
    settings: MethodSettings,
    demonstrations: DemoSettings,
) -> list[Variant]:
    chosen = find_methods(methods.split(",") if isinstance(methods, str) else methods)
    return [Variant(m.name, m.name, model, settings=settings, demonstrations=demonstrations) for m in chosen]


def placed(demos: Demonstrations | Sequence[Demo] | str | Path, atlas: Atlas) -> tuple[Selection, ...]:
    if isinstance(demos, str | Path):
        return import_demos(Path(demos), atlas)
    return place_demos(demos.demos if isinstance(demos, Demonstrations) else demos, atlas)


@check_arguments
def generate(
    prompts: Sequence[str], model: Model | None = None, *, max_tokens: int = 256, report: Report = _silent
) -> Generation:
    """Continue each prompt as raw text, greedily. `seconds` leaves out loading the model."""

    def continuation(request: Request) -> Recipe[Reply]:
        reply: Reply = yield request
        if reply.error:
            raise ModelError(f"Prompt {requests.index(request) + 1}: {reply.error}")
        return reply

    check_max_tokens(max_tokens)
    model = model or open_model()
    requests = [Request(prompt, max_tokens, raw=True) for prompt in prompts]
    started = time.perf_counter()
    for progress in runner.run(map(continuation, requests), model):
        report(progress.status or f"Prompts done: {len(progress.results)} of {len(prompts)}")
    outputs = tuple(progress.results[at].text for at in range(len(prompts)))
    return Generation(outputs, time.perf_counter() - started - progress.loading_seconds)
