"""Real servers on loopback, with the smallest model. llama.cpp and Ollama are tried where they are installed."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from helpers import SMALLEST, free_port, serving
from test_server_model import ask, reasoned

import cot_core
from cot_core import ModelError, open_model, trace
from cot_core.models import hub
from cot_core.models.greeting import greeting
from cot_core.models.runner import last, run

CONTEXT = 256
MODELFILE = '''FROM .
PARAMETER num_thread 1
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
'''


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.mark.slow
def test_transformers_server(tmp_path):
    port, folder = free_port(), str(hub.fetch(SMALLEST, print))
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--dtype", "float32"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with serving(command, f"http://127.0.0.1:{port}/health", tmp_path / "log"):
        model = open_model(folder, base_url=f"http://127.0.0.1:{port}/v1", max_tokens=8)
        assert "Paris" in cot_core.generate(["The capital of France is"], model, max_tokens=3).outputs[0]
        first, again = ([call.reply for call in reasoned(model).calls] for _ in range(2))
    assert [reply.origin for reply in first + again] == ["live", "live", "cached", "cached"]
    assert all(0 < reply.output_tokens <= 8 for reply in first)


@contextmanager
def ollama_in(folder):
    host = f"127.0.0.1:{free_port()}"
    settings = {"HOST": host, "MODELS": str(folder / "models"), "NO_CLOUD": "1", "CONTEXT_LENGTH": str(CONTEXT)}
    environment = {**os.environ, "HOME": str(folder)} | {f"OLLAMA_{name}": value for name, value in settings.items()}
    with serving([program("ollama"), "serve"], f"http://{host}", folder / "log", env=environment) as process:
        try:
            yield f"http://{host}/v1", environment
        finally:
            for runner in psutil.Process(process.pid).children(recursive=True):
                runner.kill()


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Ollama's folder, once it has made a GGUF file of the model."""
    folder = tmp_path_factory.mktemp("ollama")
    with ollama_in(folder) as (_, environment):
        source = shutil.copytree(hub.fetch(SMALLEST, print), folder / "source")
        (source / "Modelfile").write_text(MODELFILE)
        made = subprocess.run(
            ["ollama", "create", "smol"], cwd=source, env=environment, capture_output=True, timeout=200
        )
        assert made.returncode == 0, made.stderr[-300:]
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=["ollama", "llama-server"])
def url(request):
    found = program(request.param)
    folder = request.getfixturevalue("converted")
    if request.param == "ollama":
        with ollama_in(folder) as (address, _):
            yield address
        return
    gguf = next(file for file in folder.glob("models/blobs/*") if file.read_bytes()[:4] == b"GGUF")
    port = free_port()
    command = [found, "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "-c", str(CONTEXT), "-t", "1", "-np", "1"]
    with serving(command, f"http://127.0.0.1:{port}/health", folder / "log"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def model(url):
    return open_model("smol", base_url=url, max_tokens=12)


def test_a_chat_is_answered_counted_and_cached(model):
    assert last(run([greeting(model)])).results[0].error is None
    first, again = (ask(model, "What is the capital of France?") for _ in range(2))
    assert ("Paris" in first.text, again.text, again.origin) == (True, first.text, "cached")
    assert (first.prompt_tokens > 7, 0 < first.output_tokens <= 20) == (True, True)


def test_a_plain_prompt_is_continued_with_no_template_up_to_its_stop_string(model):
    reply = ask(model, "Q: 1 + 1?\nA: 2\nQ: 2 + 2?\nA: 4\nQ: 3 + 3?\nA:", raw=True)
    assert (reply.text.rstrip(), reply.finish) == (" 6", "stop")


def test_an_early_answer_has_its_probability(model):
    found = trace("Tom has 3 bags of 4 pens. How many pens?", model, rationale="So 3 * 4 = 12 pens.")
    assert all(-30 < value <= 0 for call in found.calls for _, value in call.reply.logprobs)
    assert all(call.reply.text in "".join(token for token, _ in call.reply.logprobs) for call in found.calls)
    assert all((answer is None) == (chance is None) for answer, chance in map(found.answer_after, found.cuts))


@pytest.mark.parametrize("turns", [1, 4])
def test_a_prompt_past_the_context_is_an_error(model, turns):
    earlier = (("user", "word " * (CONTEXT * 2 // turns)), ("assistant", "Yes.")) * turns
    with pytest.raises(ModelError, match="context"):
        ask(model, turns=(*earlier, ("user", "Hi")))


def test_a_reply_that_fills_the_context_is_an_error(model):
    with pytest.raises(ModelError, match="context was full"):
        ask(model, "one two " * (CONTEXT // 2 - 4) + "one", raw=True)
