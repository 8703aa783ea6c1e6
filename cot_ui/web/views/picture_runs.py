"""A run on pictures: its scores, and one question under each way to show the picture."""

from cot_core.runs.picture_runs import cases_of, shown_to
from cot_core.runs.run import Run
from cot_core.store.packs import find_packed
from cot_ui.session.choices import field
from cot_ui.session.commands.picture_runs import shown_picture_run
from cot_ui.session.session import Session
from cot_ui.web.views.markup import render
from cot_ui.web.views.multimodal import photo_url
from cot_ui.web.views.registry import render_for, view
from cot_ui.web.views.results import results_html

_SIDE = 480


@view("multimodal")
def picture_run(session: Session) -> str:
    run = shown_picture_run(session)
    engine = next((side.engine for side in session.work.picture.sides), "vlm")
    return render_for(session, "picture-run", run=run, engine=engine, is_packed=run and find_packed(run.id))


@view("multimodal")
def picture_results(session: Session) -> str:
    run, typed = shown_picture_run(session), field(session, "picture-case")
    if not run or not run.comparison.rows:
        return ""
    at = int(typed) if typed.isdecimal() and len(typed) < 7 else 0

    def draw() -> str:
        keys, mended = cases_of(run)
        place = min(at, len(keys) - 1)
        scores = results_html(run) if len(run.spec.asked) > 1 else ""
        return f'<div class="stack">{scores}{case_html(run, keys[place], place=(place, len(keys), mended))}</div>'

    return session.memo("picture results", (run, at), draw)


def case_html(run: Run, key: str, place: tuple[int, int, int] | None = None) -> str:
    """To browse, `place` has the case's number, the number of cases, and how many of them the picture mends."""
    at, count, mended = place or (0, 1, 0)
    images = {variant.name: shown_to(run.spec, variant, key).image for variant in run.spec.variants}
    return render(
        "picture-case",
        run=run,
        key=key,
        at=at,
        count=count,
        mended=mended,
        context=run.spec.illustration_of(key).context,
        sources={name: image and photo_url(image, _SIDE) for name, image in images.items()},
        browsable=bool(place),
    )
