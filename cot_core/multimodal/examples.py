"""Pictures to try, drawn for this project."""

from dataclasses import dataclass

from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Problem
from cot_core.paths import ASSETS


@dataclass(frozen=True)
class PictureExample:
    item: Item
    engines: tuple[str, ...] = ("fusion", "text-only")


def _item(file: str, question: str, choices: tuple[str, ...], answer: int) -> Item:
    return Item(file, Problem(None, question, choices), ASSETS / "images" / f"{file}.png", answer)


_ATTRACT = "Will these magnets attract or repel each other?", ("attract", "repel")
_FORCE = (
    "Think about the magnetic force between the magnets in each pair. Which of the following statements is true?",
    (
        "The magnetic force is stronger in Pair 1.",
        "The magnetic force is stronger in Pair 2.",
        "The strength of the magnetic force is the same in both pairs.",
    ),
)
_FRUIT = "Which fruit did the most children choose?", ("apples", "bananas", "grapes")
EXAMPLES = {
    "Bar chart": PictureExample(_item("bar_chart", *_FRUIT, 1), ("vlm",)),
    "Shapes": PictureExample(_item("shapes", "What colour is the triangle?", ("red", "green", "blue"), 1), ("vlm",)),
    "Magnets, north to north": PictureExample(_item("magnets_alike", *_ATTRACT, 1)),
    "Magnets, north to south": PictureExample(_item("magnets", *_ATTRACT, 0)),
    "Two pairs of magnets": PictureExample(_item("magnet_pairs", *_FORCE, 1)),
}
