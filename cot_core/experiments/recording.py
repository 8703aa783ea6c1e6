"""The run that the page opens on: made with the default model, and replayed with none."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from functools import cache
from pathlib import Path
from threading import Event as Flag

import numpy as np

from cot_core import paths
from cot_core.demos.atlas import Atlas, Cluster, build_atlas
from cot_core.demos.embedding import embed
from cot_core.demos.pool import Pool
from cot_core.demos.projection import Layout, umap_layout
from cot_core.demos.rules import Rules
from cot_core.errors import ModelError
from cot_core.experiments.comparison import Plan, compare, pick
from cot_core.methods.registry import find_methods
from cot_core.models.cache import stored_fields
from cot_core.models.protocol import Event, Listener, Model, Reply, Request
from cot_core.models.runner import run
from cot_core.questions.samples import OPENING_SAMPLE, load_sample

FOLDER = paths.ASSETS / "recorded"
DEFAULT_ASKED = 48
_METHODS = ("zero-shot", "zero-shot-cot", "retrieval", "random", "auto")


@dataclass(frozen=True)
class Recording:
    model: str
    date: str
    atlas: Atlas
    layout: Layout
    asked: int
    replies: Mapping[str, Reply]

    @property
    def plan(self) -> Plan:
        return _plan(self.atlas, self.asked)


@cache
def load_recording(folder: Path = FOLDER) -> Recording:
    """Needs neither a model nor scikit-learn, so the page is up before they are."""
    saved = json.loads((folder / "run.json").read_text("utf-8"))
    clusters = tuple(Cluster(tuple(cluster["members"]), tuple(cluster["keywords"])) for cluster in saved["clusters"])
    atlas = Atlas(load_sample(OPENING_SAMPLE), np.load(folder / "vectors.npy"), clusters, saved["k"], saved["seed"])
    replies = {digest: Reply(**fields, origin="recorded") for digest, fields in saved["replies"].items()}
    layout = Layout(np.array(saved["points"], dtype=np.float32), "UMAP")
    return Recording(saved["model"], saved["date"], atlas, layout, saved["asked"], replies)


def record(model: Model, asked: int = DEFAULT_ASKED, folder: Path = FOLDER) -> Iterator[str]:
    """Write a rationale for every question of the sample, and compare the methods on `asked` of them."""
    sample = load_sample(OPENING_SAMPLE)
    atlas = build_atlas(sample, embed(sample.questions))
    layout = umap_layout(atlas.vectors, atlas.seed)
    recorder = _Recorder(model)
    pool = Pool(atlas, model.budget)
    for progress in run(map(pool.demo, range(len(sample))), recorder):
        yield progress.status or f"Rationales: {len(progress.results)} of {len(sample)}"
    plan = _plan(atlas, asked)
    for update in compare(plan, recorder):
        yield update.status or f"Questions: {len(update.comparison.rows)} of {len(plan.questions)}"
    if failed := next((reply.error for reply in recorder.replies.values() if reply.error), None):
        raise ModelError(f"Nothing was recorded, because a call failed: {failed}")
    saved = {
        "model": model.name,
        "date": date.today().isoformat(),
        "k": atlas.k,
        "seed": atlas.seed,
        "asked": len(plan.questions),
        "clusters": [asdict(cluster) for cluster in atlas.clusters],
        "points": layout.points.astype(float).round(3).tolist(),
        "replies": {digest: stored_fields(reply) for digest, reply in sorted(recorder.replies.items())},
    }
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "vectors.npy", atlas.vectors)
    (folder / "run.json").write_text(json.dumps(saved, separators=(",", ":")).replace('},"', '},\n"') + "\n", "utf-8")


def _plan(atlas: Atlas, asked: int) -> Plan:
    return Plan(atlas, pick(len(atlas.questions), asked, atlas.seed), find_methods(_METHODS), Rules())


class _Recorder:
    def __init__(self, model: Model) -> None:
        self.name, self.chats, self.budget = model.name, model.chats, model.budget
        self.replies: dict[str, Reply] = {}
        self._model = model

    def fingerprint(self) -> str:
        return self._model.fingerprint()

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def keep(event: Event) -> None:
            if isinstance(event, Reply):
                self.replies[request.digest()] = event
            listen(event)

        if known := self.replies.get(request.digest()):
            listen(known)
        else:
            self._model.submit(request, keep, cancelled)
