"""Questions on ScienceQA's photographs, model-labelled by the untuned model, so that tuning does not make it forget."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from cot_core.models.protocol import Model
from cot_core.models.runner import Recipe, last, run
from cot_core.models.vision.captions import caption_of
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompt import closing_prompt
from cot_core.prompts.prompter import Prompter
from cot_core.prompts.stages import first_stage
from cot_core.questions.images import decoded
from cot_core.questions.question import Image, Question
from exercises.canvas import Exercise, a

_OF_PHOTOGRAPHS = re.compile(r"organism|animal|ecosystem|experiment|test show|material|property|weather|force [a-z]+s")
_OF_ANIMALS = re.compile(r"organism|animal")
_SUBJECT, _ANIMAL = "What is the main subject of the picture?", "What animal is this?"
_OTHERS = [
    "What is the main colour of the subject?",
    "Where was this photo taken?",
    "What is in the background?",
    "What is happening in the picture?",
    "Is this indoors or outdoors?",
    "What is the weather like?",
]


@dataclass(frozen=True)
class Photograph:
    image: Image
    caption: str
    answers: dict[str, str]


def label(questions: Sequence[Question], model: Model, most: int) -> list[Photograph]:
    def answer(image: Image, text: str) -> Recipe[str]:
        asked = Question("", text, "text", images=(image,))
        direct = closing_prompt(first_stage(asked, model), asked, "")
        return (yield from Prompter(model, gallery=Gallery.of(asked)).ask(direct, asked)).answer or ""

    def labelled(number: int, question: Question) -> Recipe[Photograph]:
        image = replace(question.images[0], caption="")
        texts = [_ANIMAL if _OF_ANIMALS.search(question.text) else _SUBJECT, *Random(number).sample(_OTHERS, 3)]
        caption, *given = yield [caption_of(image, model), *(answer(image, text) for text in texts)]
        short = {text: said for text, said in zip(texts, given, strict=True) if 0 < len(said.split()) <= 4}
        return Photograph(
            image, caption, {text: re.sub(r"^(an?|the) ", "", said.lower()) for text, said in short.items()}
        )

    asking = {each.images[0].digest: each for each in questions if each.images and _OF_PHOTOGRAPHS.search(each.text)}
    chosen = [question for question in asking.values() if _is_photograph(question.images[0])][:most]
    found = last(run(labelled(*pair) for pair in enumerate(chosen))).results
    return [found[at] for at in range(len(chosen)) if found[at].answers]


def save(labelled: Sequence[Photograph], file: Path) -> None:
    file.write_text(json.dumps([(each.image.digest, each.caption, each.answers) for each in labelled]))


def read(file: Path, questions: Sequence[Question]) -> list[Photograph]:
    images = {image.digest: image for question in questions for image in question.images}
    return [Photograph(images[digest], caption, answers) for digest, caption, answers in json.loads(file.read_bytes())]


def _is_photograph(image: Image) -> bool:
    return decoded(image.data).convert("L").resize((32, 32)).point(lambda grey: grey > 245).histogram()[1] < 200


def ask(photograph: Photograph, others: Sequence[Photograph], chance: Random) -> Exercise:
    """The wrong options are other photographs' answers."""
    question = chance.choice([*photograph.answers, next(iter(photograph.answers))])
    image, right = decoded(photograph.image.data), photograph.answers[question]
    given = (other.answers.get(question, right) for other in chance.sample(others, min(len(others), 200)))
    wrong = [text for text in dict.fromkeys(given) if not set(text.split()) & set(right.split())][:5]
    seen = " ".join(re.split(r"(?<=\.)\s+", photograph.caption)[:2])
    if question in (_SUBJECT, _ANIMAL):
        if wrong and chance.random() < 0.25:
            asked, answer, count = chance.choice([(right, "yes", a(right)), (wrong[0], "no", f"no {wrong[0]}")])
            question, reason = f"Is there {a(asked)} in the picture?", f"{seen} There is {count}."
            return Exercise(image, question, answer, list({"yes", "no"} - {answer}), reason)
        question = chance.choice([question, question, "What is this?", "What is shown in the photo?"])
    return Exercise(image, question, right, wrong, seen)
