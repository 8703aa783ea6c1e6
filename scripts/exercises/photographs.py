"""Questions on ScienceQA's photographs, model-labelled by the untuned model, so that tuning does not make it forget."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Problem
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.questions.images import open_image
from exercises.canvas import Exercise, a

_AT_ONCE = 20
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
    path: Path
    caption: str
    answers: dict[str, str]


def label(items: Sequence[Item], engine: VlmEngine, most: int) -> list[Photograph]:
    asking = {i.image.read_bytes(): i for i in items if i.image and _OF_PHOTOGRAPHS.search(i.asked.question)}
    chosen = [item for item in asking.values() if item.image and _is_photograph(item.image)][:most]
    chosen.sort(key=lambda item: bool(_OF_ANIMALS.search(item.asked.question)))
    found: list[Photograph] = []
    for start in range(0, len(chosen), _AT_ONCE):
        batch = chosen[start : start + _AT_ONCE]
        paths = [item.image for item in batch if item.image]
        images, answers = list(map(open_image, paths)), list[dict[str, str]]({} for _ in batch)
        captions = engine.captions(images, lambda message: None)
        subject = _ANIMAL if _OF_ANIMALS.search(batch[0].asked.question) else _SUBJECT
        for question in (subject, *Random(start).sample(_OTHERS, 3)):
            verdicts = engine.verdicts(
                [Problem(image, question) for image in images], [""] * len(batch), lambda _: None
            )
            for known, verdict in zip(answers, verdicts, strict=True):
                if verdict.answer and len(verdict.answer.split()) <= 4:
                    known[question] = re.sub(r"^(an?|the) ", "", verdict.answer.lower())
        found += map(Photograph, paths, captions, answers)
    return [photograph for photograph in found if photograph.answers]


def save(labelled: Sequence[Photograph], file: Path) -> None:
    file.write_text(json.dumps([(str(each.path), each.caption, each.answers) for each in labelled]))


def read(file: Path) -> list[Photograph]:
    return [Photograph(Path(path), caption, answers) for path, caption, answers in json.loads(file.read_bytes())]


def _is_photograph(path: Path) -> bool:
    return open_image(path).convert("L").resize((32, 32)).point(lambda grey: grey > 245).histogram()[1] < 200


def ask(photograph: Photograph, others: Sequence[Photograph], chance: Random) -> Exercise:
    """The wrong options are other photographs' answers."""
    question = chance.choice([*photograph.answers, next(iter(photograph.answers))])
    image, right = open_image(photograph.path), photograph.answers[question]
    given = (other.answers.get(question, right) for other in chance.sample(others, min(len(others), 200)))
    wrong = [text for text in dict.fromkeys(given) if not set(text.split()) & set(right.split())][:5]
    seen = " ".join(re.split(r"(?<=\.)\s+", photograph.caption)[:2])
    if question in (_SUBJECT, _ANIMAL):
        if wrong and chance.random() < 0.25:
            asked, answer, count = chance.choice([(right, "yes", a(right)), (wrong[0], "no", f"no {wrong[0]}")])
            question, reason = f"Is there {a(asked)} in the picture?", f"{seen} There is {count}."
            return Exercise(image, question, answer, list({"yes", "no"} - {answer}), reason)
        question = chance.choice([question, question, "What is this?", "What is shown in the photo?"])
    return Exercise(image, question, right, wrong, f"{seen} So the answer is {right}.")
