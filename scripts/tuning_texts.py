"""What the vision model's adapter learns from: pictures, each with the conversations that are held about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import exercises
from exercises import photographs, school
from exercises.canvas import Exercise
from exercises.chart_questions import ask_about, with_options
from exercises.charts import draw_chart, draw_unlabelled
from PIL.Image import Image as Pixels

from cot_core.models.protocol import Request, Turn
from cot_core.models.vision.captions import LOOK, caption_request
from cot_core.models.vision.encoding import text_of
from cot_core.prompts.stages import answer_turns, rationale_turns
from cot_core.questions.choices import mention_of
from cot_core.questions.question import LETTERS, Image, Question

FIRST_ROUND = 640  # pictures. It is mostly about charts, and later rounds about options and stage 2
# The pictures' sources, in turn. A chart in tiles takes most of a step's memory, so no step gets two.
_FIRST = ("chart", "school", "school", "drawing", "chart", "school", "drawing", "photograph")
_LATER = ("chart", "drawing", "school", "photograph", "unlabelled chart", "drawing", "school", "drawing")
_PICTURE = Image(b"")  # marks the place of an exercise's pixels
_END = "<end_of_utterance>"
_WEIGHT_OF_A_WORD, _WEIGHT_OF_AN_ANSWER = 0.25, 1.0
_LONGEST_REPEATED_OPTION = 40


@dataclass(frozen=True)
class Text:
    """Each of the `spans` is a start and an end in characters, and the weight with which it is learnt."""

    text: str
    spans: tuple[tuple[int, int, float], ...]


class Texts:
    def __init__(self, questions: Sequence[Question], photos: Sequence[photographs.Photograph], processor: Any) -> None:
        self._school, self._photos, self._processor = school.teachable(questions), photos, processor

    def about(self, number: int) -> tuple[Pixels, list[Text]]:
        """A number always gives the same picture and conversations."""
        is_first, chance, more = number < FIRST_ROUND, Random(number), list[Text]()
        source = (_FIRST if is_first else _LATER)[number % len(_FIRST)]
        if source.endswith("chart"):
            chart = draw_chart(chance) if source == "chart" else draw_unlabelled(chance)
            asked = ask_about(chart, 10 if is_first else 5, chance)
            asked = [each if is_first or at % 2 == 0 else with_options(each, chart) for at, each in enumerate(asked)]
        elif source == "school":
            asked = [school.ask(chance.choice(self._school))]
        elif source == "drawing":
            asked = [exercises.draw(exercises.EVERYDAY, chance)]
        else:
            photo = chance.choice(self._photos)
            asked = [photographs.ask(photo, self._photos, chance) for _ in range(3 if is_first else 2)]
            start = text_of(caption_request(_PICTURE), self._processor)
            whole = start + photo.caption.removeprefix(LOOK) + _END
            more = [Text(whole, ((len(start), len(whole), _WEIGHT_OF_A_WORD / 2),))]
        converse = self._in_first_round if is_first else self._in_later_round
        return asked[0].image, [text for each in asked for text in converse(each, chance, source)] + more

    def _asked(self, exercise: Exercise, chance: Random, source: str, open_share: float) -> tuple[Question, str]:
        """The question, with or without options, and its answer."""
        wrong = len(exercise.wrong)
        count = wrong if source == "school" else min(wrong, chance.choice([1, 2, 2, 3, 3, 3, 4]))
        options = chance.sample([exercise.right, *chance.sample(exercise.wrong, count)], count + 1)
        if not count or (not exercise.needs_options and chance.random() < open_share):
            options = []
        question = Question("", exercise.question, "choice" if options else "text", tuple(options))
        question = replace(question, context=exercise.hint, images=(_PICTURE,))
        return question, LETTERS[options.index(exercise.right)] if options else exercise.right

    def _in_later_round(self, exercise: Exercise, chance: Random, source: str) -> list[Text]:
        question, answer = self._asked(exercise, chance, source, 0.15)
        options, rationale = question.choices, concluded(exercise.rationale, exercise.right, "", is_lettered=False)
        texts = [self._rationale(question, rationale, exercise.right)]
        if options or chance.random() < 0.3:
            texts.append(self._answer(question, chance.choice([rationale, exercise.rationale]), answer, bool(options)))
        if options and chance.random() < 0.5:  # a user's edit must count, even against the picture
            other = chance.choice([option for option in options if option != exercise.right])
            edited = _arguing_for(other, exercise, chance)
            texts.append(self._answer(question, edited, LETTERS[options.index(other)], restated=True))
        return texts

    def _in_first_round(self, exercise: Exercise, chance: Random, source: str) -> list[Text]:
        question, answer = self._asked(exercise, chance, source, 0.4)
        options = question.choices
        rationale = concluded(
            exercise.rationale, exercise.right, answer if options else "", is_lettered=source == "school"
        )
        texts = [self._rationale(question, rationale, f"({answer})" if options else answer)]
        if chance.random() < (0.12 if source == "chart" else 0.4):
            texts.append(self._answer(question, chance.choice([rationale, rationale, exercise.rationale]), answer))
        if options:
            texts.append(self._answer(question, "", answer))
        if options and chance.random() < 0.15:  # a user's edit must count, even against the picture
            other = chance.choice([option for option in options if option != exercise.right])
            texts.append(self._answer(question, _arguing_for(other, exercise, chance), LETTERS[options.index(other)]))
        if source == "drawing" and chance.random() < 0.1:  # and so must words in the picture's place
            texts.append(self._rationale(replace(question, images=(), context=exercise.rationale), rationale, answer))
        return texts

    def _rationale(self, question: Question, rationale: str, answer: str) -> Text:
        """Where it first names an option, it has chosen."""
        asking = self._laid_out(rationale_turns(question))
        whole = f"{asking} {rationale}{_END}"
        spans = [(len(asking), len(whole), _WEIGHT_OF_A_WORD)]
        if question.choices and (at := whole.find(answer, len(asking))) > 0:
            spans.append((at, at + len(answer), _WEIGHT_OF_AN_ANSWER))
        return Text(whole, tuple(spans))

    def _answer(self, question: Question, rationale: str, answer: str, restated: bool = False) -> Text:
        asking = self._laid_out(answer_turns(question, rationale, restated=restated), "Answer:")
        whole = f"{asking} {answer}{'' if question.choices else _END}"
        return Text(whole, ((len(asking), len(whole), _WEIGHT_OF_AN_ANSWER),))

    def _laid_out(self, turns: tuple[Turn, ...], start: str = "") -> str:
        return text_of(Request("", 0, turns=turns, start=start, images=(_PICTURE,)), self._processor)


def concluded(rationale: str, right: str, letter: str, *, is_lettered: bool) -> str:
    """It ends in the answer. SmolVLM learnt school questions by letter, so there the letter precedes the option."""
    right = right.rstrip(".")
    if not letter:
        return f"{rationale} So the answer is {right}."
    if is_lettered and (named := mention_of(right).search(rationale)):
        rationale = f"{rationale[: named.start()]}({letter}) {rationale[named.start() :]}"
    return f"{rationale} So the answer is ({letter}){f' {right}' * (len(right) <= _LONGEST_REPEATED_OPTION)}."


def _arguing_for(other: str, exercise: Exercise, chance: Random) -> str:
    name = other.rstrip(".")
    swapped, count = mention_of(exercise.right).subn(lambda _: name, exercise.rationale)
    closing = chance.choice(["So the answer is {}.", "It is {}.", "The image shows {}.", "Therefore, {}."]).format(name)
    return chance.choice([*[swapped] * 3 * bool(count), closing, f"{exercise.rationale} But that is wrong. {closing}"])
