"""Pictures to try, drawn for this project."""

from dataclasses import dataclass
from pathlib import Path

from cot_core.paths import ASSETS


@dataclass(frozen=True)
class Example:
    image: Path
    question: str
    choices: tuple[str, ...]


_FOLDER = ASSETS / "images"
EXAMPLES = {
    "Bar chart": Example(
        _FOLDER / "bar_chart.png", "Which fruit did the most children choose?", ("apples", "bananas", "grapes")
    ),
    "Magnets": Example(
        _FOLDER / "magnets.png", "Will these magnets attract or repel each other?", ("attract", "repel")
    ),
    "Shapes": Example(_FOLDER / "shapes.png", "What colour is the triangle?", ()),
}
