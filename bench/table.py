"""The paper's whole table through a test server on loopback: its time, its memory and its requests at once.

    python bench/table.py [--sets NAMES] [--limit N] [--latency SECONDS]

It runs the real command on ten sets, six methods and one seed, with an empty cache. With a `--limit` of questions
for each set, the time for an answer shows whether the total grows linearly. Linux and macOS only.
"""

import asyncio
import json
import os
import resource
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

from huggingface_hub.constants import HF_HUB_CACHE

from cot_core.questions.benchmarks import BENCHMARKS

AT_ONCE = 64
_RATIONALE = "We take what the question gives, and work through it one part after the other. " * 4
_REPLY = {"choices": [{"index": 0, "delta": {"content": f"{_RATIONALE}The answer is (A) 1, yes."}}]}
_END = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
_BODY = f"data: {json.dumps(_REPLY)}\n\ndata: {json.dumps(_END)}\n\ndata: [DONE]\n\n".encode()


async def measure(sets: list[str], limit: str, latency: float) -> None:
    under_way, seen = 0, list[int]()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal under_way
        try:
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(head.partition(b"content-length:")[2].split(b"\r")[0] or 0))
                seen.append(under_way := under_way + 1)
                await asyncio.sleep(latency)
                under_way -= 1
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
                writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(_BODY), _BODY))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=4 * AT_ONCE)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    with tempfile.TemporaryDirectory() as home:
        Path(home, "models").symlink_to(HF_HUB_CACHE)
        command = f"study reasoning benchmark:{sets[0]} --limit {limit} --max-calls 100000 --json"
        started = time.monotonic()
        lab = await asyncio.create_subprocess_exec(
            *(sys.executable, str(Path(__file__).parents[1] / "app.py"), *command.split()),
            *("--also", ",".join(sets), "--base-url", url, "--model", "test", "--to", Path(home, "table.tex")),
            env={**os.environ, "COT_LAB_HOME": home, "COT_LAB_CONCURRENCY": str(AT_ONCE)},
            stdout=asyncio.subprocess.PIPE,
        )
        points = json.loads((await lab.communicate())[0])["charts"][0]["points"]
    seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    answers, peak = sum(point["n"] for point in points), used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    assert len(points) == 6 * len(sets)
    print(f"{answers:,} answers from {len(seen):,} requests in {seconds:.0f} s, with {peak:.2f} GB at the peak.")
    print(f"Processor time: {used.ru_utime + used.ru_stime:.0f} s.")
    print(f"Under way when a request arrived: {median(seen):.0f} at the median, and {max(seen)} at most.")


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--sets", default=",".join(BENCHMARKS))
    parser.add_argument("--limit", default="all")
    parser.add_argument("--latency", type=float, default=0.5, help="the server's seconds for a reply")
    given = parser.parse_args()
    asyncio.run(measure(given.sets.split(","), given.limit, given.latency))
