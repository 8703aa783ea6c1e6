"""What a new visitor finds: a pack's run, which all of them share until they change it."""

import os
from dataclasses import replace
from functools import lru_cache

from cot_core import InputError
from cot_core.multimodal.examples import EXAMPLES
from cot_core.runs.run import Run
from cot_core.store.pack import Pack
from cot_core.store.packs import find_packed
from cot_core.store.recording.shipped import OPENING_RUN
from cot_core.store.work import Work, Workspace
from cot_ui.session.pictures import example_picture, fields_of


def opening_work() -> Work:
    return _work_on(os.environ.get("COT_LAB_OPENING") or OPENING_RUN)


@lru_cache(maxsize=1)
def _work_on(run_id: str) -> Work:
    if not (found := find_packed(run_id)):
        raise InputError(f"COT_LAB_OPENING is “{run_id}”, and no pack has that run. `cot-lab packs` lists them.")
    if found[1].spec.illustrations:
        raise InputError(f"COT_LAB_OPENING is “{run_id}”, a run on pictures. The page opens on a run of questions.")
    picture = example_picture(next(iter(EXAMPLES)))
    return Work((workspace_showing(*found),), (picture,), fields=fields_of(picture))


def workspace_showing(pack: Pack, run: Run) -> Workspace:
    """The run, on a question where the methods with demonstrations disagree."""
    workspace, rows = pack.workspace_of(run), run.comparison.rows
    among = [variant.name for variant in run.spec.variants if variant.draws_on_pool]
    disputed = next((row for row in rows if row.disagree(among)), rows[0])
    first = len(workspace.mapped) - len(workspace.questions)
    return replace(workspace, run=run.id, selected=first + (disputed.position or 0))
