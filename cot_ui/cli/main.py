"""Run a command, and turn its result or its error into output and an exit code."""

import json
import os
import sys
from collections.abc import Sequence

from cot_core import LabError, load_plugins
from cot_core.models.local.placement import first_line, is_gpu_fault, wanted_device
from cot_ui.cli.arguments import build_parser
from cot_ui.cli.terminal import Terminal, printable, write_utf8


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    write_utf8()
    arguments = build_parser().parse_args(argv)
    terminal = Terminal()
    try:
        if device := getattr(arguments, "device", None):
            os.environ["COT_LAB_DEVICE"] = device
        wanted_device()
        load_plugins([*os.environ.get("COT_LAB_PLUGINS", "").split(os.pathsep), *getattr(arguments, "plugin", ())])
        result = arguments.command(arguments, terminal)
        terminal.clear()
        if result:
            print(json.dumps(result.document, indent=2) if arguments.json else printable(result.text), flush=True)
            return result.status
    except LabError as error:
        terminal.say(f"cot-lab: {error}")
        return 2
    except RuntimeError as error:  # models go on on the CPU by themselves, but a training cannot
        if not is_gpu_fault(error):
            raise
        terminal.say(
            f"cot-lab: The GPU failed: {first_line(error)}. Run the same command with --device cpu to continue."
        )
        return 2
    except KeyboardInterrupt:
        terminal.say("Stopped. Run the same command to continue from here, unless the cache is off.")
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
