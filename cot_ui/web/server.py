"""Serve the page."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import gradio as gr
from starlette.middleware import Middleware

from cot_core import InputError, LabError, Question
from cot_core.clustering import projection
from cot_core.clustering.embedding import embed
from cot_core.lessons.shipped import shipped_lessons
from cot_core.loading import heavy_imports, on_zero_gpu
from cot_core.models.local.zero_gpu_start import start_zero_gpu
from cot_core.questions.table import MAX_BYTES
from cot_core.store.database import StoreError, open_database
from cot_ui.session.commands.dispatch import MOST_DRAFT_CHARACTERS
from cot_ui.session.commands.work import TABS
from cot_ui.session.hosting import Hosting
from cot_ui.session.join_link import is_loopback
from cot_ui.session.opening import opening_work
from cot_ui.session.registry import Registry
from cot_ui.settings import ModelSettings
from cot_ui.web.api import add_endpoints
from cot_ui.web.api_limits import ApiLimits
from cot_ui.web.origins import LoopbackOnly
from cot_ui.web.routes import routes
from cot_ui.web.views.markup import STATIC, render

_SECONDS_BEFORE_WARMING = 2
_SECONDS_BETWEEN_LOOKS, _LOOKS_BETWEEN_TIDYINGS = 5, 12
_SECONDS_OF_AN_UPLOAD, _MOST_API_CLIENTS = 600, 100
_START = 'import(new URL("lab/static/lab.js", location.href)).then((lab) => lab.start(element));'


@dataclass(frozen=True)
class Lab:
    url: str
    registry: Registry


def launch(
    settings: ModelSettings,
    host: str | None,
    port: int | None,
    *,
    open_browser: bool = False,
    course: Path | None = None,
) -> None:
    if port is not None and not 1 <= port <= 65535:
        raise InputError(f"The port must be from 1 to 65535, not {port}.")
    on_space = "SPACE_ID" in os.environ
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space else "127.0.0.1")
    hosting = Hosting.from_environment(settings, shared=on_space or not is_loopback(host), course=course)
    if on_zero_gpu():
        start_zero_gpu(settings.spec)
    threading.Thread(target=_warm_up_umap, daemon=True).start()  # its process can use another core meanwhile
    with serving(hosting, host, port, open_browser=open_browser) as lab:
        print(f"CoT Lab is at {lab.url}  (Ctrl+C stops it)", flush=True)
        threading.Thread(target=_warm_up, daemon=True).start()
        threading.Thread(target=_look_after, args=(lab.registry,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)  # Windows cannot interrupt a wait for an event


@contextmanager
def serving(hosting: Hosting, host: str, port: int | None, *, open_browser: bool = False) -> Iterator[Lab]:
    """Gradio gives the server, the theme and the login. What stands in the page is the views'."""
    opening_work()  # a wrong name for it ends the start, and not each visit
    shipped_lessons()  # once, and not by each of a class that arrives together
    registry = Registry(hosting, open_database())
    registry.tidy()  # sessions may have ended while the lab was off
    style = "".join((STATIC / name).read_text("utf-8") for name in ("style.css", "lessons.css"))
    shell = render("page", style=style, tabs=TABS, most_bytes=MAX_BYTES, most_characters=MOST_DRAFT_CHARACTERS)
    expiry = (_SECONDS_OF_AN_UPLOAD // 10, _SECONDS_OF_AN_UPLOAD)
    with gr.Blocks(title="CoT Lab", analytics_enabled=False, fill_width=True, delete_cache=expiry) as page:
        gr.HTML(shell, js_on_load=_START, apply_default_css=False, elem_classes="lab")
        add_endpoints(page, registry)
    page.queue(api_open=False, max_size=_MOST_API_CLIENTS)
    try:
        _, url, _ = page.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            auth=_password_check(hosting.password),
            # Gradio's login page has no title of its own.
            auth_message="<title>CoT Lab</title>Type your name, and the class's password.",
            theme=_theme(),
            favicon_path=STATIC / "icon.svg",
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            max_file_size=MAX_BYTES,  # for the API; the page's uploads go to the lab's own route
            state_session_capacity=_MOST_API_CLIENTS,
            app_kwargs={
                "routes": routes(registry).routes,
                "middleware": [*([] if hosting.shared else [Middleware(LoopbackOnly)]), Middleware(ApiLimits, page)],
            },
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port or 7860}. Is it in use? Choose another.") from error
    try:
        yield Lab(url, registry)
    finally:
        registry.close()
        page.close(verbose=False)


def _password_check(password: str) -> Callable[[str, str], bool] | None:
    return (lambda name, typed: secrets.compare_digest(typed.encode(), password.encode())) if password else None


def _warm_up() -> None:
    """What the first upload needs, in the order in which it needs it, and then what the first model does."""
    time.sleep(_SECONDS_BEFORE_WARMING)
    with heavy_imports():
        import sklearn.cluster  # noqa: F401
    with suppress(LabError):  # the first upload will try again, and say so
        embed([Question("", "Ready?")], encoder="english")
    with heavy_imports():
        from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel  # noqa: F401


def _warm_up_umap() -> None:
    with suppress(LabError):
        projection.warm_up()


def _look_after(registry: Registry) -> NoReturn:
    while True:
        for _ in range(_LOOKS_BETWEEN_TIDYINGS):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            registry.let_go_of_absent()
        with suppress(StoreError):  # a full disk is reported where a visitor's work is saved
            registry.tidy()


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
