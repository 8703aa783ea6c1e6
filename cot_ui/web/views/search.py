"""The search for the best prompt, and the verified demonstrations."""

import json
from html import escape

import plotly.graph_objects as go

from cot_core import InputError
from cot_core.methods.views import VERIFYING_ROUNDS
from cot_core.optimize.candidates import PLAIN
from cot_core.optimize.result import SearchResult, cost_in_words
from cot_core.optimize.search import DEFAULT_BUDGET
from cot_ui.session.searches import search_price, search_settings, shown_search, shown_verification, verified_rounds
from cot_ui.session.session import Session
from cot_ui.web.views.figures import Thumbnail
from cot_ui.web.views.markup import method_colour, render
from cot_ui.web.views.registry import render_for, view

_DROPPED = "rgba(128,128,128,0.55)"


@view("compare")
def search_form(session: Session) -> str:
    def plan() -> tuple[str, bool]:
        try:
            settings = search_settings(session)
        except InputError as error:
            return str(error), False
        return (
            f"It tries up to {len(settings.candidates)} prompts on {session.model.title}, and keeps "
            f"{len(settings.tested):,} questions aside to test the winner."
        ), True

    workspace = session.workspace
    inputs = workspace.atlas, workspace.test, session.work.fields, session.work.columns, session.model
    said, is_possible = session.memo("search plan", inputs, plan)
    return render_for(
        session,
        "search-form",
        plan=said,
        is_possible=is_possible,
        budget=DEFAULT_BUDGET,
        price_problem=search_price(session)[1],
    )


@view("compare")
def search_result(session: Session) -> str:
    found, price, is_running = shown_search(session), search_price(session)[0], "search" in session.jobs.running
    if not found or (is_running and found.is_finished):  # the new search has no answer yet
        return ""

    def html() -> str:
        return render(
            "search",
            found=found,
            is_running=is_running,
            figure=race_figure(found),
            priced=lambda cost: cost_in_words(cost, price),
        )

    return session.memo("search result", (found, price, is_running), html)


@view("demos")
def verified(session: Session) -> str:
    found, rounds, workspace = shown_verification(session), verified_rounds(session), session.workspace
    if not (found and rounds):
        return ""

    def html() -> str:
        run, name, verification = found
        places = Thumbnail(workspace).places
        return render(
            "verified",
            run=run,
            variant=run.spec.variant(name),
            verification=verification,
            rounds=rounds,
            places=places,
            titles=VERIFYING_ROUNDS,
        )

    return session.memo("verified view", (rounds, found[0].id, workspace.layout), html)


def race_figure(found: SearchResult) -> str:
    """Each candidate's accuracy so far. A line ends where its candidate was dropped."""
    traces = []
    for each in found.candidates:
        scores, variant = [score for score in each.scores if score.total], each.variant
        is_in = len(each.scores) == len(found.rounds)
        hints = [f"{escape(variant.title)}: {score.right} of {score.total}" for score in scores]
        same = [other.variant.name for other in found.candidates if other.variant.method == variant.method]
        dash = "dash" if variant.name == PLAIN else "dot" if is_in and same.index(variant.name) else "solid"
        traces.append(
            go.Scatter(
                name=escape(variant.title) if is_in else "Dropped",
                x=[score.total for score in scores],
                y=[score.value for score in scores],
                mode="lines+markers",
                line={
                    "color": method_colour(variant.method) if is_in else _DROPPED,
                    "width": 2.5 if is_in else 1,
                    "dash": dash,
                },
                marker={"symbol": "circle" if is_in else ["circle"] * (len(scores) - 1) + ["x"], "size": 7},
                showlegend=is_in or each is found.candidates[-1],
                hovertext=hints,
                hoverinfo="text",
            ).to_plotly_json()
        )
    grid = {"gridcolor": "rgba(128,128,128,0.2)", "zeroline": False, "fixedrange": True, "automargin": True}
    layout = go.Layout(
        xaxis={"title": {"text": "Validation questions asked"}, **grid},
        yaxis={"title": {"text": "Right so far"}, "tickformat": ".0%", **grid},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02},
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        hovermode="closest",
    )
    return json.dumps({"data": traces, "layout": layout.to_plotly_json()})
