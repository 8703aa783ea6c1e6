"""Serve the page."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import gradio as gr
import plotly

from cot_core import InputError, LabError
from cot_core.demos import projection
from cot_core.loading import heavy_imports
from cot_core.questions.table import MAX_BYTES
from cot_ui.settings import ModelSettings
from cot_ui.web.markup import STATIC
from cot_ui.web.page import build_page

# Served from the installed package, so that the map needs no network.
_PLOTLY = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SECONDS_BEFORE_WARMING = 3


def launch(settings: ModelSettings, host: str | None, port: int | None, *, open_browser: bool = False) -> None:
    if port is not None and not 1 <= port <= 65535:
        raise InputError(f"The port must be from 1 to 65535, not {port}.")
    on_space = "SPACE_ID" in os.environ
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space else "127.0.0.1")
    gr.set_static_paths([_PLOTLY])
    plotly_url = f"gradio_api/file={quote(_PLOTLY.as_posix())}"
    page = build_page(settings, plotly_url, shared=on_space or host not in _LOOPBACK)
    try:
        _, url, _ = page.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            quiet=True,
            theme=_theme(),
            css_paths=STATIC / "style.css",
            favicon_path=STATIC / "icon.svg",
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            max_file_size=MAX_BYTES,
            max_threads=128,  # a run holds a thread while it waits for the model
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port or 7860}. Is it in use? Choose another.") from error
    print(f"CoT Lab is at {url}  (Ctrl+C stops it)", flush=True)
    for warm_up in (_warm_umap, _warm_imports):
        timer = threading.Timer(_SECONDS_BEFORE_WARMING, warm_up)
        timer.daemon = True
        timer.start()
    page.block_thread()


def _warm_umap() -> None:
    with suppress(LabError):  # the first map will try again, and say so
        projection.warm_up()


def _warm_imports() -> None:
    with heavy_imports():
        import sklearn.cluster  # noqa: F401
    with heavy_imports():
        import sentence_transformers  # noqa: F401


def _theme() -> gr.Theme:
    return gr.themes.Default(
        primary_hue="indigo",
        neutral_hue="slate",
        radius_size="md",
        font=[gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"],
        font_mono=[gr.themes.LocalFont("IBM Plex Mono"), "ui-monospace", "monospace"],
    ).set(
        body_background_fill="#f6f7fa",
        body_background_fill_dark="#0d1220",
        block_background_fill="#ffffff",
        block_background_fill_dark="#161d2f",
        body_text_color_subdued="#556072",
        body_text_color_subdued_dark="#a3aec2",
        button_primary_background_fill="*primary_600",
        block_radius="10px",
        input_placeholder_color="*body_text_color_subdued",
        button_large_text_size="*text_md",
        button_large_padding="10px 18px",
    )
