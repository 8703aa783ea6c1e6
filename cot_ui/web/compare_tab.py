"""Tab 3: the methods side by side, on one question and on many."""

from typing import Any

import gradio as gr

from cot_core import InputError, MethodSettings
from cot_core.methods.registry import all_methods
from cot_core.methods.settings import COUNTS
from cot_ui.web.many_questions import ManyQuestions
from cot_ui.web.markup import render
from cot_ui.web.one_question import OneQuestion
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, Panel, Wiring, view, whole_number


class CompareTab(Panel):
    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        choices, methods = wiring.opening.choices, all_methods()
        titles = [(method.title, name) for name, method in methods.items()]
        self.methods = gr.CheckboxGroup(titles, value=list(choices.methods), label="Methods")
        with gr.Accordion("What the methods do, and their settings", open=False):
            view(render("methods"))
            with gr.Row():
                bases = [(title, name) for title, name in titles if not methods[name].votes]
                self.base = gr.Dropdown(
                    bases, value=choices.settings.base, label="Self-Consistency samples", min_width=220
                )
                self.temperature = gr.Number(choices.settings.temperature, label="Temperature of samples", step=0.1)
                self._counts = {
                    name: gr.Number(getattr(choices.settings, name), label=title)
                    for name, (title, _, _) in COUNTS.items()
                }
        controls = [self.methods, self.base, self.temperature, *self._counts.values()]
        self.one = OneQuestion(wiring, controls, _choose)
        self.many = ManyQuestions(wiring, controls, _choose)
        self.one.on(self.many.grid.click, self.one.show_row)

    def components(self) -> list[Any]:
        return [*super().components(), *self._counts.values()]

    def restore(self, visitor: Visitor) -> Changes:
        settings = visitor.choices.settings
        counts = {control: getattr(settings, name) for name, control in self._counts.items()}
        return {
            self.methods: list(visitor.choices.methods),
            self.base: settings.base,
            self.temperature: settings.temperature,
            **counts,
        }


def _choose(visitor: Visitor, names: list[str], base: str, temperature: float | None, *counts: float) -> None:
    """Take the controls' values as the visitor's choices."""
    visitor.choices.methods = tuple(names)
    if temperature is None:
        raise InputError("Give a temperature, such as 0.7.")
    given = {name: whole_number(count, *COUNTS[name]) for name, count in zip(COUNTS, counts, strict=True)}
    visitor.choices.settings = MethodSettings(temperature=temperature, base=base, written=None, **given)
