"""What a new visitor finds: a pack's run, which all of them share until they change it."""

import os
from dataclasses import replace
from functools import lru_cache

from cot_core import InputError
from cot_core.questions.picture_examples import examples
from cot_core.runs.engines import engine_variant, picture_run
from cot_core.runs.run import Run
from cot_core.store.pack import Pack
from cot_core.store.packs import find_packed
from cot_core.store.recording.shipped import OPENING_RUN
from cot_core.store.work import Work, Workspace


def opening_work() -> Work:
    return _work_on(os.environ.get("COT_LAB_OPENING") or OPENING_RUN)


@lru_cache(maxsize=1)
def _work_on(run_id: str) -> Work:
    if not (found := find_packed(run_id)):
        raise InputError(f"COT_LAB_OPENING is “{run_id}”, and no pack has that run. `cot-lab packs` lists them.")
    if not (workspace := workspace_showing(*found)):
        raise InputError(f"COT_LAB_OPENING is “{run_id}”, and its pack has no map of that run's questions.")
    picture = example_picture(next(iter(examples())))
    return Work((workspace,), (picture,), fields=fields_of(picture))


def example_picture(title: str) -> Run:
    """The magnets are of a kind that the paper's model was trained on."""
    question = examples()[title]
    engines = ("fusion", "text-only") if question.id.startswith("magnet") else ("vlm",)
    return picture_run(title, question, map(engine_variant, engines))


def fields_of(picture: Run) -> dict[str, str]:
    """What the Multimodal tab's boxes hold when a picture is opened with its question."""
    if not (asked := picture.question).text:
        return {}
    return {"image-question": asked.text, "image-options": "\n".join(asked.choices), "image-context": asked.context}


def workspace_showing(pack: Pack, run: Run) -> Workspace | None:
    """The run, on a question where the methods with demonstrations disagree."""
    workspace, rows = pack.workspace_of(run), run.comparison.rows
    if not workspace:
        return None
    among = [variant.name for variant in run.spec.variants if variant.draws_on_pool]
    disputed = next((row for row in rows if row.disagree(among)), rows[0])
    first = len(workspace.mapped) - len(workspace.questions)
    return replace(workspace, run=run.id, selected=first + (disputed.position or 0))
