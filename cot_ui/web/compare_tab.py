"""Tab 3: the methods side by side, on one question and on many."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from threading import Event as Flag

import gradio as gr

from cot_core import LabError
from cot_core.demos.pool import Pool
from cot_core.experiments.comparison import Plan, Update, compare, count_calls, pick
from cot_core.experiments.results import Answer
from cot_core.methods.registry import all_methods, find_methods
from cot_core.questions.build import typed_question
from cot_core.questions.question import Question
from cot_ui.web import comparison_views as views
from cot_ui.web.demos_tab import build_demos
from cot_ui.web.markup import calls_needed, counted, duration, notice, render
from cot_ui.web.visitor import Visitor, Work
from cot_ui.web.wiring import Changes, Panel, running, view, whole_number

MAX_RUN = 3000
_MOST_LISTED = 1000
_SECONDS_BETWEEN_REDRAWS = 2


class CompareTab(Panel):
    def __init__(self, state: gr.State, opening: Visitor) -> None:
        super().__init__(state)
        work = opening.work
        assert work.comparison
        titles = [(method.title, name) for name, method in all_methods().items()]
        self.methods = gr.CheckboxGroup(titles, value=list(work.comparison.methods), label="Methods", elem_id="methods")

        view(render("intro", title="One question", text=None), elem_id="one-question")
        with gr.Row(elem_classes="toolbar"):
            self.picked = gr.Dropdown(_listing(work), value=work.selected, label="Pick a question", scale=3)
            self.typed = gr.Textbox(label="Or type your own", scale=3, max_lines=4)
            self.expected = gr.Textbox(label="Its answer (optional)", scale=0, min_width=170)
        with gr.Row(elem_classes="toolbar"):
            self.ask = gr.Button("Ask", variant="primary", scale=0, min_width=120)
            self.stop_one = gr.Button("Stop", interactive=False, scale=0, min_width=90)
            self.cost_one = view(elem_id="one-cost")
        self.status = view(elem_id="one-status")
        self.columns = view(elem_id="columns")

        view(render("intro", title="Many questions", text=None), elem_id="many-questions")
        with gr.Row(elem_classes="toolbar"):
            self.limit = gr.Number(work.comparison.asked, label="How many", scale=0, min_width=130)
            self.order = gr.Radio([("At random", True), ("The first", False)], value=True, label="Which")
        with gr.Row(elem_classes="toolbar"):
            self.start = gr.Button("Run comparison", variant="primary", scale=0, min_width=170)
            self.stop_many = gr.Button("Stop", interactive=False, scale=0, min_width=90, elem_id="stop-many")
            self.cost_many = view(elem_id="many-cost")
        self.status_many = view(elem_id="many-status")
        self.results = view(elem_id="results")
        self.disputed = gr.Checkbox(label="Only the questions where the methods disagree", container=False)
        self.grid = view(elem_id="grid")

        one, many = [self.methods, self.typed, self.expected], [self.methods, self.limit, self.order]
        self.controls = [*one, self.limit, self.order, self.disputed]
        self.on(self.picked.select, self.choose, [self.methods, self.picked], trigger_mode="always_last")
        self.on(self.grid.click, self.show_row, [self.methods])
        self.on(self.disputed.change, self.filter, [self.disputed], trigger_mode="always_last")
        for event in (self.ask.click, self.typed.submit):
            self.on(event, self.run_one, one)
        self.on(self.start.click, self.run_many, many, status=self.status_many)
        self.on(self.stop_one.click, lambda visitor: visitor.stop("one"))
        self.on(self.stop_many.click, lambda visitor: visitor.stop("many"))
        for control in one:
            self.on(control.change, self.price_one, one, trigger_mode="always_last")
        for control in many:
            self.on(control.change, self.price_many, many, trigger_mode="always_last")

    def idle(self, status: gr.HTML) -> Changes:
        buttons = (self.ask, self.stop_one) if status is self.status else (self.start, self.stop_many)
        return running(*buttons, False)

    def draw(
        self, visitor: Visitor, names: list[str], typed: str, expected: str, limit: float, shuffle: bool, disputed: bool
    ) -> Iterator[Changes]:
        work = visitor.work
        work.disputed_only = disputed
        if not work.shown or work.shown.position is not None:
            typed = expected = ""
        yield {
            self.picked: gr.update(choices=_listing(work), value=work.selected),
            self.typed: typed,
            self.expected: expected,
            self.columns: _shown(work, names),
            **self._draw_many(work),
        }
        yield self.price_one(visitor, names, typed, expected) | self.price_many(visitor, names, limit, shuffle)

    def choose(self, visitor: Visitor, names: list[str], position: int) -> Iterator[Changes]:
        work = visitor.work
        visitor.stop("one")
        work.select(whole_number(position, "The question", 0, len(work.atlas.questions) - 1))
        yield {self.columns: _shown(work, names), self.typed: "", self.expected: "", self.status: ""}
        yield self.price_one(visitor, names, "", "")

    def show_row(self, visitor: Visitor, names: list[str], event: gr.EventData) -> Iterator[Changes]:
        work = visitor.work
        if work.comparison:
            work.keep(work.comparison)
        yield from self.choose(visitor, names, event.position)
        yield {self.picked: gr.update(choices=_listing(work), value=work.selected)}

    def filter(self, visitor: Visitor, disputed: bool) -> Changes:
        visitor.work.disputed_only = disputed
        return {self.grid: views.grid(visitor.work, disputed)}

    def price_one(self, visitor: Visitor, names: list[str], typed: str, expected: str) -> Changes:
        return {self.cost_one: _price(visitor, lambda: _plan(visitor, names, [_asked(visitor.work, typed, "")]))}

    def price_many(self, visitor: Visitor, names: list[str], limit: float, shuffle: bool) -> Changes:
        return {self.cost_many: _price(visitor, lambda: _plan(visitor, names, _drawn(visitor.work, limit, shuffle)))}

    def run_one(self, visitor: Visitor, names: list[str], typed: str, expected: str) -> Iterator[Changes]:
        work = visitor.work
        asked = _asked(work, typed, expected)
        plan, stop = _plan(visitor, names, [asked]), visitor.start("one")
        names = [method.name for method in plan.methods]
        yield {**running(self.ask, self.stop_one, True), self.status: notice("Starting", "busy")}
        if isinstance(asked, Question):
            work.near_typed = Pool(work.atlas, visitor.model.budget).by_similarity(asked)[0]
        answers: Mapping[str, Answer] = {}
        try:
            for update in _updates(visitor, plan, stop):
                if isinstance(update, str):
                    yield {self.status: update, self.columns: views.columns(work, asked, names, {}, {})}
                    continue
                work.keep(update.comparison)
                if update.comparison.rows:
                    work.shown = update.comparison.rows[0]
                answers = update.comparison.rows[0].answers if update.comparison.rows else update.answers
                text = (
                    f"{len(answers)} of {len(names)} methods done, {counted(update.comparison.calls.total(), 'call')}"
                )
                yield {
                    self.columns: views.columns(work, asked, names, answers, update.writing),
                    self.status: notice(update.status or text, "busy"),
                }
        except LabError:
            yield {self.columns: views.columns(work, asked, names, answers) if answers else _shown(work, names)}
            raise
        yield {**self.idle(self.status), self.status: notice("Stopped.") if stop.is_set() else ""}
        if visitor.work is work and (isinstance(asked, Question) or asked == work.selected):
            yield {self.columns: views.columns(work, asked, names, answers)}
            yield self.price_one(visitor, names, typed, expected)
        else:
            yield {self.columns: _shown(visitor.work, names)}

    def run_many(self, visitor: Visitor, names: list[str], limit: float, shuffle: bool) -> Iterator[Changes]:
        work = visitor.work
        plan, stop = _plan(visitor, names, _drawn(work, limit, shuffle)), visitor.start("many")
        yield {**running(self.start, self.stop_many, True), self.status_many: notice("Starting", "busy")}
        started = redrawn = time.monotonic()
        done = drawn = 0
        try:
            for update in _updates(visitor, plan, stop):
                if isinstance(update, str):
                    yield {self.status_many: update}
                    continue
                done = len(update.comparison.rows)
                if done:  # until then, the last results stay
                    work.comparison, work.compared_with = update.comparison, work.selections
                    work.keep(update.comparison)
                changes = {self.status_many: _progress(update, time.monotonic() - started)}
                if done > drawn and time.monotonic() - redrawn > _SECONDS_BETWEEN_REDRAWS:
                    changes |= self._draw_many(visitor.work)
                    drawn, redrawn = done, time.monotonic()
                yield changes
        except LabError:
            yield self._draw_many(visitor.work)
            raise
        outcome = f"{'Stopped' if stop.is_set() else 'Done'}: {counted(done, 'question')}"
        status = notice(f"{outcome} in {duration(time.monotonic() - started)}.")
        yield {**self._draw_many(visitor.work), **self.idle(self.status_many), self.status_many: status}
        yield self.price_many(visitor, names, limit, shuffle)

    def _draw_many(self, work: Work) -> Changes:
        return {self.results: views.results(work), self.grid: views.grid(work, work.disputed_only)}


def _listing(work: Work) -> list[tuple[str, int]]:
    """A long list makes the page slow; the map's search reaches the rest."""
    questions = work.atlas.questions
    positions = sorted({*range(min(len(questions), _MOST_LISTED)), work.selected})
    return [(f"{questions[at].id}. {questions[at].text[:140]}", at) for at in positions]


def _shown(work: Work, names: Sequence[str]) -> str:
    row = work.shown
    if not row:
        return views.columns(work, work.selected, [name for name in all_methods() if name in names], {})
    return views.columns(work, row.question if row.position is None else row.position, list(row.answers), row.answers)


def _asked(work: Work, typed: str, expected: str) -> int | Question:
    if not (typed or "").strip():
        return work.selected
    return typed_question(typed, work.source.question_set.answer_type, expected or "")


def _drawn(work: Work, limit: float, shuffle: bool) -> list[int]:
    count = whole_number(limit, "The number of questions", 1, MAX_RUN)
    return pick(len(work.atlas.questions), count, work.atlas.seed if shuffle else None)


def _plan(visitor: Visitor, names: Sequence[str], questions: Sequence[int | Question]) -> Plan:
    methods = sorted(find_methods(names), key=lambda method: method.order)
    return Plan(visitor.work.atlas, questions, methods, visitor.rules, visitor.work.selections)


def _price(visitor: Visitor, make_plan: Callable[[], Plan]) -> str:
    try:
        plan = make_plan()
        exact = plan.selections is not None or not _uses_auto(plan)
        text = calls_needed(*count_calls(plan, visitor.model), exact=exact)
        if len(plan.questions) > 1:
            text = f"{counted(len(plan.questions), 'question')}: {text[0].lower()}{text[1:]}"
    except LabError as error:
        text = str(error)
    return render("intro", title=None, text=text)


def _uses_auto(plan: Plan) -> bool:
    return any(method.name == "auto" for method in plan.methods)


def _updates(visitor: Visitor, plan: Plan, stop: Flag) -> Iterator[str | Update]:
    """Status lines while missing demonstrations are built, so that tab 2 shows them too; then the run."""
    work = visitor.work
    if plan.selections is None and _uses_auto(plan):
        for _, _, status in build_demos(visitor, stop):
            yield status
    yield from compare(replace(plan, selections=work.selections), visitor.model, stop)


def _progress(update: Update, seconds: float) -> str:
    comparison = update.comparison
    if update.status:
        return notice(update.status, "busy")
    calls = ", ".join(f"{count:,} {origin}" for origin, count in comparison.calls.items()) or "none yet"
    text = f"{len(comparison.rows):,} of {comparison.asked:,} questions in {duration(seconds)}. Calls: {calls}."
    return notice(text, "busy", len(comparison.rows) / comparison.asked)
