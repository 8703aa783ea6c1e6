"""Keep the names that came with someone's work out of a lesson that is made from it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from cot_core.lessons.lesson import Material
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.questions.question import QuestionSet
from cot_core.questions.samples import SAMPLES
from cot_core.store.work import Dataset

_NAMELESS = "The lesson's questions"


def is_the_labs_own(questions: QuestionSet) -> bool:
    return questions.name in (*SAMPLES.values(), *(benchmark.title for benchmark in BENCHMARKS.values()))


def anonymous(material: Material, title: str) -> Material:
    """A run takes the lesson's title, and no file's name is kept. A hand-in's runs and files often bear a student's."""
    run, workspace = material.run, material.workspace
    if run:
        pool = run.spec.pool and _nameless(run.spec.pool)
        run = replace(run, name=title, spec=replace(run.spec, questions=_nameless(run.spec.questions), pool=pool))
    if workspace:
        workspace = replace(
            workspace,
            dataset=_nameless_set(workspace.dataset),
            atlas=replace(workspace.atlas, question_set=_nameless(workspace.atlas.question_set)),
            pool=workspace.pool and _nameless_set(workspace.pool),
            test=workspace.test and _nameless(workspace.test),
        )
    return replace(material, run=run, workspace=workspace)


def without_names(label: str, names: Iterable[str]) -> str:
    """For a label that a student typed, such as "Ann's prompt"."""
    parts = {part for name in names for part in (name, *name.split()) if len(part) > 2 or not part.isascii()}
    spelled = "|".join(map(re.escape, sorted(parts, key=len, reverse=True)))
    return (
        re.sub(rf"(?i)(?<![a-z])(?:(?:{spelled})[ _.-]?)*(?:{spelled})(?![a-z])", "A student", label)
        if parts
        else label
    )


def _nameless(questions: QuestionSet) -> QuestionSet:
    return questions if is_the_labs_own(questions) else QuestionSet(_NAMELESS, questions.questions)


def _nameless_set(dataset: Dataset) -> Dataset:
    return replace(dataset, questions=_nameless(dataset.questions))
