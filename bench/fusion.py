"""Waiting time and memory of the fusion model, for one question at a time.

python bench/fusion.py SCIENCEQA_FOLDER
"""

import statistics
import sys
import time

from workload import peak_memory

from cot_core.models.runner import last
from cot_core.questions.scienceqa import Folder
from cot_core.runs.engines import engine_variant, picture_run
from cot_core.runs.execution import execute

if __name__ == "__main__":
    waits = []
    for question in Folder(sys.argv[1]).questions("test", 31):
        started = time.perf_counter()
        last(execute(picture_run("", question, [engine_variant("fusion")]), lambda model: model.open(cache=False)))
        waits.append(time.perf_counter() - started)
    first, *warm = waits
    print(f"First, with loading: {first:.1f} s")
    print(f"Then: median {statistics.median(warm):.1f} s, worst {max(warm):.1f} s. Peak memory: {peak_memory()}")
