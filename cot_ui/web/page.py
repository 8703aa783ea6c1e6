"""Put the tabs together, and lead from one to the next."""

from collections.abc import Iterator

import gradio as gr

from cot_ui.web.blocks import Blocks
from cot_ui.web.compare_tab import CompareTab
from cot_ui.web.demos_tab import DemosTab
from cot_ui.web.experiments_tab import ExperimentsTab
from cot_ui.web.lesson_panel import LessonPanel
from cot_ui.web.markup import render
from cot_ui.web.model_panel import ModelPanel
from cot_ui.web.multimodal_tab import MultimodalTab
from cot_ui.web.questions_tab import QuestionsTab
from cot_ui.web.register import Register
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, Wiring, view
from cot_ui.web.work_panel import WorkPanel
from cot_ui.web.written_panel import WrittenPanel

_FILES_SWEPT_EVERY, _FILES_KEPT = 600, 3000  # seconds, so that none lasts over an hour
_MOST_EVENTS_WAITING = 1000


def build_page(register: Register, plotly_url: str) -> gr.Blocks:
    sweeping = (_FILES_SWEPT_EVERY, _FILES_KEPT)
    with Blocks(title="CoT Lab", analytics_enabled=False, fill_width=True, delete_cache=sweeping) as page:
        wiring = Wiring(register, gr.Textbox(visible=False), Visitor(register.hosting))
        with gr.Row(elem_id="top"):
            view(render("header"))
            with gr.Column(scale=1, min_width=300):
                model = ModelPanel(wiring)
            with gr.Column(scale=1, min_width=300):
                saved = WorkPanel(wiring)
        lessons = LessonPanel(wiring)
        with gr.Tabs() as tabs:
            with gr.Tab("Questions", id="questions") as questions_tab:
                questions = QuestionsTab(wiring, plotly_url)
            with gr.Tab("Demos", id="demos") as demos_tab:
                demos, written = DemosTab(wiring), WrittenPanel(wiring)
            with gr.Tab("Compare", id="compare") as compare_tab:
                compare = CompareTab(wiring)
            with gr.Tab("Experiments", id="experiments") as experiments_tab:
                experiments = ExperimentsTab(wiring)
            with gr.Tab("Multimodal", id="multimodal") as multimodal_tab:
                multimodal = MultimodalTab(wiring)

        def remember(ticket: str, event: gr.SelectData, request: gr.Request) -> None:
            if register.is_connected(ticket, request.session_hash):  # a page that is loading selects its first tab
                register.find(ticket).choices.tab = event.value.lower()

        for tab in (questions_tab, demos_tab, compare_tab, experiments_tab, multimodal_tab):
            wiring.listen(tab.select, remember, [], [])

        # A tab is drawn from the visitor's work whenever it is opened, so no tab has to know of another.
        questions.on(questions_tab.select, questions.draw)
        written.on(demos_tab.select, written.draw, [written.text])
        for event in (demos_tab.select, model.applied.then):
            demos.on(event, demos.draw)
        for event in (compare_tab.select, model.applied.then):
            compare.one.on(event, compare.one.draw)
            compare.many.on(event, compare.many.draw)
        for event in (experiments_tab.select, model.applied.then):
            experiments.on(event, experiments.draw)

        panels = (
            model,
            lessons,
            questions,
            demos,
            written,
            compare,
            compare.one,
            compare.many,
            experiments,
            multimodal,
        )
        everything = [tabs, *(part for panel in panels for part in panel.components())]

        def restore(visitor: Visitor) -> Changes:
            changes = {part: value for panel in panels for part, value in panel.restore(visitor).items()}
            return {**changes, tabs: gr.Tabs(selected=visitor.choices.tab)}

        def follow(visitor: Visitor, event: gr.EventData) -> Iterator[Changes]:
            yield {tabs: gr.Tabs(selected="compare" if event.action == "compare" else "demos")}
            if event.action == "promote":
                yield from demos.promote(visitor)

        def replay_gpt3(visitor: Visitor) -> Iterator[Changes]:
            questions.turn_to_gpt3(visitor)
            yield restore(visitor)
            yield from compare.many.guard(lambda: compare.many.perform(visitor, visitor.settings))
            visitor.work.select(visitor.work.selected)
            yield compare.one.draw(visitor)

        def arrive(ticket: str, request: gr.Request) -> Changes:
            tab = register.find(ticket).choices.tab
            visitor, returning = register.connect(ticket, request.session_hash)
            linked = lessons.follow_link(visitor, request.query_params.get("lesson"))
            return restore(visitor) | linked | {tabs: gr.Tabs(selected=tab)} if returning else linked

        def leave(request: gr.Request) -> None:
            register.disconnect(request.session_hash)

        demos.on(questions.detail.click, follow, also=[tabs])
        questions.on(questions.summary.click, replay_gpt3, also=everything)
        lessons.connect(restore, everything, compare, experiments, multimodal)
        saved.connect(restore, everything)
        wiring.listen(page.load, arrive, [], everything)
        page.unload(leave)
    return page.queue(default_concurrency_limit=None, api_open=False, max_size=_MOST_EVENTS_WAITING)
