"""Tab 5: two engines side by side, each with a rationale about an image and the answer that follows from it."""

import os
from collections.abc import Iterator
from threading import Event as Flag

import gradio as gr
from PIL import Image

from cot_core import InputError, LabError
from cot_core.models.protocol import Status
from cot_core.multimodal.engines import ENGINES, open_engine
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.images import open_image
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Problem, Rationale, Verdict
from cot_core.questions.build import MAX_CHARACTERS
from cot_ui.web.markup import notice, render
from cot_ui.web.scienceqa_browser import ScienceQaBrowser
from cot_ui.web.viewing import Side, Viewing
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, RunPanel, Wiring, view, whole_number

_INTRO = (
    "Multimodal-CoT answers in two stages: it writes a rationale from the image and the question, then infers the "
    "answer from all three. Without vision, the same model has to invent what the image shows."
)
_SCOPE = (
    "The small fusion model knows only school science diagrams and maps like ScienceQA's, and needs options. "
    "For any other picture, or an open question, choose the vlm engine."
)
_NOTHING = "nothing"


class MultimodalTab(RunPanel):
    job = "image"

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        title, example = next(iter(EXAMPLES.items()))
        asked = example.item.asked
        view(render("intro", title=None, text=_INTRO))
        with gr.Row():
            with gr.Column(scale=4, min_width=300):
                with gr.Row(elem_classes="toolbar"):
                    self.upload = gr.UploadButton("Upload an image", scale=0, elem_id="upload-image")
                    self.example = gr.Dropdown(list(EXAMPLES), value=title, label="Or pick an example", min_width=230)
                browser = ScienceQaBrowser(wiring)
                self.picture = view(wiring.opening.desk.viewing.picture(), elem_id="picture")
                self.question = gr.Textbox(asked.question, label="Question about the image", max_lines=4)
                self.options = gr.Textbox(
                    "\n".join(asked.choices),
                    label="Options",
                    info="One to a line; none for an open question.",
                    lines=3,
                )
                self.context = gr.Textbox(label="Context (optional)", max_lines=4)
            with gr.Column(scale=7, min_width=300):
                with gr.Row(elem_classes="toolbar"):
                    first, second = (side.engine for side in wiring.opening.desk.viewing.sides)
                    self.first = gr.Dropdown(list(ENGINES), value=first, label="Engine", min_width=130)
                    self.second = gr.Dropdown([*ENGINES, _NOTHING], value=second, label="Beside it", min_width=130)
                    self.add_buttons("Run both stages")
                view(notice(_SCOPE))
                self.status = view(elem_id="image-status")
                self.sides = view(wiring.opening.desk.viewing.cards(), elem_id="sides")

        fields, engines = [self.question, self.options, self.context], [self.first, self.second]
        self.on(self.upload.upload, self.take_image, [self.upload])
        self.on(self.example.select, self.take_example, [self.example])
        for choice in engines:
            self.on(choice.input, self.choose_engines, engines)
        self.on(self.start.click, self.both_stages, [*fields, *engines])
        self.on(self.sides.click, self.second_stage, fields)
        browser.connect(self.take_item, self.components())

    def restore(self, visitor: Visitor) -> Changes:
        viewing = visitor.desk.viewing
        asked = viewing.problem or (viewing.item and viewing.item.asked)
        engines = zip((self.first, self.second), (*(side.engine for side in viewing.sides), _NOTHING), strict=False)
        title = next((title for title, example in EXAMPLES.items() if example.item is viewing.item), None)
        views = {self.picture: viewing.picture(), self.sides: viewing.cards(), self.status: ""}
        return {**(self._fields(asked) if asked else {}), **dict(engines), self.example: title, **views}

    def perform(self, visitor: Visitor) -> Iterator[Changes]:
        """Both stages, on the problem that a lesson has set."""
        viewing = visitor.desk.viewing
        assert viewing.problem
        return self._run(visitor, viewing.problem, viewing.sides)

    def take_image(self, visitor: Visitor, path: str) -> Changes:
        return {**self._show(visitor, open_image(path)), self.example: None}

    def take_example(self, visitor: Visitor, title: str) -> Changes:
        example = EXAMPLES[title]
        visitor.desk.viewing.sides = [Side(engine) for engine in example.engines]
        engines = dict(zip((self.first, self.second), (*example.engines, _NOTHING), strict=False))
        return self.take_item(visitor, example.item) | engines | {self.example: title}

    def take_item(self, visitor: Visitor, item: Item) -> Changes:
        return {**self._show(visitor, item.problem().image, item), **self._fields(item.asked), self.example: None}

    def choose_engines(self, visitor: Visitor, *names: str) -> Changes:
        viewing = visitor.desk.viewing
        kept = {side.engine: side for side in viewing.sides}
        chosen = [name for name in dict.fromkeys(names) if name in ENGINES]
        if chosen == list(kept):
            return {}
        visitor.stop(self.job)
        viewing.sides = [kept.get(name) or Side(name) for name in chosen]
        return {self.sides: viewing.cards(), self.picture: viewing.picture()}

    def both_stages(
        self, visitor: Visitor, question: str, options: str, context: str, *names: str
    ) -> Iterator[Changes]:
        viewing = visitor.desk.viewing
        problem = viewing.ask(question, options, context)
        viewing.sides = [Side(name) for name in dict.fromkeys(names) if name in ENGINES]
        yield from self._run(visitor, problem, viewing.sides)

    def second_stage(
        self, visitor: Visitor, question: str, options: str, context: str, event: gr.EventData
    ) -> Iterator[Changes]:
        viewing, text = visitor.desk.viewing, str(event.rationale).strip()
        if not 0 < len(text) <= MAX_CHARACTERS:
            raise InputError(f"Stage 2 needs a rationale, of at most {MAX_CHARACTERS:,} characters.")
        problem = viewing.ask(question, options, context)
        at = whole_number(event.side, "The side", 0, len(viewing.sides) - 1)
        old = viewing.sides[at]
        viewing.sides[at] = Side(old.engine, text=text, rationale=old.rationale if text == old.text else None)
        yield from self._run(visitor, problem, [viewing.sides[at]])

    def _run(self, visitor: Visitor, problem: Problem, sides: list[Side]) -> Iterator[Changes]:
        viewing, stop = visitor.desk.viewing, visitor.start(self.job)
        yield {**self.busy(notice("Starting", "busy")), self.sides: viewing.cards(busy=True)}
        for side in sides:
            try:
                for message in _work(side, problem, visitor, stop):
                    yield {self.status: notice(message, "busy"), self.sides: viewing.cards(busy=True)}
            except LabError as error:  # the other engine may still answer
                side.error = str(error)
        now = visitor.desk.viewing  # another image may have taken this one's place
        ending = notice("Stopped.") if stop.is_set() and now is viewing else ""
        yield {**self.idle(ending), self.sides: now.cards(), self.picture: now.picture()}

    def _fields(self, asked: Problem) -> Changes:
        return {self.question: asked.question, self.options: "\n".join(asked.choices), self.context: asked.context}

    def _show(self, visitor: Visitor, image: Image.Image | None, item: Item | None = None) -> Changes:
        visitor.stop(self.job)
        visitor.desk.viewing = Viewing(image, item, sides=[Side(side.engine) for side in visitor.desk.viewing.sides])
        return {self.picture: visitor.desk.viewing.picture(), self.sides: visitor.desk.viewing.cards(), self.status: ""}


def _work(side: Side, problem: Problem, visitor: Visitor, stop: Flag) -> Iterator[str]:
    """Fill the side in, from stage 2 if it has a text already, and say what is going on."""
    weights = os.environ.get("COT_LAB_WEIGHTS") if side.engine == "fusion" else None
    engine = open_engine(side.engine, weights=weights, model=visitor.model)
    side.model = engine.model
    if not (side.text or stop.is_set()):
        for event in engine.explain(problem, stop):
            if not isinstance(event, Status):
                side.text, side.writing = event.text, not isinstance(event, Rationale)
                side.rationale = event if isinstance(event, Rationale) else None
            yield event.message if isinstance(event, Status) else f"Stage 1 of {side.engine}: writing the rationale"
    if not stop.is_set():
        for found in engine.conclude(problem, side.text, stop):
            side.verdict = found if isinstance(found, Verdict) else None
            yield found.message if isinstance(found, Status) else f"Stage 2 of {side.engine}: inferring the answer"
