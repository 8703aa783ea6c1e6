"""The stored form of every value, in lab.sqlite, in packs and in .cotlab from format 2 on.

A record is `{"Name": [values]}`, in the order that is listed here. The list is the format: a class can
change without changing it. A field may be added at a record's end if it has a default; anything else needs
a migration. A field that begins with "-" is retired: it is written as null, and the decoder sets aside what an old
record has there. A `shared` record is kept once, under its digest, and others point to it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cot_core.chains.inspection import Inspection
from cot_core.chains.trace import Branch, Trace
from cot_core.clustering.atlas import Atlas, Cluster
from cot_core.clustering.projection import Layout
from cot_core.demos.auto_cot import Rejection, Selection
from cot_core.demos.demo import Demo
from cot_core.demos.rules import Rules
from cot_core.methods.method import Solution
from cot_core.methods.settings import MethodSettings
from cot_core.methods.views import (
    Arrival,
    Ballot,
    Clusters,
    Corpus,
    Pair,
    Passage,
    Program,
    Returned,
    Rewrite,
    Stages,
    SubQuestions,
    Training,
    Verification,
    Vetting,
    Votes,
)
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Attention, FusionDetails, Reply, Request
from cot_core.optimize.saved_prompt import SavedPrompt
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Exemplar, Prompt, PromptStyle
from cot_core.questions.columns import Columns
from cot_core.questions.question import Image, Question, QuestionSet
from cot_core.runs.marking import Marking
from cot_core.runs.results import Answer
from cot_core.runs.run import Run, SearchPart, StudyPart
from cot_core.runs.spec import DemoSettings, RunSpec, Variant
from cot_core.store import old_pictures
from cot_core.store.experiment import Experiment
from cot_core.store.old_findings import Case, Chart, Finding, Point, StudyResult
from cot_core.store.pack import Pack
from cot_core.store.work import Cards, Column, Dataset, Upload, Work, Workspace


@dataclass(frozen=True)
class Record:
    """How one class is stored.

    fields: the stored fields, in their order. One that begins with `-` is retired: only older releases filled it.
    shared: whether a value is kept once, under its digest.
    upgrade: turns the fields as they were read into those of today's class.
    pack, unpack: change a value before it is written, and after it is read.
    """

    name: str
    kind: type
    fields: str
    shared: bool | Callable[[Any], bool] = False
    upgrade: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    pack: Callable[[Any], Any] | None = None
    unpack: Callable[[Any], Any] | None = None


def _without_text(call: Call) -> Call:
    """A prompt's text is long, and its parts are shared."""
    return replace(call, request=replace(call.request, prompt="")) if call.request.prompt == call.prompt.text else call


def _with_text(call: Call) -> Call:
    if not call.request.prompt:  # the request is new, and nothing has seen it yet
        object.__setattr__(call.request, "prompt", call.prompt.text)
    return call


RECORDS = (
    Record(
        "Question", Question, "id text answer_type choices gold rationale aliases context images labels instruction"
    ),
    Record("Image", Image, "data caption option", shared=True),
    Record("QuestionSet", QuestionSet, "name questions warnings", shared=True),
    Record("Columns", Columns, "question gold choices rationale context id aliases"),
    Record("Model", ModelSpec, "name base_url max_tokens"),
    Record("Request", Request, "prompt max_tokens stop raw temperature sample turns logprobs start options"),
    Record(
        "Reply",
        Reply,
        "text finish model prompt_tokens output_tokens seconds origin error logprobs engine refused chances fusion",
    ),
    Record("PromptStyle", PromptStyle, "trigger system format pictures"),
    Record("Exemplar", Exemplar, "question reply", shared=True),
    Record(
        "Prompt", Prompt, "question exemplars trigger rationale answer_trigger instructions system images asked task"
    ),
    Record("Call", Call, "request reply prompt", pack=_without_text, unpack=_with_text),
    Record("Chain", Chain, "calls answer trigger clarified"),
    Record("Cluster", Cluster, "members keywords"),
    Record("Atlas", Atlas, "question_set vectors clusters k seed encoder", shared=True),
    Record("Layout", Layout, "points method", shared=True),
    Record("Demo", Demo, "question rationale answer position source chain", shared=True),
    Record("Rejection", Rejection, "position faults demo"),
    Record("Selection", Selection, "cluster demo rejected overruled", shared=True),
    Record("Rules", Rules, "max_words max_lines full_stop answer_near_end max_tries"),
    Record(
        "MethodSettings",
        MethodSettings,
        "samples temperature base batch_size passages policy_questions policy_epochs written pool_questions",
    ),
    Record("Ballot", Ballot, "answer text steps counted"),
    Record("Votes", Votes, "ballots base"),
    Record("SubQuestions", SubQuestions, "solved"),
    Record("Program", Program, "code value error"),
    Record("Arrival", Arrival, "batch earlier"),
    Record("Pair", Pair, "question answer explanation"),
    Record("Passage", Passage, "topic entity text pairs"),
    Record("Corpus", Corpus, "passages", shared=True),
    Record("Training", Training, "curve questions candidates chances"),
    Record("Rewrite", Rewrite, "results planted"),
    Record("Vetting", Vetting, "rejected", shared=True),
    Record("Verification", Verification, "rounds unverified", shared=True),
    Record("Returned", Returned, "text"),
    Record("Clusters", Clusters, "labels"),
    Record("Stages", Stages, "probabilities after_rationale direct repairs"),
    Record("Solution", Solution, "chain demos view output preparation judging", upgrade=old_pictures.solution_fields),
    Record("Marking", Marking, "tolerance judge"),
    Record("Answer", Answer, "question solution overruled marking"),
    Record("DemoSettings", DemoSettings, "k seed author rules selections examples"),
    Record(
        "Variant",
        Variant,
        "name method model prompt settings demonstrations -engine is_own",
        upgrade=old_pictures.variant_fields,
    ),
    Record(
        "RunSpec",
        RunSpec,
        "questions pool variants limit shuffle seed encoder -illustrations marking",
        upgrade=old_pictures.spec_fields,
    ),
    Record(
        "Run",
        Run,
        "spec name kind id created clusters cluster_names imported answers own_server retyped study search",
        shared=lambda run: run.kind == "picture",
        unpack=old_pictures.with_pictures,
    ),
    Record("StudyPart", StudyPart, "name id layout"),
    Record("SearchPart", SearchPart, "id budget is_test"),
    Record("SavedPrompt", SavedPrompt, "variant form atlas replies marking right total"),
    Record("Case", Case, "answer score remark"),
    Record("Point", Point, "series x cases paper"),
    Record("Chart", Chart, "title measure points kind across levels"),
    Record("Finding", Finding, "sentence charts notes mapped failures details main", shared=True),
    Record("StudyResult", StudyResult, "study questions seeds finding places projection recording", shared=True),
    Record("Attention", Attention, "rows cropped"),
    Record("FusionDetails", FusionDetails, "prompt attention warning unaided"),
    Record("Upload", Upload, "name content headings columns answer_type header_row preview"),
    Record("Dataset", Dataset, "questions vectors upload sample", shared=True),
    Record("Cards", Cards, "selections built authors", shared=True),
    Record(
        "Workspace",
        Workspace,
        "dataset atlas layout pool test test_clusters selected cards -studies run test_size",
        shared=True,
    ),
    Record("Column", Column, "name method model prompt k author"),
    Record("Branch", Branch, "step change start chains", shared=True),
    Record("Trace", Trace, "question prompt style rationale answer early branches"),
    Record("Inspection", Inspection, "trace model origin", shared=True),
    Record("Work", Work, "workspaces pictures columns written fields predictions inspections"),
    Record("Pack", Pack, "name runs workspaces replies -pictures", upgrade=old_pictures.pack_fields),
    Record("Experiment", Experiment, "work runs rules method_settings against"),
    # Only older releases wrote these.
    Record("Caption", old_pictures.Caption, "text"),
    Record("Illustration", old_pictures.Illustration, "image context caption"),
    Record("Problem", old_pictures.Problem, "question choices context caption"),
    Record("Item", old_pictures.Item, "id asked answer solution"),
    Record("Rationale", old_pictures.Rationale, "text prompt cut_off seconds attention origin warning"),
    Record("Verdict", old_pictures.Verdict, "answer probabilities prompt seconds origin"),
    Record("Side", old_pictures.Side, "engine model text rationale verdict error"),
    Record("Picture", old_pictures.Picture, "id title image item asked sides", unpack=old_pictures.as_run),
)
