"""How an engine does through both stages, outright, and after its rationale is edited.

python bench/pictures.py FOLDER|drawn [--split NAME] [--engine NAME] [--model NAME] [--weights NAME] [--limit N]
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event as Flag

from cot_core import open_model
from cot_core.multimodal.drawn import drawings
from cot_core.multimodal.engines import choose_engine
from cot_core.multimodal.scienceqa import Folder, Item
from cot_core.multimodal.stages import Engine, Problem, Verdict, outcome
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.questions.question import LETTERS
from cot_core.runs.scienceqa_scores import Answered, evaluate
from cot_core.runs.statistics import Rate

_AT_ONCE, _EDITED = 24, 300


def concluded(engine: Engine, items: Sequence[Item], rationales: Sequence[str]) -> Iterator[str | None]:
    for start in range(0, len(items), _AT_ONCE):
        problems, texts = [item.problem() for item in items[start : start + _AT_ONCE]], rationales[start:][:_AT_ONCE]
        if isinstance(engine, VlmEngine):
            yield from (verdict.answer for verdict in engine.verdicts(problems, texts, lambda _: None))
        else:
            for problem, text in zip(problems, texts, strict=True):
                yield outcome(engine.conclude(problem, text, Flag()), Verdict, lambda _: None).answer


def edits(row: Answered) -> tuple[str, dict[str, str]]:
    """The next option's letter, and rationales that argue for it."""
    options, chosen = [choice.rstrip(".") for choice in row.item.asked.choices], LETTERS.index(row.answer or "A")
    other = (chosen + 1) % len(options)
    swapped, count = re.subn(rf"(?i)(?<!\w){re.escape(options[chosen])}(?!\w)", lambda _: options[other], row.rationale)
    found = {"rewritten": f"A close look at the details points to one conclusion: {options[other]}."}
    return LETTERS[other], found | ({"option swapped": swapped} if count else {})


def told(marks: Sequence[bool]) -> str:
    if not (rate := Rate(sum(marks), len(marks))).total:
        return "no case"
    return f"{rate.right} of {rate.total}: {rate.value:.1%} ({rate.interval[0]:.1%} to {rate.interval[1]:.1%})"


def measure(
    engine: Engine, items: Sequence[Item], decisive: dict[str, tuple[str, ...]]
) -> Iterator[tuple[str, object]]:
    found = evaluate(engine, items, lambda _: None)
    yield "both stages", told([row.correct for row in found.rows])
    yield "calibration error", found.calibration_error
    yield "99% or more", told([max(row.probabilities, default=0) >= 0.99 for row in found.rows])
    yield "slices", {name: f"{rate.right}/{rate.total}" for name, rate in found.slices.items()}
    if decisive:
        yield "right by kind", Counter(row.item.id.rpartition("-")[0] for row in found.rows if row.correct)
        patterns = {name: "|".join(map(re.escape, words)) for name, words in decisive.items()}
        naming = [re.search(rf"(?i)(?<!\w)({patterns[row.item.id]})(?!\w)", row.rationale) for row in found.rows]
        yield "names what decides", told(list(map(bool, naming)))
    if isinstance(engine, VlmEngine):
        direct = zip(concluded(engine, items, [""] * len(items)), items, strict=True)
        yield "outright", told([answer == LETTERS[item.answer] for answer, item in direct])
    for kind in ("option swapped", "rewritten"):
        cases = [(row.item, *edits(row)) for row in found.rows[:_EDITED] if kind in edits(row)[1]]
        answers = concluded(engine, [item for item, _, _ in cases], [texts[kind] for _, _, texts in cases])
        yield f"follows, {kind}", told([answer == case[1] for answer, case in zip(answers, cases, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int)
    for name in ("--engine", "--model", "--weights"):
        parser.add_argument(name)
    given = parser.parse_args()
    engine = choose_engine(given.engine, given.weights, open_model(given.model) if given.model else None)
    made = drawings(given.limit or 100) if given.folder == "drawn" else []
    with tempfile.TemporaryDirectory() as folder:
        items = [] if made else Folder(given.folder).items(given.split, given.limit)
        for each in made:
            each.image.save(path := Path(folder, f"{each.id}.png"))
            items.append(Item(each.id, Problem(None, each.question, each.choices), path, each.answer))
        for name, figure in measure(engine, items, {each.id: each.decisive for each in made}):
            print(f"{name}: {figure if isinstance(figure, str) else json.dumps(figure)}", flush=True)


if __name__ == "__main__":
    main()
