"""From a visitor's choices to a study's settings, and from its finding to what the session keeps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from cot_core import InputError, MethodSettings, ModelSpec, QuestionSet, Rules, load_benchmark, load_sample
from cot_core.clustering import projection
from cot_core.clustering.atlas import DEFAULT_SEED, Atlas, build_atlas
from cot_core.clustering.embedding import Vectors, embed
from cot_core.methods.registry import all_methods
from cot_core.models.recorded import PREFIX
from cot_core.questions.benchmarks import BENCHMARKS, find_benchmark
from cot_core.questions.samples import SAMPLES
from cot_core.store.work import StudyResult
from cot_core.studies.conducting import STUDIES
from cot_core.studies.findings import Finding
from cot_core.studies.study import MAX_SEEDS, StudySettings
from cot_ui.session import choices
from cot_ui.session.choices import MAX_RUN, field, whole_number
from cot_ui.session.opening import opening_work
from cot_ui.session.session import Session

PUBLIC_SETS = SAMPLES | {name: benchmark.title for name, benchmark in BENCHMARKS.items()}


@dataclass(frozen=True)
class StudyChoice:
    """`recording` names the benchmark whose GPT-3 run takes the place of the visitor's set and model."""

    study: str
    atlas: Atlas
    model: ModelSpec
    limit: int | None
    seeds: int = 1
    recording: str = ""
    rules: Rules | None = None
    method_settings: MethodSettings | None = None
    also: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()

    def settings(self) -> StudySettings:
        """This may download and embed."""
        if self.recording:
            # The main table reads all ten logs, and needs no set.
            k, is_table = find_benchmark(self.recording).k, self.study == "reasoning"
            atlas = opening_work().workspace.atlas if is_table else _public_atlas(self.recording, k, DEFAULT_SEED)
            return StudySettings(atlas, self.model, None, None, self.seeds)
        others = [_public_atlas(name, self.atlas.k, self.atlas.seed) for name in self.also]
        settings = self.method_settings or MethodSettings()
        return StudySettings(self.atlas, self.model, self.rules, self.limit, self.seeds, settings, others, self.methods)

    def result(
        self, settings: StudySettings, finding: Finding, own_map: Callable[[], projection.Layout]
    ) -> StudyResult:
        name = settings.atlas.question_set.name
        if self.study == "reasoning":
            names = dict.fromkeys(point.x for point in finding.charts[0].points if point.cases)
            name = ", ".join(names) if len(names) < 4 else f"{len(names)} sets"
        result = StudyResult(self.study, name, self.seeds, finding, recording=self.recording)
        if not finding.mapped:
            return result
        if settings.atlas is self.atlas:
            layout = own_map()
        elif projection.is_warm():
            layout = projection.umap_layout(settings.atlas.vectors, DEFAULT_SEED)
        else:
            layout = projection.pca_layout(settings.atlas.vectors)
        return result.on(layout)


def shown_study(session: Session) -> tuple[str, str]:
    """The study's name, and the recording that it is to run on, if any."""
    name, recording = field(session, "study"), field(session, "study-on")
    return name if name in STUDIES else next(iter(STUDIES)), recording if recording in BENCHMARKS else ""


def study_choice(session: Session) -> StudyChoice:
    (name, recording), atlas = shown_study(session), session.workspace.atlas
    seeds = whole_number(field(session, "study-seeds"), "The number of seeds", 1, MAX_SEEDS)
    if recording:
        return StudyChoice(name, atlas, ModelSpec(f"{PREFIX}{recording}"), None, seeds, recording)
    limit = whole_number(field(session, f"study-limit:{name}") or 0, "The number of questions", 0, MAX_RUN) or None
    if not limit and len(atlas.questions) > MAX_RUN:
        raise InputError(f"A study takes at most {MAX_RUN:,} questions. Give a number.")
    also = choices.ticked(session, "study-also", PUBLIC_SETS) if name == "reasoning" else ()
    methods = choices.ticked(session, "study-method", all_methods())
    given = choices.rules(session), choices.method_settings(session), tuple(also), tuple(methods)
    return StudyChoice(name, atlas, session.state.model, limit, seeds, "", *given)


def study_cap(session: Session) -> int:
    return whole_number(field(session, "study-cap"), "The cap", 0, 1_000_000)


def public_set(name: str) -> QuestionSet:
    return load_benchmark(name) if name in BENCHMARKS else load_sample(name)


@lru_cache(maxsize=16)
def _public_vectors(name: str) -> Vectors:
    """Public sets are the same for everyone, so a class embeds each once."""
    return embed(public_set(name).questions)


def _public_atlas(name: str, k: int, seed: int) -> Atlas:
    return build_atlas(public_set(name), _public_vectors(name), k, seed)
