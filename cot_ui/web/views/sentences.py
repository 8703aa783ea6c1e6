"""Say in words what a run's numbers show."""

from collections.abc import Sequence
from functools import partial

from cot_core.runs.run import Run
from cot_core.runs.spec import WAYS, Variant
from cot_core.runs.statistics import LEVEL, as_p

_CHOOSING = ("retrieval", "random", "auto")


def verdict(run: Run) -> str:
    """One sentence for the strip of scores. `finding` says more."""
    comparison = run.comparison
    rates = {name: rate.value for name in comparison.methods if (rate := comparison.accuracy(name)).value is not None}
    if len(rates) < 2:
        return "" if rates else "These answers cannot be scored, because the correct answers are not known."
    leaders = [name for name in rates if rates[name] == max(rates.values())]
    if len(leaders) == len(rates):
        return "All methods got the same share right."
    best = leaders[-1]
    pairs = {
        each.b if each.a == best else each.a: each for each in comparison.differences() if best in (each.a, each.b)
    }
    if any(each.cut_off_could_explain and abs(each.value) > LEVEL for each in pairs.values()):
        return "No winner can be named, because answers that were cut off could explain the gap."
    beaten = [name for name, each in pairs.items() if each.winner == best]
    others = [name for name in rates if name not in (*leaders, *beaten)]
    lead = f"{_titles(run, leaders) if len(leaders) < 3 else f'{len(leaders)} methods'} scored highest"
    if not beaten:
        return f"{lead}, but the lead could be chance."
    if not others:
        return f"{lead}, and the lead is too large to be chance."
    if len(beaten) < 3 and len(beaten) <= len(others):
        return f"{lead}, but only the lead over {_titles(run, beaten)} is too large to be chance."
    close = _titles(run, others) if len(others) < 3 else f"{len(others)} of the others"
    return f"{lead}, but the lead over {close} could be chance."


def finding(run: Run) -> str:
    """What the numbers allow one to say, and no more."""
    comparison = run.comparison
    rates = {name: rate.value for name in comparison.methods if (rate := comparison.accuracy(name)).value is not None}
    if len(rates) < 2:
        return ""
    leaders = [name for name in rates if rates[name] == max(rates.values())]
    if len(leaders) == len(rates):
        return "All got the same share right."
    best, beaten, level, close, cut = leaders[-1], dict[str, float](), [], [], []
    chosen = {each.name for each in _choosers(run)}
    for difference in [each for each in comparison.differences() if best in (each.a, each.b)]:
        other, lead = (difference.b, difference.value) if difference.a == best else (difference.a, -difference.value)
        if difference.cut_off_could_explain:
            cut.append(other)
        elif {difference.a, difference.b} <= chosen:  # `on_choosing` speaks of those
            continue
        elif difference.is_clear and lead > 0:
            beaten[other] = difference.p
        elif difference.margin <= LEVEL:
            level.append(other)
        elif other not in leaders:
            close.append(other)

    listed = partial(_titles, run)
    sentences = [
        f"No winner can be named: answers that were cut off at the token limit could explain why {listed(cut)} "
        f"got fewer right than {listed(leaders)}."
        if cut
        else f"{listed(leaders)} got the largest share right."
    ]
    if beaten:
        bound = as_p(max(beaten.values())).replace("=", "≤" if len(beaten) > 1 else "=")
        sentences.append(f"The lead of {listed([best])} over {listed([*beaten])} is unlikely to be chance ({bound}).")
    if level:
        sentences.append(f"{listed([best])} is within {100 * LEVEL:.0f} percentage points of {listed(level)}.")
    if close:
        sentences.append(f"These questions are too few to tell {listed([best])} apart from {listed(close)}.")
    return " ".join(sentences)


def on_choosing(run: Run) -> str:
    """Whether one model's Retrieval, Random and Auto-CoT can be told apart."""
    if not (variants := _choosers(run)):
        return ""
    names, differences = [each.name for each in variants], run.comparison.differences()
    among = [each for each in differences if {each.a, each.b} <= set(names)]
    if not among:
        return ""
    if clear := [(each.a, each.b) if each.value > 0 else (each.b, each.a) for each in among if each.is_clear]:
        leads = (f"{_titles(run, [better])} beats {_titles(run, [worse])}" for better, worse in clear)
        return f"The choice of demonstrations matters here: {_listed([*leads])}."
    if any(each.cut_off_could_explain and abs(each.value) > LEVEL for each in among):
        return f"{_titles(run, names)} cannot be told apart while answers are cut off."
    if (most := max(each.margin for each in among)) > LEVEL:
        return "The choice of demonstrations made no clear difference, but these questions are too few to rule one out."
    return (
        f"The choice of demonstrations made no clear difference: {_titles(run, names)} are likely within "
        f"{100 * most:.0f} percentage points of each other."
    )


def _choosers(run: Run) -> list[Variant]:
    """Retrieval, Random and Auto-CoT, if the run has one of each on the same model."""
    variants = [each for each in run.spec.variants if each.method in _CHOOSING]
    is_one_of_each = sorted(each.method for each in variants) == sorted(_CHOOSING)
    return variants if is_one_of_each and len({each.model for each in variants}) == 1 else []


def _titles(run: Run, names: Sequence[str]) -> str:
    form = "“{}”" if any(variant.name in WAYS for variant in run.spec.variants) else "{}"  # a way's title is no noun
    return _listed([form.format(run.spec.variant(name).title) for name in names])


def _listed(words: Sequence[str]) -> str:
    *others, final = words
    return f"{', '.join(others)} and {final}" if others else final
