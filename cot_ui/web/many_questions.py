"""The lower half of the Compare tab: a run over many questions, and its statistics."""

import time
from collections.abc import Iterator

import gradio as gr

from cot_core import LabError
from cot_core.experiments.comparison import Update, pick
from cot_ui.web.comparison_views import grid, results
from cot_ui.web.markup import counted, duration, notice, render
from cot_ui.web.plans import carry_out, plan_for, price
from cot_ui.web.visitor import Visitor, Work
from cot_ui.web.wiring import Changes, RunPanel, view, whole_number

MAX_RUN = 3000
_FILTERS = [("All", "all"), ("Where any methods disagree", "any"), ("Where those with demonstrations do", "demos")]
_SECONDS_BETWEEN_REDRAWS = 2


class ManyQuestions(RunPanel):
    job = "many"

    def __init__(self, state: gr.State, count: int, methods: gr.CheckboxGroup) -> None:
        super().__init__(state)
        view(render("intro", title="Many questions", text=None), elem_id="many-questions")
        with gr.Row(elem_classes="toolbar"):
            limit = gr.Number(count, label="How many", scale=0, min_width=130)
            order = gr.Radio([("At random", True), ("The first", False)], value=True, label="Which")
        with gr.Row(elem_classes="toolbar"):
            self.add_buttons("Run comparison")
            self.cost = view(elem_id="many-cost")
        self.status = view(elem_id="many-status")
        self.results = view(elem_id="results")
        listed = gr.Radio(_FILTERS, value="all", label="List the questions")
        self.grid = view(elem_id="grid")

        self.controls = [methods, limit, order]
        self.keep_priced(self.price, self.controls)
        self.on(listed.change, self.filter, [listed], trigger_mode="always_last")
        self.on(self.start.click, self.run, self.controls)

    def draw(self, visitor: Visitor) -> Changes:
        return self._draw_results(visitor) | self.reprice()

    def filter(self, visitor: Visitor, listed: str) -> Changes:
        visitor.listed = listed
        return {self.grid: grid(visitor.work, listed)}

    def price(self, visitor: Visitor, names: list[str], limit: float, shuffle: bool) -> Changes:
        return {self.cost: price(visitor, names, lambda: _drawn(visitor.work, limit, shuffle))}

    def run(self, visitor: Visitor, names: list[str], limit: float, shuffle: bool) -> Iterator[Changes]:
        work = visitor.work
        plan, stop = plan_for(visitor, names, _drawn(work, limit, shuffle)), visitor.start(self.job)
        yield self.busy(notice("Starting", "busy"))
        started = redrawn = reported = time.monotonic()
        done = drawn = 0
        used = None
        try:
            for update in carry_out(visitor, plan, stop):
                if isinstance(update, str):
                    yield {self.status: update}
                    continue
                done, used = len(update.comparison.rows), used or work.selections
                if done:  # until then, the last results stay
                    work.comparison, work.compared_with = update.comparison, used
                    work.keep(update.comparison)
                changes = {self.status: _progress(update, time.monotonic() - started)}
                if done > drawn and time.monotonic() - redrawn > _SECONDS_BETWEEN_REDRAWS:
                    changes |= self._draw_results(visitor)
                    drawn, redrawn = done, time.monotonic()
                # Each message costs the browser time, which on a laptop comes out of the model's.
                if len(changes) > 1 or time.monotonic() - reported > 1:
                    reported = time.monotonic()
                    yield changes
        except LabError:
            yield self._draw_results(visitor)
            raise
        outcome = f"{'Stopped' if stop.is_set() else 'Done'}: {counted(done, 'question')}"
        yield self._draw_results(visitor) | self.idle(notice(f"{outcome} in {duration(time.monotonic() - started)}."))
        yield self.reprice()

    def _draw_results(self, visitor: Visitor) -> Changes:
        return {self.results: results(visitor.work), self.grid: grid(visitor.work, visitor.listed)}


def _drawn(work: Work, limit: float, shuffle: bool) -> list[int]:
    count = whole_number(limit, "The number of questions", 1, MAX_RUN)
    return pick(len(work.atlas.questions), count, work.atlas.seed if shuffle else None)


def _progress(update: Update, seconds: float) -> str:
    comparison = update.comparison
    if update.status:
        return notice(update.status, "busy")
    calls = ", ".join(f"{count:,} {origin}" for origin, count in comparison.calls.items()) or "none yet"
    text = f"{len(comparison.rows):,} of {comparison.asked:,} questions in {duration(seconds)}. Calls: {calls}."
    share = len(comparison.rows) / comparison.asked
    if len(comparison.rows) >= 3 and share < 1:
        text += f" About {duration(seconds / share - seconds)} to go."
    return notice(text, "busy", share)
