"""Ollama's own protocol.

Through OpenAI's, it cuts a long prompt or drops its first turns without a word, and puts a plain
prompt in the chat template. Its own can forbid all three.
"""

import json
import re
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import httpx2
import openai

from cot_core.models.protocol import Request
from cot_core.models.remote.draft import Draft
from cot_core.models.remote.errors import Interrupted
from cot_core.questions.question import Image

_ADVICE = "Raise OLLAMA_CONTEXT_LENGTH, or use fewer or shorter demonstrations."
_FIRST_THAT_CAN_REFUSE = (0, 12, 6)
_CONTEXTS = [2**power for power in range(11, 19)]
_KEPT = (4, 5)  # tokens at a prompt's start, without a start mark and with one
_FEWEST_TOKENS = 256  # no useful context is smaller


class Ollama:
    def __init__(self, client: openai.OpenAI, http: httpx2.Client) -> None:
        self._http, self._headers = http, client.auth_headers
        self._url = f"{str(client.base_url).rstrip('/').removesuffix('/v1')}/api"

    def is_usable(self) -> bool:
        """False for an old release, and behind a proxy that passes only /v1."""
        try:
            version = self._http.get(f"{self._url}/version", headers=self._headers, timeout=10).json()["version"]
            return tuple(map(int, re.findall(r"\d+", version))) >= _FIRST_THAT_CAN_REFUSE
        except (httpx2.HTTPError, ValueError, LookupError, TypeError):
            return False

    def stream(self, model: str, request: Request, stop: list[str]) -> Generator[Draft, None, None]:
        """The same draft after each chunk."""
        path, asked = ("generate", {"prompt": request.prompt, "raw": True}) if request.raw else ("chat", {})
        options = {"num_predict": request.max_tokens, "temperature": request.temperature, "top_p": 1}
        if request.images:
            self._check_sight(model)
        body = {
            "model": model,
            **(asked or {"messages": [_message(request, *turn.values()) for turn in request.messages]}),
            "options": options | ({"stop": stop} if stop else {}),
            "truncate": False,
            "shift": False,
            **({"logprobs": True} if request.logprobs else {}),
        }
        draft = Draft(request)
        try:
            with self._http.stream("POST", f"{self._url}/{path}", json=body, headers=self._headers) as response:
                _check(response)
                pending = b""
                for data in response.iter_bytes():  # `iter_lines` also breaks at characters that JSON may hold
                    *lines, pending = (pending + data).split(b"\n")
                    for line in filter(None, lines):
                        _read(json.loads(line), draft)
                        yield draft
        except httpx2.ConnectError as error:
            raise openai.APIConnectionError(request=error.request) from error
        except (httpx2.HTTPError, ValueError) as error:
            raise Interrupted(error) from error

    def _check_sight(self, model: str) -> None:
        """Given a picture, some of Ollama's text models answer without it."""
        with suppress(httpx2.HTTPError, ValueError, LookupError):
            shown = self._http.post(f"{self._url}/show", json={"model": model}, headers=self._headers)
            if "vision" not in shown.json()["capabilities"]:
                raise openai.APIStatusError(
                    f"{model} cannot see pictures. Choose a vision model.",
                    response=httpx2.Response(400, request=shown.request),
                    body=None,
                )


def _message(request: Request, role: str, text: str) -> dict[str, Any]:
    """Ollama puts a message's pictures where its text has `[img]`."""
    pieces = request.pieces_of(text)
    images = [piece.base64 for piece in pieces if isinstance(piece, Image)]
    content = "".join(piece if isinstance(piece, str) else "[img]" for piece in pieces)
    return {"role": role, "content": content, **({"images": images} if images else {})}


def notice_a_cut(draft: Draft) -> None:
    """Where only OpenAI's protocol is there, the one trace of a cut is the count of the prompt's tokens."""
    read, words = draft.prompt_tokens or 0, sum(len(turn["content"].split()) for turn in draft.request.messages)
    # Earlier releases keep a full context, and later ones half of it.
    left = {count for size in _CONTEXTS for kept in _KEPT for count in (size, size - 1, size - (size - kept) // 2)}
    if read in left or _FEWEST_TOKENS <= read < words:
        draft.fault = f"Ollama appears to have truncated the prompt to {read:,} tokens. {_ADVICE}"


def _check(response: httpx2.Response) -> None:
    if response.is_success:
        return
    response.read()
    try:
        words = str(response.json()["error"])
    except (ValueError, LookupError, TypeError):
        words = response.text
    if "context" in words and response.status_code == httpx2.codes.BAD_REQUEST:
        words = f"the prompt is longer than Ollama's context. {_ADVICE}"
    raise openai.APIStatusError(words, response=response, body=None)


def _read(chunk: dict[str, Any], draft: Draft) -> None:
    if "error" in chunk:
        raise Interrupted(chunk["error"])
    message = chunk.get("message") or {}
    draft.thought += message.get("thinking") or chunk.get("thinking") or ""
    draft.said += message.get("content") or chunk.get("response") or ""
    draft.add_logprobs(chunk.get("logprobs"))
    if chunk.get("done"):
        draft.reason = chunk.get("done_reason", "")
        draft.prompt_tokens, draft.output_tokens = chunk.get("prompt_eval_count"), chunk.get("eval_count")
        draft.check_room(_ADVICE)
