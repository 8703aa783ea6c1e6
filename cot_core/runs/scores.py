"""The table of a run or a study: each condition's score, with each seed's value and their spread."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from statistics import fmean, stdev
from typing import Any

from cot_core.runs.statistics import Rate

_MOST_SHOWN = 70


@dataclass(frozen=True, eq=False)
class Score:
    """One condition's figure.

    condition: the method or the variant.
    on: the set of questions, or the place along a study's chart.
    rate: over the questions, each with its mean over the seeds.
    paper: the paper's figure for GPT-3.
    chart: the title of the study's chart that it is in.
    """

    condition: str
    on: str
    rate: Rate
    by_seed: Mapping[int, float] = field(default_factory=dict)
    cut_off: int = 0
    paper: float | None = None
    measure: str = "Accuracy"
    chart: str = ""

    @property
    def sd(self) -> float | None:
        """The sample standard deviation over the seeds, if there are several."""
        return stdev(self.by_seed.values()) if len(self.by_seed) > 1 else None

    @property
    def figure(self) -> str:
        if self.rate.value is None:
            return "–"
        return f"{self.rate.value:.1%}" + ("" if self.sd is None else f" ± {100 * self.sd:.1f}")


def means_by_seed(cases: Iterable[tuple[int, float]]) -> dict[int, float]:
    found = defaultdict(list)
    for seed, score in cases:
        found[seed].append(score)
    return {seed: fmean(own) for seed, own in found.items()}


def seeds_of(scores: Iterable[Score]) -> list[int]:
    return sorted({seed for score in scores for seed in score.by_seed})


def score_rows(scores: Sequence[Score]) -> list[dict[str, Any]]:
    """For CSV and for pandas."""
    seeds = seeds_of(scores)
    return [
        {"chart": score.chart, "measure": score.measure, "condition": score.condition, "on": score.on}
        | {"value": score.rate.value, "sd": score.sd, "low": low, "high": high, "n": score.rate.total}
        | {"cut_off": score.cut_off, "paper": score.paper}
        | {f"seed_{seed}": score.by_seed.get(seed) for seed in seeds}
        for score in scores
        for low, high in [score.rate.interval if score.rate.total else (None, None)]
    ]


def as_dataframe(rows: Iterable[Mapping[str, Any]]) -> Any:
    import pandas  # slow to import

    return pandas.DataFrame(rows)


def as_plain_table(title: str, scores: Sequence[Score]) -> str:
    rows = _shown(scores)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])


def as_html_table(title: str, scores: Sequence[Score]) -> str:
    """For a notebook."""
    rows = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for at, row in enumerate(_shown(scores))
        for tag in ["td" if at else "th"]
    )
    return f"<p>{escape(title)}</p><table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _shown(scores: Sequence[Score]) -> list[list[str]]:
    has_places = len({score.on for score in scores}) > 1
    rows = [["", *[""] * has_places, scores[0].measure if scores else "", "95% interval", "Questions"]]
    for score in scores[:_MOST_SHOWN]:
        interval = "{:.0%} to {:.0%}".format(*score.rate.interval) if score.rate.total else ""
        rows.append(
            [score.condition[:60], *[score.on[:40]] * has_places, score.figure, interval, f"{score.rate.total:,}"]
        )
    return rows + [["…", *[""] * (len(rows[0]) - 1)]] * (len(scores) > _MOST_SHOWN)
