"""Which Python and which build of torch suit this computer. Runs on Python 3.8 and later."""

from __future__ import annotations

import platform
import re
import subprocess
from typing import NamedTuple

PYTHONS = ("3.11", "3.12", "3.13", "3.14")  # torch has no build for a later one under the cap in requirements.txt
WHAT_PYTHON_IS = (
    "import sys, sysconfig as s; "
    "print(('%d.%d' % sys.version_info[:2], sys.implementation.name == 'cpython' "
    "and not s.get_config_var('Py_GIL_DISABLED') and sys.maxsize > 2**32, __import__('platform').machine()))"
)
_ELSEWHERE = "use a lab that runs on another computer or on a Hugging Face Space (see Spaces.md)"


class Machine(NamedTuple):
    """`cards` is what nvidia-smi says of each card: its compute capability and the driver's version."""

    system: str
    is_arm: bool
    cards: str = ""

    @property
    def refusal(self) -> str:
        if self.system == "Darwin" and not self.is_arm:
            return f"CoT Lab cannot run on an Intel Mac, since torch has no build for one; {_ELSEWHERE}."
        if self.system == "Windows" and self.is_arm:
            return f"CoT Lab cannot run on Windows on ARM, since its libraries have no builds for it; {_ELSEWHERE}."
        return ""

    def takes(self, version: str, is_usual_build: bool, processor: str) -> bool:
        """Whether a Python that describes itself by `WHAT_PYTHON_IS` will do."""
        return version in PYTHONS and is_usual_build and (self.system != "Darwin" or processor == "arm64")

    @property
    def python_requests(self) -> list[str]:
        """For uv. The first may find an Intel Python on an Apple processor, or a 32-bit one."""
        system = {"Darwin": "macos"}.get(self.system, self.system.lower())
        exact = f"cpython-{PYTHONS[-2]}-{system}-{'aarch64' if self.is_arm else 'x86_64'}"
        return [f"cpython>={PYTHONS[0]},<={PYTHONS[-1]}.99", exact]

    @property
    def torch_build(self) -> str:
        """uv's name for it, or nothing where PyPI's own is the right one."""
        card = re.match(r"\s*(\d+\.\d+), *(\d+)", self.cards)
        capability, driver = (float(card[1]), int(card[2])) if card else (0, 0)
        if capability >= 7.5 and driver >= 580:
            return "cu130"
        if capability >= 10 and driver >= 570:
            return "cu128"
        if 5 <= capability < 10 and driver >= 528:  # CUDA 13 has dropped the GTX 10s and the V100
            return "cu126"
        return "cpu" if self.system == "Linux" else ""


def this_machine() -> Machine:
    system = platform.system()
    # Under Rosetta, Python takes an Apple processor for Intel's.
    is_arm = platform.machine().lower() in ("arm64", "aarch64") or (
        system == "Darwin" and _output("/usr/sbin/sysctl", "-n", "hw.optional.arm64").strip() == "1"
    )
    return Machine(
        system, is_arm, _output("nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader")
    )


def _output(*command: str) -> str:
    try:
        return subprocess.check_output(command, text=True, errors="replace", stderr=subprocess.DEVNULL, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""
