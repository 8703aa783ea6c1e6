"""Start a lab with an empty cache, and visit it as the tests do."""

import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Page, expect, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import walk
from helpers import ROOT, free_port, serving
from wire import Caller

__all__ = ["ROOT", "Caller", "Lab", "browser_tab", "new_lab", "walk"]


class Memory:
    """Watches a lab together with its helper processes."""

    def __init__(self, lab: psutil.Process) -> None:
        self._lab, self._now, self._peak = lab, 0, 0
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while self._lab.is_running():
            with suppress(psutil.Error):  # a helper may end at any time
                now = sum(process.memory_info().rss for process in (self._lab, *self._lab.children(recursive=True)))
                self._now, self._peak = now, max(now, self._peak)
            time.sleep(0.25)

    def __str__(self) -> str:
        return f"Memory: {self._now / 1e9:.1f} GB at the end, after a peak of {self._peak / 1e9:.1f} GB."


@dataclass(frozen=True)
class Lab:
    url: str
    home: Path
    process: psutil.Process
    memory: Memory


@contextmanager
def new_lab(*flags: str, variables: Mapping[str, str] | None = None) -> Iterator[Lab]:
    port = free_port()
    url, command = f"http://127.0.0.1:{port}/", [sys.executable, ROOT / "app.py", "--port", str(port), *flags]
    with tempfile.TemporaryDirectory() as home:
        log = Path(home, "log")
        with serving(command, url, log, env={**os.environ, "COT_LAB_HOME": home, **(variables or {})}) as started:
            process = psutil.Process(started.pid)
            yield Lab(url, Path(home), process, Memory(process))
        assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def browser_tab() -> Iterator[Page]:
    expect.set_options(timeout=900_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, walk.BROWSERS)), None)
        ).new_page()
