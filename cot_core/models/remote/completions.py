"""OpenAI's two streaming endpoints, with the variations that other servers bring."""

from collections.abc import Generator
from typing import Any

import openai

from cot_core.models.protocol import Request
from cot_core.models.remote.draft import Draft
from cot_core.models.remote.errors import Interrupted, is_out_of_quota, spent_its_budget, words_of
from cot_core.questions.question import Image


def stream_completion(
    client: openai.OpenAI, model: str, request: Request, options: dict[str, Any]
) -> Generator[Draft, None, None]:
    """The same draft after each chunk."""
    path, asked = ("/completions", "prompt") if request.raw else ("/chat/completions", "messages")
    body = {"model": model, asked: request.prompt if request.raw else _messages(request), "stream": True, **options}
    draft = Draft(request)
    with client.post(path, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[Any]) as chunks:
        try:
            for chunk in chunks:
                _read(chunk, draft)
                yield draft
        except Exception as error:
            if is_out_of_quota(error) or spent_its_budget(error):
                raise
            raise Interrupted(words_of(error)) from error


def _messages(request: Request) -> list[dict[str, Any]]:
    def part(piece: str | Image) -> dict[str, Any]:
        if isinstance(piece, str):
            return {"type": "text", "text": piece}
        return {"type": "image_url", "image_url": {"url": f"data:{piece.media_type};base64,{piece.base64}"}}

    def content(text: str) -> str | list[dict[str, Any]]:
        return text if (pieces := request.pieces_of(text)) in ([text], []) else list(map(part, pieces))

    return [{**message, "content": content(message["content"])} for message in request.messages]


def _read(chunk: dict[str, Any], draft: Draft) -> None:
    draft.from_ollama |= chunk.get("system_fingerprint") == "fp_ollama"
    for choice in chunk.get("choices") or ():
        delta = choice.get("delta") or {}
        draft.reason = str(choice.get("finish_reason") or draft.reason)
        draft.thought += _text(delta.get("reasoning_content") or delta.get("reasoning"))
        draft.refusal += _text(delta.get("refusal"))
        draft.add_logprobs(choice.get("logprobs"))
        content = delta.get("content") or choice.get("text")
        for part in content if isinstance(content, list) else [content]:
            kind = part.get("type") if isinstance(part, dict) else "text"
            if kind in ("thinking", "reasoning"):
                draft.thought += _text(part.get(kind) or part)
            elif kind == "refusal":
                draft.refusal += _text(part.get(kind))
            else:
                draft.said += _text(part)
    if usage := chunk.get("usage"):
        draft.prompt_tokens, draft.output_tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
        draft.thinks_unseen = bool((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
        if "timings" in chunk:  # llama.cpp
            draft.check_room("Raise its --ctx-size.")


def _text(content: object) -> str:
    """A string, a part or a list of parts. Pictures and references have no text."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("text"))
    return content if isinstance(content, str) else ""
