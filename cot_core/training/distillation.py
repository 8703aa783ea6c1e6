"""Fine-tune-CoT (Ho et al., 2022): a small model learns a teacher's right chains, beside one that learns answers.

The students train on the lab's own prompts: the first answers under Zero-Shot-CoT, and the second under Zero-Shot.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from cot_core import paths
from cot_core.answers.grading import is_right
from cot_core.errors import InputError, ModelError
from cot_core.loading import heavy_imports, return_memory
from cot_core.models.catalog import open_model
from cot_core.models.hub import Report
from cot_core.models.protocol import Model
from cot_core.models.runner import Recipe, run
from cot_core.prompts.chain import Chain
from cot_core.prompts.prompt import THINK, Prompt, answer_prompt, direct_prompt
from cot_core.prompts.prompter import GREEDY, Draw, Prompter
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.statistics import Scores

STUDENT = "HuggingFaceTB/SmolLM2-360M"
_HELD_OUT, _MOST_HELD_OUT = 1 / 3, 0.4
_LOOP_CHARACTERS, _LOOP_TURNS = 40, 3
_CLOSING_ONE_IN = 4  # the second call only copies the answer, which few examples teach


@dataclass(frozen=True)
class Student:
    folder: Path
    method: str
    scores: Scores


@dataclass(frozen=True)
class Distillation:
    """The scores are on the held-out questions. `untuned` is the student before any training, under Zero-Shot-CoT."""

    students: dict[str, Student]
    trained_on: int
    chains: int
    teacher: Scores
    untuned: Scores


def students_folder() -> Path:
    return paths.work("students")


def trained_students() -> list[str]:
    return sorted(str(config.parent) for config in students_folder().glob("*/*/config.json"))


def split(questions: Sequence[Question], seed: int) -> tuple[list[Question], list[Question]]:
    """Training and held-out questions. Those that differ only in their numbers and names stay on one side."""
    families: dict[str, list[Question]] = {}
    for question in {question.identity: question for question in questions if question.gold is not None}.values():
        pattern = re.sub(r"(?i)\b(?:s?he|him|his|hers?)\b|(?-i:\b[A-Z]\w*)|[\W\d]", "", question.text)
        families.setdefault(pattern, []).append(question)
    if len(families) < 5:  # a generated set is all one pattern
        families = {question.identity: [question] for family in families.values() for question in family}
    if len(families) < 5:
        raise InputError("Distilling needs at least 5 different questions with a gold answer.")
    total, training, held_out = sum(map(len, families.values())), list[Question](), list[Question]()
    for family in Random(seed).sample(list(families.values()), len(families)):
        fits = len(held_out) < _HELD_OUT * total and len(held_out) + len(family) <= _MOST_HELD_OUT * total
        (held_out if fits else training).extend(family)
    return training, held_out


def distill(
    questions: QuestionSet,
    teacher: Model,
    out: Path | None,
    *,
    student: str,
    samples: int,
    epochs: int,
    seed: int,
    max_tokens: int | None,
    report: Report,
) -> Distillation:
    """With one sample the teacher is greedy, as a recording is; with more it samples at 0.7."""
    if not (1 <= samples <= 64 and 1 <= epochs <= 1000):
        raise InputError("The samples must be from 1 to 64, and the epochs from 1 to 1,000.")
    if questions.has_images:
        raise InputError("The student is a language model, so it cannot learn from questions with pictures.")
    training, held_out = split(questions.questions, seed)
    draws = [GREEDY] if samples == 1 else [Draw(0.7, f"{seed} {number}") for number in range(samples)]
    asked = [question for question in training for _ in draws]
    recipes = [
        Prompter(teacher).zero_shot_chain(question.without_gold(), draw) for question in training for draw in draws
    ]
    chains = _all(recipes, "The teacher's chains", report)
    right = [
        (q, chain) for q, chain in zip(asked, chains, strict=True) if is_right(chain.answer, q) and not chain.error
    ]
    if not right:
        raise InputError(f"The teacher got no question right, so there is nothing to learn. {chains[0].error or ''}")
    lessons = {
        "fine-tune-cot": [pair for at, (q, chain) in enumerate(right) for pair in _steps(q, chain, at)],
        "answer-only": [(direct_prompt(question).text, f"{question.gold}.") for question in training],
    }
    signature = hashlib.sha256(json.dumps([lessons, student, epochs, seed]).encode()).hexdigest()
    out = out or students_folder() / f"{re.sub(r'[^A-Za-z0-9]+', '-', questions.name)}-{signature[:8]}"
    with heavy_imports():
        from cot_core.training.student import train_student

    methods = dict(zip(lessons, ("zero-shot-cot", "zero-shot"), strict=True))
    for name, pairs in lessons.items():
        train_student(student, pairs, out / name, signature, epochs, seed, report)
        return_memory()
    opened = partial(open_model, max_tokens=max_tokens)
    students = {
        name: Student(out / name, method, _examine(name, opened(str(out / name)), held_out, method, report))
        for name, method in methods.items()
    }
    taught = _examine(teacher.name, teacher, held_out, "zero-shot-cot", report)
    untuned = _examine("untuned", opened(student), held_out, "zero-shot-cot", report)
    return Distillation(students, len(training), len(right), taught, untuned)


def _steps(question: Question, chain: Chain, number: int) -> list[tuple[str, str]]:
    target = f"{' '.join(chain.rationale.removeprefix(THINK).split())} --> {chain.answer}"
    closing = [(answer_prompt(question, f"{THINK} {target}").text, f"{chain.answer}.")]
    return [(Prompt(question.wording, trigger=THINK).text, target), *([] if number % _CLOSING_ONE_IN else closing)]


def _examine(name: str, model: Model, questions: list[Question], method: str, report: Report) -> Scores:
    def answer(question: Question) -> Recipe[Chain]:
        if method == "zero-shot":
            return Prompter(model).ask(direct_prompt(question), question)
        return Prompter(model).zero_shot_chain(question)

    chains = _all([answer(question.without_gold()) for question in questions], f"Scoring {name}", report)
    if failed := next((chain.error for chain in chains if chain.error), None):
        raise ModelError(f"{model.name} cannot be scored, because a call failed. Run it again to continue. {failed}")
    marks = [bool(is_right(chain.answer, question)) for chain, question in zip(chains, questions, strict=True)]
    cut_off = [chain.lacks_tokens and not repeats_itself(chain.calls[0].reply.text) for chain in chains]
    return Scores(name, ((at, mark, cut_off[at] and not mark) for at, mark in enumerate(marks)))


def repeats_itself(reply: str) -> bool:
    """Whether it ends in a loop, as an untuned model's often does. More tokens would not bring it to an answer."""
    words = re.sub(r"\d+", "0", reply)  # the steps' numbers keep rising
    return words.count(words[-_LOOP_CHARACTERS:]) >= _LOOP_TURNS


def _all(recipes: list[Recipe[Chain]], title: str, report: Report) -> list[Chain]:
    for progress in run(recipes):
        report(progress.status or f"{title}: {len(progress.results)} of {len(recipes)}")
    return [progress.results[at] for at in range(len(recipes))]
