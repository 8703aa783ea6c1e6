"""The time left that a run shows, against the time that it then takes.

python bench/time_left.py [QUESTIONS] [METHODS] [FILE]
"""

import sys
import time

from workload import multiarith, replies

import cot_core
from cot_core import DemoSettings, ModelSpec
from cot_core.clustering.clusterer import Clusterer
from cot_core.runs.execution import execute
from cot_core.runs.run import Run
from cot_core.runs.spec import methods_spec


def main(count: str = "12", methods: str = "auto,retrieval,random", file: str = "") -> None:
    questions, clusterer = cot_core.read_questions(file or multiarith()), Clusterer("english")
    spec = methods_spec(questions, ModelSpec(), methods.split(","), int(count), DemoSettings(k=4))
    clusterer.vectors(questions.questions)
    replies(ModelSpec().open(cache=False), ["Hello"], 1)  # while a model loads, the page says that instead
    started = time.monotonic()
    reports = execute(Run(spec), lambda model: model.open(cache=False), clusterer)
    shown = [(time.monotonic() - started, progress.seconds_left) for progress in reports]
    whole = shown[-1][0]
    for tenth in range(1, 10):
        at, left = next(each for each in shown if each[0] >= whole * tenth / 10)
        told = f"{left:.0f} s, {left / (whole - at) - 1:+.0%}" if left else "nothing"
        print(f"At {at:.0f} s, with {whole - at:.0f} s to go, it shows {told}")


if __name__ == "__main__":
    main(*sys.argv[1:])
