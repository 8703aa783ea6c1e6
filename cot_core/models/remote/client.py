"""An OpenAI client that sends a server only what was meant for it."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2
import openai

TIMEOUT = httpx2.Timeout(300, connect=5)


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """OpenAI's own holds the environment's account and OPENAI_CUSTOM_HEADERS, whatever the address."""
        return {"Accept": "application/json", "Content-Type": "application/json", **self.auth_headers}

    @property
    def auth_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"}


def connect(url: str, key: str, heard: Callable[[], None]) -> tuple[openai.OpenAI, httpx2.Client]:
    """The client, and the connections under it. `heard` is called whenever the server begins a response."""

    http = openai.DefaultHttpxClient(
        timeout=TIMEOUT,
        event_hooks={"response": [lambda response: heard()]},
        # A proxy cannot reach this computer's own server, and would be shown the key.
        mounts={f"all://{urlsplit(url).netloc}": None} if _is_this_computer(url) else None,
    )
    # With no key, the client would take the environment's.
    return _Client(base_url=url, api_key=key or "none", http_client=http, max_retries=0, timeout=TIMEOUT), http


def _is_this_computer(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
