"""The lower half of the Demos tab: the written demonstrations of Few-Shot and Manual-CoT."""

import gradio as gr

from cot_core.demos.written import as_written, parse_written, usual_demos
from cot_core.questions.question import ANSWER_TYPES
from cot_ui.web.markup import counted, notice, render
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, Panel, Wiring, view

_INTRO = (
    "Few-Shot, Manual-CoT and its ablations use these in place of generated ones. Each type of answer has its own "
    "set. Begin each with “Q:”, put “A:” on a new line, and end with “The answer is …”."
)


class WrittenPanel(Panel):
    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        view(render("intro", title="Written demonstrations", text=_INTRO), elem_id="written")
        self.text = gr.Textbox(
            _text(wiring.opening), label="Written demonstrations", show_label=False, lines=8, max_lines=16
        )
        with gr.Row(elem_classes="toolbar"):
            use = gr.Button("Use this text", scale=0, min_width=150)
            reset = gr.Button("Back to the lab's", scale=0, min_width=180)
        self.status = view(elem_id="written-status")
        self.on(use.click, self.use, [self.text])
        self.on(reset.click, self.reset)

    def restore(self, visitor: Visitor) -> Changes:
        return {self.text: _text(visitor), self.status: ""}

    def draw(self, visitor: Visitor, shown: str) -> Changes:
        """Another type of answer brings its own set. Text that is being edited stays."""
        known = [*visitor.desk.written.values(), *map(usual_demos, ANSWER_TYPES)]
        text = _text(visitor)
        # Sending the same text again would undo what was typed meanwhile.
        return {self.text: text} if text != shown and shown in map(as_written, known) else {}

    def use(self, visitor: Visitor, text: str) -> Changes:
        demos = visitor.desk.written[visitor.work.source.question_set.answer_type] = parse_written(text or "")
        return {
            self.text: _text(visitor),
            self.status: notice(f"The methods now use your {counted(len(demos), 'demonstration')}."),
        }

    def reset(self, visitor: Visitor) -> Changes:
        visitor.desk.written.pop(visitor.work.source.question_set.answer_type, None)
        return self.restore(visitor)


def _text(visitor: Visitor) -> str:
    return as_written(visitor.method_settings.written or usual_demos(visitor.work.source.question_set.answer_type))
