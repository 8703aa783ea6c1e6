"""Load the files and packages that define methods. Only whoever starts the lab can name them; no spec or upload can."""

import importlib
import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from cot_core.arguments import check_arguments
from cot_core.errors import InputError

ENTRY_POINTS = "cot_lab.methods"


@check_arguments
def load_plugins(names: Iterable[str | Path] = ()) -> None:
    """Each name is a .py file or a module. Installed packages that have an entry point are loaded too."""
    for name in [*(point.module for point in entry_points(group=ENTRY_POINTS)), *map(str, filter(None, names))]:
        try:
            if name.endswith(".py"):
                path = Path(name).expanduser().resolve()
                sys.path.append(str(path.parent))  # it may import a file beside it
                spec = spec_from_file_location(f"cot_lab_plugin_{path.stem}", path)
                assert spec and spec.loader
                sys.modules[spec.name] = module = module_from_spec(spec)
                spec.loader.exec_module(module)
            else:
                importlib.import_module(name)
        except Exception as error:
            raise InputError(f"The plug-in {name} cannot be loaded. {type(error).__name__}: {error}") from error
