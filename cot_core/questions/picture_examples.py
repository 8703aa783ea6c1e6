"""Questions about one picture: those that are typed, and examples that were drawn for this project."""

from collections.abc import Sequence
from functools import cache

from cot_core.errors import InputError
from cot_core.paths import ASSETS
from cot_core.questions.choices import without_labels
from cot_core.questions.drafts import MAX_CHARACTERS
from cot_core.questions.question import LETTERS, AnswerType, Image, Question

_ATTRACT = "Will these magnets attract or repel each other?", ("attract", "repel")
_FORCE = (
    "Think about the magnetic force between the magnets in each pair. Which of the following statements is true?",
    (
        "The magnetic force is stronger in Pair 1.",
        "The magnetic force is stronger in Pair 2.",
        "The strength of the magnetic force is the same in both pairs.",
    ),
)
# By title: the picture's file, the question, its options, and its answer.
_EXAMPLES = {
    "Bar chart": ("bar_chart", "Which fruit did the most children choose?", ("apples", "bananas", "grapes"), "B"),
    "Shapes": ("shapes", "What colour is the triangle?", ("red", "green", "blue"), "B"),
    "Magnets, north to north": ("magnets_alike", *_ATTRACT, "B"),
    "Magnets, north to south": ("magnets", *_ATTRACT, "A"),
    "Two pairs of magnets": ("magnet_pairs", *_FORCE, "B"),
}


@cache
def examples() -> dict[str, Question]:
    """By their titles."""
    return {
        title: Question(file, text, "choice", choices, gold, images=(Image(path.read_bytes()),))
        for title, (file, text, choices, gold) in _EXAMPLES.items()
        for path in [ASSETS / "images" / f"{file}.png"]
    }


def picture_question(images: Sequence[Image], text: str, choices: Sequence[str], context: str) -> Question:
    options = without_labels([choice.strip() for choice in choices if choice.strip()])
    if not text.strip():
        raise InputError("Ask a question about the image.")
    if len(options) == 1 or len(options) > len(LETTERS):
        raise InputError(f"Give from 2 to {len(LETTERS)} options, or none for an open question.")
    if len(text) + len(context) + sum(map(len, options)) > MAX_CHARACTERS:
        raise InputError(f"The question, context and options may have {MAX_CHARACTERS:,} characters together.")
    if any(image.option and image.option not in LETTERS[: len(options)] for image in images):
        raise InputError("Some pictures of this question are its options. Keep an option for each.")
    kind: AnswerType = "choice" if options else "text"
    return Question("typed", text.strip(), kind, options, context=context.strip(), images=tuple(images))
