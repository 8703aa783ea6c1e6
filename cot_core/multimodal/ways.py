"""The ways to put a question about a picture to an engine, which together show what the picture is worth."""

from dataclasses import dataclass

WAYS = {
    "with-picture": "With the picture",
    "caption": "A caption in its place",
    "no-picture": "Without it",
    "other-picture": "Another picture",
}


@dataclass(frozen=True)
class Illustration:
    """What comes with a question: its picture as PNG or JPEG, a hint, and the set's own caption."""

    image: bytes | None
    context: str = ""
    caption: str = ""
