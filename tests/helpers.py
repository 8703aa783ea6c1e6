"""Scripted models and servers, for logic and for faults that real ones do not make on request."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

from cot_core import DemoSettings, MethodSettings, Question, QuestionSet, Rules, RunSpec, Variant
from cot_core.clustering.atlas import build_atlas
from cot_core.clustering.clusterer import Clusterer
from cot_core.models.catalog import LARGER_MODEL
from cot_core.models.protocol import Budget, Reply
from cot_core.models.runner import last
from cot_core.runs.execution import execute
from cot_core.runs.run import Run

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DATA = Path(os.environ.get("COT_LAB_DATA", SHARED / "data"))
ODD = "<img src=x onerror=alert(1)> </script> {{7*7}} ${value} $5 and $7"
SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
DENSE_GRANITE = {"layer_types": ["attention"] * 4, "num_local_experts": 0, "position_embedding_type": "rope"}


def adder(prompt):
    """Adds the numbers of the prompt's last question."""
    question = prompt.rpartition("Q: ")[2].partition("\nA:")[0]
    total = sum(map(int, re.findall(r"\d+", question)))
    return f" {total}." if prompt.endswith(" is") else f" Adding them gives {total}."


def slipping(prompt):
    """It adds 1 too many at first, then trusts its last number."""
    question, _, written = prompt.rpartition("Q: ")[2].partition("\nA:")
    first, numbers = sum(map(int, re.findall(r"\d+", question)[:1])), re.findall(r"\d+", written)
    if prompt.endswith(" is"):
        return f" {numbers[-1] if numbers else 0}."
    return f" That makes {numbers[-1]}." if numbers else f" We add. {first} + 100 = {first + 101}. So it is done."


class ScriptedModel:
    name = "scripted"
    chats = False
    budget = Budget(100, 10)

    def __init__(self, script=adder):
        self.script = script
        self.prompts, self.requests = [], []

    def fingerprint(self):
        return self.name

    def submit(self, request, listen, cancelled):
        self.prompts.append(request.prompt)
        self.requests.append(request)
        reply = self.script(request.prompt)
        if reply is not None:  # None never answers
            listen(Reply(reply, "stop", self.name, 5, 3, 0.1) if isinstance(reply, str) else reply)


def sums(count=12):
    return [Question(str(n), f"What is {n} plus 100?", gold=str(n + 100)) for n in range(count)]


def atlas_of(questions, k=2):
    """Even and odd positions form two clusters; equal texts get equal vectors."""
    first = [[other.text for other in questions].index(question.text) for question in questions]
    angles = np.array([at % 2 * 2 + at**1.5 * 0.003 for at in first])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    return build_atlas(QuestionSet("test", tuple(questions)), vectors, k)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, url, log, **options):
    """Run a server until the block ends."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text("utf-8", "replace")
            with suppress(OSError):
                urllib.request.urlopen(url, timeout=5).close()
                break
            time.sleep(0.25)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def lab_at(home, *flags, program=(sys.executable, ROOT / "app.py"), **variables):
    """The real lab, on loopback even where it takes itself for a Space."""
    port = free_port()
    environment = {name: value for name, value in os.environ.items() if not re.match("COT_LAB_(?!OPENING)", name)}
    command = [*program, *(["--host", "127.0.0.1"] if "SPACE_ID" in variables else []), "--port", str(port), *flags]
    url = f"http://127.0.0.1:{port}/"
    with serving(command, url, home / "log", env={**environment, "COT_LAB_HOME": str(home), **variables}):
        yield url
    # Gradio leaves event loops to the garbage collector, which can print tracebacks of its own.
    log = (home / "log").read_text("utf-8", "replace")
    assert not re.search(r'File "[^"]*[/\\]cot_(core|ui)[/\\]', log), log


def prompt_of(body):
    """The plain prompt, or the last turn, of a request to the FakeServer."""
    return body["prompt"] if "prompt" in body else body["messages"][-1]["content"]


class FakeServer(ThreadingHTTPServer):
    """Speaks OpenAI's protocol: /models, /completions and /chat/completions.

    `script(body)` gives a text, a list of choices, or (status, message); the message may be the whole error object.
    `requests` holds the headers and body of each call for a reply. A prompt that holds one of `limited` gets a 429.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda body: adder(prompt_of(body))
        self.requests, self.extra, self.prompt_tokens = [], {}, 7
        self.models, self.limited = ["m"], set()
        self.connections = 0
        self.holds = []
        self._arrival = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def hold(self, when=lambda body: True):
        """Keep back the replies to these requests until the event that this gives is set."""
        return self._hold(lambda body: body is not None and when(body))

    def fall_silent(self):
        """Accept connections and answer nothing, not even /models, until the event that this gives is set."""
        return self._hold(lambda body: True)

    def _hold(self, when):
        self.holds.append((when, released := threading.Event()))
        return released

    def wait_for_requests(self, count):
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.requests) >= count, 60), f"{len(self.requests)} came"

    def receive(self, headers, body):
        if body is not None:
            with self._arrival:
                self.requests.append((headers, body))
                self._arrival.notify_all()
        for when, released in list(self.holds):
            if not released.is_set() and when(body):
                released.wait()

    def __exit__(self, *_):
        for _when, released in self.holds:
            released.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        if not isinstance(sys.exception(), ConnectionError):  # a client that stops hangs up
            super().handle_error(*_)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.receive(self.headers, None)
        if self.path == "/v1/models":
            self._send(200, {"object": "list", "data": [{"id": name} for name in self.server.models]})
        else:
            self._refuse(404, "no such page")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.receive(self.headers, body)
        if self.path != ("/v1/completions" if "prompt" in body else "/v1/chat/completions"):
            self._refuse(404, "no such page")
        elif any(part in prompt_of(body) for part in self.server.limited):
            self._refuse(429, "slow down")
        elif isinstance(result := self.server.script(body), tuple):
            self._refuse(*result)
        elif isinstance(result, str) and not body.get("stream"):
            self._send(200, {"choices": [{"text": result, "message": {"content": result}, "finish_reason": "stop"}]})
        elif isinstance(result, str):
            words = {"text": result} if "prompt" in body else {"delta": {"content": result}}
            self._stream([words, {"delta": {}, "finish_reason": "stop"}])
        else:
            self._stream(result)

    def _refuse(self, status, message):
        self._send(status, {"error": message if isinstance(message, dict) else {"message": message}})

    def _send(self, status, document):
        self._begin(status, "application/json")
        self.wfile.write(json.dumps(document).encode())

    def _stream(self, choices):
        self._begin(200, "text/event-stream")
        for choice in choices:
            self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n".encode())
        usage = {"choices": [], "usage": {"prompt_tokens": self.server.prompt_tokens, "completion_tokens": 3}}
        self.wfile.write(f"data: {json.dumps(usage | self.server.extra)}\n\ndata: [DONE]\n\n".encode())

    def _begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After-Ms", "5")
        self.end_headers()

    def log_message(self, *_):
        pass


def spec_on(atlas, methods, selections=None, limit=None, seed=None, **settings):
    demos = DemoSettings(atlas.k, atlas.seed if seed is None else seed, None, Rules(), selections)
    variants = [Variant(name, name, settings=MethodSettings(**settings), demonstrations=demos) for name in methods]
    return RunSpec(atlas.question_set, None, variants, limit)


def carried_out(spec, atlas, model=None):
    """With one model for every variant, and no encoder."""
    model = model or ScriptedModel()
    return last(execute(Run(spec), lambda _: model, Clusterer(atlases=[atlas]))).run


def executing(settings, model):
    """Carries out a study's runs on that model, and stores nothing."""
    return lambda run: last(execute(run, lambda _: model, settings.clusterer_for(run))).run


def sums_csv(count=12):
    return "question,answer\n" + "".join(f"{question.text},{question.gold}\n" for question in sums(count))


def wait_until(condition, seconds=120):
    """For a state that gives no signal."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the state never came"
        time.sleep(0.02)


@contextmanager
def lab_here(model=None, port=None, **hosting):
    """The real server in this process, where the libraries are warm. Its model is that of the tests' opening run."""
    from cot_ui.session.hosting import Hosting
    from cot_ui.settings import ModelSettings
    from cot_ui.web import server

    with server.serving(
        Hosting(model or ModelSettings(LARGER_MODEL), **hosting), "127.0.0.1", port or free_port()
    ) as lab:
        yield lab
