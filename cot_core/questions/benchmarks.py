"""The ten benchmarks of the Auto-CoT paper, and Kojima et al.'s GPT-3 runs on them. None ships with the lab."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cot_core import paths
from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.questions.files import read_questions
from cot_core.questions.question import QuestionSet

SOURCE = "https://raw.githubusercontent.com/kojima-takeshi188/zero_shot_cot/5ef330fcdeec0cd26aee27943504f91f8ec1c33c/"


@dataclass(frozen=True)
class Benchmark:
    title: str
    file: str
    log: str
    k: int = 8  # the paper's number of demonstrations


BENCHMARKS = {
    "multiarith": Benchmark("MultiArith", "MultiArith/MultiArith.json", "multiarith"),
    "gsm8k": Benchmark("GSM8K", "grade-school-math/test.jsonl", "gsm8k"),
    "addsub": Benchmark("AddSub", "AddSub/AddSub.json", "addsub"),
    "aqua": Benchmark("AQuA", "AQuA/test.json", "aqua", 4),
    "singleeq": Benchmark("SingleEq", "SingleEq/questions.json", "singleeq"),
    "svamp": Benchmark("SVAMP", "SVAMP/SVAMP.json", "svamp"),
    "csqa": Benchmark("CSQA", "CommonsenseQA/dev_rand_split.jsonl", "commonsensqa", 7),
    "strategyqa": Benchmark("StrategyQA", "StrategyQA/task.json", "strategyqa", 6),
    "letters": Benchmark("Letters", "last_letters/last_letters.json", "last_letters", 4),
    "coin": Benchmark("Coin", "coin_flip/coin_flip.json", "coin_flip"),
}


def find_benchmark(name: str) -> Benchmark:
    if name.lower() not in BENCHMARKS:
        raise InputError(f"There is no benchmark “{name}”. The benchmarks are: {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name.lower()]


@check_arguments
def load_benchmark(name: str) -> QuestionSet:
    """Downloaded on first use, unless COT_LAB_DATA holds it."""
    benchmark = find_benchmark(name)
    return _read(public_file(f"dataset/{benchmark.file}"), benchmark.title)


def log_file(name: str, *, reasoning: bool) -> Path:
    return public_file(f"log/{find_benchmark(name).log}_zero_shot{'_cot' if reasoning else ''}.log")


@cache
def _read(path: Path, title: str) -> QuestionSet:
    return replace(read_questions(path), name=title)


def public_file(name: str) -> Path:
    data = os.environ.get("COT_LAB_DATA")
    if data and (local := Path(data, "zero_shot_cot", name).expanduser()).is_file():
        return local
    import pooch

    pooch.get_logger().setLevel("WARNING")
    files = pooch.create(paths.home() / "data" / "zero_shot_cot", SOURCE)
    files.load_registry(paths.ASSETS / "checksums.txt")
    try:
        return Path(files.fetch(name))
    except OSError as error:
        raise InputError(
            f"Cannot download {name} from GitHub. Check the connection. To work offline, set COT_LAB_DATA to a "
            "folder that holds a clone of kojima-takeshi188/zero_shot_cot."
        ) from error
    except ValueError as error:
        raise InputError(f"The download of {name} has the wrong checksum, so it was not kept. Try again.") from error
