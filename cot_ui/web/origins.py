"""Keep other websites from using the lab through a visitor's browser."""

import re

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from cot_ui.session.join_link import is_loopback

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+?)\.?)(?::\d*)?")
_REFUSAL = (
    "This lab answers only at localhost or 127.0.0.1. "
    "To reach it by another name, through a proxy or a tunnel, start it with --host 0.0.0.0."
)


class LoopbackOnly:
    """Middleware for a lab on one's own computer. Any website can point its own name at 127.0.0.1.

    Such a page is then of the lab's origin, and can set the headers of a proxy too, so only `Host` tells.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or is_loopback(_name_in(Headers(scope=scope).get("Host", ""))):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(_REFUSAL, 403)(scope, receive, send)


def is_from_own_page(headers: Headers) -> bool:
    """Over plain HTTP, as in a class on one network, browsers send no `Sec-Fetch-Site`."""
    if site := headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    if (origin := headers.get("Origin")) is None:
        return True
    hosts = headers.get("Host", ""), *headers.get("X-Forwarded-Host", "").split(",")
    return _name_in(origin.partition("://")[2]) in set(map(_name_in, hosts)) - {""}


def is_forwarded(headers: Headers) -> bool:
    return any(name in headers for name in ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP"))


def _name_in(host: str) -> str:
    """Without its port. Empty if it is malformed."""
    found = _HOST.fullmatch(host.strip().lower())
    return found[1] or found[2] if found else ""
