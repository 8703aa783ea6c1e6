"""Questions that are stored as chat messages, as in OpenAI's evals and in fine-tuning files."""

from typing import Any

from cot_core.questions.picture_names import mark, names_in
from cot_core.questions.table import prose

_MODEL = ("assistant", "gpt", "model", "bot")


def is_chat(cell: object) -> bool:
    if not (isinstance(cell, list) and cell and all(isinstance(turn, dict) for turn in cell)):
        return False
    return any(fields <= cell[0].keys() for fields in ({"role", "content"}, {"role", "parts"}, {"from", "value"}))


def split_chat(chat: list[dict[str, Any]]) -> tuple[str, str, str]:
    """All that comes before the last question, that question, and the reply to it if there is one."""
    speakers = [str(turn.get("role") or turn.get("from")).lower() for turn in chat]
    texts = [_text_of(turn.get("content") or turn.get("parts") or turn.get("value")) for turn in chat]
    turns = list(zip(speakers, texts, strict=True))
    reply = turns.pop()[1] if len(turns) > 1 and turns[-1][0] in _MODEL else ""
    *earlier, (_, question) = turns
    told = [f"A: {text}" if role in _MODEL else text for role, text in earlier]
    return " ".join(told), question, reply


def _text_of(content: object) -> str:
    """A turn may be a list of parts, with pictures among them."""

    def part_text(part: object) -> object:
        is_picture = isinstance(part, dict) and part.get("type") in ("image", "image_url", "input_image")
        return " ".join(map(mark, names_in(part))) if is_picture else part

    return prose(list(map(part_text, content)) if isinstance(content, list) else content)
