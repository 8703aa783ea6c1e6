"""Page through the questions of a ScienceQA folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr

from cot_core import InputError
from cot_core.multimodal.scienceqa import Folder, Item
from cot_ui.web.markup import notice
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, Panel, Wiring, view, whole_number


class ScienceQaBrowser(Panel):
    """Visitors of a `shared` lab get the host's folder, and cannot name another."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        shared = wiring.register.hosting.shared
        data = os.environ.get("COT_LAB_DATA")
        self._hosts = str(Path(data, "scienceqa")) if data and Path(data, "scienceqa").is_dir() else ""
        self._shared = shared
        with gr.Accordion("Or browse a ScienceQA folder", open=False, visible=bool(self._hosts) or not shared):
            self.folder = gr.Textbox(
                "" if shared else self._hosts, label="Folder", info="The one with problems.json.", visible=not shared
            )
            with gr.Row():
                self.split = gr.Dropdown(["test"], label="Split", allow_custom_value=True, min_width=100)
                self.number = gr.Number(1, label="Question number", min_width=100)
            with gr.Row():
                self._buttons = {
                    step: gr.Button(label, size="md", min_width=70)
                    for step, label in ((-1, "Previous"), (0, "Open"), (1, "Next"))
                }
            self.status = view(elem_id="folder-status")

    def connect(self, show: Callable[[Visitor, Item], Changes], shown_in: Sequence[Any]) -> None:
        def turner(step: int) -> Callable[..., Iterator[Changes]]:
            def turn(visitor: Visitor, path: str, split: str, number: float) -> Iterator[Changes]:
                try:
                    folder, split, at = _locate(self._hosts if self._shared else path, split, number, step)
                    # First, so that a broken question does not bar the way to the next.
                    yield self._position(folder, split, at)
                    yield show(visitor, folder.item(folder.ids(split)[at], split))
                except InputError as error:
                    hidden = str(error).replace(self._hosts, "the host's folder") if self._shared else error
                    raise InputError(hidden) from error

            return turn

        for step, button in self._buttons.items():
            self.on(button.click, turner(step), [self.folder, self.split, self.number], also=shown_in)

    def _position(self, folder: Folder, split: str, at: int) -> Changes:
        ids = folder.ids(split)
        warning = " The shipped model was trained on this split of ScienceQA." if split in ("train", "val") else ""
        return {
            self.split: gr.update(choices=folder.filled_splits, value=split),
            self.number: at + 1,
            self.status: notice(f"Question {at + 1:,} of {len(ids):,} in {split}, with the id {ids[at]}.{warning}"),
        }


def _locate(path: str, split: str, number: float, step: int) -> tuple[Folder, str, int]:
    path = (path or "").strip().strip("\"'")  # a file manager copies a path with quotes
    if not path:
        raise InputError("Name the folder that holds problems.json.")
    index = Path(path, "problems.json").expanduser()
    folder = _opened(path, index.stat().st_mtime_ns if index.is_file() else 0)
    splits = folder.filled_splits
    split = split if split in splits or not splits else splits[0]
    count = len(folder.ids(split))
    return folder, split, (whole_number(number, "The question number", 1, count) - 1 + step) % count


@lru_cache(maxsize=1)
def _opened(path: str, changed: int) -> Folder:
    return Folder(path)
