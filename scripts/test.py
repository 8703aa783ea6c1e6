"""Set everything up and run the tests. Arguments go to pytest; `--setup-only` stops before it."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from environment import PYTHON, call, install


def has_browser() -> bool:
    return any(map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")))


with ThreadPoolExecutor() as meanwhile:  # pip keeps only one core busy
    if not shutil.which("chromium-headless-shell") and shutil.which("apt-get") and os.geteuid() == 0:
        fetch = "apt-get update -qq && apt-get install -y -qq chromium-headless-shell"
        meanwhile.submit(subprocess.call, fetch, shell=True)
    install("requirements.txt", "requirements-dev.txt")
if not has_browser():
    call(PYTHON, "-m", "playwright", "install", "chromium")
if sys.argv[1:] != ["--setup-only"]:
    # Much of a test's time is spent on one core, so two tests run at once and share the cores.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 2) // 2)))
    call(PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=worksteal", *sys.argv[1:])
