"""Draw what a run found. The Compare tab and the report share this."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from cot_core.runs.run import Run
from cot_core.runs.slips import Mistake
from cot_core.store.packs import find_packed
from cot_ui.web.views.figures import Thumbnail
from cot_ui.web.views.markup import provenance, render
from cot_ui.web.views.sentences import finding, on_choosing

_MOST_BESIDE = 4


def results_html(run: Run) -> str:
    comparison = run.comparison
    answers = {name: comparison.answers(name) for name in comparison.methods}
    return render(
        "results",
        run=run,
        comparison=comparison,
        titles={variant.name: variant.title for variant in run.spec.variants},
        finding=finding(run),
        on_choosing=on_choosing(run),
        origin=origin(run),
        overruled={name: sum(answer.overruled is not None for answer in own) for name, own in answers.items()},
    )


def answers_html(
    run: Run,
    key: str,
    thumbnail: Thumbnail | None,
    *,
    writing: Mapping[tuple[str, str], str] | None = None,
    markable: bool = False,
    can_open: bool = True,
) -> str:
    """The variants side by side on one question. `writing` is given while they are at work."""
    fits = thumbnail and thumbnail.atlas.question_set.signature == run.spec.demo_pool.signature
    return render(
        "answers",
        run=run,
        key=key,
        thumbnail=thumbnail if fits else None,
        writing=writing,
        markable=markable,
        can_open=can_open,
    )


def spreading_html(run: Run, mistakes: Sequence[Mistake], at: int) -> str:
    """One of the mistakes, beside the same model's answers behind other demonstrations."""
    at = at if at < len(mistakes) else 0
    drawing = [variant for variant in run.spec.variants if variant.draws_on_pool]
    repeated = Counter(mistake.variant for mistake in mistakes if mistake.slip)
    tally = [(each.title, repeated[each.name], run.comparison.outcomes(each.name)["wrong"]) for each in drawing]
    mistake, variants = mistakes[at] if mistakes else None, []
    if mistake:
        first = run.spec.variant(mistake.variant)
        answered = [each for each in drawing if (own := run.answers_of(each.name).get(mistake.key)) and not own.error]
        variants = sorted(answered, key=lambda each: (each is not first, each.model != first.model))[:_MOST_BESIDE]
    return render("spreading", run=run, mistakes=mistakes, at=at, mistake=mistake, variants=variants, tally=tally)


def origin(run: Run) -> str:
    calls = [call for _, _, answer in run.results if not answer.error for call in answer.calls]
    day = f" · {datetime.fromtimestamp(run.created, UTC):%Y-%m-%d}" if find_packed(run.id) else ""
    return provenance(calls) + day if calls else ""
