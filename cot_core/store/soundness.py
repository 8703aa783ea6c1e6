"""What must hold of the values in a file, beyond their types, for the page to draw them."""

import io
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from cot_core.chains.trace import Branch
from cot_core.clustering.atlas import Atlas, check_settings
from cot_core.clustering.projection import Layout
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo import Demo
from cot_core.methods.views import Verification
from cot_core.models.protocol import Attention, Reply
from cot_core.optimize.candidates import PLAIN
from cot_core.optimize.saved_prompt import SavedPrompt
from cot_core.prompts.chain import Chain
from cot_core.questions.images import kept_size
from cot_core.questions.question import Image as QuestionImage
from cot_core.questions.question import QuestionSet
from cot_core.questions.table import MAX_QUESTIONS
from cot_core.runs.run import Run
from cot_core.store import old_pictures
from cot_core.store.old_findings import StudyResult
from cot_core.store.pack import Pack
from cot_core.store.work import Cards, Column, Dataset, Work, Workspace
from cot_core.studies.conducting import STUDIES

WITH_ORIGIN = Reply | old_pictures.Rationale | old_pictures.Verdict
_ID = re.compile(r"[a-z0-9-]{1,60}")


def as_saved(value: Any) -> Any:
    """The value, marked as coming from a file. Raises ValueError if it is unsound."""
    value = checked(value)
    return replace(value, origin="saved") if isinstance(value, WITH_ORIGIN) else value


def checked(value: Any) -> Any:
    """As `as_saved`, but replies keep their origin."""
    if not _is_sound(value):
        raise ValueError(f"unsound {type(value).__name__}")
    return replace(value, imported=True, own_server="") if isinstance(value, Run) else value


def _is_sound(value: Any) -> bool:
    match value:
        case Chain():
            return bool(value.calls)
        case Branch():
            return bool(value.chains)
        case QuestionSet():
            return 0 < len(value) <= MAX_QUESTIONS
        case Dataset():
            return _are_rows(value.vectors, len(value.questions))
        case Layout():
            return _are_rows(value.points, len(value.points)) and value.points.shape[1] == 2
        case Atlas():
            check_settings(value.k, value.seed)
            members = sorted(member for cluster in value.clusters for member in cluster.members)
            filled = all(cluster.members for cluster in value.clusters) and _are_rows(value.vectors, len(members))
            return filled and members == list(range(len(value.questions)))
        case Workspace():
            return _is_sound_workspace(value)
        case Run():
            return _is_sound_run(value)
        case StudyResult():
            return value.study in STUDIES and _within(value.finding.mapped or (), len(value.places))
        case Cards():
            return len(value.authors) == len(value.built) <= len(value.selections)
        case Column():
            return bool(_ID.fullmatch(value.method))  # it may be a method of its author's own
        case Attention():
            return len({len(row) for row in value.rows}) == 1 and bool(value.rows[0])
        case QuestionImage():
            return _is_image(value.data)
        case old_pictures.Picture() | old_pictures.Illustration():
            return value.image is None or _is_image(value.image)
        case SavedPrompt():
            demos = value.variant.demonstrations
            shown = [*(demos.examples or ()), *(selection.demo for selection in demos.selections or ())]
            clusters = [selection.cluster for selection in demos.selections or ()]
            if not (atlas := value.atlas):
                return not value.variant.draws_on_pool
            return _within(_positions(shown), len(atlas.questions)) and _within(clusters, len(atlas.clusters))
        case Pack():
            return bool(value.runs) and all(_ID.fullmatch(run.id) for run in value.runs)
        case Work():
            return bool(value.workspaces) and all(run.kind == "picture" for run in value.pictures)
    return True


def _is_sound_workspace(workspace: Workspace) -> bool:
    atlas, cards, count = workspace.atlas, workspace.cards, len(workspace.mapped)
    selections: tuple[Selection, ...] = cards.selections + cards.built if cards else ()
    rejections = [rejection for selection in selections for rejection in selection.rejected]
    demos = [*(selection.demo for selection in selections), *(rejection.demo for rejection in rejections)]
    return (
        (not cards or None in cards.authors or len(cards.built) == len(atlas.clusters))
        and len(workspace.layout.points) == count == len(atlas.questions) + len(workspace.test_clusters)
        and _within([workspace.selected], count)
        and _within([*workspace.test_clusters, *(selection.cluster for selection in selections)], len(atlas.clusters))
        and _within([*_positions(demos), *(rejection.position for rejection in rejections)], len(atlas.questions))
    )


def _is_sound_run(run: Run) -> bool:
    names, part = {variant.name for variant in run.spec.variants}, run.study
    demos = [demo for _, _, answer in run.results for demo in answer.demos]
    views = {id(view): view for _, _, answer in run.results if isinstance(view := answer.solution.view, Verification)}
    tried = [position for view in views.values() for position in (*view.demos, *view.unverified)]
    return (
        all(name in names and key in run.spec.asked for name, key, _ in run.results)
        and _within([*_positions(demos), *tried], len(run.spec.demo_pool))
        and _within(run.clusters.values(), len(run.cluster_names))
        and 0 <= run.created < 2**32
        and (not part or (part.name in STUDIES and bool(_ID.fullmatch(part.id))))
        and (not run.search or (bool(_ID.fullmatch(run.search.id)) and PLAIN in names))
        and (not part or not part.layout or len(part.layout.points) >= len(run.spec.demo_pool))
    )


def _positions(demos: Iterable[Demo | None]) -> list[int | None]:
    return [demo.position for demo in demos if demo]


def _within(positions: Iterable[int | None], count: int) -> bool:
    return all(position is None or 0 <= position < count for position in positions)


def _are_rows(array: np.ndarray, count: int) -> bool:
    return array.ndim == 2 and len(array) == count and array.dtype.kind == "f" and bool(np.isfinite(array).all())


def _is_image(data: bytes) -> bool:
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as image:
            return kept_size(image.size) == image.size and bool(image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False
