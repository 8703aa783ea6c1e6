"""CoT Lab as a library. The names below are its public interface; the modules are not."""

from cot_core.answers.grading import score
from cot_core.api.chains import trace, write_on
from cot_core.api.pictures import see
from cot_core.api.prompts import find_best_prompt, load_prompt, save_prompt
from cot_core.api.runs import build_demos, compare, generate, list_runs, open_run, resume, run
from cot_core.api.studies import export, study
from cot_core.chains.steps import check
from cot_core.demos.rules import Rules
from cot_core.errors import InputError, LabError, ModelError
from cot_core.methods.own import method
from cot_core.methods.plugins import load_plugins
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import ModelSpec, open_model
from cot_core.prompts.prompt import PromptStyle
from cot_core.questions.benchmarks import load_benchmark
from cot_core.questions.columns import Columns
from cot_core.questions.files import read_questions
from cot_core.questions.labels import with_instruction, with_labels
from cot_core.questions.question import Question, QuestionSet
from cot_core.questions.samples import load_sample
from cot_core.questions.split import split_questions
from cot_core.runs.marking import Marking
from cot_core.runs.run import side_by_side
from cot_core.runs.spec import DemoSettings, RunSpec, Variant
from cot_core.runs.spec_file import read_spec
from cot_core.runs.template import template_of
from cot_core.store.experiment_file import open_experiment

__all__ = [
    "Columns",
    "DemoSettings",
    "InputError",
    "LabError",
    "Marking",
    "MethodSettings",
    "ModelError",
    "ModelSpec",
    "PromptStyle",
    "Question",
    "QuestionSet",
    "Rules",
    "RunSpec",
    "Variant",
    "build_demos",
    "check",
    "compare",
    "export",
    "find_best_prompt",
    "generate",
    "list_runs",
    "load_benchmark",
    "load_plugins",
    "load_prompt",
    "load_sample",
    "method",
    "open_experiment",
    "open_model",
    "open_run",
    "read_questions",
    "read_spec",
    "resume",
    "run",
    "save_prompt",
    "score",
    "see",
    "side_by_side",
    "split_questions",
    "study",
    "template_of",
    "trace",
    "with_instruction",
    "with_labels",
    "write_on",
]
