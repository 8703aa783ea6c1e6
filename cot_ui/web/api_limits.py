"""Hold Gradio's own routes to the rules of the page's."""

import os
from contextlib import suppress

import gradio as gr
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from cot_core.questions.table import MAX_BYTES
from cot_ui.web import gradio_compat, origins

MOST_CALL_BYTES = 1_000_000  # Gradio keeps a client's last inputs in memory
MOST_WAITING_BYTES = 20 * MAX_BYTES  # of all the uploads that have not yet expired
_FORM_BYTES = 10_000  # around an uploaded file


class ApiLimits:
    """Middleware. No other website may call the API, a body has a size limit, and no upload is served back."""

    def __init__(self, app: ASGIApp, page: gr.Blocks) -> None:
        self._app, self._page = app, page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, route = self._app, scope.get("path", "").partition("/gradio_api/")[2]
        if scope["type"] == "http" and route:
            if route.startswith(("file", "proxy")):
                app = PlainTextResponse("The lab serves no files.", 404)
            elif scope["method"] == "POST" and not origins.is_from_own_page(Headers(scope=scope)):
                app = PlainTextResponse("Another website may not call the lab.", 403)
            elif route == "upload" and self._waiting_bytes() > MOST_WAITING_BYTES:
                app = PlainTextResponse("The lab holds too many uploads. Try again in a quarter of an hour.", 507)
            else:
                app = RequestBodyLimitMiddleware(app, MAX_BYTES + _FORM_BYTES if route == "upload" else MOST_CALL_BYTES)
        await app(scope, receive, send)

    def _waiting_bytes(self) -> int:
        total = 0
        for path in gradio_compat.uploads_to(self._page):
            with suppress(OSError):  # it has just expired
                total += os.path.getsize(path)
        return total
