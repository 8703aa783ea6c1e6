"""Pictures to try, drawn for this project."""

from dataclasses import dataclass
from pathlib import Path

from cot_core.paths import ASSETS


@dataclass(frozen=True)
class Example:
    image: Path
    question: str
    choices: tuple[str, ...]
    engines: tuple[str, ...] = ("fusion", "text-only")


_FOLDER = ASSETS / "images"
_ATTRACT = ("Will these magnets attract or repel each other?", ("attract", "repel"))
EXAMPLES = {
    "Magnets, north to north": Example(_FOLDER / "magnets_alike.png", *_ATTRACT),
    "Magnets, north to south": Example(_FOLDER / "magnets.png", *_ATTRACT),
    "Two pairs of magnets": Example(
        _FOLDER / "magnet_pairs.png",
        "Think about the magnetic force between the magnets in each pair. Which of the following statements is true?",
        (
            "The magnetic force is stronger in Pair 1.",
            "The magnetic force is stronger in Pair 2.",
            "The strength of the magnetic force is the same in both pairs.",
        ),
    ),
    "Bar chart": Example(
        _FOLDER / "bar_chart.png",
        "Which fruit did the most children choose?",
        ("apples", "bananas", "grapes"),
        ("vlm", "fusion"),
    ),
    "Shapes": Example(_FOLDER / "shapes.png", "What colour is the triangle?", (), ("vlm",)),
}
