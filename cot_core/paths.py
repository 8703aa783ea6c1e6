"""Where the lab keeps its files."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent
# A wheel carries the assets inside the package; a checkout has them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


def home() -> Path:
    """The folder for the reply cache."""
    chosen = os.environ.get("COT_LAB_HOME")
    return Path(chosen).expanduser() if chosen else user_cache_path("cot-lab")


def downloads() -> Path | None:
    """The folder for downloaded models; None shares Hugging Face's own cache."""
    return home() / "models" if os.environ.get("COT_LAB_HOME") else None
