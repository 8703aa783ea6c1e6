"""What a vision-language model is asked. The layout is the one that SmolVLM was trained on."""

from dataclasses import dataclass, replace

from PIL import Image

from cot_core.models.protocol import Turn
from cot_core.multimodal.stages import Problem
from cot_core.questions.question import LETTERS

# Left to begin by itself, a small model gives a one-word answer and no reasons.
LOOK = "The image shows"
_EXPLAIN = "Explain briefly what decides the answer."
_DESCRIBE = "Describe the image briefly."


@dataclass(frozen=True)
class Conversation:
    """The image goes with the first turn. The reply is begun with `start`, where the model allows that."""

    image: Image.Image | None
    turns: tuple[Turn, ...]
    start: str = ""


def for_rationale(problem: Problem, start: str = "") -> Conversation:
    return Conversation(problem.image, (("user", f"{_task(problem)}\n{_EXPLAIN}"),), start)


def for_answer(problem: Problem, rationale: str, *, restated: bool = False) -> Conversation:
    """The rationale stands as the model's own words, since it ignores a user's. With none, it answers outright.

    A model that was not tuned for this loses track of the letters, unless the question is `restated`.
    """
    request = "Answer with the letter." if problem.choices else "Answer in a word or a short phrase."
    turns: tuple[Turn, ...] = (("user", f"{_task(problem)}\n{request}"),)
    if rationale:
        again = f"{_task(replace(problem, context=''))}\n{request}" if restated else request
        turns = (*for_rationale(problem).turns, ("assistant", rationale), ("user", again))
    return Conversation(problem.image, turns, "Answer:")


def for_caption(image: Image.Image) -> Conversation:
    return Conversation(image, (("user", _DESCRIBE),), LOOK)


def _task(problem: Problem) -> str:
    options = [f"{letter}. {choice}" for letter, choice in zip(LETTERS, problem.choices, strict=False)]
    hint = [f"Hint: {problem.context}"] if problem.context else []
    return "\n".join([f"Question: {problem.question}", *hint, *(["Choices:", *options] if options else [])])
