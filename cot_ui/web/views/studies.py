"""The Experiments tab."""

from collections.abc import Sequence
from functools import cache

from markupsafe import Markup

from cot_core.methods.registry import method_named
from cot_core.models.catalog import short_name
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs.run import Run
from cot_core.store.table_pack import shipped_table
from cot_core.studies.conducting import STUDIES, failures_in, finding_of
from cot_core.studies.findings import Case, Finding
from cot_core.studies.method_table import MethodTable, in_paper
from cot_core.studies.result import score_of, seeds_of_answers
from cot_ui.session.choices import field
from cot_ui.session.prices import price
from cot_ui.session.session import Session
from cot_ui.session.studies import (
    PUBLIC_SETS,
    RECORDED_TABLE,
    offers,
    picking_field,
    shown_offer,
    shown_result,
    shown_study,
)
from cot_ui.web.views.charts import chart_figure, error_map
from cot_ui.web.views.markup import provenance, render
from cot_ui.web.views.registry import render_for, view

_CASES_ON_A_PAGE = 50


@view("experiments")
def study_list(session: Session) -> str:
    name, rows = shown_study(session)[0], [(study, *_summary(session, study.name)) for study in STUDIES.values()]
    return render("study-list", rows=rows, name=name)


def _summary(session: Session, study: str) -> tuple[str, str]:
    """The sentence of the result that is shown, and where its answers came from."""
    if shown := shown_result(session, study):
        runs, found = shown
        return session.memo(
            f"summary of {study}", runs, lambda: (found.sentence, provenance(found.calls) if found.charts else "")
        )
    if shown_offer(session, study) is RECORDED_TABLE:
        return shipped_table().table.sentence, f"recorded · {short_name(shipped_table().model)}"
    return "There is no result yet.", ""


@view("experiments")
def study_results(session: Session) -> str:
    return render_for(
        session, "study-results", offers=offers(session), shown=shown_offer(session), picking=picking_field(session)
    )


@view("experiments")
def study_form(session: Session) -> str:
    name, recording = shown_study(session)
    return render_for(
        session,
        "study-form",
        name=name,
        recording=recording,
        recordings={name: f"GPT-3's recorded run on {benchmark.title}" for name, benchmark in BENCHMARKS.items()},
        sets=PUBLIC_SETS,
        price=price,
    )


@cache
def _recorded_table_html() -> str:
    pack = shipped_table()
    unpublished = [name for name, each in pack.sets.items() if each.authors.get("manual-cot") == "a written set"]
    heat_map = heat_map_html(pack.table, short_name(pack.model))
    return render("recorded-table", study=STUDIES["reasoning"], pack=pack, heat_map=heat_map, unpublished=unpublished)


def heat_map_html(table: MethodTable, model: str) -> Markup:
    published = [method for method in table.methods if any(in_paper(method, name) for name in table.sets)]
    reads_answers = any(method_named(name).reads_answers for name in table.methods)
    parts = {"in_paper": in_paper, "papers_methods": published, "reads_answers": reads_answers}
    return Markup(render("heat-map", table=table, model=model, **parts))


@view("experiments")
def finding(session: Session) -> str:
    if shown_offer(session) is RECORDED_TABLE:
        return _recorded_table_html()
    if not (shown := shown_result(session)):
        return render("finding", study=STUDIES[shown_study(session)[0]], finding=None)
    runs, found = shown
    is_elsewhere = runs[0].spec.demo_pool.signature != session.workspace.atlas.question_set.signature
    remark = is_elsewhere and not shown_study(session)[1]
    return session.memo("finding", (runs, remark), lambda: finding_html(runs, found, "cases", is_elsewhere=remark))


@view("experiments")
def cases(session: Session) -> str:
    shown, wanted = shown_result(session), field(session, "cases")
    return session.memo("cases", (shown and shown[0], wanted), lambda: cases_html(shown[1], wanted) if shown else "")


def finding_html(
    runs: Sequence[Run], found: Finding | None = None, cases_field: str = "", *, is_elsewhere: bool = False
) -> str:
    """A click on a result names it in `cases_field`, which is also the id of the place that lists its cases."""
    found, part = found or finding_of(runs), runs[0].study
    assert part
    seeds = seeds_of_answers(runs)
    return render(
        "finding",
        study=STUDIES[part.name],
        runs=runs,
        finding=found,
        sets=list(dict.fromkeys(run.spec.questions.name for run in runs)),
        seeds=len({variant.demonstrations.seed for run in runs for variant in run.spec.variants}),
        scores=[[score_of(point, chart, seeds) for point in chart.points] for chart in found.charts],
        causes=failures_in(runs).most_common(),
        figures=[chart_figure(chart, number) for number, chart in enumerate(found.charts)],
        heat_map=found.table and heat_map_html(found.table, short_name(found.calls[0].reply.model)),
        mapped=error_map(found.mapped, part.layout) if found.mapped and part.layout else None,
        is_elsewhere=is_elsewhere,
        cases_field=cases_field,
    )


def cases_html(found: Finding, wanted: str) -> str:
    """`wanted` is a chart's number or “map”, a point's number, and the first case to list."""
    try:
        chart, at, start = wanted.split()
        if chart == "map":
            title, listed = "From the map", [Case((found.mapped or {})[int(at)], 0)]
        else:
            point = found.charts[int(chart)].points[int(at)]
            title, listed = point.scores.name, sorted(point.cases, key=lambda case: bool(case.answer.correct))
        page = {"start": int(start), "size": _CASES_ON_A_PAGE, "point": f"{chart} {at}"}
    except (LookupError, ValueError):  # none was clicked, or one of another result
        return ""
    return render("cases", title=title, cases=listed, cases_field="cases", **page)
