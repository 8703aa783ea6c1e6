"""Wei et al.'s (2022) written demonstrations for the benchmarks. Like those, they are downloaded and do not ship."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from cot_core import paths
from cot_core.demos.demo import Demo
from cot_core.demos.demo_file import demo_of

_REPOSITORIES = {
    "auto-cot": "amazon-science/auto-cot/ec9caa32a69cfd7203c33df76d31cb48e726d6a7",
    "active-prompt": "shizhediao/active-prompt/6d3dacdce1bcb39268431f434d31dbfeda5c1eff",
}
_ARITHMETIC = "auto-cot/demos/multiarith_manual"  # the paper shows these eight on all five sets
_FILES = {
    **dict.fromkeys(("MultiArith", "GSM8K", "AddSub", "SingleEq", "SVAMP"), _ARITHMETIC),
    "AQuA": "active-prompt/basic_cot_prompts/aqua_word_problems",
    "CSQA": "active-prompt/basic_cot_prompts/csqa_problems",
    "StrategyQA": "active-prompt/basic_cot_prompts/strategyqa_problems",
    "Letters": "active-prompt/basic_cot_prompts/last_letters_problems",
}


def published_demos(set_name: str) -> tuple[Demo, ...]:
    """For a benchmark, or a part of one. None are given for any other set, or where they cannot be had."""
    name = _FILES.get(set_name.partition(" (")[0])
    return _read(name, os.environ.get("COT_LAB_DATA", ""), paths.home()) if name else ()


@cache
def _read(name: str, data: str, home: Path) -> tuple[Demo, ...]:
    with suppress(OSError, ValueError):  # offline, the lab's own take their place, and the column says so
        (entries,) = json.loads((Path(data, name).expanduser() if data else _fetched(name, home)).read_bytes()).values()
        return tuple(replace(demo_of(entry, at), source="published") for at, entry in enumerate(entries, 1))
    return ()


def _fetched(name: str, home: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder, _, path = name.partition("/")
    checksums = dict(line.split() for line in (paths.ASSETS / "checksums.txt").read_text("utf-8").splitlines())
    url, place = f"https://raw.githubusercontent.com/{_REPOSITORIES[folder]}/{path}", home / "data" / name
    return Path(pooch.retrieve(url, checksums[name], place.name, place.parent))
