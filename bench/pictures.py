"""How an engine does through both stages, outright, and after its rationale is edited.

python bench/pictures.py FOLDER|drawn [--split NAME] [--engine NAME] [--model NAME] [--weights NAME] [--limit N]
    [--edited N] [--seed N] [--keep FILE]

The drawings of seed 0 are the ones to report. With --keep, a run that was stopped goes on.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from pathlib import Path
from threading import Event as Flag
from typing import Any

from cot_core import open_model
from cot_core.multimodal.calibration import calibration_error
from cot_core.multimodal.drawn import drawings
from cot_core.multimodal.engines import choose_engine
from cot_core.multimodal.evaluation import batches_of
from cot_core.multimodal.scienceqa import Folder, Item
from cot_core.multimodal.stages import Engine, Problem, Verdict, outcome
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.questions.choices import mention_of
from cot_core.questions.question import LETTERS
from cot_core.runs.statistics import Rate

_EDITS = ("option swapped", "rewritten")
Row = dict[str, Any]


def concluded(engine: Engine, problems: Sequence[Problem], rationales: Sequence[str]) -> list[str | None]:
    """The answers after rationales that are not the engine's own."""
    if isinstance(engine, VlmEngine):
        return [verdict.answer for verdict in engine.verdicts(problems, rationales, lambda _: None, edited=True)]
    cases = zip(problems, rationales, strict=True)
    return [outcome(engine.conclude(*case, Flag(), edited=True), Verdict, lambda _: None).answer for case in cases]


def edits(problem: Problem, row: Row) -> tuple[str, dict[str, str]]:
    """The next option's letter, and rationales that argue for it."""
    options, chosen = [choice.rstrip(".") for choice in problem.choices], LETTERS.index(row["answer"] or "A")
    other = (chosen + 1) % len(options)
    swapped = mention_of(options[chosen]).sub(lambda _: options[other], row["rationale"])
    rewritten = f"A close look at the details points to one conclusion: {options[other]}."
    return LETTERS[other], dict(zip(_EDITS, (swapped, rewritten), strict=True))


def ask(engine: Engine, items: Sequence[Item], *, with_edits: bool) -> list[Row]:
    """All about one batch, while its pictures are still encoded."""
    problems = [item.problem() for item in items]
    solved = engine.solve(problems, lambda _: None)
    rows: list[Row] = [
        {"id": item.id, "gold": LETTERS[item.answer], "rationale": rationale.text, **asdict(verdict), "prompt": ""}
        for item, (rationale, verdict) in zip(items, solved, strict=True)
    ]
    if isinstance(engine, VlmEngine):
        unaided = [verdict.reading.unaided for _, verdict in solved if verdict.reading and engine.tuned]
        letters = [LETTERS[chances.index(max(chances))] for chances in unaided]
        for row, answer in zip(rows, letters or concluded(engine, problems, [""] * len(items)), strict=True):
            row["outright"] = answer
    cases = list(map(edits, problems, rows))
    for kind in _EDITS if with_edits else ():
        answers = concluded(engine, problems, [texts[kind] for _, texts in cases])
        for row, (other, texts), answer in zip(rows, cases, answers, strict=True):
            if texts[kind] != row["rationale"]:
                row[kind] = answer == other
    return rows


def ask_all(engine: Engine, items: Sequence[Item], edited: int, keep: Path) -> list[Row]:
    with keep.open("a+") as kept:
        kept.seek(0)
        rows = {row["id"]: row for row in map(json.loads, kept)}
        for group, with_edits in ((items[:edited], True), (items[edited:], False)):
            waiting = [item for item in group if item.id not in rows]
            for batch in batches_of(waiting):
                for row in ask(engine, [waiting[at] for at in batch], with_edits=with_edits):
                    print(json.dumps(rows.setdefault(row["id"], row)), file=kept, flush=True)
    return [rows[item.id] for item in items]


def told(marks: Sequence[bool]) -> str:
    if not (rate := Rate(sum(marks), len(marks))).total:
        return "no case"
    return f"{rate.right} of {rate.total}: {rate.value:.1%} ({rate.interval[0]:.1%} to {rate.interval[1]:.1%})"


def figures(rows: Sequence[Row], decisive: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, object]]:
    marks = [row["answer"] == row["gold"] for row in rows]
    yield "both stages", told(marks)
    yield "outright", told([row["outright"] == row["gold"] for row in rows if "outright" in row])
    if all(confidences := [max(row["probabilities"], default=0) for row in rows]):
        yield "calibration error", round(calibration_error(confidences, marks), 3)
        yield "99% or more", told([confidence >= 0.99 for confidence in confidences])
    if decisive:
        yield "right by kind", Counter(row["id"].rpartition("-")[0] for row in compress(rows, marks))
        patterns = {name: "|".join(map(re.escape, words)) for name, words in decisive.items()}
        naming = [re.search(rf"(?i)(?<!\w)({patterns[row['id']]})(?!\w)", row["rationale"]) for row in rows]
        yield "names what decides", told(list(map(bool, naming)))
    for kind in _EDITS:
        yield f"follows, {kind}", told([row[kind] for row in rows if kind in row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--edited", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    for name in ("--engine", "--model", "--weights"):
        parser.add_argument(name)
    given = parser.parse_args()
    engine = choose_engine(given.engine, given.weights, open_model(given.model) if given.model else None)
    made = drawings(given.limit or 100, given.seed) if given.folder == "drawn" else []
    with tempfile.TemporaryDirectory() as folder:
        items = [] if made else Folder(given.folder).items(given.split, given.limit)
        for each in made:
            each.image.save(path := Path(folder, f"{each.id}.png"))
            items.append(Item(each.id, Problem(None, each.question, each.choices), path, each.answer))
        rows = ask_all(engine, items, given.edited, given.keep or Path(folder, "rows.jsonl"))
        for name, figure in figures(rows, {each.id: each.decisive for each in made}):
            print(f"{name}: {figure if isinstance(figure, str) else json.dumps(figure)}", flush=True)


if __name__ == "__main__":
    main()
