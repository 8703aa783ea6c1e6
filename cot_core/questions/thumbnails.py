"""Small copies of pictures, for pages and workbooks."""

import io
from base64 import b64encode
from functools import lru_cache

from cot_core.questions.images import decoded


def thumbnail(data: bytes, side: int, kind: str) -> bytes:
    small, written = decoded(data).copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.save(written, kind, quality=85)
    return written.getvalue()


@lru_cache(maxsize=512)
def thumbnail_url(data: bytes, side: int) -> str:
    return f"data:image/webp;base64,{b64encode(thumbnail(data, side, 'WEBP')).decode()}"
