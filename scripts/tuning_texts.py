"""What the vision model's adapter learns from: pictures, each with the conversations that are held about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import exercises
from exercises import photographs
from exercises.canvas import Exercise
from PIL import Image

from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Problem
from cot_core.multimodal.vlm import prompts
from cot_core.multimodal.vlm.local import prompt_of
from cot_core.questions.question import LETTERS
from cot_core.training.targets import short_rationale

# Pictures in a batch, by their source.
MIX = {"scienceqa": 12, "science": 4, "everyday": 13, "photographs": 3}
_RATIONALE_WORDS = 56
_END = "<end_of_utterance>"
_WEIGHT_OF_A_WORD, _WEIGHT_OF_AN_ANSWER = 0.25, 1.0


@dataclass(frozen=True)
class Text:
    """Each of the `spans` is a start and an end in characters, and the weight with which it is learnt."""

    text: str
    spans: tuple[tuple[int, int, float], ...]


class Texts:
    def __init__(self, items: Sequence[Item], photos: Sequence[photographs.Photograph], processor: Any) -> None:
        self._items, self._photos, self._processor = items, photos, processor

    def batch(self, step: int) -> list[tuple[Image.Image, list[Text]]]:
        chance, found = Random(step), []
        for count in range(step * MIX["scienceqa"], (step + 1) * MIX["scienceqa"]):
            epoch, at = divmod(count, len(self._items))
            found.append(
                self._about(_as_exercise(Random(epoch).sample(self._items, at + 1)[at]), chance, all_options=True)
            )
        for kinds, source in ((exercises.SCIENCE, "science"), (exercises.EVERYDAY, "everyday")):
            found += [self._about(exercises.draw(kinds, chance), chance) for _ in range(MIX[source])]
        for photo in chance.choices(self._photos, k=MIX["photographs"]):
            image, texts = self._about(photographs.ask(photo, self._photos, chance), chance)
            start = prompt_of(prompts.for_caption(image), self._processor)
            whole = start + photo.caption.removeprefix(prompts.LOOK) + _END
            found.append((image, [*texts, Text(whole, ((len(start), len(whole), _WEIGHT_OF_A_WORD / 2),))]))
        return found

    def _about(
        self, exercise: Exercise, chance: Random, *, all_options: bool = False
    ) -> tuple[Image.Image, list[Text]]:
        count = len(exercise.wrong) if all_options else min(len(exercise.wrong), chance.choice([1, 2, 2, 3, 3, 3, 4]))
        options = chance.sample([exercise.right, *chance.sample(exercise.wrong, count)], count + 1)
        if not count or (not (all_options or exercise.needs_options) and chance.random() < 0.2):
            options = []
        case = str if all_options or chance.random() < 0.8 else (lambda text: text[0].upper() + text[1:])
        problem = Problem(exercise.image, exercise.question, tuple(map(case, options)), exercise.hint)
        answer = LETTERS[options.index(exercise.right)] if options else exercise.right
        texts = [self._text(problem, exercise.rationale, answer)]
        if chance.random() < 0.5:
            texts.append(self._text(problem, "", answer))
        if options and chance.random() < 0.12:  # a user's edit must count, even against the picture
            other = chance.choice([option for option in options if option != exercise.right])
            edited = _arguing_for(other, exercise, chance)
            texts.append(self._text(problem, edited, LETTERS[options.index(other)], learns_rationale=False))
        if not all_options and chance.random() < 0.06:  # and so must words in the picture's place
            texts.append(
                self._text(replace(problem, image=None, context=exercise.rationale), exercise.rationale, answer)
            )
        return exercise.image, texts

    def _text(self, problem: Problem, rationale: str, answer: str, *, learns_rationale: bool = True) -> Text:
        asking = prompt_of(prompts.for_answer(problem, rationale), self._processor)
        whole = f"{asking} {answer}{'' if problem.choices else _END}"
        spans = [(len(asking), len(whole), _WEIGHT_OF_AN_ANSWER)]
        if rationale and learns_rationale:
            start = len(prompt_of(prompts.for_rationale(problem), self._processor))
            spans.append((start, whole.index(_END, start) + len(_END), _WEIGHT_OF_A_WORD))
        return Text(whole, tuple(spans))


def _as_exercise(item: Item) -> Exercise:
    problem = item.problem()
    wrong = [choice for choice in problem.choices if choice != problem.choices[item.answer]]
    rationale = short_rationale(item.solution, problem.choices, item.answer, _RATIONALE_WORDS)
    assert problem.image
    return Exercise(problem.image, problem.question, problem.choices[item.answer], wrong, rationale, problem.context)


def _arguing_for(other: str, exercise: Exercise, chance: Random) -> str:
    right, name = re.escape(exercise.right.rstrip(".")), other.rstrip(".")
    swapped, count = re.subn(rf"(?i)(?<!\w){right}(?!\w)", lambda _: name, exercise.rationale)
    closing = chance.choice(["So the answer is {}.", "It is {}.", "The image shows {}.", "Therefore, {}."]).format(name)
    return chance.choice([*[swapped] * 3 * bool(count), closing, f"{exercise.rationale} But that is wrong. {closing}"])
