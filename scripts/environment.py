"""Make the checkout's virtual environment, and keep it up to date.

This runs on whatever Python the user has, from 3.8 on, with the standard library only.
"""

from __future__ import annotations

import ast
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import PYTHONS, WHAT_PYTHON_IS, Machine, this_machine

ROOT = Path(__file__).resolve().parents[1]
_LONGEST_ON_WINDOWS = 64  # characters; torch's deepest files add nearly 190, and Windows allows 260


def place_for(root: Path, *, on_windows: bool) -> Path:
    """`.venv` in the checkout, unless its path would be too long."""
    if on_windows and len(str(root / ".venv")) > _LONGEST_ON_WINDOWS:
        return Path.home() / ".cot-lab" / hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
    return root / ".venv"


def program(venv: Path, name: str) -> Path:
    return venv / "Scripts" / f"{name}.exe" if os.name == "nt" else venv / "bin" / name


VENV = place_for(ROOT, on_windows=os.name == "nt")
PYTHON = program(VENV, "python")


def succeeds(*command: object, quietly: bool = False) -> bool:
    """Run a command in the checkout."""
    output = subprocess.DEVNULL if quietly else None
    try:
        return not subprocess.call([str(part) for part in command], cwd=ROOT, stdout=output, stderr=output)
    except OSError:
        return False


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
    wanted = {VENV / f"installed-{name}": (ROOT / name).read_bytes() for name in files}
    if PYTHON.exists() and all(stamp.exists() and stamp.read_bytes() == text for stamp, text in wanted.items()):
        return
    machine, unfinished = this_machine(), VENV / "unfinished"
    if machine.refusal:
        sys.exit(machine.refusal)
    print(f"Setting up in {VENV}. This takes a few minutes, once.", flush=True)
    try:
        _step(1, "Finding Python")
        if unfinished.exists() or not _suits(PYTHON, machine):
            _make_environment(machine)
            unfinished.touch()
        _install_libraries(files, machine)
    except KeyboardInterrupt:
        sys.exit("\nThe set-up was stopped. The same command starts it again.")
    for stamp, text in wanted.items():
        stamp.write_bytes(text)
    unfinished.unlink(missing_ok=True)


def _step(number: int, title: str) -> None:
    print(f"\n[{number}/4] {title}", flush=True)


def _suits(python: Path | str, machine: Machine) -> bool:
    try:
        return machine.takes(*ast.literal_eval(subprocess.check_output([python, "-c", WHAT_PYTHON_IS], text=True)))
    except (OSError, subprocess.CalledProcessError):
        return False


def _make_environment(machine: Machine) -> None:
    """With this Python if the libraries have builds for it, and else with one that uv finds or downloads."""
    this_python = getattr(sys, "_base_executable", sys.executable)  # not the one of the environment that is replaced
    shutil.rmtree(VENV, ignore_errors=True)
    if _suits(this_python, machine) and succeeds(this_python, "-m", "venv", VENV):
        return
    shutil.rmtree(VENV, ignore_errors=True)
    print(f"CoT Lab needs Python {PYTHONS[0]} to {PYTHONS[-1]}, 64-bit. Looking for one.", flush=True)
    with tempfile.TemporaryDirectory() as name:
        scratch, uv = Path(name), shutil.which("uv")
        if not uv and succeeds(this_python, "-m", "venv", scratch, quietly=True):
            succeeds(program(scratch, "python"), "-m", "pip", "install", "--quiet", "uv")
        for request in machine.python_requests:
            made = succeeds(uv or program(scratch, "uv"), "venv", "--seed", "--no-project", "--python", request, VENV)
            if made and _suits(PYTHON, machine):
                return
            shutil.rmtree(VENV, ignore_errors=True)
    sys.exit(
        f"No suitable Python was found, and none could be downloaded. Install Python {PYTHONS[-1]} from python.org "
        "(on Debian or Ubuntu, the package python3-venv), and run the same command with it."
    )


def _install_libraries(files: tuple[str, ...], machine: Machine) -> None:
    """uv is quick and knows where torch's builds are. pip follows the user's own settings, such as a mirror."""
    uv = (program(VENV, "uv"), "pip", "install", "--python", PYTHON)
    pip = (PYTHON, "-m", "pip", "install", "--no-compile", "--prefer-binary")
    if not uv[0].exists():
        succeeds(*pip, "--quiet", "uv")
    lines = [line for name in files for line in (ROOT / name).read_text("utf-8").splitlines()]
    torch = [line for line in lines if re.match(r"torch(vision)?\b", line)]

    _step(2, f"Installing torch, for {'an NVIDIA card' if machine.torch_build.startswith('cu') else 'this processor'}")
    has_its_build = machine.torch_build and succeeds(*uv, f"--torch-backend={machine.torch_build}", *torch)
    if not has_its_build:
        if machine.torch_build:
            print("That build of torch cannot be reached, so the usual one is installed.", flush=True)
        _require(succeeds(*pip, *torch))

    _step(3, "Installing the other libraries")
    for wanted in ([f"--requirement={name}" for name in files], ["--no-deps", "--editable", "."]):
        _require((not _pip_has_a_mirror() and succeeds(*uv, *wanted)) or succeeds(*pip, *wanted))
    if len(torch) > 1 and not succeeds(PYTHON, "-c", "import torchvision", quietly=True):
        succeeds(PYTHON, "-m", "pip", "uninstall", "--yes", "torchvision", "timm")  # or no model would load
        sys.exit(f"No torchvision fits this build of torch. Delete {VENV}, and run the same command again.")

    _step(4, "Preparing them for a quick start")
    # On every core. Some libraries hold files that do not compile, and never import them.
    succeeds(PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", r"\Wtests\W", VENV)


def _pip_has_a_mirror() -> bool:
    settings = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True, check=False).stdout
    return b".index-url=" in settings or b".no-index=" in settings


def _require(has_worked: bool) -> None:
    if not has_worked:
        sys.exit("The libraries could not be installed; the cause is above. The same command tries again.")
