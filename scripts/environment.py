"""Make the checkout's virtual environment, and keep it up to date. Needs the standard library only."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def call(*command: object) -> None:
    """Run a command in the checkout, and exit if it fails."""
    try:
        status = subprocess.call([str(part) for part in command], cwd=ROOT)
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)


def install(*files: str) -> None:
    """Install the requirement files, unless they are installed as they now read."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"CoT Lab needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not PYTHON.exists():
        call(sys.executable, "-m", "venv", VENV)
    wanted = {VENV / f"installed-{name}": (ROOT / name).read_text() for name in files}
    if any(not stamp.exists() or stamp.read_text() != text for stamp, text in wanted.items()):
        print("Installing the libraries into .venv. This takes a few minutes, once.", flush=True)
        call(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", *(f"--requirement={name}" for name in files))
        call(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ".")
        # On every core, where pip would use one. Some libraries hold files that do not compile, and never import them.
        subprocess.call([PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", r"\Wtests\W", VENV])
        for stamp, text in wanted.items():
            stamp.write_text(text)
