"""Choosing the language model."""

from collections.abc import Iterator
from dataclasses import replace

import gradio as gr

from cot_core import InputError
from cot_core.models.catalog import DEFAULT_MODEL, MAX_TOKENS, SUGGESTED_MODELS
from cot_core.models.protocol import Reply, Request
from cot_core.models.runner import Recipe, run
from cot_ui.settings import ModelSettings
from cot_ui.web.markup import notice, render, short_name
from cot_ui.web.visitor import Visitor
from cot_ui.web.wiring import Changes, Panel, view, whole_number


class ModelPanel(Panel):
    """When the lab is `shared` with other machines, only its host may name a model or a server."""

    def __init__(self, state: gr.State, host: ModelSettings, *, shared: bool) -> None:
        super().__init__(state)
        self._host, self._shared = host, shared
        remote = bool(host.base_url)
        with gr.Accordion(self._title(host), open=False, elem_id="model-panel") as self.box:
            if shared:
                view(render("intro", title=None, text="This lab is shared, so its host chooses the model."))
            places = [("On this computer", False), ("On an OpenAI-compatible server", True)]
            self.remote = gr.Radio(places, value=remote, label="Where the model runs", visible=not shared)
            self.local_name = gr.Dropdown(
                list(SUGGESTED_MODELS),
                value=DEFAULT_MODEL if remote or shared else host.name,
                allow_custom_value=True,
                label="Model",
                info="Or type any Hugging Face name or folder. It is downloaded on first use.",
                visible=not remote and not shared,
            )
            with gr.Row(visible=remote and not shared) as self.server:
                self.url = gr.Textbox(
                    "" if shared else host.base_url, label="Server address", placeholder="http://localhost:11434/v1"
                )
                self.remote_name = gr.Textbox(host.name if remote else "", label="Model on the server")
                key = gr.Textbox(label="API key (if it needs one)", type="password")
            with gr.Row(elem_classes="toolbar"):
                tokens = gr.Number(
                    host.max_tokens or 0, label="Most tokens for a rationale (0: the usual)", visible=not shared
                )
                reuse = gr.Checkbox(host.reuse, label="Reuse recorded and cached replies", container=False)
                apply = gr.Button("Apply", variant="primary", scale=0, min_width=110)
            self.status = view(elem_id="model-status")
        self.on(self.remote.input, self.show_fields, [self.remote])
        fields = [self.remote, self.local_name, self.url, self.remote_name, key, tokens, reuse]
        self.applied = self.on(apply.click, self.apply, fields)

    def show_fields(self, visitor: Visitor, remote: bool) -> Changes:
        return {self.local_name: gr.update(visible=not remote), self.server: gr.update(visible=remote)}

    def apply(
        self, visitor: Visitor, remote: bool, local: str, url: str, name: str, key: str, tokens: float, reuse: bool
    ) -> Iterator[Changes]:
        limit = whole_number(tokens or 0, "The most tokens", 0, MAX_TOKENS) or None
        if self._shared:
            settings = replace(self._host, reuse=reuse)
        elif remote:
            settings = self._server_settings((url or "").strip(), (name or "").strip(), key, limit, reuse)
        else:
            settings = ModelSettings((local or "").strip() or DEFAULT_MODEL, max_tokens=limit, reuse=reuse)
        model = settings.open_with_recording()
        yield {self.status: notice(f"Checking {short_name(settings.name)}", "busy")}
        if not settings.base_url:
            model.fingerprint()
        elif not self._shared:
            for progress in run([_greeting()], replace(settings, reuse=False).open()):
                yield {self.status: notice(progress.status or "Waiting for the server", "busy")}
        visitor.use(settings, model)
        done = f"New answers now come from {short_name(settings.name)}. What is on the page keeps its own label."
        yield {self.box: gr.update(label=self._title(settings)), self.status: notice(done)}

    def _server_settings(self, url: str, name: str, key: str, limit: int | None, reuse: bool) -> ModelSettings:
        if not url:
            raise InputError("Give the server's address, such as http://localhost:11434/v1 for Ollama.")
        is_hosts = url.rstrip("/") == self._host.base_url.rstrip("/")  # the host's key goes nowhere else
        return ModelSettings(name, url, key or (self._host.api_key if is_hosts else ""), limit, reuse)

    def _title(self, settings: ModelSettings) -> str:
        place = "on a server" if settings.base_url else "on the lab's computer" if self._shared else "on this computer"
        return f"Model: {short_name(settings.name)}, {place}"


def _greeting() -> Recipe[Reply]:
    return (yield Request("Say hello.", 16))
