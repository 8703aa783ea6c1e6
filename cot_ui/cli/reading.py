"""The commands that only read files, and the readers that the others share."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import cot_core
from cot_core import InputError, QuestionSet
from cot_core.questions.build import build_set
from cot_core.questions.choices import read_options
from cot_core.questions.columns import recognise
from cot_core.questions.files import read_table, read_text
from cot_core.questions.labels import with_task
from cot_core.questions.records import json_values
from cot_core.questions.table import as_text
from cot_core.runs.spec_file import shipped_questions
from cot_ui.cli.terminal import Result, Terminal


def open_questions(arguments: Namespace, terminal: Terminal) -> QuestionSet:
    return with_task(
        _read(arguments, terminal), *(getattr(arguments, flag, None) for flag in ("instruction", "labels"))
    )


def _read(arguments: Namespace, terminal: Terminal) -> QuestionSet:
    if shipped := shipped_questions(arguments.file):
        return shipped
    table = read_table(Path(arguments.file), arguments.header_row, getattr(arguments, "split", None))
    named = {role: name for role in ("question", "gold") if (name := getattr(arguments, f"{role}_column"))}
    columns = recognise(table)[0] if named and table.columns else None
    if columns and named.get("gold", columns.gold) != columns.gold:
        named["aliases"] = None  # they were those of the other gold answers
    columns = columns and replace(columns, **named)
    found = build_set(table, columns, arguments.answer_type)
    for warning in found.warnings:
        terminal.warn(warning)
    return found


def json_objects(path: Path, required: str) -> list[dict[str, Any]]:
    """The objects of a JSON Lines file, with their keys in lower case."""
    text = read_text(path)
    try:
        values = json_values(text)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    objects = [{key.strip().lower(): cell for key, cell in v.items()} if isinstance(v, dict) else {} for v in values]
    if not objects:
        raise InputError(f"{path.name} is empty.")
    for number, item in enumerate(objects, 1):
        if required not in item or isinstance(item[required], dict | list):
            raise InputError(f"{path.name}: item {number} is not an object with a text “{required}”.")
    return objects


def questions(arguments: Namespace, terminal: Terminal) -> Result:
    """Read a file of questions, and show what was understood."""
    found = open_questions(arguments, terminal)
    rows = [
        {
            "id": question.id,
            "text": question.text,
            "choices": list(question.choices),
            "gold": question.gold,
            "answer_type": question.answer_type,
            "rationale": question.rationale,
            "aliases": list(question.aliases),
            "context": question.context,
            "images": len(question.images),
        }
        for question in found.questions
    ]
    lines = [f"{q.id}. {q.wording}" + (f"  [{q.gold}]" if q.gold is not None else "") for q in found.questions]
    summary = f"{len(found):,} questions; answer type: {found.answer_type}"
    document = {"answer_type": found.answer_type, "questions": rows, "warnings": list(found.warnings)}
    summary += f"; labels: {', '.join(found.labels)}" if found.labels else ""
    return Result(
        {**document, "labels": list(found.labels), "instruction": found.instruction}, "\n".join([*lines, summary])
    )


def score(arguments: Namespace, terminal: Terminal) -> Result:
    """Read the answers out of model outputs, and grade them."""
    rows = []
    for number, item in enumerate(json_objects(arguments.file, "output"), 1):
        kind: Any = as_text(item.get("answer_type")).lower()
        gold = as_text(item.get("gold")) or None
        listed = item.get("aliases")
        aliases = [text for alias in (listed if isinstance(listed, list) else [listed]) if (text := as_text(alias))]
        try:
            choices = read_options(item.get("choices"))
            answer, correct = cot_core.score(as_text(item["output"]), gold, kind, choices, aliases)
        except InputError as error:
            raise InputError(f"{arguments.file.name}, item {number}: {error}") from error
        rows.append({"answer": answer, "correct": correct})
    marks = [row["correct"] for row in rows if row["correct"] is not None]
    verdicts: dict[object, str] = {True: "right", False: "wrong", None: "no gold"}
    lines = [f"{n}. {row['answer'] or '(none found)'}: {verdicts[row['correct']]}" for n, row in enumerate(rows, 1)]
    accuracy = marks.count(True) / len(marks) if marks else None
    return Result(
        {"accuracy": accuracy, "rows": rows}, "\n".join([*lines, f"{marks.count(True)} of {len(marks)} right"])
    )
