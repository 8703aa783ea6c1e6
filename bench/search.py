"""The search for the best prompt, with the default model and a budget of 3,000 calls.

    python bench/search.py [SET]...

A set is a benchmark's name, `look-alikes` or a file. Its gold rationales are left out, as most users have none.
It goes on from the cache after an interruption.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cot_core
from cot_core.questions.benchmarks import BENCHMARKS
from cot_ui.cli.prompts import of_search
from cot_ui.cli.terminal import Terminal

SETS = ("look-alikes", "multiarith", "svamp", "gsm8k", "csqa")


def answers_only(name: str) -> cot_core.QuestionSet:
    if name in BENCHMARKS:
        found = cot_core.load_benchmark(name)
    else:
        found = cot_core.read_questions(name) if Path(name).exists() else cot_core.load_sample(name)
    return replace(found, questions=tuple(replace(question, rationale=None) for question in found.questions))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SETS:
        result = cot_core.find_best_prompt(answers_only(chosen), report=Terminal().progress)
        print(f"{chosen}\n{of_search(result).text}\n", flush=True)
