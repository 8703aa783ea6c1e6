"""The search for the best prompt, with the default model and a budget of 3,000 calls.

    python bench/search.py [--all] [--instruction TEXT] [SET]...

A set is a benchmark's name, `look-alikes` or a file. Its gold rationales are left out, as most users have none.
--all also scores the candidates that lost on the test, to show whether the race chose well.
After an interruption, it continues from the cache.
"""

from argparse import ArgumentParser
from dataclasses import replace

import cot_core
from cot_core.optimize.result import SearchResult
from cot_core.optimize.search import SearchSettings
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.run import Run
from cot_core.store.recording.shipped import look_alike_search
from cot_ui.cli.prompts import of_search
from cot_ui.cli.terminal import Terminal

SETS = ("look-alikes", "multiarith", "svamp", "gsm8k", "csqa")


def settings_for(name: str, instruction: str = "") -> SearchSettings:
    if name == "look-alikes":
        settings = look_alike_search()
    else:
        found = cot_core.load_benchmark(name) if name in BENCHMARKS else cot_core.read_questions(name)
        settings = SearchSettings(found.without_rationales())
    return replace(settings, questions=cot_core.with_instruction(settings.questions, instruction))


def score_every_candidate(result: SearchResult) -> Run:
    assert result.test
    variants = {each.name: each for each in (*result.runs[0].spec.variants, *result.test.spec.variants)}
    return cot_core.run(replace(result.test.spec, variants=list(variants.values())), report=Terminal().progress)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--instruction", default="")
    given = parser.parse_args()
    for chosen in given.sets:
        settings = settings_for(chosen, given.instruction)
        result = cot_core.find_best_prompt(settings.questions, test=settings.test, report=Terminal().progress)
        print(f"{chosen}\n{of_search(result).text}\n", flush=True)
        if given.all:
            print(f"{score_every_candidate(result)!r}\n", flush=True)
