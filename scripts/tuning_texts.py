"""What the vision model's adapter learns from: pictures, each with the conversations that are held about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import exercises
from exercises import photographs
from exercises.canvas import Exercise
from PIL.Image import Image as Pixels

from cot_core.models.protocol import Request, Turn
from cot_core.models.vision.captions import LOOK, caption_request
from cot_core.models.vision.encoding import text_of
from cot_core.prompts.stages import answer_turns, rationale_turns
from cot_core.questions.choices import mention_of
from cot_core.questions.question import LETTERS, Image, Question

# Percent of the pictures, by their source.
MIX = {"scienceqa": 17, "everyday": 79, "photographs": 4}
_PICTURE = Image(b"")  # marks the place of an exercise's pixels
_END = "<end_of_utterance>"
_WEIGHT_OF_A_WORD, _WEIGHT_OF_AN_ANSWER = 0.25, 1.0


@dataclass(frozen=True)
class Text:
    """Each of the `spans` is a start and an end in characters, and the weight with which it is learnt."""

    text: str
    spans: tuple[tuple[int, int, float], ...]


class Texts:
    def __init__(self, school: Sequence[Exercise], photos: Sequence[photographs.Photograph], processor: Any) -> None:
        self._school, self._photos, self._processor = school, photos, processor

    def about(self, number: int) -> tuple[Pixels, list[Text]]:
        """A number always gives the same picture and conversations."""
        chance = Random(number)
        [source] = chance.choices(list(MIX), list(MIX.values()))
        if source == "scienceqa":
            return self._about(chance.choice(self._school), chance, all_options=True)
        if source == "everyday":
            return self._about(exercises.draw(exercises.EVERYDAY, chance), chance)
        photo = chance.choice(self._photos)
        image, texts = self._about(photographs.ask(photo, self._photos, chance), chance)
        start = text_of(caption_request(_PICTURE), self._processor)
        whole = start + photo.caption.removeprefix(LOOK) + _END
        return image, [*texts, Text(whole, ((len(start), len(whole), _WEIGHT_OF_A_WORD / 2),))]

    def _about(self, exercise: Exercise, chance: Random, *, all_options: bool = False) -> tuple[Pixels, list[Text]]:
        count = len(exercise.wrong) if all_options else min(len(exercise.wrong), chance.choice([1, 2, 2, 3, 3, 3, 4]))
        options = chance.sample([exercise.right, *chance.sample(exercise.wrong, count)], count + 1)
        if not count or (not (all_options or exercise.needs_options) and chance.random() < 0.2):
            options = []
        case = str if all_options or chance.random() < 0.8 else (lambda text: text[0].upper() + text[1:])
        question = Question("", exercise.question, "choice" if options else "text", tuple(map(case, options)))
        question = replace(question, context=exercise.hint, images=(_PICTURE,))
        answer = LETTERS[options.index(exercise.right)] if options else exercise.right
        texts = [self._text(question, exercise.rationale, answer, exercise.right), self._text(question, "", answer)]
        if options and chance.random() < 0.12:  # a user's edit must count, even against the picture
            other = chance.choice([option for option in options if option != exercise.right])
            edited = _arguing_for(other, exercise, chance)
            texts.append(self._text(question, edited, LETTERS[options.index(other)]))
        if not all_options and chance.random() < 0.04:  # and so must words in the picture's place
            blind = replace(question, images=(), context=exercise.rationale)
            texts.append(self._text(blind, exercise.rationale, answer, exercise.right))
        return exercise.image, texts

    def _text(self, question: Question, rationale: str, answer: str, right: str = "") -> Text:
        """The rationale is learnt if the `right` option is given. Where it first names that, it has chosen."""
        asking = self._laid_out(answer_turns(question, rationale), "Answer:")
        whole = f"{asking} {answer}{'' if question.choices else _END}"
        spans = [(len(asking), len(whole), _WEIGHT_OF_AN_ANSWER)]
        if right:
            start = len(self._laid_out(rationale_turns(question)))
            spans.append((start, whole.index(_END, start) + len(_END), _WEIGHT_OF_A_WORD))
            if named := mention_of(right).search(rationale):
                spans.append((start + 1 + named.start(), start + 1 + named.end(), _WEIGHT_OF_AN_ANSWER))
        return Text(whole, tuple(spans))

    def _laid_out(self, turns: tuple[Turn, ...], start: str = "") -> str:
        return text_of(Request("", 0, turns=turns, start=start, images=(_PICTURE,)), self._processor)


def _arguing_for(other: str, exercise: Exercise, chance: Random) -> str:
    name = other.rstrip(".")
    swapped, count = mention_of(exercise.right).subn(lambda _: name, exercise.rationale)
    closing = chance.choice(["So the answer is {}.", "It is {}.", "The image shows {}.", "Therefore, {}."]).format(name)
    return chance.choice([*[swapped] * 3 * bool(count), closing, f"{exercise.rationale} But that is wrong. {closing}"])
