"""The files of a Space, their ways to the hub, and their start on ZeroGPU. The hub itself is a mock or a folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from unittest.mock import create_autospec

import httpx2
import huggingface_hub
import pytest
import tiny
from helpers import ROOT, SMALLEST
from huggingface_hub.errors import HfHubHTTPError

from cot_ui.cli.deploying import stage
from cot_ui.cli.main import main
from cot_ui.session.hosting import Hosting
from cot_ui.settings import ModelSettings

KEY = "host-key-123"


@pytest.fixture
def hub(monkeypatch):
    client = create_autospec(huggingface_hub.HfApi)
    client.return_value.repo_exists.return_value = False
    monkeypatch.setattr(huggingface_hub, "HfApi", client)
    monkeypatch.setattr(huggingface_hub, "get_token", lambda: os.environ.get("HF_TOKEN", "hf_writing"))
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setenv("COT_LAB_API_KEY", KEY)
    return client.return_value


@pytest.fixture
def space(tmp_path):
    stage(tmp_path / "space", zero_gpu=True)
    return tmp_path / "space"


def test_a_dry_run_stages_the_lab_alone_for_versions_that_zero_gpu_has(lab, hub, tmp_path):
    planned = lab("deploy", "me/lab", "--hardware", "zerogpu", "--dry-run", "--stage", tmp_path)
    tops = {file.partition("/")[0] for file in planned["files"]}
    assert tops == {".gitattributes", "README.md", "app.py", "requirements.txt", "assets", "cot_core", "cot_ui"}
    assert {"torch>=2.8,<2.12", "spaces"} <= set((tmp_path / "requirements.txt").read_text("utf-8").splitlines())
    card = huggingface_hub.SpaceCard.load(tmp_path / "README.md").data
    assert (card.sdk, card.python_version, hub.mock_calls) == ("gradio", "3.12.12", [])


def test_secrets_are_sent_as_secrets(lab, hub, monkeypatch):
    monkeypatch.setenv("COT_LAB_MODEL", "m")
    assert KEY not in str(lab("deploy", "me/lab", "--send", "COT_LAB_API_KEY", "--send", "COT_LAB_MODEL"))
    hub.add_space_secret.assert_called_once_with("me/lab", "COT_LAB_API_KEY", KEY)
    hub.add_space_variable.assert_called_once_with("me/lab", "COT_LAB_MODEL", "m")
    assert (hub.create_repo.call_args.kwargs["private"], hub.upload_folder.call_count) == (True, 1)


def test_the_hubs_token_is_sent_only_when_it_is_named_and_the_login_deploys(lab, hub, monkeypatch, tmp_path, capsys):
    assert main(["deploy", "me/lab", "--send", "HF_TOKEN"]) == 2
    monkeypatch.setenv("HF_TOKEN", "hf_reading")
    lab("deploy", "me/lab")
    hub.add_space_secret.assert_not_called()
    assert "hf_reading" not in str(lab("deploy", "me/lab", "--send", "HF_TOKEN", "--stage", tmp_path))
    hub.add_space_secret.assert_called_once_with("me/lab", "HF_TOKEN", "hf_reading")
    huggingface_hub.HfApi.assert_called_with(token="hf_writing")
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"hf_reading" in file.read_bytes()]
    hub.add_space_secret.side_effect = ValueError("Cannot set hf_reading with hf_writing")
    assert main(["deploy", "me/lab", "--send", "HF_TOKEN"]) == 2
    assert "Cannot set [secret] with [secret]" in capsys.readouterr().err


def test_an_update_keeps_the_hardware_and_warns_of_an_open_key(hub, capsys):
    hub.repo_exists.return_value = True
    hub.get_space_runtime.return_value.requested_hardware = "t4-small"
    hub.space_info.return_value.private = False
    assert main(["deploy", "me/lab", "--send", "COT_LAB_API_KEY"]) == 0
    assert "The Space is public" in capsys.readouterr().err
    hub.request_space_hardware.assert_not_called()


def test_a_free_account_is_told_what_it_can_create(hub, capsys):
    response = httpx2.Response(402, request=httpx2.Request("POST", "http://127.0.0.1/"))
    hub.create_repo.side_effect = HfHubHTTPError(f"Payment required for {KEY}.", response=response)
    assert main(["deploy", "me/lab"]) == 2
    assert re.search(r"Payment required for \[secret\].*--hardware zerogpu", capsys.readouterr().err, re.S)


def git(folder, *words):
    """With none of the user's own settings."""
    home = {"HOME": str(folder.parent), "GIT_CONFIG_GLOBAL": str(folder.parent / "gitconfig")}
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *map(str, words)]
    return subprocess.check_output(command, cwd=folder, env=os.environ | home, text=True, timeout=120)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_every_file_that_git_takes_for_binary_goes_through_lfs(space):
    git(space, "init")
    lines = git(space, "ls-files", "--others", "--eol").splitlines()
    binary = [line.partition("\t")[2] for line in lines if " w/-text " in line]
    assert any(name.endswith(".safetensors") for name in binary)
    assert git(space, "check-attr", "filter", *binary).splitlines() == [f"{name}: filter: lfs" for name in binary]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")
def test_a_push_holds_no_binary_file_and_a_clone_has_them_all(space, tmp_path):
    remote = (tmp_path / "hub.git").as_uri()
    git(space, "init", "--bare", "-b", "main", tmp_path / "hub.git")
    for words in ("init -b main", "lfs install", "add .", "commit -m Deploy"):
        git(space, *words.split())
    git(space, "push", "--force", remote, "main")
    assert not re.search(r"(?m)^-\t-\t", git(tmp_path / "hub.git", "log", "--numstat", "main"))
    git(space, "clone", remote, tmp_path / "clone")
    weights = "assets/weights/fusion/stage1.safetensors"
    assert (tmp_path / "clone" / weights).read_bytes() == (ROOT / weights).read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="`spaces` patches torch on Linux only")
@pytest.mark.slow
def test_nothing_starts_cuda_before_the_fork(space, tmp_path, server):
    tiny.t5(tmp_path / "t5")
    variables = {"SPACES_ZERO_GPU": "1", "SPACES_ZERO_DEVICE_API_URL": server.url, "PYTHONPATH": str(space)}
    command = [sys.executable, ROOT / "tests/zero_gpu_space.py", SMALLEST, tmp_path / "t5"]
    done = subprocess.run(command, cwd=space, env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "torch came first": False,
        "CUDA claimed": True,
        "CUDA started": False,
        "host's model": "cuda",
        "training": "cpu",
    }


def test_a_course_goes_with_the_lab_and_the_lecturers_password_as_a_secret(lab, hub, tmp_path, monkeypatch):
    monkeypatch.setenv("COT_LAB_LECTURER_PASSWORD", "only-mine-123")
    course = ROOT / "tests/stored/format-1.cotcourse"
    lab("deploy", "me/lab", "--course", course, "--send", "COT_LAB_LECTURER_PASSWORD", "--stage", tmp_path)
    hub.add_space_secret.assert_called_once_with("me/lab", "COT_LAB_LECTURER_PASSWORD", "only-mine-123")
    monkeypatch.setattr("cot_core.paths.ASSETS", tmp_path / "assets")
    assert Hosting.from_environment(ModelSettings(), shared=True).course.title == "Week 1"
