"""Record the paper's main table, one benchmark after the other."""

from collections.abc import Sequence
from pathlib import Path

from cot_core.clustering.clusterer import Clusterer
from cot_core.errors import InputError, ModelError
from cot_core.models.catalog import ModelSpec
from cot_core.models.hub import Report
from cot_core.questions.benchmarks import BENCHMARKS, load_benchmark
from cot_core.runs.execution import OpenModel, execute
from cot_core.runs.run import Run
from cot_core.runs.spec import DemoSettings, methods_spec
from cot_core.store.table_pack import SetMarks, TablePack, read_table_pack
from cot_core.studies.method_table import PAPER
from cot_core.writing import write_whole

METHODS, ASKED, _DEMOS = (*PAPER, "verified-retrieval"), 100, DemoSettings(k=4)


def record_table(
    path: Path,
    model: ModelSpec,
    open_model: OpenModel,
    asked: int,
    report: Report,
    names: Sequence[str] = (*BENCHMARKS,),
) -> TablePack:
    """The file is written after each set. After a stop, its sets stay, and the cache has the next one's replies."""
    new = TablePack(model=model.name, k=_DEMOS.k, seed=_DEMOS.seed, questions=asked)
    pack = read_table_pack(path) if path.exists() else new
    if pack.model_copy(update={"sets": {}}) != new:
        raise InputError(f"{path} holds a table with other settings. Delete it, or give another name with --to.")
    for questions in (load_benchmark(name) for name in names if BENCHMARKS[name].title not in pack.sets):
        begun = Run(methods_spec(questions, model, METHODS, asked, _DEMOS))
        for progress in execute(begun, open_model, Clusterer(begun.spec.encoder, report=report)):
            report(progress.status or f"{questions.name}: {progress.done:,} of {progress.to_do:,} answers")
        if failures := progress.run.comparison.failures():
            raise ModelError(f"{questions.name} is not complete. Run it again. {failures.most_common(1)[0][0]}")
        pack.sets[questions.name] = SetMarks.of(progress.run.comparison, progress.run.authors)
        write_whole(path, pack.model_dump_json(indent=1).encode())
    return pack
