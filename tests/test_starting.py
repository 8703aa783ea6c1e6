"""What can go wrong on someone's own computer between the start command and the first map."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, lab_at, sums, sums_csv
from wire import Caller

from cot_core.clustering.embedding import ENCODERS, embed
from cot_core.models import hub
from cot_ui.session.commands.work import TABS

WARMED_UP = {"narwhals", "sklearn", "scipy", "joblib", "torch", "transformers", "sympy", "tokenizers"}


@pytest.mark.slow
def test_no_visit_imports_what_the_warm_up_does_without_the_lock(home):
    """Two threads that import one library together can deadlock."""
    with lab_at(home, program=(sys.executable, ROOT / "tests/watched_imports.py"), PYTHONPATH=str(ROOT)) as url:
        caller = Caller(url)
        for tab in TABS:
            caller.look(tab)
        caller.upload("upload-questions", "sums.csv", sums_csv().encode())
        assert "sums.csv (12)" in caller.when_done("questions", "source")
    unguarded = set(re.findall(r"unguarded import: (\w+)", (home / "log").read_text("utf-8")))
    assert ("plotly" in unguarded, unguarded & WARMED_UP) == (True, set())


@pytest.mark.parametrize("online", [True, False])
def test_an_encoder_that_another_program_fetched_in_part(online, monkeypatch, tmp_path):
    expected, whole = embed(sums(3)), hub.fetch(ENCODERS["english"], print)
    partial = tmp_path / whole.relative_to(whole.parents[2])
    partial.mkdir(parents=True)
    shutil.copytree(whole.parents[1] / "refs", partial.parents[1] / "refs")
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):  # as `AutoModel` does
        shutil.copyfile(whole / name, partial / name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    if not online:
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    elif os.environ.get("HF_HUB_OFFLINE"):
        pytest.skip("needs the hub")
    np.testing.assert_allclose(embed(sums(3)), expected, atol=1e-4)
    assert (hub.fetch(ENCODERS["english"], print), (partial / "modules.json").exists()) == (partial, online)


def test_a_whole_model_asks_the_network_nothing(monkeypatch):
    folder = hub.fetch(ENCODERS["english"], print)
    assert hub.fetch(ENCODERS["english"], pytest.fail) == folder


def test_piped_output_is_utf_8_whatever_the_systems_code_page(tmp_path):
    (tmp_path / "a.csv").write_text("question,answer\n几把椅子?,3\n", "utf-8")
    old_code_page = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, ROOT / "app.py", "questions", tmp_path / "a.csv"]
    assert "几把椅子?".encode() in subprocess.check_output(command, env={**os.environ, **old_code_page})
