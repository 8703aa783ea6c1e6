"""Marks on right solutions, and planted slips that are found at their step.

    python bench/checks.py [--first-half] [FILE...]

The checks were developed on the first half of the test split, so the second is reported. A slip is
planted in each solution, in one of the results that carry a `<<…>>` note of a real calculation.

Each FILE holds a model's outputs: a .zip from eval_results/ of TIGER-AI-Lab/MMLU-Pro, or
math_cot_100.jsonl of QwenLM/Qwen2.5-Math. The checks were developed on the questions with an even
number, so the odd ones are reported. A solution with the right answer may still hold a real slip,
so read each mark.
"""

import json
import re
import sys
import zipfile
from decimal import Decimal
from pathlib import Path
from random import Random

from cot_core import check
from cot_core.questions.benchmarks import BENCHMARKS, public_file

_SUBJECTS = ("math", "physics", "chemistry", "engineering", "business")  # the others seldom calculate
_NOTE = re.compile(r"<<[^<>]*>>")
_RESULT = re.compile(r"<<[^<>]*\d\)?[-+*/][^<>]*>>(\d[\d,]*\d(?:\.\d+)?|\d*\.?\d+)")


def solutions(first_half: bool) -> list[str]:
    lines = public_file(f"dataset/{BENCHMARKS['gsm8k'].file}").read_text("utf-8").splitlines()
    half = len(lines) // 2
    return [json.loads(line)["answer"] for line in (lines[:half] if first_half else lines[half:])]


def right_outputs(path: Path, even: bool) -> list[str]:
    if path.suffix != ".zip":
        rows = [row for row in map(json.loads, path.read_text("utf-8").splitlines()) if int(row["idx"]) % 2 != even]
        return [text for row in rows for text, is_right in zip(row["code"], row["score"], strict=True) if is_right]
    with zipfile.ZipFile(path) as archive:
        rows = [row for row in json.loads(archive.read(archive.namelist()[0])) if isinstance(row, dict)]
    rows = [row for row in rows if row["question_id"] % 2 != even and row["category"] in _SUBJECTS]
    return [row.get("model_outputs") or row["generated_text"] for row in rows if row["pred"] == row["answer"]]


def false_alarms(written: list[str]) -> list[str]:
    checked = (check(_NOTE.sub("", solution)) for solution in written)
    return [each.steps[each.first_wrong].text for each in checked if each.first_wrong is not None]


def missed_slips(written: list[str]) -> tuple[list[str], int]:
    """The steps whose slip was not the first mark, and how many were planted."""
    random, missed, planted = Random(0), [], 0
    for solution in written:
        if results := list(_RESULT.finditer(solution)):
            result = random.choice(results)
            value = Decimal(result[1].replace(",", ""))
            wrong = random.choice([each for each in (value + 1, value - 1, value + 10, value * 2) if 0 < each != value])
            before = _NOTE.sub("", solution[: result.start(1)])
            checked = check(f"{before}{wrong}{_NOTE.sub('', solution[result.end(1) :])}")
            at = next(at for at, step in enumerate(checked.steps) if step.end > len(before))
            missed += [checked.steps[at].text] * (checked.first_wrong != at)
            planted += 1
    return missed, planted


if __name__ == "__main__":
    written = solutions("--first-half" in sys.argv)
    alarms, (missed, planted) = false_alarms(written), missed_slips(written)
    print(*(f"Marked: {step}" for step in alarms), *(f"Missed: {step}" for step in missed), sep="\n")
    print(f"Marked {len(alarms)} of {len(written)} solutions. Found {planted - len(missed)} of {planted} slips.")
    for path in (Path(name) for name in sys.argv[1:] if name != "--first-half"):
        alarms = false_alarms(written := right_outputs(path, "--first-half" in sys.argv))
        print(*(f"Marked: {' '.join(step.split())}" for step in alarms), sep="\n")
        print(f"{path.name}: marked {len(alarms)} of {len(written)} right solutions.")
