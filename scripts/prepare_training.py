"""Make the folder that the shipped models are trained on.

    python scripts/prepare_training.py SCIENCEQA FOLDER

Two thirds of val join train, since some copies of ScienceQA have hints only there. The last third stays val, to
choose settings and to calibrate. The split `drawn` has pictures of magnets.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from random import Random
from typing import Any

import exercises
from exercises import science

_DRAWN = 3000
_NAME = re.compile(r"(An?|The) (.+?)'s? scientific name is (\w+ \w+)\.")
_PLACE, _ECOSYSTEM = (
    re.compile(r"describes? the (.+) ecosystem"),
    re.compile(r"(?:An?|The) (.+?) is a type of ecosystem"),
)


def implied_hint(problem: dict[str, Any]) -> str:
    """Some solutions quote a hint that is lost. Without it, a model would learn to make those facts up."""
    solution = problem.get("solution") or ""
    if name := _NAME.match(solution):
        return f"This organism is {name[1].lower()} {name[2]}. Its scientific name is {name[3]}."
    place, kind = _PLACE.search(problem["question"]), _ECOSYSTEM.match(solution)
    return f"Figure: {place[1]}.\n{place[1]} is a {kind[1]} ecosystem." if place and kind else ""


def prepare(source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    problems, splits = (json.loads((source / f"{name}.json").read_bytes()) for name in ("problems", "pid_splits"))
    for name in splits["train"]:
        problems[name]["hint"] = problems[name].get("hint") or implied_hint(problems[name])
    held_out = splits["val"][::3]
    train = splits["train"] + [name for name in splits["val"] if name not in held_out]
    drawn = [f"drawn-{number}" for number in range(_DRAWN)]
    for name in drawn:
        chance = Random(name)
        exercise = exercises.draw({science.poles: 1, science.two_pairs: 1}, chance)
        exercise.image.save(folder / "images" / f"{name}.png")
        choices = chance.sample([exercise.right, *exercise.wrong], 1 + len(exercise.wrong))
        problems[name] = {"question": exercise.question, "choices": choices, "answer": choices.index(exercise.right)}
        problems[name] |= {"hint": exercise.hint, "solution": exercise.rationale, "image": f"{name}.png"}
    splits = {"train": train, "val": held_out, "test": splits["test"], "drawn": drawn}
    for file, content in (("problems", problems), ("pid_splits", splits)):
        (folder / f"{file}.json").write_text(json.dumps(content))


if __name__ == "__main__":
    prepare(*map(Path, sys.argv[1:]))
