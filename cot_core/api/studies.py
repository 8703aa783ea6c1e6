"""Run a study, and write a run or a study to a file. `cot_core` exports these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cot_core.api.runs import carry_on, spec_and_opener
from cot_core.arguments import check_arguments
from cot_core.clustering.atlas import DEFAULT_K, DEFAULT_SEED, Atlas, build_atlas, check_settings
from cot_core.clustering.embedding import Encoder, embed, encoder_for
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import ModelSpec
from cot_core.models.hub import Report
from cot_core.models.stored import StoredModel
from cot_core.questions.benchmarks import BENCHMARKS, load_benchmark
from cot_core.questions.given import Questions, as_set
from cot_core.questions.question import QuestionSet
from cot_core.questions.samples import load_sample
from cot_core.runs.marking import Marking
from cot_core.runs.results import Comparison
from cot_core.runs.run import Run
from cot_core.store.exports import as_csv, as_workbook, scores_as_csv
from cot_core.store.runs import RunStore
from cot_core.store.score_files import as_latex, as_svg
from cot_core.studies.conducting import STUDIES, capped_at, conduct
from cot_core.studies.result import ConductedStudy
from cot_core.studies.study import Study, StudySettings
from cot_core.writing import write_whole

ENDINGS = (".csv", ".xlsx", ".tex", ".svg")
Rows = Literal["answers", "scores"]


@check_arguments
def study(
    name: str,
    questions: Questions,
    model: ModelSpec | StoredModel | None = None,
    *,
    limit: int | None = None,
    seeds: int = 1,
    k: int = DEFAULT_K,
    seed: int = DEFAULT_SEED,
    methods: Sequence[str] = (),
    also: str | Sequence[str | QuestionSet] = (),
    encoder: Encoder = "auto",
    rules: Rules | None = None,
    settings: MethodSettings | None = None,
    marking: Marking | None = None,
    max_calls: int | None = None,
    keys: Mapping[str, str] | None = None,
    cache: bool = True,
    report: Report = lambda _: None,
) -> ConductedStudy:
    """Run a study on `limit` questions, or on all. Its runs are stored, and the same call continues after a stop.

    `methods` and `also` are for "reasoning". `also` names more samples or benchmarks, or is "all" for the ten.
    """
    if name not in STUDIES:
        raise InputError(f"There is no study “{name}”. The studies are: {', '.join(STUDIES)}.")
    questions = as_set(questions)
    named, by_spec = spec_and_opener(model, keys, cache, questions)
    setup = settings_for(STUDIES[name], questions, named, k, seed, encoder, methods, also, report)
    given = {"settings": settings or MethodSettings(), "marking": marking or Marking()}
    setup = replace(setup, rules=rules, limit=limit, seeds=seeds, **given)  # type: ignore[arg-type]
    allowances = [] if max_calls is None else [capped_at(max_calls)]
    return conducted(STUDIES[name], setup, lambda spec: by_spec(spec).within(*allowances), report)


def settings_for(
    chosen: Study,
    questions: QuestionSet,
    model: ModelSpec,
    k: int,
    seed: int,
    encoder: Encoder,
    methods: Sequence[str],
    also: str | Sequence[str | QuestionSet],
    report: Report,
) -> StudySettings:
    """This downloads and embeds the sets."""

    def atlas_of(questions: QuestionSet) -> Atlas:
        return build_atlas(questions, embed(questions.questions, report, encoder), k, seed, encoder)

    check_settings(k, seed)
    encoder, more = encoder_for(encoder, questions.questions), list[str | QuestionSet]()
    for each in also.split(",") if isinstance(also, str) else also:
        each = each.strip().lower() if isinstance(each, str) else each
        more += BENCHMARKS if each == "all" else filter(None, [each])
    if (more or methods) and chosen.name != "reasoning":
        raise InputError("More sets (also) and other methods are for the study “reasoning”.")
    if model.is_recording:
        return StudySettings(atlas_of(questions), model, benchmarks=[each for each in more if isinstance(each, str)])
    sets = (each if isinstance(each, QuestionSet) else public_set(each) for each in more)
    others = {each.signature: each for each in sets if each.signature != questions.signature}
    if len({questions.name, *(each.name for each in others.values())}) <= len(others):
        raise InputError("Two of the sets have the same name. Give each a name of its own.")
    return StudySettings(atlas_of(questions), model, others=list(map(atlas_of, others.values())), methods=methods)


def public_set(name: str) -> QuestionSet:
    return load_benchmark(name) if name in BENCHMARKS else load_sample(name)


def conducted(
    chosen: Study,
    setup: StudySettings,
    open_model: Callable[[ModelSpec], StoredModel],
    report: Report,
    own_server: str = "",
    announce: Callable[[Run], None] = lambda _: None,
) -> ConductedStudy:
    """It goes on with the last stored study of this name, if that is the same and is not finished."""
    store, calls = RunStore(), list[int]()

    def carry_out(run: Run) -> Run:
        store.add_or_update(run := replace(run, own_server=own_server))
        announce(run)
        done = carry_on(run, open_model, report, setup.clusterer_for(run))
        calls.append(done.calls["live"])
        return done

    earlier = [store.open(run.id) for run in next(iter(store.studies(chosen.name)), ())]
    return ConductedStudy(tuple(conduct(chosen, setup, carry_out, earlier)), sum(calls))


@check_arguments
def export(result: Run | ConductedStudy | Comparison, path: str | Path, *, rows: Rows | None = None) -> None:
    """Write scores as LaTeX (.tex) or as a chart (.svg), or answers as .xlsx.

    A .csv has the `rows` that are asked for: by default a run's answers, and a study's scores.
    """
    check_ending(path := Path(path))
    if rows not in (None, "answers", "scores"):
        raise InputError(f"The rows must be “answers” or “scores”, not “{rows}”.")
    ending, rows = path.suffix.lower(), rows or ("answers" if isinstance(result, Run) else "scores")
    if ending == ".xlsx" or (ending, rows) == (".csv", "answers"):
        if isinstance(result, Comparison):
            raise InputError("A comparison's answers are in its to_dataframe(). Use cot_core.run for this export.")
        runs = (result,) if isinstance(result, Run) else result.runs
        return write_whole(path, (as_csv if ending == ".csv" else as_workbook)(*runs))
    if not result.scores:
        raise InputError("There are no scores to write yet.")
    return write_whole(path, {".csv": scores_as_csv, ".tex": as_latex, ".svg": as_svg}[ending](result.scores))


def check_ending(path: Path, *more: str) -> None:
    *others, last = endings = (*ENDINGS, *more)
    if path.suffix.lower() not in endings:
        raise InputError(f"The file's name must end in {', '.join(others)} or {last}.")
