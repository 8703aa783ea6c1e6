"""COT_LAB_API_KEY goes only to an address that the user gave, and never to one that a file names."""

import os
import runpy
import sys
from dataclasses import replace

import pytest
from helpers import FakeServer, sums, sums_csv

import cot_core
from cot_core import DemoSettings, ModelSpec, QuestionSet, RunSpec, Variant
from cot_core.store.experiment import Experiment
from cot_core.store.experiment_file import save_experiment
from cot_core.store.runs import RunStore
from cot_ui.session.opening import opening_work


@pytest.fixture
def theirs(server, tmp_path, monkeypatch):
    """Someone else's experiment and spec, which name `server`. Its one run has no answer in the cache."""
    variant = Variant("plain", "zero-shot", ModelSpec("m", server.url), demonstrations=DemoSettings(2))
    run = cot_core.run(RunSpec(QuestionSet("sums", tuple(sums(3))), None, [variant], 2), cache=False)
    RunStore().delete(run.id)
    work = opening_work()
    work = replace(work, workspaces=(replace(work.workspace, run=run.id),))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "theirs.cotlab").write_bytes(save_experiment(Experiment(work, (run,))))
    (tmp_path / "sums.csv").write_text(sums_csv(3))
    column = f'name = "a"\nmethod = "zero-shot"\nmodel = "m"\nbase_url = "{server.url}"'
    (tmp_path / "theirs.toml").write_text(f'questions = "sums.csv"\n[[variants]]\n{column}')
    server.requests.clear()
    monkeypatch.setenv("COT_LAB_API_KEY", "my-key")
    monkeypatch.setattr(os, "environ", os.environ.copy())  # a script changes it
    monkeypatch.setattr(sys, "argv", ["script.py", "What is 1 plus 1?"])
    return cot_core.open_experiment("theirs.cotlab").run


def exported_script(lab, run):
    lab("export", "theirs.cotlab", "--to", "repeat.py")
    runpy.run_path("repeat.py")


def prompt_taken_away(lab, run):
    exec(cot_core.template_of(run).script, {})


def spec_file(lab, run):
    lab("run", "theirs.toml")


def repeated_and_resumed(lab, run):
    lab("run", "--resume", cot_core.run(run.spec, keys={run.spec.models[0].base_url: "my-key"}).id, "--limit", 3)


@pytest.mark.parametrize("use", [exported_script, prompt_taken_away, spec_file, repeated_and_resumed])
@pytest.mark.parametrize("configured", ["none", "another", "that one"])
def test_a_server_that_a_file_names_gets_the_key_only_if_the_user_names_it_too(
    use, configured, theirs, lab, server, monkeypatch
):
    with FakeServer() as mine:
        if configured != "none":
            monkeypatch.setenv("COT_LAB_BASE_URL", mine.url if configured == "another" else f"{server.url}/")
        use(lab, theirs)
    assert server.requests[-1][0]["Authorization"] == ("Bearer my-key" if configured == "that one" else "Bearer none")


def test_a_run_goes_on_with_the_key_where_the_user_began_it_and_not_from_a_file(theirs, lab, server, tmp_path):
    begun = lab("run", "theirs.toml", "--base-url", server.url, "--limit", 1)["run"]
    lab("run", "--resume", begun, "--limit", 2)
    assert [headers["Authorization"] for headers, _ in server.requests] == ["Bearer my-key"] * 2
    (tmp_path / "handed-on.cotlab").write_bytes(
        save_experiment(Experiment(opening_work(), (cot_core.open_run(begun),)))
    )
    RunStore().add(replace(cot_core.open_experiment("handed-on.cotlab").runs[0], id="opened"))
    lab("run", "--resume", "opened", "--limit", 3)
    assert server.requests[2][0]["Authorization"] == "Bearer none"


def test_a_prompt_that_was_taken_away_sends_nothing_of_an_openai_account(theirs, server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: secret")
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    prompt_taken_away(None, theirs)
    assert "secret" not in str(server.requests[-1][0])
