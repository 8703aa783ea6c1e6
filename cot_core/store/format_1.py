"""Read format 1 of .cotlab, which held one set, its last comparison, and the questions that were asked singly.

Its JSON lists each value once, as a name and fields, and later values point to earlier ones.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from cot_core.clustering.atlas import Atlas
from cot_core.clustering.projection import Layout
from cot_core.demos.auto_cot import Selection
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import ModelSpec
from cot_core.prompts.prompt import Prompt
from cot_core.questions.question import QuestionSet
from cot_core.runs.results import Row
from cot_core.runs.run import Run, RunKind, new_id
from cot_core.runs.spec import DemoSettings, RunSpec, Variant
from cot_core.store.codec import MOST_EXPANDED, validated
from cot_core.store.experiment import Experiment
from cot_core.store.old_findings import StudyResult, runs_among
from cot_core.store.records import RECORDS
from cot_core.store.soundness import as_saved
from cot_core.store.work import Cards, Dataset, Work, Workspace


@dataclass(frozen=True)
class _Conditions:
    model: str
    base_url: str
    max_tokens: int | None
    shuffle: bool
    rules: Rules
    settings: MethodSettings
    selections: tuple[Selection, ...] | None


_UNCHANGED = """Question QuestionSet Cluster Rules MethodSettings Request Reply Call Chain Demo Rejection Selection
    Solution Answer Votes SubQuestions Program Arrival Corpus Training Ballot Pair Passage Finding Chart Point Case"""
_KINDS = {record.name: record.kind for record in RECORDS if record.name in _UNCHANGED.split()}
_KINDS |= {"Row": Row, "Conditions": _Conditions, "Studied": StudyResult}
_GONE = ("Map", "Work", "Comparison")  # their fields are checked as they go into today's records


def read(document: Mapping[str, Any], archive: zipfile.ZipFile) -> Experiment:
    plan, work = _parts(document)
    questions: QuestionSet = plan.question_set
    has_vectors = "vectors.npy" in archive.namelist()
    vectors = np.load(io.BytesIO(archive.read("vectors.npy"))) if has_vectors else np.zeros((len(questions), 0))
    vectors = vectors.astype(np.float32)
    clustering = {name: getattr(plan, name) for name in ("question_set", "clusters", "k", "seed", "encoder")}
    atlas = _made(Atlas, vectors=vectors, **clustering)
    layout = _made(Layout, points=np.array(plan.points, dtype=np.float32), method=plan.projection)
    runs, compared = [], work.comparison.rows if work.comparison else ()
    if work.comparison:
        used: _Conditions = work.conditions
        spec = _spec(atlas, questions, None, work.comparison.methods, used)
        spec = replace(spec, limit=work.comparison.asked, shuffle=used.shuffle)
        if not {row.position for row in compared} <= set(spec.positions.values()):
            raise ValueError
        keys = {at: key for key, at in spec.positions.items()}
        runs.append(_run(spec, questions.name, "comparison", atlas, {keys[row.position]: row for row in compared}))
    in_comparison = {id(row) for row in compared}
    for row in (row for row in work.answered if id(row) not in in_comparison):
        model = next(iter(row.answers.values())).calls[0].reply.model
        used = _Conditions(model, "", None, False, work.rules, work.method_settings, work.selections)
        spec = _spec(atlas, QuestionSet(questions.name, (row.question,)), questions, tuple(row.answers), used)
        runs.append(_run(spec, row.question.wording, "question", atlas, {row.question.id: row}))
    workspace = _made(
        Workspace,
        dataset=Dataset(questions, vectors),
        atlas=atlas,
        layout=layout,
        selected=next((row.position for row in work.answered if row.position is not None), 0),
        cards=None if work.selections is None else _cards(work),
        run=runs[0].id if work.comparison else None,
    )
    runs += map(as_saved, runs_among([(workspace, tuple(work.studies))], new_id()))
    written = {questions.answer_type: work.method_settings.written} if work.method_settings.written else {}
    whole = Work((workspace,), written=written)
    return _made(Experiment, work=whole, runs=runs, rules=work.rules, method_settings=work.method_settings)


def _parts(document: Mapping[str, Any]) -> list[Any]:
    values: list[Any] = []
    sizes: list[int] = []

    def rich(cell: Any) -> Any:
        sizes[-1] += len(cell) if isinstance(cell, str) else 8
        if isinstance(cell, list):
            return list(map(rich, cell))
        if isinstance(cell, dict) and "map" in cell:
            return {key: rich(item) for key, item in cell["map"].items()}
        if isinstance(cell, dict):
            sizes[-1] += sizes[cell["value"]]
            return values[cell["value"]]
        return cell

    for name, cells in document["values"]:
        sizes.append(0)
        given = {field: rich(cell) for field, cell in cells.items()}
        if sizes[-1] > MOST_EXPANDED:
            raise InputError("It holds more text than the lab can show.")
        if name == "Call":  # its prompt was kept as text, which ended in the answer trigger if it had one
            last_line = given["request"].prompt.rpartition("\n")[2]
            given["prompt"] = Prompt(answer_trigger=last_line if last_line.endswith(" is") else "")
        values.append(SimpleNamespace(**given) if name in _GONE else _made(_KINDS[name], **given))
    return rich(document["parts"])


def _made(kind: type, /, **given: Any) -> Any:
    return as_saved(validated(kind, given))


def _spec(
    atlas: Atlas, questions: QuestionSet, pool: QuestionSet | None, methods: Sequence[str], used: _Conditions
) -> RunSpec:
    model = ModelSpec(used.model, used.base_url, used.max_tokens)
    demos = DemoSettings(atlas.k, atlas.seed, None, used.rules, used.selections)
    variants = [Variant(name, name, model, settings=used.settings, demonstrations=demos) for name in methods]
    return RunSpec(questions, pool, variants, seed=atlas.seed, encoder=atlas.encoder)


def _run(spec: RunSpec, name: str, kind: RunKind, atlas: Atlas, rows: Mapping[str, Row]) -> Run:
    answers = {variant.name: {key: row.answers[variant.name] for key, row in rows.items()} for variant in spec.variants}
    clusters = {key: row.cluster for key, row in rows.items() if row.cluster is not None}
    return as_saved(Run(spec, name, kind, clusters=clusters, cluster_names=atlas.names, answers=answers))


def _cards(work: SimpleNamespace) -> Cards:
    chains = (selection.demo.chain for selection in work.built if selection.demo)
    name = next((chain.calls[0].reply.model for chain in chains if chain), None)
    used = work.conditions
    author = ModelSpec(name, used.base_url if used and used.model == name else "") if name else None
    return _made(Cards, selections=work.selections, built=work.built, authors=(author,) * len(work.built))
