"""The list of studies, and the way from one's settings to its runs and its finding."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from threading import Event as Flag

from cot_core.clustering.projection import pca_layout
from cot_core.errors import InputError
from cot_core.models.allowance import Allowance
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Origin
from cot_core.models.recorded import PREFIX
from cot_core.models.stored import StoredModel
from cot_core.runs.dry_run import DryRun, rehearsed
from cot_core.runs.replay import logged_run
from cot_core.runs.run import Run, StudyPart, new_id
from cot_core.runs.spec import RunSpec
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
from cot_core.studies.findings import Finding, NoResult
from cot_core.studies.study import Study, StudySettings

_MODULES = (main_table, similarity, error_clusters, cluster_choice, wrong_demos, batches, misleading, faithfulness)
STUDIES: dict[str, Study] = {module.STUDY.name: module.STUDY for module in _MODULES}
DEFAULT_CAP = 1000


def conduct(
    study: Study, settings: StudySettings, carry_out: Callable[[Run], Run], earlier: Sequence[Run] = ()
) -> list[Run]:
    """Hand each of the study's runs to `carry_out`, which executes it. One that is stopped, or mostly fails, ends it.

    If the `earlier` runs are the unfinished start of this same study, it goes on with them.
    """
    if settings.model.is_recording and not study.from_recording:
        raise InputError("This study needs a live model: the recordings hold no prompt with demonstrations.")
    planned = study.specs(settings, earlier)
    is_same = [run.spec for run in earlier] == planned[: len(earlier)]
    is_over = len(earlier) == len(planned) and all(run.state == "finished" for run in earlier)
    runs = list(earlier) if is_same and (settings.model.is_recording or not is_over) else []
    part, at = runs[0].study if runs else _new_part(study, settings), 0
    while at < len(planned := study.specs(settings, runs)):
        if at == len(runs):
            spec = planned[at]
            # GPT-3's logs have prompts of their own, so the table takes their answers as they are.
            is_logged = study is main_table.STUDY and settings.model.is_recording
            logged = logged_run(spec.variants[0].model.name.removeprefix(PREFIX)).answers if is_logged else {}
            runs.append(carry_out(Run(spec, run_name(study, spec), study=part, answers=logged)))
        elif runs[at].state != "finished" or runs[at].spec != planned[at]:
            kept = [result for result in runs[at].results if result[1] in planned[at].asked]
            runs[at] = carry_out(replace(runs[at], spec=planned[at], answers={}).with_results(kept))
        answered, failed, _ = runs[at].counts
        if runs[at].state == "unfinished" or failed > answered:
            break
        at += study.specs(settings, runs)[at] == runs[at].spec  # or it needs more questions
    return runs


def finding_of(runs: Sequence[Run]) -> Finding:
    """Of the runs of one study."""
    assert runs[0].study
    try:
        return STUDIES[runs[0].study.name].finding(runs)
    except NoResult as lack:
        return Finding(str(lack))


def failures_in(runs: Sequence[Run]) -> Counter[str]:
    return sum((run.comparison.failures() for run in runs), Counter())


def studies_among(runs: Iterable[Run]) -> list[tuple[Run, ...]]:
    """Each study's runs together."""
    found: dict[str, list[Run]] = {}
    for run in runs:
        if run.study:
            found.setdefault(run.study.id, []).append(run)
    return [tuple(sorted(own, key=lambda run: run.created)) for own in found.values()]


def run_name(study: Study, spec: RunSpec) -> str:
    return f"Study: {study.title} · {spec.questions.name} · {spec.variants[0].model.title}"


def count_calls(
    study: Study, settings: StudySettings, open_model: Callable[[ModelSpec], StoredModel], stop: Flag | None = None
) -> tuple[int, int]:
    """How many calls it needs, and how many of them are new: an estimate, since later prompts depend on replies."""
    calls, stand_in = Counter[Origin](), cache(lambda model: DryRun(open_model(model), settings.atlas.questions))

    def rehearse(run: Run) -> Run:
        done = rehearsed(run, stand_in, settings.clusterer_for(run), stop)
        calls.update(done.calls)
        return done

    runs = conduct(study, settings, rehearse)
    scale = 1.0
    if runs[-1].state == "unfinished":  # too large to count to its end, so the later ones are taken to be like it
        sizes = [len(spec.asked) * len(spec.variants) for spec in study.specs(settings, runs[:-1])]
        scale = sum(sizes) / sum(sizes[: len(runs)])
    return round(scale * calls.total()), round(scale * calls["live"])


def capped_at(cap: int) -> Allowance:
    if cap < 0:
        raise InputError("The cap on calls cannot be negative.")
    return Allowance(cap, f"The cap of {cap:,} new calls is reached. Run the study again to continue.")


def _new_part(study: Study, settings: StudySettings) -> StudyPart:
    has_map = study is error_clusters.STUDY
    return StudyPart(study.name, new_id(), (settings.layout or pca_layout(settings.atlas.vectors)) if has_map else None)
