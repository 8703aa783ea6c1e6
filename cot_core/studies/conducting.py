"""Price a study, and run it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event as Flag

from cot_core.clustering.clusterer import Clusterer
from cot_core.errors import InputError, ModelError
from cot_core.models.allowance import Allowance
from cot_core.models.protocol import Event, Listener, Model, Origin, Reply, Request
from cot_core.models.runner import last
from cot_core.models.stored import StoredModel
from cot_core.runs.dry_run import DryRun
from cot_core.runs.execution import execute
from cot_core.runs.run import Run
from cot_core.studies import (
    batches,
    cluster_choice,
    error_clusters,
    faithfulness,
    main_table,
    misleading,
    similarity,
    wrong_demos,
)
from cot_core.studies.findings import Finding
from cot_core.studies.study import Study, StudySettings

_MODULES = (main_table, similarity, error_clusters, cluster_choice, wrong_demos, batches, misleading, faithfulness)
STUDIES: dict[str, Study] = {module.STUDY.name: module.STUDY for module in _MODULES}
DEFAULT_CAP = 1000


@dataclass(frozen=True)
class StudyProgress:
    calls: Counter[Origin]
    status: str | None
    finding: Finding | None


class Remembering:
    """A model that is asked nothing twice, from one run to the next, even with the cache off."""

    def __init__(self, model: Model) -> None:
        self.name, self.chats, self.budget = model.name, model.chats, model.budget
        self.is_local: bool = getattr(model, "is_local", False)
        self.replies: dict[Request, Reply] = {}
        self._model = model

    def fingerprint(self) -> str:
        return self._model.fingerprint()

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def keep(event: Event) -> None:
            if isinstance(event, Reply) and not event.error:
                self.replies[request] = event
            listen(event)

        if known := self.replies.get(request):
            listen(known)
        else:
            self._model.submit(request, keep, cancelled)

    @property
    def calls(self) -> Counter[Origin]:
        return Counter(reply.origin for reply in list(self.replies.values()))


def count_calls(study: Study, settings: StudySettings, model: StoredModel, stop: Flag | None = None) -> tuple[int, int]:
    """How many calls it needs, and how many of them are new: an estimate, since later prompts depend on replies."""
    calls = last(run_study(study, settings, DryRun(model, knows=settings.atlas.questions), stop)).calls
    return calls.total(), calls["live"]


def conduct(
    study: Study, settings: StudySettings, model: StoredModel, cap: int = DEFAULT_CAP, stop: Flag | None = None
) -> Iterator[StudyProgress]:
    """`cap` bounds the calls that are not stored yet."""
    if cap < 0:
        raise InputError("The cap on calls cannot be negative.")
    refusal = f"The cap of {cap:,} new calls is reached. Unless the cache is off, running it again goes on from here."
    return run_study(study, settings, model.within(Allowance(cap, refusal)), stop)


def run_study(study: Study, settings: StudySettings, model: Model, stop: Flag | None = None) -> Iterator[StudyProgress]:
    if settings.model.is_recording and not study.from_recording:
        raise InputError("This study needs a live model: the recordings hold no prompt with demonstrations.")
    stages, asked, failures = study.conduct(settings), Remembering(model), list[str]()
    clusterer = Clusterer(settings.atlas.encoder, [settings.atlas, *settings.others])
    try:
        spec = next(stages)
        while True:
            for progress in execute(Run(spec), lambda _: asked, clusterer, stop):
                yield StudyProgress(asked.calls, progress.status, None)
            if stop and stop.is_set():
                return
            failed = [answer.error for _, _, answer in progress.run.results if answer.error]
            if progress.outages or 2 * len(failed) > progress.to_do:
                cause = progress.outages[0] if progress.outages else failed[0]
                raise ModelError(f"{len(failed)} of {progress.to_do} answers failed, so there is no result. {cause}")
            failures += failed
            spec = stages.send(progress.run)
    except StopIteration as finished:
        yield StudyProgress(asked.calls, None, replace(finished.value, failures=tuple(Counter(failures).items())))
