"""A study's settings from a visitor's choices, and the results on offer. Nothing here changes a session."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from cot_core import InputError, Marking, MethodSettings, ModelSpec, Rules
from cot_core.api.studies import public_set
from cot_core.clustering import projection
from cot_core.clustering.atlas import DEFAULT_SEED, Atlas, build_atlas
from cot_core.clustering.embedding import Vectors, embed
from cot_core.methods.registry import all_methods
from cot_core.models.recorded import PREFIX
from cot_core.questions.benchmarks import BENCHMARKS, find_benchmark
from cot_core.questions.samples import SAMPLES
from cot_core.questions.table import MAX_QUESTIONS
from cot_core.runs.run import Run
from cot_core.store.packs import all_packs, find_packed
from cot_core.studies.conducting import STUDIES, finding_of, studies_among
from cot_core.studies.findings import Finding
from cot_core.studies.study import MAX_SEEDS, StudySettings
from cot_ui.session import choices
from cot_ui.session.choices import MAX_RUN, whole_number
from cot_ui.session.opening import opening_work
from cot_ui.session.session import Session
from cot_ui.session.showing import as_marked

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
    method_settings: MethodSettings = field(default_factory=MethodSettings)
    also: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    marking: Marking = field(default_factory=Marking)

    def settings(self, layout: projection.Layout | None = None) -> StudySettings:
        """This may download and embed. `layout` is the map of the visitor's set, if the result is to have a map."""
        if not self.recording:
            others = [_public_atlas(name, self.atlas.k, self.atlas.seed) for name in self.also]
            others = [each for each in others if each.question_set.signature != self.atlas.question_set.signature]
            given = self.rules, self.limit, self.seeds, self.method_settings, others, self.methods
            return StudySettings(self.atlas, self.model, *given, marking=self.marking, layout=layout)
        if self.study == "reasoning":  # the main table reads all ten logs, and needs no set
            return StudySettings(opening_work().workspace.atlas, self.model)
        atlas = _public_atlas(self.recording, find_benchmark(self.recording).k, DEFAULT_SEED)
        settings = StudySettings(atlas, self.model, seeds=self.seeds)
        has_map = layout and self.study == "clusters" and projection.is_warm()
        return replace(settings, layout=projection.umap_layout(atlas.vectors, DEFAULT_SEED)) if has_map else settings


@dataclass(frozen=True)
class Offer:
    """One result of a study, as its button names it. `created` is None for a pack's."""

    id: str
    runs: tuple[str, ...]
    name: str
    created: float | None = None


RECORDED_TABLE = Offer("table", (), "The paper's benchmarks")  # it holds only marks, and so has no runs


def shown_study(session: Session) -> tuple[str, str]:
    """The study's name, and the recording that it is to run on, if any."""
    name, recording = choices.field(session, "study"), choices.field(session, "study-on")
    return name if name in STUDIES else next(iter(STUDIES)), recording if recording in BENCHMARKS else ""


def offers(session: Session, study: str = "") -> list[Offer]:
    """A study's results: the visitor's own, from the newest, and then the recorded ones."""
    name, job = study or shown_study(session)[0], session.jobs.running.get("study")
    own = [
        Offer(runs[0].study_id, tuple(run.id for run in runs), runs[0].name, runs[0].created)
        for runs in session.runs.studies(name)
        if runs[0].answered and not (job and any(run.id == job.subject for run in runs))
    ]
    packed = (runs for pack in all_packs() for runs in studies_among(pack.runs))
    recorded = [
        Offer(part.id, tuple(run.id for run in runs), runs[0].name)
        for runs in packed
        if (part := runs[0].study) and part.name == name
    ]
    return own + [RECORDED_TABLE] * (name == "reasoning") + recorded


def shown_offer(session: Session, study: str = "") -> Offer | None:
    """The one that was picked. Else the newest on what the study is to run on. Else, but for GPT-3, a recorded one."""
    name, recording = study or shown_study(session)[0], shown_study(session)[1]
    atlas, listed = session.workspace.atlas, offers(session, name)
    picked = choices.field(session, picking_field(session, name))
    others = session.state.opened.earlier_runs if session.state.opened else ()  # those may be another student's

    def fits(offer: Offer) -> bool:
        if offer is RECORDED_TABLE:
            return not recording
        if offer.runs[0] in others or not (run := session.run_if_any(offer.runs[0])):
            return False
        model = run.spec.variants[0].model
        if recording:  # the main table reads all the logs, whichever is chosen
            return model.is_recording and (name == "reasoning" or model.name == f"{PREFIX}{recording}")
        return run.spec.demo_pool.signature == atlas.question_set.signature

    def choose() -> Offer | None:
        recorded = (offer for offer in listed if offer.created is None and not recording)
        return next((offer for offer in listed if offer.id == picked), None) or next(
            filter(fits, listed), next(recorded, None)
        )

    inputs = *listed, picked, recording, atlas, others
    return session.memo(f"result of {name}", inputs, choose)


def shown_result(session: Session, study: str = "") -> tuple[tuple[Run, ...], Finding] | None:
    """The runs of the result that is shown, if it has any, and their finding."""
    name, offer = study or shown_study(session)[0], shown_offer(session, study)
    marked = (as_marked(session, run_id, f"{name} {at}") for at, run_id in enumerate(offer.runs if offer else ()))
    runs = tuple(filter(None, marked))
    return (runs, session.memo(f"finding of {name}", runs, lambda: _finding(runs))) if runs else None


def _finding(runs: tuple[Run, ...]) -> Finding:
    is_recorded = all((packed := find_packed(run.id)) and packed[1] is run for run in runs)
    return _recorded_finding(runs) if is_recorded else finding_of(runs)


_recorded_finding = lru_cache(maxsize=32)(finding_of)  # every visitor has the same


def picking_field(session: Session, study: str = "") -> str:
    """Holds the id of the result that was picked. Turning to another study or recording leaves that behind."""
    name, recording = shown_study(session)
    return f"study-result:{study or name}:{recording}"


def study_choice(session: Session) -> StudyChoice:
    (name, recording), atlas = shown_study(session), session.workspace.atlas
    seeds = whole_number(choices.field(session, "study-seeds"), "The number of seeds", 1, MAX_SEEDS)
    if recording:
        return StudyChoice(name, atlas, ModelSpec(f"{PREFIX}{recording}"), None, seeds, recording)
    typed = choices.field(session, f"study-limit:{name}") or 0
    most = MAX_RUN if session.hosting.shared else MAX_QUESTIONS
    limit = whole_number(typed, "The number of questions", 0, most) or None
    if not limit and len(atlas.questions) > most:
        raise InputError(f"On a shared lab, a study takes at most {MAX_RUN:,} questions. Give a number.")
    also = choices.ticked(session, "study-also", PUBLIC_SETS) if name == "reasoning" else ()
    methods = choices.ticked(session, "study-method", all_methods())
    given = choices.rules(session), choices.method_settings(session), tuple(also), tuple(methods)
    return StudyChoice(name, atlas, session.model, limit, seeds, "", *given, choices.marking(session))


def study_cap(session: Session) -> int:
    return whole_number(choices.field(session, "study-cap"), "The cap", 0, 1_000_000)


@lru_cache(maxsize=16)
def _public_vectors(name: str) -> Vectors:
    """Public sets are the same for everyone, so a class embeds each once."""
    return embed(public_set(name).questions)


def _public_atlas(name: str, k: int, seed: int) -> Atlas:
    return build_atlas(public_set(name), _public_vectors(name), k, seed)
