"""Carry out runs and studies, and keep every reply for a pack."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event as Flag
from typing import Any

import numpy as np

from cot_core.chains.inspection import Inspection
from cot_core.chains.trace import answer_early
from cot_core.clustering.atlas import Atlas
from cot_core.clustering.clusterer import Clusterer, nearest_clusters
from cot_core.clustering.embedding import ENCODERS, Encoder
from cot_core.clustering.projection import umap_layout
from cot_core.demos.auto_cot import select_all
from cot_core.errors import ModelError
from cot_core.models import runner
from cot_core.models.catalog import ModelSpec
from cot_core.models.hub import Report
from cot_core.models.protocol import Event, Listener, Reply, Request
from cot_core.models.stored import StoredModel
from cot_core.optimize.search import SearchSettings, search
from cot_core.prompts.prompt import PromptStyle
from cot_core.questions.samples import SAMPLES, load_sample
from cot_core.runs.execution import execute, pool_for
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec, Variant
from cot_core.store.pack import Pack
from cot_core.store.packs import open_pack, recorded_replies, save_pack
from cot_core.store.work import Cards, Dataset, Workspace
from cot_core.studies.conducting import STUDIES, conduct
from cot_core.studies.study import StudySettings


class _Taped:
    """A model whose replies are kept for the pack, by their requests' digests. A pack has one reply to each."""

    def __init__(self, model: StoredModel) -> None:
        self.replies: dict[str, Reply] = {}
        self._model = model.with_recording(self.replies)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def keep(event: Event) -> None:
            if isinstance(event, Reply) and not event.error:
                self.replies[request.digest()] = event
            listen(event)

        self._model.submit(request, keep, cancelled)


class Recorder:
    """The pack that is at `path` already lends its replies, clusters and maps, so only what is new costs time."""

    def __init__(
        self, path: Path, open_model: Callable[[ModelSpec], StoredModel], report: Report, *, reuse: bool = True
    ) -> None:
        self._path, self._open_model, self._report, self._reuse = path, open_model, report, reuse
        self._earlier = open_pack(path) if path.exists() else Pack("", (), ())
        self._models: dict[ModelSpec, _Taped] = {}
        self._runs: list[Run] = []
        self._workspaces: list[Workspace] = []
        self._clusterers = {encoder: _knowing(self._earlier, encoder, report) for encoder in ENCODERS}

    def model(self, spec: ModelSpec) -> Any:
        if spec not in self._models:
            model = self._open_model(spec)
            for replies in (recorded_replies(spec), *self._earlier.replies_of(spec)) if self._reuse else ():
                model = model.with_recording(replies)
            self._models[spec] = _Taped(model)
        return self._models[spec]

    def atlas(self, spec: RunSpec) -> Atlas:
        demos = spec.variants[0].demonstrations
        atlas = self._clusterers[spec.encoder].atlas(spec.demo_pool, demos.k, demos.seed)
        return replace(atlas, question_set=spec.demo_pool)

    def cards(self, spec: RunSpec) -> Cards | None:
        """Those of its first Auto-CoT that the Demos tab could have built."""
        atlas = self.atlas(spec)
        variant = next((variant for variant in spec.variants if _suits_cards(variant, atlas)), None)
        if not variant:
            return None
        for progress in select_all(*pool_for(variant, atlas, self.model)):
            self._report(progress.status or f"Demonstrations: {len(progress.results)} of {len(atlas.clusters)}")
        selections = tuple(progress.results[cluster] for cluster in sorted(progress.results))
        return Cards(selections, selections, (variant.author,) * len(selections))

    def carry_out(self, run: Run) -> Run:
        """Its replies go into the pack."""
        for progress in execute(run, self.model, self._clusterers[run.spec.encoder]):
            self._report(progress.status or f"{run.name}: {progress.done:,} of {progress.to_do:,} answers")
        _check(progress.run.comparison.failures())
        return progress.run

    def add(self, run: Run) -> Run:
        """The run goes into the pack, with its questions' map. Auto-CoT is tied to its cards, as in the page."""
        workspace = self._workspace(run)
        if cards := workspace.cards:
            variants = [_tied(variant, cards, workspace.atlas) for variant in run.spec.variants]
            run = replace(run, spec=replace(run.spec, variants=variants))
        self._keep(done := self.carry_out(run))
        if not any(other.key == workspace.key and cards in (None, other.cards) for other in self._workspaces):
            self._workspaces.append(workspace)
        return done

    def add_unmapped(self, run: Run) -> None:
        """A run that needs no map, such as one of a single picture."""
        self._runs.append(self.carry_out(run))

    def study(self, name: str, settings: StudySettings) -> None:
        """Its runs go into the pack. Add a run on the same questions first, for their map."""
        layout = next(each.layout for each in self._workspaces if each.atlas.clusters == settings.atlas.clusters)
        study_id = f"{self._path.stem}-{name}"
        for number, run in enumerate(conduct(STUDIES[name], replace(settings, layout=layout), self.carry_out), 1):
            assert run.study
            self._keep(replace(run, id=f"{study_id}-{number}", study=replace(run.study, id=study_id)))

    def search(self, settings: SearchSettings) -> None:
        """Its runs go into the pack."""
        search_id = f"{self._path.stem}-search"
        for number, run in enumerate(search(settings, self._open_model, lambda run, _: self.carry_out(run)), 1):
            assert run.search
            self._keep(replace(run, id=f"{search_id}-{number}", search=replace(run.search, id=search_id)))

    def trace(self, inspections: Iterable[Inspection], model: ModelSpec) -> None:
        """The answers after each step go into the pack."""
        for progress in runner.run([answer_early(each.trace, self.model(model)) for each in inspections]):
            self._report(progress.status or f"Answers after each step: {progress.calls.total():,} calls")

    def save(self) -> Pack:
        replies = tuple(
            (spec, dict(sorted(model.replies.items()))) for spec, model in self._models.items() if not spec.is_recording
        )
        pack = Pack(self._path.stem, tuple(self._runs), tuple(self._workspaces), replies)
        save_pack(pack, self._path)
        return pack

    def _keep(self, run: Run) -> None:
        """A run that has not changed keeps its date."""
        same = (old.created for old in self._earlier.runs if (old.id, old.counts) == (run.id, run.counts))
        self._runs.append(replace(run, created=next(same, run.created)))

    def _workspace(self, run: Run) -> Workspace:
        spec, atlas = run.spec, self.atlas(run.spec)
        vectors, test = self._clusterers[spec.encoder].vectors(spec.questions.questions), spec.pool and spec.questions
        points = np.concatenate([atlas.vectors, vectors]) if test else atlas.vectors
        sets = spec.encoder, spec.demo_pool.signature, spec.questions.signature
        known = [other.layout for other in (*self._workspaces, *self._earlier.workspaces) if other.key[2:] == sets]
        self._report(f"{run.name}: drawing the map")
        return Workspace(
            Dataset(spec.questions, vectors, sample=_sample_of(spec)),
            atlas,
            known[0] if known else umap_layout(points, atlas.seed),
            Dataset(spec.demo_pool, atlas.vectors) if test else None,
            test,
            tuple(nearest_clusters(atlas, vectors)) if test else (),
            cards=self.cards(spec),
            run=run.id,
        )


def record(recorder: Recorder, runs: Sequence[Run]) -> Pack:
    for run in runs:
        run.spec.check_methods()
    for run in runs:
        recorder.add(run)
    return recorder.save()


def _knowing(pack: Pack, encoder: Encoder, report: Report) -> Clusterer:
    """Another processor could round the vectors otherwise, and so choose other demonstrations."""
    workspaces = [workspace for workspace in pack.workspaces if workspace.atlas.encoder == encoder]
    clusterer = Clusterer(encoder, [workspace.atlas for workspace in workspaces], report)
    for workspace in workspaces:
        clusterer.learn(workspace.dataset.questions.questions, workspace.dataset.vectors)
    return clusterer


def _suits_cards(variant: Variant, atlas: Atlas) -> bool:
    demos = variant.demonstrations
    is_usual = (variant.method, variant.prompt, demos.selections) == ("auto", PromptStyle(), None)
    return is_usual and (demos.k, demos.seed) == (atlas.k, atlas.seed)


def _tied(variant: Variant, cards: Cards, atlas: Atlas) -> Variant:
    if not (_suits_cards(variant, atlas) and variant.author == cards.authors[0]):
        return variant
    return replace(variant, demonstrations=replace(variant.demonstrations, selections=cards.selections))


def _sample_of(spec: RunSpec) -> str:
    named = (name for name, title in SAMPLES.items() if title == spec.questions.name)
    return next((name for name in named if load_sample(name) == spec.questions), "")


def _check(failures: Mapping[str, int]) -> None:
    if failures:
        raise ModelError(
            f"No pack was written, because {sum(failures.values()):,} answers failed. {next(iter(failures))} "
            "Record it again to continue from the cache."
        )
