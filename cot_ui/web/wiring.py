"""How handlers are tied to Gradio's events."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import gradio as gr

from cot_core import InputError, LabError
from cot_ui.web.markup import STATIC, notice
from cot_ui.web.register import Register
from cot_ui.web.visitor import Visitor

Changes = dict[Any, Any]  # component → its new value or update
_TICKET = (STATIC / "ticket.js").read_text("utf-8")
_ACTIONS = "".join((STATIC / name).read_text("utf-8") for name in ("plots.js", "actions.js"))
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wiring:
    """Every event carries its ticket in the hidden input `ticket`. `opening` is who the page is first drawn for."""

    register: Register
    ticket: gr.Textbox
    opening: Visitor

    def listen(
        self,
        event: Callable[..., Any],
        handler: Callable[..., Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        **options: Any,
    ) -> Any:
        sign = f"(...given) => [{_TICKET}, ...given.slice(1, {len(inputs) + 1})]"
        quietly = {"show_progress": "hidden", "api_visibility": "private"}
        return event(handler, [self.ticket, *inputs], list(outputs), js=sign, **quietly, **options)


def view(value: str = "", *, elem_id: str | None = None) -> gr.HTML:
    """HTML whose `data-action` elements and plots fire its click event, with their data and form fields."""
    return gr.HTML(value, js_on_load=_ACTIONS, apply_default_css=False, elem_classes="lab", elem_id=elem_id)


def whole_number(value: object, name: str, lowest: int, highest: int) -> int:
    """A number from a control or an event, neither of which can be trusted to be in range."""
    text = str(value).removesuffix(".0")
    if not (text.isdecimal() and len(text) < 20 and lowest <= int(text) <= highest):
        raise InputError(f"{name} must be a whole number from {lowest:,} to {highest:,}.")
    return int(text)


class Panel:
    """A part of the page. Its handlers take the visitor first, and return or yield Changes."""

    status: gr.HTML

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring

    def on(
        self,
        event: Callable[..., Any],
        handler: Callable[..., Changes | Iterator[Changes]],
        inputs: Sequence[Any] = (),
        *,
        also: Sequence[Any] = (),
        **options: Any,
    ) -> Any:
        """The handler may change this panel's components and `also`. Its errors appear in `status`."""

        @wraps(handler)
        def guarded(ticket: str, *arguments: Any) -> Iterator[Changes]:
            for changes in self.guard(lambda: handler(self.wiring.register.find(ticket), *arguments)):
                yield changes or {self.status: gr.skip()}

        return self.wiring.listen(event, guarded, inputs, list(dict.fromkeys([*self.components(), *also])), **options)

    def guard(self, work: Callable[[], Changes | Iterator[Changes]]) -> Iterator[Changes]:
        """An error ends the run that it happened in, and leaves the buttons of any other as they are."""
        began = False
        try:
            result = work()
            for changes in result if isinstance(result, Iterator) else [result]:
                began = began or getattr(self, "stop", None) in changes
                yield changes
            return
        except LabError as error:
            cause = str(error)
        except Exception as error:
            _log.exception("A handler failed")
            cause = f"Something went wrong ({type(error).__name__}); the server's log has the details."
        yield self.idle(notice(cause, "error")) if began else {self.status: notice(cause, "error")}

    def components(self) -> list[Any]:
        return [part for part in vars(self).values() if isinstance(part, gr.blocks.Block)]

    def restore(self, visitor: Visitor) -> Changes:
        """Set the controls too, and not only the views, from what the visitor has."""
        return {}

    def idle(self, status: str) -> Changes:
        """The work has ended, and this is what there is to say."""
        return {self.status: status}


class RunPanel(Panel):
    """A panel whose work takes long, and so has a button to start it and one to stop it."""

    job: str  # names the visitor's stop flag

    def add_buttons(self, label: str) -> None:
        self.start = gr.Button(label, variant="primary", scale=0, min_width=50 + 8 * len(label))
        self.stop = gr.Button("Stop", interactive=False, scale=0, min_width=90, elem_id=f"stop-{self.job}")

        def stop(ticket: str) -> None:
            self.wiring.register.find(ticket).stop(self.job)

        self.wiring.listen(self.stop.click, stop, [], [])

    def keep_priced(self, price: Callable[..., Changes | Iterator[Changes]], controls: Sequence[Any]) -> None:
        """One listener prices the run, so a slow answer for old values never replaces that for the new ones."""
        self._outdated = gr.State(0.0)
        changes = [part.change for part in (*controls, self._outdated)]
        self.on(partial(gr.on, changes), price, controls, trigger_mode="always_last")

    def reprice(self) -> Changes:
        return {self._outdated: time.time()}

    def busy(self, status: str) -> Changes:
        return {self.status: status, self.start: gr.update(interactive=False), self.stop: gr.update(interactive=True)}

    def idle(self, status: str) -> Changes:
        return {self.status: status, self.start: gr.update(interactive=True), self.stop: gr.update(interactive=False)}
