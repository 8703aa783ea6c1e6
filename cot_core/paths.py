"""Where the lab keeps its files."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from cot_core.relocation import move_work

_PACKAGE = Path(__file__).parent
# A wheel carries the assets inside the package; a checkout has them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


def home() -> Path:
    """The folder for what can be made or fetched again, such as the reply cache."""
    chosen = os.environ.get("COT_LAB_HOME")
    return Path(chosen).expanduser() if chosen else user_cache_path("cot-lab")


def work(name: str) -> Path:
    """The file or folder of that name among the user's work, which a cleaner of caches must not take."""
    if os.environ.get("COT_LAB_HOME"):
        return home() / name
    data = user_data_path("cot-lab")
    return (home() if name in move_work(home(), data) else data) / name


def downloads() -> Path | None:
    """The folder for downloaded models; None shares Hugging Face's own cache."""
    return home() / "models" if os.environ.get("COT_LAB_HOME") else None
