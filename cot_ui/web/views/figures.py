"""The map of the questions: a Plotly figure with its table, and a small still copy."""

import json
import textwrap
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

# Now, and not at the first drawing: it imports narwhals, as scikit-learn does in the warm-up's thread, and two threads
# that import narwhals together can deadlock.
import plotly.basedatatypes  # noqa: F401
import plotly.graph_objects as go

from cot_core.clustering.atlas import Atlas
from cot_core.clustering.projection import suits_umap
from cot_core.store.work import Workspace
from cot_ui.web.views.markup import colour, spelled

_MOST_POINTS_IN_SVG = 1500
_MOST_POINTS_IN_THUMBNAIL = 500
_MOST_LABELS = 16


def explorer_data(workspace: Workspace, verified: Sequence[int] = ()) -> str:
    """What static/explorer.js draws."""
    atlas, demos = workspace.atlas, demo_positions(workspace)
    if workspace.layout.method == "UMAP":
        caption = "UMAP projection. Nearby questions are similar, but distances between groups mean little."
    elif suits_umap(atlas.vectors):
        caption = "Interim PCA projection. UMAP is being computed, which takes a minute or two the first time."
    else:
        caption = "PCA projection: there are too few distinct questions for UMAP."
    clusters = [workspace.cluster_of(at) for at in range(len(workspace.mapped))]
    data = {
        "key": repr(workspace.key),
        "figure": map_figure(workspace),
        "rows": [
            [q.id, q.words, "" if q.gold is None else spelled(q.gold, q), cluster]
            for q, cluster in zip(workspace.mapped, clusters, strict=True)
        ],
        "pool": len(atlas.questions),
        "clusters": [
            {"name": name, "size": clusters.count(at), "colour": colour(at)} for at, name in enumerate(atlas.names)
        ],
        "demos": demos,
        "verified": list(verified),
        "pictured": [at for at, question in enumerate(workspace.mapped) if question.images],
        "caption": caption + " ★ is a demonstration." * bool(demos) + " ◇ is a test question." * bool(workspace.test),
    }
    return json.dumps(data)


def demo_positions(workspace: Workspace) -> list[int]:
    demos = workspace.cards.demos if workspace.cards else ()
    return [demo.position for demo in demos if demo.position is not None]


def map_figure(workspace: Workspace) -> dict[str, Any]:
    demos, questions = demo_positions(workspace), workspace.mapped
    atlas, points = workspace.atlas, workspace.layout.points.astype(float).round(3)
    count = len(points)

    def trace(positions: list[int], **marker: object) -> Any:
        kind = go.Scattergl if count > _MOST_POINTS_IN_SVG else go.Scatter
        # Plotly reads HTML in hover texts.
        hints = [textwrap.wrap(questions[at].text[:300], 46, max_lines=4) for at in positions]
        made = kind(
            x=points[positions, 0].tolist(),
            y=points[positions, 1].tolist(),
            customdata=positions,
            hovertext=["<br>".join(escape(line, quote=False) for line in hint) for hint in hints],
            hoverinfo="text" if positions else "skip",
            mode="markers",
            marker=marker,
            unselected={"marker": {"opacity": 0.1}},
        ).to_plotly_json()
        made["marker"]["color"] = [colour(workspace.cluster_of(at)) for at in positions]
        return made

    centres = _label_places(atlas, points, demos)
    labels = [
        {
            "x": x,
            "y": y,
            "text": f"<b>{at + 1}</b> " + (escape(atlas.names[at]) if len(centres) <= _MOST_LABELS else ""),
            "name": f"<b>{at + 1}</b>",  # all that a narrow map has room for
            "showarrow": False,
            "bordercolor": colour(at),
            "borderpad": 2,
            "opacity": 0.88,
            "font": {"size": 12},
        }
        for at, (x, y) in enumerate(centres)
    ]
    layout = go.Layout(
        annotations=labels,
        showlegend=False,
        xaxis={"visible": False},
        yaxis={"visible": False},
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        hovermode="closest",
        hoverlabel={"align": "left"},
        uirevision=f"{workspace.key[2:]} {workspace.layout.method}",
    )
    size = 10 if count <= 200 else 7 if count <= _MOST_POINTS_IN_SVG else 4
    traces = [
        trace(list(range(count)), size=size, opacity=0.85),
        trace(demos, size=18, symbol="star"),
        trace([], size=24, symbol="circle-open", line={"width": 2.5}),
    ]
    if workspace.test:
        traces[0]["marker"]["symbol"] = ["circle"] * len(atlas.questions) + ["diamond-open"] * len(workspace.test)
    return {"data": traces, "layout": layout.to_plotly_json()}


def _label_places(atlas: Atlas, points: Any, demos: list[int]) -> list[list[float]]:
    """For each cluster, a spot near its middle where a label hides few points, and no star or other label."""
    spread = np.maximum(np.ptp(points, axis=0), 1e-3)
    half_box = spread * [0.11, 0.04]
    offsets = np.array([(x, y) for x in np.linspace(-0.1, 0.1, 5) for y in np.linspace(-0.15, 0.15, 13)])
    sample = points[:: max(1, len(points) // 500)]
    places: list[list[float]] = []
    for cluster in atlas.clusters:
        spots = np.median(points[list(cluster.members)], axis=0) + offsets * spread
        cost = np.linalg.norm(offsets, axis=1) * 16
        for others, reach, weight in ((sample, 1, 130 / len(sample)), (points[demos], 1.2, 8), (places, 1.8, 8)):
            gaps = np.abs(spots[:, None] - np.reshape(others, (1, -1, 2)))
            cost += weight * (gaps < half_box * reach).all(axis=2).sum(axis=1)
        places.append(spots[cost.argmin()].tolist())
    return places


class Thumbnail:
    """The map in a 200 by 110 box, for showing where a question's demonstrations lie."""

    def __init__(self, workspace: Workspace) -> None:
        self.atlas, points = workspace.atlas, workspace.layout.points
        self.positions = {question.wording: at for at, question in enumerate(workspace.mapped)}
        spread = np.ptp(points, axis=0)
        unit = np.where(spread > 0, (points - points.min(axis=0)) / np.maximum(spread, 1e-9), 0.5)
        self.places: list[list[float]] = (unit * [184, -94] + [8, 102]).round(1).tolist()
        every = -(-len(points) // _MOST_POINTS_IN_THUMBNAIL)
        self.paths = [
            "".join("M{} {}h0".format(*self.places[member]) for member in cluster.members[::every])
            for cluster in workspace.atlas.clusters
        ]
