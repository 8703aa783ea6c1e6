"""Read the form on which a run or a picture becomes a lesson. Nothing here changes a session."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

from cot_core import InputError
from cot_core.lessons.anonymity import anonymous, is_the_labs_own, without_names
from cot_core.lessons.course_file import new_name
from cot_core.lessons.lesson import MOST_OPTIONS, Lesson, Material
from cot_core.lessons.rewording import keys_for, successors
from cot_core.questions.question import LETTERS
from cot_core.runs.run import Run, new_id
from cot_core.store.codec import digest
from cot_core.store.experiment_file import to_hand_on
from cot_core.store.packs import find_packed
from cot_core.store.work import Workspace
from cot_ui.session.choices import field
from cot_ui.session.session import Session
from cot_ui.session.showing import in_focus, run_named

POLL = "No option is right: it is a poll"
_NO_WINNER = "There is no clear winner"
_TICKED_AT_FIRST = 6


@dataclass(frozen=True)
class LessonForm:
    """`values` are what its boxes hold, by the part that ends their field's name. `old` is a lesson that is changed."""

    prefix: str
    material: Material
    columns: Mapping[str, str]
    arms: Mapping[str, str]
    values: Mapping[str, str]
    old: Lesson | None

    @property
    def options(self) -> tuple[str, ...]:
        return _lines(self.values["options"])

    def lesson(self) -> Lesson:
        title, introduction, question, answer, explanation, example = (
            self.values[part].strip()
            for part in ("title", "introduction", "question", "answer", "explanation", "example")
        )
        if self.material.run and not self.arms:
            raise InputError("Tick at least one column to show.")
        position = self.options.index(answer) if answer in self.options else None
        name, material = (self.old.name, self.old.material) if self.old else (new_name(title), self._to_hand_on())
        texts, arms = (
            (title, introduction, question),
            {self._kept_names[name]: label for name, label in self.arms.items()},
        )
        made = Lesson(name, *texts, self.options, position, explanation, material, arms, example, changed=time.time())
        made = replace(
            made, material=anonymous(material, title), keys=keys_for(made.options, self.old) if self.old else ()
        )
        if position is None and answer != POLL:
            raise InputError("Choose the right option, or make it a poll.")
        return made

    @property
    def _kept_names(self) -> dict[str, str]:
        """A column that someone named is known by its label from now on, which has no student's name."""
        variants = self.material.run.spec.variants if self.material.run and not self.old else ()
        named = {variant.name for variant in variants if variant.name == variant.title}
        return {name: label if name in named else name for name, label in self.arms.items()}

    def _to_hand_on(self) -> Material:
        """Only the columns that it shows, and nothing of an upload but its questions."""
        run, workspace = self.material.run, self.material.workspace
        if not run:
            return self.material
        variants = [replace(run.spec.variant(name), name=kept) for name, kept in self._kept_names.items()]
        answers = {kept: run.answers_of(name) for name, kept in self._kept_names.items()}
        run = replace(run, spec=replace(run.spec, variants=variants), id=new_id(), answers=answers, study=None)
        if not run.counts[0]:
            raise InputError("The ticked columns have no answer yet.")
        return Material(run, workspace=workspace and to_hand_on(replace(workspace, run=None)))


def lesson_form(session: Session) -> LessonForm:
    """Each source has boxes of its own, so that turning to another loses no typing."""
    source = field(session, "lesson-source")
    (kind, _, key), prefix = source.partition(" "), f"draft:lesson-{digest(source.encode())[:8]}-"
    columns, arms = dict[str, str](), dict[str, str]()
    old = next((lesson for lesson in session.state.course.lessons if (kind, key) == ("lesson", lesson.name)), None)
    if old:
        material, arms, usual = old.material, dict(old.arms), _values_of(old)
    elif kind == "run" and (run := run_named(session, key)) and run.counts[0]:
        columns = _labels(session, run)
        ticks = (field(session, f"{prefix}column-{at}", "on" * (at < _TICKED_AT_FIRST)) for at in range(len(columns)))
        arms = {name: title for (name, title), tick in zip(columns.items(), ticks, strict=True) if tick}
        material = Material(run, workspace=_workspace_of(session, run))
        usual = _values_for_run(run, arms) | {"example": _example_in_sight(session, run)}
    elif picture := next((each for each in session.work.pictures if (kind, key) == ("picture", each.id)), None):
        material, usual = Material(picture), _values_for_picture(picture)
        arms = {variant.name: variant.title for variant in picture.spec.variants}
    else:
        raise InputError("There is no result here to make a lesson of. Run something first.")
    usual = {"introduction": "", "explanation": "", "answer": "", "example": "", **usual}
    values = {part: field(session, prefix + part, text) for part, text in usual.items()}
    if old and values["answer"] not in (POLL, *_lines(values["options"])):  # the right option has been reworded
        values["answer"] = successors(old.options, _lines(values["options"])).get(values["answer"], "")
    return LessonForm(prefix, material, columns, arms, values, old)


def _labels(session: Session, run: Run) -> dict[str, str]:
    """By the variants' names. No two are the same."""
    students = {work.name for work in session.classroom.records.hand_ins()} if session.classroom else set()
    if run.imported and ": " in run.name:  # a hand-in that was downloaded
        students.add(run.name.partition(": ")[0])
    labels: dict[str, str] = {}
    for variant in run.spec.variants:
        is_typed = variant.name != variant.method and not find_packed(run.id)
        label = without_names(variant.title, students) if is_typed else variant.title
        taken = {*labels.values(), *(other.name for other in run.spec.variants if other is not variant)}
        labels[variant.name] = next(
            each for n in count(1) if (each := f"{label} ({n})" if n > 1 else label) not in taken
        )
    return labels


def _values_of(lesson: Lesson) -> dict[str, str]:
    answer = POLL if lesson.answer is None else lesson.options[lesson.answer]
    texts = {part: getattr(lesson, part) for part in ("title", "introduction", "question", "explanation", "example")}
    return {**texts, "options": "\n".join(lesson.options), "answer": answer}


def _values_for_run(run: Run, arms: Mapping[str, str]) -> dict[str, str]:
    """The right option is the column that clearly beats each of the others."""
    clear = {
        (each.a, each.b) if each.value > 0 else (each.b, each.a)
        for each in run.comparison.differences()
        if each.is_clear
    }
    winners = (title for name, title in arms.items() if all((name, other) in clear for other in arms if other != name))
    subject = run.spec.questions.name if is_the_labs_own(run.spec.questions) else "these questions"
    return {
        "title": f"What works best on {subject}?",
        "question": "Which gets the most questions right?",
        "options": "\n".join([*list(arms.values())[: MOST_OPTIONS - 1], _NO_WINNER]),
        "answer": next(winners, _NO_WINNER),
    }


def _values_for_picture(picture: Run) -> dict[str, str]:
    if not picture.counts[0]:
        raise InputError("This picture has no answer yet. Run both stages first.")
    choices, given = picture.question.choices, next((each.answer for _, _, each in picture.results if each.answer), "")
    return {
        "answer": dict(zip(LETTERS, choices, strict=False)).get(given, ""),
        "title": "What will the model make of this picture?",
        "question": "What will the model answer?",
        "options": "\n".join(choices[:MOST_OPTIONS]),
    }


def _example_in_sight(session: Session, run: Run) -> str:
    key = focus[1] if (focus := in_focus(session)) and focus[0] is run else ""
    return run.spec.asked[key].id if key else ""


def _workspace_of(session: Session, run: Run) -> Workspace | None:
    if packed := find_packed(run.id):
        return packed[0].workspace_of(run)
    sets = run.spec.demo_pool.signature, run.spec.questions.signature
    return next((each for each in reversed(session.work.workspaces) if each.key[3:] == sets), None)


def _lines(text: str) -> tuple[str, ...]:
    return tuple(" ".join(line.split()) for line in text.splitlines() if line.strip())
