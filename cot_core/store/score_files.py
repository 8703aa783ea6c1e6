"""Scores for a paper: as a LaTeX table, and as a chart in SVG."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, tostring

from cot_core.runs.scores import Score, seeds_of

_ESCAPES = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "·": "$\\cdot$"}
_ESCAPES |= {"\\": "\\textbackslash{}", "^": "\\^{}", "~": "\\~{}", "<": "$<$", ">": "$>$", "|": "$|$"}
_ROW, _LETTER, _AXIS, _MARGIN, _BLUE, _GREY = 22, 7, 360, 14, "#0a6cb0", "#666"  # pixels, and colours


def as_latex(scores: Sequence[Score]) -> bytes:
    """A table for each chart. Where that has conditions by sets, the paper's own layout comes first."""
    tables = ["% Figures are percentages. These tables need \\usepackage{booktabs}."]
    for title, own in _charts(scores):
        measured = [score for score in own if score.rate.total]
        conditions, places = (list(dict.fromkeys(getattr(s, part) for s in measured)) for part in ("condition", "on"))
        if conditions[1:] and places[1:]:
            cells = {(score.condition, score.on): _with_sd(score) for score in own}
            grid = [[_tex(name), *(cells.get((name, place), "--") for place in places)] for name in conditions]
            tables.append(_table(title, 1, ["", *map(_tex, places)], grid))
        seeds, has_paper = seeds_of(own), any(score.paper is not None for score in own)
        header = ["", "", *(f"Seed {seed}" for seed in seeds), "Mean", "SD", "95\\% interval", "$n$"]
        rows = [
            [
                *map(_tex, (score.condition, score.on)),
                *map(_percent, (*map(score.by_seed.get, seeds), score.rate.value, score.sd)),
                "--".join(map(_percent, score.rate.interval)) if score.rate.total else "--",
                str(score.rate.total),
                *[_percent(score.paper)] * has_paper,
            ]
            for score in own
        ]
        tables.append(_table(f"{title}, by seed", 2, header + ["Paper (GPT-3)"] * has_paper, rows))
    return "\n\n".join(tables).encode(errors="replace") + b"\n"


def as_svg(scores: Sequence[Score]) -> bytes:
    """A dot for each condition, with its interval, a tick for each seed and a diamond for the paper's figure."""
    left = 2 * _MARGIN + _LETTER * max(len(_name(score, scores)) for score in scores)
    width = max(720, left + _AXIS + 2 * _MARGIN + _LETTER * max(len(_figures(score)) for score in scores))
    svg, y = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "12"}), 0
    SubElement(svg, "rect", width="100%", height="100%", fill="white")

    def text(words: str, x: float, y: float, anchor: str = "start", **style: str) -> None:
        place = {"x": f"{x:.1f}", "y": f"{y + 4}", "text-anchor": anchor}
        SubElement(svg, "text", place | style).text = "".join(filter(str.isprintable, words))

    def path(start: float, y: float, steps: str, stroke: str, fill: str = "none") -> None:
        SubElement(svg, "path", d=f"M{left + _AXIS * start:.1f} {y}{steps}", stroke=stroke, fill=fill)

    for title, own in _charts(scores):
        text(title, _MARGIN, y := y + _ROW, **{"font-weight": "bold"})
        for step in range(5):
            path(step / 4, y + _ROW / 2, f"v{_ROW * len(own)}", "#ddd")
            text(f"{step / 4:.0%}", left + _AXIS * step / 4, y + _ROW * (len(own) + 1), "middle", fill=_GREY)
        for score in own:
            text(_name(score, own), left - _MARGIN, y := y + _ROW, "end")
            text(_figures(score), left + _AXIS + _MARGIN, y)
            if score.paper is not None:
                path(score.paper, y - 5, "l5 5l-5 5l-5 -5z", "black")
            if score.rate.value is not None:
                low, high = score.rate.interval
                path(low, y, f"h{_AXIS * (high - low):.1f}", _BLUE)
                for value in score.by_seed.values() if score.sd is not None else ():
                    path(value, y - 7, "v14", _GREY)
                SubElement(svg, "circle", cx=f"{left + _AXIS * score.rate.value:.1f}", cy=str(y), r="4", fill=_BLUE)
        y += _ROW * 2
    key = "Dot: mean. Line: 95% Wilson interval." + " Ticks: seeds. ±: standard deviation." * (
        len(seeds_of(scores)) > 1
    )
    text(key + " Diamond: the paper's GPT-3." * any(score.paper for score in scores), _MARGIN, y, fill=_GREY)
    svg.attrib |= {"width": str(width), "height": str(y + _ROW), "viewBox": f"0 0 {width} {y + _ROW}"}
    return tostring(svg, encoding="unicode").encode()


def _charts(scores: Sequence[Score]) -> Iterator[tuple[str, list[Score]]]:
    for (chart, measure), group in groupby(scores, lambda score: (score.chart, score.measure)):
        own = list(group)
        yield f"{chart}: {measure.lower()}" if chart else f"{measure} on {own[0].on}".removesuffix(" on "), own


def _name(score: Score, among: Sequence[Score]) -> str:
    return f"{score.condition} · {score.on}" if any(other.on != score.on for other in among) else score.condition


def _figures(score: Score) -> str:
    return score.figure + ("" if score.sd is None else f" ({', '.join(map(_percent, score.by_seed.values()))})")


def _table(caption: str, names: int, header: list[str], rows: list[list[str]]) -> str:
    first, *lines = (" & ".join(row) + " \\\\" for row in (header, *rows))
    opening = f"\\begin{{tabular}}{{{'l' * names}{'r' * (len(header) - names)}}}"
    body = opening, "\\toprule", first, "\\midrule", *lines, "\\bottomrule", "\\end{tabular}"
    return "\n".join(["\\begin{table}", "\\centering", f"\\caption{{{_tex(caption)}}}", *body, "\\end{table}"])


def _with_sd(score: Score) -> str:
    return _percent(score.rate.value) + ("" if score.sd is None else f" $\\pm$ {_percent(score.sd)}")


def _percent(share: float | None) -> str:
    return "--" if share is None else f"{100 * share:.1f}"


def _tex(text: str) -> str:
    return "".join(_ESCAPES.get(sign, sign) for sign in " ".join(text.split()) if sign.isprintable())
