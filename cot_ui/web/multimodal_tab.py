"""Tab 4: a rationale about an image, and the answer that follows from it."""

import base64
import io
from collections.abc import Iterator
from threading import Event as Flag

import gradio as gr
from PIL import Image

from cot_core import InputError
from cot_core.models.protocol import Partial, Status
from cot_core.multimodal.engines import DEFAULT_ENGINE, open_engine
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.images import open_image
from cot_core.multimodal.stages import Problem, Rationale, Verdict
from cot_ui.web.markup import notice, render
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, RunPanel, view

_INTRO = (
    "Multimodal-CoT answers in two stages: first a rationale from the image and the question, then the answer from all "
    "three. Here a small vision-language model, SmolVLM-256M, is prompted for each stage. It is not the paper's "
    "trained model, and it often errs: edit its rationale to see how much the answer depends on it."
)


class MultimodalTab(RunPanel):
    job = "image"

    def __init__(self, state: gr.State, opening: Visitor) -> None:
        super().__init__(state)
        title, example = next(iter(EXAMPLES.items()))
        view(render("intro", title=None, text=_INTRO))
        with gr.Row():
            with gr.Column(scale=4, min_width=300):
                with gr.Row(elem_classes="toolbar"):
                    self.upload = gr.UploadButton("Upload an image", scale=0, elem_id="upload-image")
                    self.example = gr.Dropdown(list(EXAMPLES), value=title, label="Or pick an example", min_width=140)
                self.picture = view(_picture(opening.image), elem_id="picture")
                self.question = gr.Textbox(example.question, label="Question about the image", max_lines=4)
                self.options = gr.Textbox(
                    "\n".join(example.choices),
                    label="Options",
                    info="One to a line; none for an open question.",
                    lines=3,
                )
                self.context = gr.Textbox(label="Context (optional)", max_lines=4)
            with gr.Column(scale=6, min_width=300):
                with gr.Row(elem_classes="toolbar"):
                    self.add_buttons("Run both stages")
                    self.again = gr.Button("Run stage 2 again", scale=0, min_width=180)
                self.status = view(elem_id="image-status")
                self.rationale = gr.Textbox(
                    label="Stage 1 · rationale", info="You can edit it, or write your own.", lines=6, interactive=True
                )
                self.verdict = view(render("verdict", verdict=None), elem_id="verdict")

        asked = [self.question, self.options, self.context]
        self.on(self.upload.upload, self.take_image, [self.upload])
        self.on(self.example.select, self.take_example, [self.example])
        self.on(self.start.click, self.both_stages, asked)
        self.on(self.again.click, self.second_stage, [*asked, self.rationale])

    def busy(self, status: str) -> Changes:
        return super().busy(status) | {self.again: gr.update(interactive=False)}

    def idle(self, status: str) -> Changes:
        return super().idle(status) | {self.again: gr.update(interactive=True)}

    def take_image(self, visitor: Visitor, path: str) -> Changes:
        return {**self._show(visitor, open_image(path)), self.example: None}

    def take_example(self, visitor: Visitor, title: str) -> Changes:
        example = EXAMPLES[title]
        texts = {self.question: example.question, self.options: "\n".join(example.choices), self.context: ""}
        return self._show(visitor, open_image(example.image)) | texts

    def both_stages(self, visitor: Visitor, question: str, options: str, context: str) -> Iterator[Changes]:
        problem, stop = _problem(visitor, question, options, context), visitor.start(self.job)
        yield {**self.busy(notice("Starting", "busy")), self.verdict: render("verdict", verdict=None)}
        for event in open_engine(DEFAULT_ENGINE).explain(problem, stop):
            if isinstance(event, Status):
                yield {self.status: notice(event.message, "busy")}
            else:
                yield {self.rationale: event.text, self.status: notice("Stage 1: writing the rationale", "busy")}
            if isinstance(event, Rationale):
                yield from self._conclude(problem, event.text, event, stop)
        if stop.is_set():
            yield self.idle(notice("Stopped."))

    def second_stage(self, visitor: Visitor, question: str, options: str, context: str, text: str) -> Iterator[Changes]:
        problem = _problem(visitor, question, options, context)
        if not (text or "").strip():
            raise InputError("Stage 2 needs a rationale. Write one, or run both stages.")
        yield self.busy(notice("Starting", "busy"))
        yield from self._conclude(problem, text.strip(), None, visitor.start(self.job))

    def _conclude(self, problem: Problem, text: str, written: Rationale | None, stop: Flag) -> Iterator[Changes]:
        engine = open_engine(DEFAULT_ENGINE)
        for event in engine.conclude(problem, text, stop):
            if isinstance(event, Verdict):
                yield {
                    self.verdict: render("verdict", verdict=event, problem=problem, rationale=written, engine=engine)
                }
            elif not isinstance(event, Partial):
                yield {self.status: notice(f"Stage 2: {event.message[0].lower()}{event.message[1:]}", "busy")}
        cut_off = "The rationale was cut off at the token limit." if written and written.cut_off else ""
        outcome = "Stopped." if stop.is_set() else cut_off
        yield self.idle(outcome and notice(outcome))

    def _show(self, visitor: Visitor, image: Image.Image) -> Changes:
        visitor.stop(self.job)
        visitor.image = image
        cleared = {self.rationale: "", self.verdict: render("verdict", verdict=None), self.status: ""}
        return {self.picture: _picture(image), **cleared}


def _problem(visitor: Visitor, question: str, options: str, context: str) -> Problem:
    return Problem.checked(visitor.image, question or "", (options or "").splitlines(), context or "")


def _picture(image: Image.Image) -> str:
    """The image as the model gets it: upright, on white, and in a format that browsers know."""
    small, data = image.copy(), io.BytesIO()
    small.thumbnail((800, 800))
    small.save(data, "WEBP", quality=88)
    return render("picture", source=f"data:image/webp;base64,{base64.b64encode(data.getvalue()).decode()}")
