"""Make the folder that the shipped models are trained on.

    python scripts/prepare_training.py SCIENCEQA FOLDER

Two thirds of val join train, since some copies of ScienceQA have hints only there. The last third stays val, to
choose settings and to calibrate. The split `drawn` has more questions of five kinds that ScienceQA has too few of.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from random import Random
from typing import Any

import exercises
from exercises import particles, science, states
from exercises.magnets import reason_for

_DRAWN = {science.poles: 1100, science.two_pairs: 1100, particles.solutions: 600, particles.gases: 400}
_STATES = 1200
_POLES = re.compile(r"(north|south) pole of one magnet is closest to the (north|south) pole")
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


def as_problem(chance: Random, question: str, options: list[str], solution: str, image: str) -> dict[str, Any]:
    """The right option comes first in `options`."""
    choices = chance.sample(options, len(options))
    asked = {"question": question, "choices": choices, "image": image}
    return asked | {"answer": choices.index(options[0]), "solution": solution}


def drawn_problems(images: Path) -> dict[str, dict[str, Any]]:
    problems = {}
    for kind, count in _DRAWN.items():
        for name in (f"{kind.__name__}-{number}" for number in range(count)):
            drawn = exercises.draw({kind: 1}, chance := Random(name))
            drawn.image.save(images / f"{name}.png", compress_level=1)
            problem = as_problem(chance, drawn.question, [drawn.right, *drawn.wrong], drawn.rationale, f"{name}.png")
            problems[name] = problem | {"hint": drawn.hint}
    return problems


def state_problems(images: Path, known: dict[str, dict[str, Any]], train: list[str]) -> dict[str, dict[str, Any]]:
    """Each borrows a training question's map. None repeats a question of any split."""
    maps = [
        images / "train" / name / known[name]["image"] for name in train if states.ASKING in known[name]["question"]
    ]
    taken, problems = {(problem["question"], *sorted(problem["choices"])) for problem in known.values()}, {}
    for name in (f"states-{number}" for number in range(_STATES if maps else 0)):
        question, options, rationale = states.farthest(chance := Random(name))
        if (question, *sorted(options)) not in taken:
            borrowed = chance.choice(maps)
            shutil.copyfile(borrowed, images / (name + borrowed.suffix))
            problems[name] = as_problem(chance, question, options, rationale, name + borrowed.suffix)
    return problems


def prepare(source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    problems, splits = (json.loads((source / f"{name}.json").read_bytes()) for name in ("problems", "pid_splits"))
    held_out = splits["val"][::3]
    train = splits["train"] + [name for name in splits["val"] if name not in held_out]
    for name in splits["train"]:
        problems[name]["hint"] = problems[name].get("hint") or implied_hint(problems[name])
    for name in train:
        if poles := _POLES.search(problems[name].get("solution") or ""):
            problems[name]["solution"] = reason_for((poles[1][0] + poles[2][0]).upper())[1]
    drawn = drawn_problems(folder / "images") | state_problems(folder / "images", problems, splits["train"])
    problems |= drawn
    splits = {"train": train, "val": held_out, "test": splits["test"], "drawn": list(drawn)}
    for file, content in (("problems", problems), ("pid_splits", splits)):
        (folder / f"{file}.json").write_text(json.dumps(content))


if __name__ == "__main__":
    prepare(*map(Path, sys.argv[1:]))
