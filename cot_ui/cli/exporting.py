"""Turn a saved experiment into a report, a table or a script."""

from argparse import Namespace

from cot_core import InputError, open_experiment
from cot_core.writing import write_whole
from cot_ui.cli.terminal import Result, Terminal


def export(arguments: Namespace, terminal: Terminal) -> Result:
    """Write a saved experiment as a report (.html), a table (.csv, .xlsx, .tex), a chart (.svg) or a script (.py)."""
    from cot_ui.web.views.report import EXPORTS

    if (suffix := arguments.to.suffix.lower()) not in EXPORTS:
        raise InputError(f"The name after --to must end in one of {', '.join(EXPORTS)}.")
    write_whole(arguments.to, EXPORTS[suffix](open_experiment(arguments.file), arguments.file.name))
    return Result({"file": str(arguments.to)}, f"Wrote {arguments.to}")
