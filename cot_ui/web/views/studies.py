"""The Experiments tab."""

from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.store.packs import packed_like
from cot_core.store.work import StudyResult
from cot_core.studies.conducting import STUDIES
from cot_core.studies.findings import Case
from cot_ui.session.choices import field
from cot_ui.session.prices import price
from cot_ui.session.session import Session
from cot_ui.session.studies import PUBLIC_SETS, shown_study
from cot_ui.web.views.charts import chart_figure, error_map
from cot_ui.web.views.markup import render
from cot_ui.web.views.registry import render_for, view

_CASES_ON_A_PAGE = 50


@view("experiments")
def study_list(session: Session) -> str:
    titles = {name: study.title for name, study in STUDIES.items()}
    return render_for(session, "study-list", studies=titles, name=shown_study(session)[0])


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


@view("experiments")
def finding(session: Session) -> str:
    (name, _), result = (wanted := shown_study(session)), _shown_result(session)
    is_outdated = not result and any((old.study, old.recording) == wanted for old in session.workspace.studies)
    return session.memo(
        "finding", (name, result, is_outdated), lambda: finding_html(name, result, "cases", is_outdated=is_outdated)
    )


@view("experiments")
def cases(session: Session) -> str:
    result, wanted = _shown_result(session), field(session, "cases")
    return session.memo("cases", (result, wanted), lambda: cases_html(result, wanted, "cases") if result else "")


def finding_html(name: str, result: StudyResult | None, cases_field: str = "", *, is_outdated: bool = False) -> str:
    """A click on a result names it in `cases_field`, which is also the id of the place that lists its cases."""
    charts = result.finding.charts if result else ()
    return render(
        "finding",
        study=STUDIES[name],
        result=result,
        is_outdated=is_outdated,
        figures=[chart_figure(chart, number) for number, chart in enumerate(charts)],
        mapped=error_map(result) if result and result.finding.mapped else None,
        cases_field=cases_field,
    )


def cases_html(result: StudyResult, wanted: str, cases_field: str) -> str:
    """`wanted` is a chart's number or “map”, a point's number, and the first case to list."""
    try:
        chart, at, start = wanted.split()
        if chart == "map":
            title, listed = "From the map", [Case((result.finding.mapped or {})[int(at)], 0)]
        else:
            point = result.finding.charts[int(chart)].points[int(at)]
            title, listed = f"{point.series} · {point.x}", sorted(point.cases, key=lambda c: bool(c.answer.correct))
        page = {"start": int(start), "size": _CASES_ON_A_PAGE, "point": f"{chart} {at}"}
    except (LookupError, ValueError):  # none was clicked, or one of another result
        return ""
    return render("cases", title=title, cases=listed, cases_field=cases_field, **page)


def _shown_result(session: Session) -> StudyResult | None:
    """The visitor's own; else a pack's on these questions; else one that their model's stored replies give."""
    wanted, workspace = shown_study(session), session.workspace
    known = (result for each in (workspace, *packed_like(workspace)) for result in each.studies)
    kept = [result for result in known if (result.study, result.recording) == wanted]
    standing = session.memo("study", (workspace.atlas, *kept), lambda: next(filter(workspace.stands_by, kept), None))
    return standing or price(session, "study").result
