"""Bar, line and pie charts in many styles, drawn with Matplotlib."""

import textwrap
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from exercises.chart_data import Table, made_up, plain

_COLOURS = {
    "blue": "#2876dd",
    "dark blue": "#0f283e",
    "light blue": "#8fc1e3",
    "grey": "#b5b5b5",
    "red": "#b5150f",
    "green": "#7fae2f",
    "dark green": "#4a5d23",
    "orange": "#ea8f24",
    "yellow": "#e8c33a",
    "brown": "#8a6a2b",
    "purple": "#76448a",
}
_DARK = {"blue", "dark blue", "red", "dark green", "brown", "purple"}
_KINDS = {"bars": 6, "grouped": 4, "stacked": 4, "line": 4, "pie": 2}


@dataclass(frozen=True)
class Chart:
    """`colours` has those of the series, or of the labels where each has its own. A `mark` is a bar, say."""

    image: Image.Image
    table: Table
    colours: dict[str, str]
    mark: str
    is_lying: bool


def draw_chart(chance: Random) -> Chart:
    """A wide one with small print, a narrow one as in a newspaper's column, or a plain one as on a slide."""
    [kind], pick = chance.choices(list(_KINDS), list(_KINDS.values())), chance.choice
    size, points, most = pick([((8, 5.6), 8, 13), ((3.6, 4.4), 8, 6), ((5, 4), 14, 6)])
    series = {"grouped": pick([2, 2, 3]), "stacked": pick([2, 3, 4]), "line": pick([1, 2, 2, 3])}.get(kind, 1)
    most = min(most, 7) if kind in ("grouped", "pie") else most
    labels = max(chance.randint(2, most), chance.randint(2, most))
    is_whole = kind == "pie" or (kind == "stacked" and chance.random() < 0.6)
    table = made_up(chance, labels, series, ordered=kind == "line", parts=is_whole)
    is_lying = kind not in ("line", "pie") and chance.random() < (0.8 if size[0] < 4 else 0.4)
    by_label = kind == "pie" or (kind == "bars" and labels < 7 and chance.random() < 0.3)
    coloured = table.labels if by_label else list(table.series)
    colours = dict(zip(coloured, chance.sample(list(_COLOURS), len(coloured)), strict=True))
    family = pick(["DejaVu Sans", "DejaVu Sans", "DejaVu Serif", "STIXGeneral"])  # these come with Matplotlib
    with rc_context({"font.size": points + 2 * (family == "STIXGeneral"), "font.family": family}):
        figure = Figure(size, 100, facecolor=pick(["white"] * 5 + ["#f4f4f0", "#e3eef5"]), layout="constrained")
        axes = figure.add_subplot(facecolor="none")
        _plot(axes, kind, table, colours, is_lying, chance)
        if points < 10:
            _annotate(figure, table, int(size[0] * 9), chance)
        image = _pixels(figure)
    return Chart(image, table, colours, {"line": "line", "pie": "segment"}.get(kind, "bar"), is_lying)


def draw_unlabelled(chance: Random) -> Chart:
    """Bars or a line with no numbers on them, so that the values must be read off the axis."""
    is_line, step = chance.random() < 0.35, chance.choice([1, 1, 1, 2, 5, 10])
    table = made_up(chance, chance.randint(3, 5), 1, ordered=is_line)
    values = [float(step * height) for height in chance.sample(range(1, 11), len(table.labels))]
    values = sorted(values, reverse=chance.random() < 0.5) if is_line and chance.random() < 0.4 else values
    table, names = replace(table, series={table.measure: values}), chance.sample(list(_COLOURS), len(values))
    by_label = not is_line and chance.random() < 0.5
    colours = dict(zip(table.labels if by_label else table.series, names, strict=False))
    with rc_context({"font.size": 15}):
        figure = Figure((chance.uniform(5, 6.5), 4), 100, layout="constrained")
        axes, places = figure.add_subplot(), range(len(values))
        if is_line:
            axes.plot(places, values, color=_COLOURS[names[0]], marker="o", linewidth=3)
        else:
            axes.bar(places, values, 0.65, color=[_COLOURS[name] for name in (names if by_label else names[:1])])
        _frame(axes, table, False, chance)
        axes.yaxis.set_visible(True)
        axes.set_yticks(range(0, 10 * step + 1, step * chance.choice([1, 2])))
        axes.set(ylim=(0, 10.5 * step), axisbelow=True)
        axes.yaxis.grid(linestyle="-", color="#cccccc")
        return Chart(_pixels(figure), table, colours, "line" if is_line else "bar", False)


def _pixels(figure: Figure) -> Image.Image:
    (canvas := FigureCanvasAgg(figure)).draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _plot(axes: Any, kind: str, table: Table, colours: dict[str, str], is_lying: bool, chance: Random) -> None:
    unit = "%" if table.is_percent and chance.random() < 0.6 else ""
    places, base, count = np.arange(len(table.labels)), np.zeros(len(table.labels)), len(table.series)
    for at, (name, values) in enumerate(table.series.items()):
        texts = [plain(value) + unit for value in values]
        paint = [_COLOURS[colours.get(label) or colours[name]] for label in table.labels]
        if kind == "pie":
            named = [f"{label} {text}" for label, text in zip(table.labels, texts, strict=True)]
            axes.pie(values, labels=[textwrap.fill(each, 14) for each in named], colors=paint, startangle=90)
            return
        if kind == "line":
            axes.plot(places, values, color=paint[0], marker=".", label=name)
            for place, value, text in zip(places, values, texts, strict=True):
                axes.annotate(text, (place, value), (0, 4), textcoords="offset points", ha="center")
            continue
        width = 0.75 / (count if kind == "grouped" else 1)
        shift = (at - (count - 1) / 2) * width * (kind == "grouped")
        bars = (axes.barh if is_lying else axes.bar)(places + shift, values, width, base, color=paint, label=name)
        if kind == "stacked":
            axes.bar_label(bars, texts, label_type="center", color="white" if colours[name] in _DARK else "black")
            base = base + values
        else:
            axes.bar_label(bars, texts, padding=2)
    _frame(axes, table, is_lying, chance)


def _frame(axes: Any, table: Table, is_lying: bool, chance: Random) -> None:
    along, up = (axes.yaxis, axes.xaxis) if is_lying else (axes.xaxis, axes.yaxis)
    is_crowded = not is_lying and sum(map(len, table.labels)) > 5 * axes.figure.get_figwidth()
    turned = {"rotation": 35, "ha": "right"} if is_crowded else {}
    along.set_ticks(range(len(table.labels)), [textwrap.fill(label, 15) for label in table.labels], **turned)
    axes.margins(**{"x" if is_lying else "y": 0.15})
    axes.yaxis.set_inverted(is_lying)
    axes.spines[["top", "right", *chance.choice([[], ["left", "bottom"]])]].set_visible(False)
    if chance.random() < 0.5:
        up.set_visible(False)
    else:
        up.set_label_text(table.measure.capitalize())
        up.grid(linestyle=chance.choice([":", "-", ""]), color="#cccccc")
        axes.set_axisbelow(True)
    if len(table.series) > 1:
        axes.legend(loc="lower center", bbox_to_anchor=(0.4, 1), ncols=2, frameon=False, handlelength=1)


def _annotate(figure: Figure, table: Table, width: int, chance: Random) -> None:
    """Words and numbers around the chart, which a reader has to pass over."""
    year = chance.randint(2005, 2024)
    titles = [f"{table.measure} by {table.category}", f"Wide gaps remain in the {table.measure}, {year} survey finds"]
    if chance.random() < 0.75:
        title = textwrap.fill(chance.choice(titles).capitalize(), width)
        figure.suptitle(title, x=0.02, ha="left", weight="bold", size="large")
    note = f"Source: Survey of {chance.randint(400, 990)} people, conducted May 3-{chance.randint(9, 28)}, {year}."
    figure.supxlabel(textwrap.fill(note, width + 12), x=0.02, ha="left", size="small", color="grey")
