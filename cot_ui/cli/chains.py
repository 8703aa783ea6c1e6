"""The commands that look inside a chain."""

from argparse import Namespace

import cot_core
from cot_core import InputError
from cot_core.chains.steps import Checked
from cot_core.questions.build import typed_question
from cot_core.questions.table import as_text
from cot_ui.cli.choices import settings_of
from cot_ui.cli.reading import json_objects
from cot_ui.cli.terminal import Result, Terminal


def check(arguments: Namespace, terminal: Terminal) -> Result:
    """Split rationales into steps, and recompute their calculations. It needs no model."""
    rows, lines = [], []
    for number, item in enumerate(json_objects(arguments.file, "output"), 1):
        if isinstance(output := item["output"], dict | list):
            raise InputError(f"{arguments.file.name}: the output of item {number} is not a text.")
        checked = cot_core.check(as_text(output), as_text(item.get("question")))
        rows.append(_document(checked, [{} for _ in checked.steps]))
        lines.append(f"{number}. {_verdict(checked)}")
    wrong = sum(row["first_wrong"] is not None for row in rows)
    return Result({"rows": rows}, "\n".join([*lines, f"{wrong} of {len(rows)} have a wrong calculation"]))


def trace(arguments: Namespace, terminal: Terminal) -> Result:
    """Check one rationale, and show the model's answer after each step."""
    question, model = (
        typed_question(arguments.question, "number", "", arguments.answer_type),
        settings_of(arguments).open(),
    )
    found = cot_core.trace(question, model, rationale=arguments.rationale, report=terminal.progress)
    early = [found.answer_after(count) for count in range(len(found.checked.steps) + 1)]
    texts = ["(before any step)", *(f"{n}. {step.text}" for n, step in enumerate(found.checked.steps, 1))]
    lines = [
        f"{answer or '–':>10} {'' if chance is None else f'{chance:.0%}':>4}  {' '.join(text.split())}"
        for (answer, chance), text in zip(early, texts, strict=True)
    ]
    steps = _document(found.checked, [{"answer": answer, "probability": chance} for answer, chance in early[1:]])
    origins = " + ".join(dict.fromkeys(call.reply.origin for call in found.calls))
    closing = f"{_verdict(found.checked)}\nAnswer: {found.answer or '(none found)'} ({origins}, {model.name})"
    return Result({"model": model.name, "answer": found.answer, **steps}, "\n".join([*lines, closing]))


def _document(checked: Checked, more: list[dict[str, object]]) -> dict[str, object]:
    steps = [
        {"text": step.text, "check": step.check, "value": step.slip and step.slip.value, "thinking": step.thinking}
        | {"unjudged": step.unjudged, **own}
        for step, own in zip(checked.steps, more, strict=True)
    ]
    return {"steps": steps, "first_wrong": checked.first_wrong, "unused": list(checked.unused)}


def _verdict(checked: Checked) -> str:
    unused = f" Never used: {', '.join(checked.unused)}." if checked.unused else ""
    if (at := checked.first_wrong) is not None and (slip := checked.steps[at].slip):
        return f"Step {at + 1} gives {slip.stated}, and should give {slip.value}.{unused}"
    return f"{checked.summary}.{unused}"
