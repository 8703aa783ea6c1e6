"""What 8 bits cost in accuracy, on SVAMP's questions behind one prompt.

python bench/precision.py [MODEL [QUESTIONS]]
"""

import sys

from workload import data, on_each_path, prompted, replies

from cot_core import score
from cot_core.models.catalog import DEFAULT_MODEL
from cot_core.runs.statistics import sign_test_p


def main(name: str = DEFAULT_MODEL, count: str = "200") -> None:
    questions, prompts = zip(*prompted(int(count), data("zero_shot_cot/dataset/SVAMP/SVAMP.json")), strict=True)
    marks: dict[str, list[bool]] = {}
    for path, model in on_each_path(name, ["full", "this computer"]):
        written = zip(replies(model, list(prompts)), questions, strict=True)
        marks[path] = [bool(score(reply.text, question.gold, "number")[1]) for reply, question in written]
        pairs = list(zip(marks[path], next(iter(marks.values())), strict=True))
        wins, losses = pairs.count((True, False)), pairs.count((False, True))
        against = f"{wins} only here, {losses} only in full; p = {sign_test_p(wins, losses):.2f}"
        print(f"{path}: {sum(marks[path])} of {len(pairs)} right. {against}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
