"""HTML from templates. Every value is escaped, so text from users and models stays text."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

import plotly
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cot_core.answers.grading import is_right
from cot_core.answers.turns import thinking_apart
from cot_core.methods.registry import all_methods, method_named
from cot_core.models.catalog import short_name
from cot_core.models.stored import EARLIER_ENGINE
from cot_core.prompts.chain import Call
from cot_core.prompts.prompt import PICTURES, THINK
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.questions.question import LETTERS, Image, Question, pieces_of
from cot_core.questions.thumbnails import thumbnail_url
from cot_core.runs.rereading import source_of
from cot_core.runs.run import author_name
from cot_core.runs.statistics import as_p
from cot_ui.session import inspections
from cot_ui.session.words import counted, duration, marking_facts

STATIC = Path(__file__).parents[1] / "static"
# From the installed package, so that plots need no network.
PLOTLY = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"

# Okabe and Ito's colours first, which colour-blind readers can tell apart. Clusters carry numbers too.
_COLOURS = "#0a84d0 #e69f00 #009e73 #cc79a7 #d55e00 #56b4e9 #8f6be8 #a8a020 #8a8f98 #b5651d #2bb5b8 #e0457b"
_METHOD_COLOURS = {
    "zero-shot": "#7b8494",
    "zero-shot-cot": "#2f8f9d",
    "retrieval": "#d9730d",
    "random": "#b04fb8",
    "auto": "#5b5fe8",
    "few-shot": "#a38a5c",
    "manual-cot": "#8c9a1e",
    "verified-retrieval": "#c23b6e",
    "two-stage": "#2e9150",
}
_OUTCOMES = {
    "right": "✓ right",
    "wrong": "✗ wrong",
    "ungraded": "not scored",
    "no_answer": "? no answer found",
    "cut_off": "… cut off",
    "failed": "! failed",
}
_SMALL_SIDE, _LARGE_SIDE = 240, 720  # pixels
_ANSWER_TYPES = {"number": "a number", "choice": "multiple choice", "yes_no": "yes or no", "text": "text"}


def colour(cluster: int) -> str:
    colours = _COLOURS.split()
    return colours[cluster % len(colours)]


def method_colour(method: str) -> str | None:
    """By a method's name or title, and the same everywhere. None for any other text."""
    name = next((each.name for each in all_methods().values() if method in (each.name, each.title)), None)
    if name is None or name in _METHOD_COLOURS:
        return name and _METHOD_COLOURS[name]
    hue = [other for other in all_methods() if other not in _METHOD_COLOURS].index(name) * 137 + 200  # the golden angle
    return f"hsl({hue % 360}, 42%, 50%)"


def percents(shares: Iterable[float | None]) -> Callable[[float], str]:
    """A format with the fewest decimals that tell these shares apart."""
    distinct = {share for share in shares if share is not None}
    digits = next((count for count in (0, 1) if len({f"{s:.{count}%}" for s in distinct}) == len(distinct)), 2)
    return lambda share: f"{share:.{digits}%}"


def provenance(calls: Iterable[Call]) -> str:
    """Such as "recorded · OLMo-2-0425-1B-Instruct"."""
    replies = [call.reply for call in calls]
    origins = " + ".join(dict.fromkeys(reply.origin for reply in replies))
    earlier = {EARLIER_ENGINE: f" on {EARLIER_ENGINE}"}
    return f"{origins} · {', '.join(dict.fromkeys(short_name(r.model) + earlier.get(r.engine, '') for r in replies))}"


def spelled(answer: str | None, question: Question) -> str:
    """An answer for reading: a letter comes with its option."""
    options = dict(zip(LETTERS, question.choices, strict=False))
    return "–" if answer is None else f"({answer}) {options[answer]}" if answer in options else answer


def pictured(text: str, images: Iterable[Image] | None, side: int = _SMALL_SIDE) -> Markup:
    """The text, with each picture in its tag's place."""
    picture = Markup('<img class="pictured" src="{}" alt="{}">')
    return Markup().join(
        piece
        if isinstance(piece, str)
        else picture.format(thumbnail_url(piece.data, side), piece.caption or "A picture")
        for piece in pieces_of(text, images or ())
    )


def worded(question: Question, large: bool = False) -> Markup:
    """Several pictures stand side by side, so they stay small."""
    return pictured(
        question.wording, question.images, _LARGE_SIDE if large and not question.images[1:] else _SMALL_SIDE
    )


_environment = Environment(
    loader=FileSystemLoader(STATIC.with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals.update(
    colour=colour,
    inspections=inspections,
    is_right=is_right,
    marking_facts=marking_facts,
    method_colour=method_colour,
    method_named=method_named,
    percents=percents,
    methods=all_methods(),
    benchmark_titles=[benchmark.title for benchmark in BENCHMARKS.values()],
    outcomes=_OUTCOMES,
    letters=LETTERS,
    zip=zip,
    answer_types=_ANSWER_TYPES,
    source_of=source_of,
    think=THINK,
    picture_settings=PICTURES,
)
_environment.filters.update(
    counted=counted,
    author_name=author_name,
    as_p=as_p,
    roughly=lambda count: f"{float(f'{count:.2g}'):,.0f}",
    merged=lambda usual, given: usual | {name.replace("_", "-"): value for name, value in given.items()},
    moment=lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat(timespec="minutes"),
    points=lambda share: f"{100 * share:+.1f}".replace("-", "−"),
    duration=duration,
    pictured=pictured,
    worded=worded,
    provenance=provenance,
    spelled=spelled,
    thinking_apart=thinking_apart,
    short_name=short_name,
    percent="{:.0%}".format,
    thousands=lambda count: "–" if count is None else f"{count:,}",
)


def render(template: str, /, **values: object) -> str:
    return _environment.get_template(f"{template}.html").render(**values)
