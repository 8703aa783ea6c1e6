"""Put the four tabs together, and lead from one to the next."""

from collections.abc import Iterator

import gradio as gr

from cot_ui.settings import ModelSettings
from cot_ui.web.compare_tab import CompareTab
from cot_ui.web.demos_tab import DemosTab
from cot_ui.web.markup import render
from cot_ui.web.model_panel import ModelPanel
from cot_ui.web.multimodal_tab import MultimodalTab
from cot_ui.web.questions_tab import QuestionsTab
from cot_ui.web.visitor import Visitor, opening_visitor
from cot_ui.web.wiring import Changes, view

_DAY = 24 * 3600


def build_page(settings: ModelSettings, plotly_url: str, *, shared: bool) -> gr.Blocks:
    opening = opening_visitor(settings)
    with gr.Blocks(title="CoT Lab", analytics_enabled=False, fill_width=True, delete_cache=(3600, _DAY)) as page:
        state = gr.State(opening)
        with gr.Row(elem_id="top"):
            view(render("header"))
            with gr.Column(scale=1, min_width=300):
                model = ModelPanel(state, settings, shared=shared)
        with gr.Tabs() as tabs:
            with gr.Tab("Questions", id="questions") as questions_tab:
                questions = QuestionsTab(state, opening, plotly_url)
            with gr.Tab("Demos", id="demos") as demos_tab:
                demos = DemosTab(state, opening)
            with gr.Tab("Compare", id="compare") as compare_tab:
                compare = CompareTab(state, opening)
            with gr.Tab("Multimodal", id="multimodal"):
                MultimodalTab(state, opening, shared=shared)

        # A tab is drawn from the visitor's work whenever it is opened, so no tab has to know of another.
        questions.on(questions_tab.select, questions.draw)
        for event in (demos_tab.select, model.applied.then):
            demos.on(event, demos.draw)
        for event in (compare_tab.select, model.applied.then):
            compare.one.on(event, compare.one.draw, [compare.methods])
            compare.many.on(event, compare.many.draw)

        def follow(visitor: Visitor, event: gr.EventData) -> Iterator[Changes]:
            yield {tabs: gr.Tabs(selected="compare" if event.action == "compare" else "demos")}
            if event.action == "promote":
                yield from demos.promote(visitor)

        demos.on(questions.detail.click, follow, also=[tabs])
    return page.queue(default_concurrency_limit=None, api_open=False)
