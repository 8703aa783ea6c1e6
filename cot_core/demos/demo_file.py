"""Demonstrations in the file format of the Auto-CoT authors."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cot_core.clustering.atlas import MAX_K, Atlas
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo import Demo
from cot_core.errors import InputError
from cot_core.prompts.prompt import opening
from cot_core.questions.build import typed_question
from cot_core.questions.files import read_text
from cot_core.questions.gold import standard_gold, type_of_gold
from cot_core.questions.records import json_values
from cot_core.questions.table import as_text


def export_demos(selections: Sequence[Selection], atlas: Atlas) -> str:
    entries = [
        {
            "question": opening(demo.question.wording),
            "rationale": " ".join(demo.rationale.split()),
            "pred_ans": demo.answer or "",
            "gold_ans": "" if demo.position is None else atlas.questions[demo.position].gold or "",
        }
        for selection in selections
        if (demo := selection.demo)
    ]
    return json.dumps({"demo": entries}, indent=4) + "\n"


def import_demos(path: Path, atlas: Atlas) -> tuple[Selection, ...]:
    return place_demos(read_demos(path), atlas)


def read_demos(path: Path) -> list[Demo]:
    text = read_text(path)
    try:
        documents = json_values(text)
        entries = documents[0].get("demo") if len(documents) == 1 and isinstance(documents[0], dict) else None
        if not isinstance(entries, list) or not entries:
            raise InputError('Expected {"demo": [{"question": …, "rationale": …, "pred_ans": …}]}.')
        if len(entries) > MAX_K:
            raise InputError(f"It holds {len(entries):,} demonstrations; the limit is {MAX_K}.")
        return [demo_of(entry, number) for number, entry in enumerate(entries, 1)]
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def place_demos(demos: Sequence[Demo], atlas: Atlas) -> tuple[Selection, ...]:
    """A demonstration whose question is in the set gets that question's place and cluster."""
    positions = {question.identity: at for at, question in reversed(list(enumerate(atlas.questions)))}
    placed = [replace(demo, position=positions.get(demo.question.identity)) for demo in demos]
    return tuple(Selection(None if demo.position is None else atlas.cluster_of[demo.position], demo) for demo in placed)


def demo_of(entry: object, number: int) -> Demo:
    cells = {str(name).lower(): as_text(value) for name, value in entry.items()} if isinstance(entry, dict) else {}
    for name in ("question", "rationale", "pred_ans"):
        if name not in cells or (name == "question" and not cells[name]):
            raise InputError(f"Demonstration {number} has no “{name}”.")
    question = typed_question(re.sub(r"^Q(?:uestion)?:|\sA:$", "", cells["question"]), "text")
    if not question.choices and cells["pred_ans"]:
        question = replace(question, answer_type=type_of_gold(cells["pred_ans"]))
    answer = standard_gold(cells["pred_ans"], question.answer_type, question.choices) or cells["pred_ans"]
    return Demo(question, cells["rationale"], answer or None, source="imported")
