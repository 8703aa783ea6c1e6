"""How handlers are tied to Gradio's events."""

import inspect
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any

import gradio as gr

from cot_core import InputError, LabError
from cot_ui.web.markup import STATIC, notice

Changes = dict[Any, Any]  # component → its new value or update
_log = logging.getLogger(__name__)


def view(value: str = "", *, elem_id: str | None = None) -> gr.HTML:
    """HTML whose `data-action` elements fire its click event, with their data and form fields."""
    script = (STATIC / "actions.js").read_text("utf-8")
    return gr.HTML(value, js_on_load=script, apply_default_css=False, elem_classes="lab", elem_id=elem_id)


def whole_number(value: object, name: str, lowest: int, highest: int) -> int:
    """A number from a control or an event, neither of which can be trusted to be in range."""
    text = str(value).removesuffix(".0")
    if not (text.isdecimal() and len(text) < 20 and lowest <= int(text) <= highest):
        raise InputError(f"{name} must be a whole number from {lowest:,} to {highest:,}.")
    return int(text)


class Panel:
    """A part of the page. Its handlers take the visitor first, and return or yield Changes."""

    status: gr.HTML

    def __init__(self, state: gr.State) -> None:
        self.state = state

    def on(
        self,
        event: Callable[..., Any],
        handler: Callable[..., Changes | Iterator[Changes]],
        inputs: Sequence[Any] = (),
        *,
        status: gr.HTML | None = None,
        also: Sequence[Any] = (),
        **options: Any,
    ) -> Any:
        """The handler may change this panel's components and `also`. Its errors appear in `status`."""
        line = status or self.status

        @wraps(handler)
        def guarded(*arguments: Any) -> Iterator[Changes]:
            try:
                result = handler(*arguments)
                for changes in result if inspect.isgenerator(result) else [result]:
                    yield changes or {line: gr.skip()}
            except LabError as error:
                yield {**self.idle(line), line: notice(str(error), "error")}
            except Exception as error:
                _log.exception("A handler failed")
                cause = f"Something went wrong ({type(error).__name__}); the server's log has the details."
                yield {**self.idle(line), line: notice(cause, "error")}

        outputs = [*self.components(), *also]
        return event(
            guarded, [self.state, *inputs], outputs, show_progress="hidden", api_visibility="private", **options
        )

    def components(self) -> list[Any]:
        parts = [part for part in vars(self).values() if isinstance(part, gr.blocks.Block)]
        return [part for part in parts if not isinstance(part, gr.State | gr.Tab)]

    def idle(self, status: gr.HTML) -> Changes:
        """What to reset when the work that reports to `status` has ended."""
        return {}


def running(start: gr.Button, stop: gr.Button, is_running: bool) -> Changes:
    return {start: gr.update(interactive=not is_running), stop: gr.update(interactive=is_running)}
