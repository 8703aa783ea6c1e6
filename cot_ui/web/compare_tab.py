"""Tab 3: the methods side by side, on one question and on many."""

import gradio as gr

from cot_core.methods.registry import all_methods
from cot_ui.web.many_questions import ManyQuestions
from cot_ui.web.one_question import OneQuestion
from cot_ui.web.visitor import Visitor


class CompareTab:
    def __init__(self, state: gr.State, opening: Visitor) -> None:
        assert opening.work.comparison
        titles = [(method.title, name) for name, method in all_methods().items()]
        methods = gr.CheckboxGroup(titles, value=list(opening.work.comparison.methods), label="Methods")
        self.methods = methods
        self.one = OneQuestion(state, opening, methods)
        self.many = ManyQuestions(state, opening.work.comparison.asked, methods)
        self.one.on(self.many.grid.click, self.one.show_row, [methods])
