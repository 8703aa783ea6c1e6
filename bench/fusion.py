"""Waiting time and memory of the fusion engine, for one question at a time.

python bench/fusion.py SCIENCEQA_FOLDER
"""

import statistics
import sys
import time

from workload import peak_memory

from cot_core.multimodal.engines import open_engine
from cot_core.multimodal.scienceqa import Folder

if __name__ == "__main__":
    engine, waits = open_engine("fusion"), []
    for item in Folder(sys.argv[1]).items("test", 31):
        started = time.perf_counter()
        engine.solve([item.problem()], lambda message: None)
        waits.append(time.perf_counter() - started)
    first, *warm = waits
    print(f"First, with loading: {first:.1f} s")
    print(f"Then: median {statistics.median(warm):.1f} s, worst {max(warm):.1f} s. Peak memory: {peak_memory()}")
