"""Gradio's page, mended so that it loses no update."""

from typing import Any

import gradio as gr


class Blocks(gr.Blocks):
    """Gradio sends a run's messages as edits of the one before, and the browser edits that one in place.

    If it has not been shown yet, its `gr.update`s are lost, and Stop stays disabled. So those go whole.
    """

    def handle_streaming_diffs(self, block_fn: Any, data: list[Any], *args: Any, **options: Any) -> list[Any]:
        values = list(data)
        messages = super().handle_streaming_diffs(block_fn, data, *args, **options)
        if options["final"]:
            return messages
        return [
            [("replace", [], value)] if message and isinstance(message, list) and isinstance(value, dict) else message
            for value, message in zip(values, messages, strict=True)
        ]
