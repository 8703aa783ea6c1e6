"""The share of wrong demonstrations under Auto-CoT and Checked Auto-CoT, over 20 seeds.

    python bench/wrong_demos.py [--shipped]

GPT-3's recorded runs cannot be sampled, so they get the calculation check alone.
"""

import sys
from statistics import fmean, stdev

from cot_core import DemoSettings, MethodSettings, ModelSpec, QuestionSet, Variant, load_benchmark, load_sample
from cot_core.answers.grading import is_right
from cot_core.clustering.clusterer import Clusterer
from cot_core.demos.auto_cot import select
from cot_core.methods.checked_auto import Checker
from cot_core.models.runner import last, run
from cot_core.prompts.prompter import Prompter
from cot_core.runs.execution import pool_for

SEEDS, T_95 = range(20), 2.093
ARITHMETIC = ("multiarith", "gsm8k", "addsub", "aqua", "singleeq", "svamp")


def wrong_shares(questions: QuestionSet, model: ModelSpec, k: int) -> None:
    clusterer, opened = Clusterer("english"), model.open()
    shares: dict[bool, list[float]] = {False: [], True: []}
    for seed in SEEDS:
        atlas = clusterer.atlas(questions, k, seed)
        variant = Variant("auto", "auto", model, demonstrations=DemoSettings(k, seed))
        pool, rules = pool_for(variant, atlas, lambda _: opened)
        checker = Checker(None if model.is_recording else Prompter(opened), MethodSettings().temperature, seed)
        for is_checked, found in shares.items():
            walks = [select(pool, cluster, rules, vet=checker.vet if is_checked else None) for cluster in range(k)]
            demos = [selection.demo for selection in last(run(walks)).results.values() if selection.demo]
            placed = [(demo.answer, demo.position) for demo in demos if demo.position is not None]
            found.append(fmean(not is_right(answer, atlas.questions[at]) for answer, at in placed))
    gaps = [checked - plain for plain, checked in zip(shares[False], shares[True], strict=True)]
    print(
        f"{questions.name}: Auto-CoT {fmean(shares[False]):.1%}, checked {fmean(shares[True]):.1%}, "
        f"a change of {100 * fmean(gaps):+.1f} ± {100 * T_95 * stdev(gaps) / len(gaps) ** 0.5:.1f} points",
        flush=True,
    )


if __name__ == "__main__":
    if "--shipped" in sys.argv:
        wrong_shares(load_sample("look-alikes"), ModelSpec(), 4)
    else:
        for name in ARITHMETIC:
            wrong_shares(load_benchmark(name), ModelSpec(f"gpt3:{name}"), 8)
