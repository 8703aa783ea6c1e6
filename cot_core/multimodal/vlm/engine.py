"""The two stages, as two turns of one conversation that begins with the picture."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Event as Flag

from PIL import Image

from cot_core.answers.reading import read_answer
from cot_core.background import reports_of
from cot_core.models.hub import Report
from cot_core.models.protocol import Partial, Status
from cot_core.multimodal.calibration import Reading
from cot_core.multimodal.stages import Problem, Rationale, Verdict, fingerprint
from cot_core.multimodal.vlm import prompts
from cot_core.multimodal.vlm.protocol import Tell, VisionModel, Written
from cot_core.questions.question import LETTERS, Question

_RATIONALE_TOKENS = 80
_ANSWER_TOKENS = 24
_CAPTION_TOKENS = 48
_CAPTIONS_KEPT = 256
_UNAIDED_POWER, _LEAST_UNAIDED_WEIGHT = 2, math.exp(-4)  # chosen on a pilot: docs/multimodal.md


class VlmEngine:
    name = "vlm"

    def __init__(self, model: VisionModel) -> None:
        self.model, self.tuned, self._model = model.name, model.tuned, model
        self._captions: dict[bytes, str] = {}

    def explain(self, problem: Problem, stop: Flag) -> Iterator[Status | Partial | Rationale]:
        return reports_of(lambda tell: self.rationales([problem], tell)[0], stop)

    def conclude(
        self, problem: Problem, rationale: str, stop: Flag, *, edited: bool = False
    ) -> Iterator[Status | Partial | Verdict]:
        return reports_of(lambda tell: self.verdicts([problem], [rationale], tell, edited=edited)[0], stop)

    def solve(self, problems: Sequence[Problem], report: Report) -> list[tuple[Rationale, Verdict]]:
        rationales = self.rationales(problems, _naming("Stage 1: writing the rationales", report))
        texts = [rationale.text for rationale in rationales]
        verdicts = self.verdicts(problems, texts, _naming("Stage 2: inferring the answers", report))
        return list(zip(rationales, verdicts, strict=True))

    def rationales(self, problems: Sequence[Problem], tell: Tell) -> list[Rationale]:
        start = "" if self.tuned else prompts.LOOK
        written = self._model.write([prompts.for_rationale(each, start) for each in problems], _RATIONALE_TOKENS, tell)
        return [Rationale(each.text, each.prompt, each.cut_off, each.seconds, origin=each.origin) for each in written]

    def verdicts(
        self, problems: Sequence[Problem], rationales: Sequence[str], tell: Tell, *, edited: bool = False
    ) -> list[Verdict]:
        """An empty rationale gets the model's direct answer. That is never set against a person's `edited` one."""
        aided, pools = self._answers(problems, rationales, tell), self.tuned and not edited
        weighed = [at for at, problem in enumerate(problems) if pools and problem.choices and rationales[at]]
        # In the other order, so that a liking for one letter cancels out.
        mirrored = [replace(problems[at], choices=problems[at].choices[::-1]) for at in weighed]
        unaided = dict(zip(weighed, self._answers(mirrored, [""] * len(weighed), tell), strict=True))
        return [self._verdict(problem, aided[at], unaided.get(at)) for at, problem in enumerate(problems)]

    def captions(self, images: Sequence[Image.Image], report: Report) -> list[str]:
        """For the engines and runs that read one in the picture's place."""
        keys, known = list(map(fingerprint, images)), self._captions
        if new := {key: image for key, image in zip(keys, images, strict=True) if key not in known}:
            asked = list(map(prompts.for_caption, new.values()))
            written = self._model.write(asked, _CAPTION_TOKENS, _naming("Writing a caption", report))
            known = known | dict(zip(new, map(_whole_sentences, written), strict=True))
        self._captions = dict(list(known.items())[-_CAPTIONS_KEPT:])
        return [known[key] for key in keys]

    def describe(self, image: Image.Image, report: Report) -> str:
        return self.captions([image], report)[0]

    def _answers(self, problems: Sequence[Problem], rationales: Sequence[str], tell: Tell) -> list[Written]:
        asked = list(map(partial(prompts.for_answer, restated=not self.tuned), problems, rationales))
        closed = [at for at, problem in enumerate(problems) if problem.choices]
        others = [at for at, problem in enumerate(problems) if not problem.choices]
        counts = [len(problems[at].choices) for at in closed]
        written = self._model.choose([asked[at] for at in closed], counts, tell) if closed else []
        written += self._model.write([asked[at] for at in others], _ANSWER_TOKENS, tell) if others else []
        found = dict(zip(closed + others, written, strict=True))
        return [found[at] for at in range(len(problems))]

    def _verdict(self, problem: Problem, aided: Written, mirrored: Written | None) -> Verdict:
        if not aided.chances:
            question = Question("", problem.question, "choice" if problem.choices else "text", problem.choices)
            answer = read_answer(aided.text.removeprefix("Answer:"), question, after_trigger=True).answer
            return Verdict(answer, (), aided.prompt, aided.seconds, aided.origin)
        if not mirrored:
            reading = Reading(aided.chances, aided.chances)
            return Verdict(aided.text, aided.chances, aided.prompt, aided.seconds, aided.origin, reading)
        reading, calibration = pooled(aided.chances, mirrored.chances[::-1]), self._model.calibration
        shown = calibration.probabilities(reading) if calibration else reading.chances
        letter = LETTERS[reading.chances.index(max(reading.chances))]
        asked = f"{aided.prompt}\n\n[Asked apart, to decide what the rationale leaves open]\n{mirrored.prompt}"
        return Verdict(letter, shown, asked, aided.seconds + mirrored.seconds, aided.origin, reading)


def pooled(aided: Sequence[float], unaided: Sequence[float]) -> Reading:
    """The direct answer decides what a rationale leaves open. It cannot outweigh a stage 2 that is sure."""
    weights = [max((chance / max(unaided)) ** _UNAIDED_POWER, _LEAST_UNAIDED_WEIGHT) for chance in unaided]
    odds = [chance * weight for chance, weight in zip(aided, weights, strict=True)]
    return Reading(tuple(odd / sum(odds) for odd in odds), tuple(unaided))


def _naming(step: str, report: Report) -> Tell:
    return lambda event: report(event.message if isinstance(event, Status) else step)


def _whole_sentences(written: Written) -> str:
    return "".join(written.text.rpartition(".")[:2]) if written.cut_off and "." in written.text else written.text
