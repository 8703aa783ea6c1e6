"""A study's charts and its map, as Plotly figures for static/plots.js."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape as _escape
from typing import Any

import plotly.graph_objects as go

from cot_core.clustering.projection import Layout
from cot_core.runs.results import Answer
from cot_core.studies.findings import Chart, Point
from cot_ui.web.views.markup import colour, method_colour, percents

escape = partial(_escape, quote=False)  # Plotly reads HTML in its texts, but knows no &quot;
_SYMBOLS = ("circle", "square", "triangle-up", "cross", "pentagon", "star")
_INK, _GRID = "currentColor", "rgba(128,128,128,0.2)"
_MOST_LABELS = 16
_PAPER = "The paper (GPT-3)"


def chart_figure(chart: Chart, number: int) -> str:
    """Series differ in shape or hatching as well as in colour. `customdata` names a point's cases."""
    chart = _methods_across(chart)
    columns = list(dict.fromkeys(point.x for point in chart.points))
    places, width = _places(chart, columns)
    traces = []
    for order, series in enumerate(dict.fromkeys(point.series for point in chart.points)):
        own = [(at, point) for at, point in enumerate(chart.points) if point.series == series and point.cases]
        spans = [(point.value or 0, *point.rate.interval) for _, point in own]
        shade = method_colour(series) or colour(order)
        shared = {
            "name": escape(series),
            "x": [places[at] for at, _ in own],
            "y": [value for value, _, _ in spans],
            "error_y": {
                "array": [max(0, high - value) for value, _, high in spans],
                "arrayminus": [max(0, value - low) for value, low, _ in spans],
                "color": shade,
                "thickness": 1.2,
                "width": 0 if chart.kind == "dots" else 3,
            },
            "customdata": [f"{number} {at} 0" for at, _ in own],
            "hovertext": [escape(_described(point)) for _, point in own],
            "hoverinfo": "text",
        }
        if own and chart.kind == "bars":
            hatching = {"shape": ("", "/", ".", "\\", "x", "-")[order % 6], "solidity": 0.15, "fillmode": "overlay"}
            shades = [method_colour(series) or method_colour(point.x) or shade for _, point in own]
            is_alone = all(point.series == series for point in chart.points if point.cases)
            bar = go.Bar(**shared, width=width * 0.9, marker={"color": shades, "pattern": hatching})
            traces.append(bar.update(showlegend=not (is_alone and len(set(shades)) > 1)))
        elif own:
            marker = {"color": shade, "symbol": _SYMBOLS[order % len(_SYMBOLS)], "size": 8}
            traces.append(
                go.Scatter(**shared, mode="lines+markers" if chart.kind == "lines" else "markers", marker=marker)
            )
    published = [(places[at], point) for at, point in enumerate(chart.points) if point.paper is not None]
    for name in dict.fromkeys(_paper_name(point) for _, point in published):
        named = [(place, point) for place, point in published if _paper_name(point) == name]
        traces.append(
            go.Scatter(
                name=escape(name),
                x=[place for place, _ in named],
                y=[point.paper for _, point in named],
                mode="markers+text",
                text=["" if point.cases else f"{point.paper:.0%}" for _, point in named],
                textposition="top center",
                cliponaxis=False,
                marker={"symbol": "diamond-open", "size": 11, "line": {"width": 2}},
                hovertext=[escape(f"{_PAPER}, {point.series}, {point.x}: {point.paper:.1%}") for _, point in named],
                hoverinfo="text",
            )
        )
    for (title, level), dash in zip(chart.levels, ("dash", "dot"), strict=False):
        ends, line = [-0.5, len(columns) - 0.5], {"dash": dash, "width": 1}
        traces.append(
            go.Scatter(name=f"{_PAPER}: {title}", x=ends, y=[level] * 2, mode="lines", line=line, hoverinfo="skip")
        )
    ticks = ["<br>".join(map(escape, textwrap.wrap(column, 14))) for column in columns]
    across = {"tickvals": list(range(len(columns))), "ticktext": ticks, "title": chart.across, "showgrid": False}
    upward = {"range": [0, 1.08], "tickformat": ".0%", "title": chart.measure, "gridcolor": _GRID}
    return _figure(traces, {**across, "range": [-0.5, len(columns) - 0.5]}, upward, _bar_labels(chart, places))


def error_map(mapped: Mapping[int, Answer], layout: Layout) -> str:
    traces, places = [], layout.points.astype(float).round(3).tolist()
    for name, right, symbol, shade in (("Right", True, "circle", colour(0)), ("Wrong", False, "x", colour(4))):
        own = {at: answer for at, answer in mapped.items() if bool(answer.correct) == right}
        hints = ["<br>".join(map(escape, textwrap.wrap(a.question.text[:300], 46, max_lines=4))) for a in own.values()]
        traces.append(
            go.Scatter(
                name=name,
                x=[places[at][0] for at in own],
                y=[places[at][1] for at in own],
                mode="markers",
                marker={"color": shade, "symbol": symbol, "size": 7 if right else 9, "opacity": 0.5 if right else 1},
                customdata=[f"map {at} 0" for at in own],
                hovertext=hints,
                hoverinfo="text",
            )
        )
    return _figure(traces, {"visible": False}, {"visible": False})


def _bar_labels(chart: Chart, places: list[float]) -> list[dict[str, object]]:
    """Each stands above its bar's whisker."""
    bars = [(place, point) for place, point in zip(places, chart.points, strict=True) if point.cases]
    share = percents(point.value for _, point in bars)
    look = {"showarrow": False, "yanchor": "bottom", "font": {"size": 12}}
    return [
        {"x": place, "y": point.rate.interval[1], "text": f"<b>{share(point.value or 0)}</b>", **look}
        for place, point in (bars if chart.kind == "bars" and len(bars) <= _MOST_LABELS else ())
    ]


def _methods_across(chart: Chart) -> Chart:
    """Where a column has only the paper's figures, no bar says which is which. So the series go along the axis."""
    measured = {point.x for point in chart.points if point.cases}
    if chart.kind != "bars" or all(point.x in measured for point in chart.points):
        return chart
    return replace(chart, points=tuple(replace(point, series=point.x, x=point.series) for point in chart.points))


def _paper_name(point: Point) -> str:
    return _PAPER if point.cases else f"{_PAPER}: {point.series}"


def _places(chart: Chart, columns: list[str]) -> tuple[list[float], float]:
    """The points of a column stand side by side."""
    sizes = {column: sum(point.x == column for point in chart.points) for column in columns}
    width = (0.16 if chart.kind == "lines" else 0.8) / max(*sizes.values(), 2)
    ranks = [sum(other.x == point.x for other in chart.points[:at]) for at, point in enumerate(chart.points)]
    pairs = zip(chart.points, ranks, strict=True)
    return [columns.index(point.x) + (rank - (sizes[point.x] - 1) / 2) * width for point, rank in pairs], width


def _described(point: Point) -> str:
    low, high = point.rate.interval
    return f"{point.series}, {point.x}: {point.value:.0%} ({low:.0%} to {high:.0%}) of {point.rate.total:,}"


def _figure(traces: list[Any], across: dict[str, Any], upward: dict[str, Any], labels: Sequence[object] = ()) -> str:
    fixed = {"fixedrange": True, "zeroline": False, "automargin": True}
    layout = go.Layout(
        xaxis=across | fixed | {"autotickangles": [0, -45]},  # leaning the other way, the last label is dropped
        yaxis=upward | fixed,
        showlegend=True,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        hovermode="closest",
        barmode="overlay",
        annotations=labels,
    )
    data = [trace.to_plotly_json() for trace in traces]
    for trace in data:
        if trace["name"].startswith(_PAPER):
            trace["marker" if "marker" in trace else "line"]["color"] = _INK
        elif trace["type"] == "bar":
            trace["error_y"]["color"] = _INK
    return json.dumps({"data": data, "layout": layout.to_plotly_json()})
