"""The commands that record, add and list packs."""

from argparse import Namespace
from collections import Counter
from dataclasses import replace

from cot_core import InputError
from cot_core.api import runs as api
from cot_core.runs.run import Run
from cot_core.store.codec import digest
from cot_core.store.pack import Pack
from cot_core.store.packs import SHIPPED, SUFFIX, all_packs, open_pack, own_folder, save_pack, unreadable_packs
from cot_core.store.recording import recorder, shipped, table
from cot_core.store.table_pack import SHIPPED_TABLE
from cot_ui.cli.choices import settings_of
from cot_ui.cli.documents import of_pooled
from cot_ui.cli.runs import keys_for, spec_in
from cot_ui.cli.terminal import Result, Terminal


def record(arguments: Namespace, terminal: Terminal) -> Result:
    """Record runs as a pack, which opens without a model. With no spec, record the lab's own packs again."""
    if arguments.table:
        return _record_table(arguments, terminal)
    if not arguments.spec:
        if arguments.to:
            raise InputError("Give the spec files to record.")
        shipped.record_shipped(terminal.progress, shipped.DEFAULT_ASKED if arguments.limit is None else arguments.limit)
        return Result({"folder": str(SHIPPED)}, f"Recorded in {SHIPPED}")
    path = arguments.to or own_folder() / f"{arguments.spec[0].stem}{SUFFIX}"
    if path.suffix != SUFFIX:
        raise InputError(f"The name after --to must end in {SUFFIX}.")
    name, count = Counter(file.stem for file in arguments.spec).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} specs are called “{name}”. A run is named after its file, so rename one.")
    runs = [Run(spec_in(file, arguments, terminal), file.stem) for file in arguments.spec]
    # Recording again keeps the ids, so a page that showed a run goes on showing it.
    runs = [replace(run, id=digest(repr((path.stem, run.name)).encode())[:10]) for run in runs]
    reuse = settings_of(arguments).reuse
    open_model = api.opener(keys_for([model for run in runs for model in run.spec.models], arguments, terminal), reuse)
    pack = recorder.record(recorder.Recorder(path, open_model, terminal.progress, reuse=reuse), runs)
    return Result({**_document(pack), "file": str(path), "folder": str(path.parent)}, f"{_text(pack)}\nWrote {path}")


def _record_table(arguments: Namespace, terminal: Terminal) -> Result:
    if arguments.spec:
        raise InputError("--table takes no spec.")
    host, path = settings_of(arguments), arguments.to or SHIPPED_TABLE
    open_model = api.opener(keys_for([host.spec], arguments, terminal), host.reuse)
    asked = table.ASKED if arguments.limit is None else arguments.limit
    pooled = table.record_table(path, host.spec, open_model, asked, terminal.progress).table.pooled
    shown = of_pooled(pooled)
    return Result({**shown.document, "file": str(path)}, f"{shown.text}\nWrote {path}")


def packs(arguments: Namespace, terminal: Terminal) -> Result:
    """List the packs of recorded runs, or add one."""
    if arguments.add:
        pack, path = open_pack(arguments.add), own_folder() / f"{arguments.add.stem.lstrip('.')}{SUFFIX}"
        if path.exists():
            raise InputError(f"There is a pack of that name already. To replace it, delete {path} first.")
        taken = {run.id: other.name for other in all_packs() for run in other.runs}
        if holder := next((taken[run.id] for run in pack.runs if run.id in taken), None):
            raise InputError(f"The lab has these runs already, in the pack “{holder}”.")
        save_pack(pack, path)
    for problem in unreadable_packs():
        terminal.warn(problem)
    found = all_packs()
    return Result({"packs": list(map(_document, found)), "folder": str(own_folder())}, "\n".join(map(_text, found)))


def _document(pack: Pack) -> dict[str, object]:
    return {"name": pack.name, "runs": [run.id for run in pack.runs]}


def _text(pack: Pack) -> str:
    rows = (f"  {run.id:22}{len(run.spec.asked):6,} × {len(run.spec.variants):<3}{run.name[:60]}" for run in pack.runs)
    return "\n".join([pack.name, *rows])
