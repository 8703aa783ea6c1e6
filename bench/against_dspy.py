"""DSPy's optimisers on the model, the splits and the budget of the lab's search. bench/search.py gives the lab's side.

    python bench/against_dspy.py [BUDGET [SET]...]

DSPy runs in an environment of its own, which uv makes. It reaches the default model through a server on loopback,
which also gives it the lab's marking and sentence vectors, so that only the optimisers differ.
"""

import json
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from search import settings_for
from uv import find_uv_bin
from workload import STOP

import cot_core
from cot_core.clustering.clusterer import Clusterer
from cot_core.models.protocol import Reply, Request
from cot_core.models.runner import Recipe, last, run
from cot_core.optimize.search import DEFAULT_BUDGET, SearchSettings
from cot_core.runs.statistics import Rate

DSPY = "dspy==3.5.1"
SETS = ("look-alikes", "multiarith", "svamp")
OPTIMISERS = ("BootstrapFewShotWithRandomSearch", "KNNFewShot")


class Server(ThreadingHTTPServer):
    """`prompts` are the different ones that it got, which is how the lab counts its own calls."""

    request_queue_size = 128

    def __init__(self, settings: SearchSettings) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.questions = {each.wording: each for each in (*settings.searched, *settings.tested)}
        self.model, self.clusterer, self.prompts = cot_core.open_model(), Clusterer(), set[str]()
        self.clusterer.vectors(list(self.questions.values()))

    def answer(self, path: str, body: dict[str, Any]) -> object:
        if path == "/vectors":
            return self.clusterer.vectors([self.questions[text] for text in body["texts"]]).tolist()
        if path == "/mark":
            asked = self.questions[body["question"]]
            return cot_core.score(body["output"], asked.gold, asked.answer_type, asked.choices, asked.aliases)
        content = body["messages"][-1]["content"]
        self.prompts.add(prompt := content if isinstance(content, str) else content[0]["text"])
        reply = last(run([self._continued(prompt)], self.model)).results[0]
        choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": "stop"}
        return {"id": "bench", "object": "chat.completion", "created": 0, "model": "lab", "choices": [choice]}

    def _continued(self, prompt: str) -> Recipe[Reply]:
        return (yield Request(prompt, self.model.budget.reasoning, (STOP,)))


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = json.dumps(self.server.answer(self.path, body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


def compare(name: str, budget: int) -> None:
    settings = replace(settings_for(name), budget=budget)
    parts = {
        "pool": settings.searched[: settings.pool_size],
        "validation": settings.searched[settings.pool_size : 2 * settings.pool_size],
        "test": settings.tested,
    }
    job = {part: [(each.wording, each.gold) for each in questions] for part, questions in parts.items()}
    script = str(Path(__file__).with_name("dspy_side.py"))
    with Server(settings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for optimiser in OPTIMISERS:
            server.prompts.clear()
            command = [find_uv_bin(), "run", "--quiet", "--no-project", "--isolated", "--with", DSPY, "--with", "numpy"]
            command += ["python", script, f"http://127.0.0.1:{server.server_port}", optimiser, str(budget)]
            done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
            rate = Rate(sum(json.loads(done.stdout.splitlines()[-1])), len(settings.tested))
            low, high = rate.interval
            score = f"{rate.right} of {rate.total} ({low:.0%} to {high:.0%})"
            print(f"| {name} | {optimiser} | {score} | {len(server.prompts):,} calls |", flush=True)
        server.shutdown()


if __name__ == "__main__":
    for chosen in sys.argv[2:] or SETS:
        compare(chosen, int(sys.argv[1]) if sys.argv[1:] else DEFAULT_BUDGET)
