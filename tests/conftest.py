import gc
import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import DATA, SHARED, FakeServer
from hypothesis import settings

from cot_core.models.local.placement import in_use
from cot_ui.cli.main import main

gc.set_threshold(50_000, 20, 50)  # with torch and gradio loaded, each full collection takes half a second
settings.register_profile("seeded", derandomize=True, max_examples=120, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the libraries stay, and each load of a model collects five times


@pytest.fixture(scope="session")
def model_folder():
    """Where the tests' homes keep their models, so that each is downloaded once."""
    from huggingface_hub.constants import HF_HUB_CACHE

    Path(HF_HUB_CACHE).mkdir(parents=True, exist_ok=True)
    return Path(HF_HUB_CACHE)


@pytest.fixture(scope="session")
def new_home(tmp_path_factory, model_folder):
    def make():
        folder = tmp_path_factory.mktemp("home")
        with suppress(OSError):  # Windows allows links only in developer mode
            (folder / "models").symlink_to(model_folder, target_is_directory=True)
        return folder

    return make


@pytest.fixture(autouse=True)
def home(new_home, monkeypatch):
    folder = new_home()
    for name in [name for name in os.environ if name.startswith("COT_LAB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COT_LAB_DEVICE", "cpu")  # test_gpu.py has the others
    monkeypatch.setenv("COT_LAB_DATA", str(DATA))
    monkeypatch.setenv("COT_LAB_OPENING", "recorded")  # the word problems, which are quicker to draw
    monkeypatch.setenv("COT_LAB_HOME", str(folder))
    in_use.clear()  # or an earlier test's models would show in the page
    return folder


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public benchmarks are not here; COT_LAB_DATA names their folder")
    return DATA


@pytest.fixture(scope="session")
def answer_cases():
    if not (SHARED / "cases/answers.jsonl").is_file():
        pytest.skip("the shared answer cases are not here")
    return SHARED / "cases/answers.jsonl"


@pytest.fixture
def lab(capsys):
    """Run a command, and give its JSON."""

    def lab(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return lab


@pytest.fixture
def no_logged_errors(caplog):
    """The page turns an unforeseen error into a notice, and logs it."""
    yield
    records = [record for stage in ("setup", "call") for record in caplog.get_records(stage)]
    assert not [record for record in records if record.levelname == "ERROR"], caplog.text


@pytest.fixture
def server():
    with FakeServer() as running:
        yield running


@pytest.fixture
def short_rationales(monkeypatch):
    """The vision-language model names what it sees in its first sentence, and is slow to write the others."""
    monkeypatch.setattr("cot_core.prompts.stages._RATIONALE_TOKENS", 20)
