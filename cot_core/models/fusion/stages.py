"""Work off a fusion model's requests, in batches of one stage."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from cot_core.errors import InputError
from cot_core.models.fusion import familiarity, prompts
from cot_core.models.fusion.design import FILE, Design
from cot_core.models.fusion.official import load_official
from cot_core.models.fusion.vision import shared_encoder
from cot_core.models.fusion.weights import load_stages
from cot_core.models.hub import Report
from cot_core.models.local import device_lock
from cot_core.models.local.hardware import precision_name
from cot_core.models.protocol import Attention, FusionDetails, Partial, Reply, Request
from cot_core.models.queue import RequestQueue, Ticket
from cot_core.questions.images import decoded
from cot_core.questions.question import Image, Question

_BATCH_CHARACTERS = 16_000
_PICTURES_KEPT = 96
Patches = list[Tensor | None]


class Stages:
    rows = 24

    def __init__(self, name: str, queue: RequestQueue, describe: Callable[[Image], str]) -> None:
        self._name, self._queue, self._describe = name, queue, describe
        self._features: dict[Image, Tensor] = {}

    def load(self, folder: Path, size: str, device: str, report: Report) -> str:
        """Gives the precision, in words."""
        if (folder / FILE).is_file():
            self._design = Design.read(folder)
            stages = load_stages(folder, self._design, report, device)
        else:
            self._design, stages = load_official(folder, size or None, report, device)
        self._stages, self._device = [stage.requires_grad_(False) for stage in stages], device
        self._familiarity = familiarity.Familiarity.read(folder)
        self._encoder = shared_encoder(self._design.vision, device) if self._design.vision else None
        if self._encoder:
            self._encoder.load(report)
        return precision_name(stages[0].t5.dtype)

    def step(self) -> bool:
        """Answer a batch. False if there was none."""
        batch: list[Ticket] = []
        while (ticket := self._queue.peek()) and _fits(ticket, batch) and len(batch) < self.rows:
            self._queue.take(ticket)
            if refusal := self._refusal(ticket.request):
                self._queue.tell(ticket, Reply.failure(self._name, refusal, refused=True))
            else:
                batch.append(ticket)
        if batch:
            self._answer(batch)
        return bool(batch)

    def _refusal(self, request: Request) -> str:
        if not request.asked:
            return f"{self._name} runs only the method two-stage. Choose that, or another model."
        if not _with_options(request.asked).choices:
            return f"{self._name} only chooses among options. Give some, or use the default vision model."
        return ""

    def _answer(self, batch: list[Ticket]) -> None:
        started, requests = time.perf_counter(), [ticket.request for ticket in batch]
        questions = [self._as_read(request.asked) for request in requests if request.asked]
        patches = self._look(list(map(prompts.picture_of, questions)))
        try:
            with device_lock.using(self._device):
                if requests[0].options:
                    replies = self._conclude(requests, questions, patches)
                else:
                    replies = self._explain(batch, questions, patches)
        except InputError as error:  # a prompt is too long
            for ticket in batch:
                if batch[1:]:
                    self._answer([ticket])
                else:
                    self._queue.tell(ticket, Reply.failure(self._name, str(error), refused=True))
            return
        seconds = (time.perf_counter() - started) / len(batch)
        for ticket, reply in zip(batch, replies, strict=True):
            self._queue.tell(ticket, replace(reply, seconds=seconds, engine="torch"))

    def _as_read(self, question: Question) -> Question:
        picture, question = prompts.picture_of(question), _with_options(question)
        if picture and self._design.captions:
            return prompts.with_caption(question, picture.caption or self._describe(picture))
        return question

    def _explain(self, batch: list[Ticket], questions: list[Question], patches: Patches) -> list[Reply]:
        network, order, request = self._stages[0], self._design.order, batch[0].request

        def show(text: str) -> None:
            self._queue.tell(batch[0], Partial(prompts.rationale_in(text, order)))

        texts = [prompts.first_prompt(question, order) for question in questions]
        encoded = network.encode(texts, patches)
        written = network.write(encoded, self._design.rationale_tokens, show, request.start, request.temperature)
        replies = []
        for (text, cut_off), prompt, question, seen, shares in zip(
            written, texts, questions, patches, encoded.attention.cpu(), strict=True
        ):
            grid = None if seen is None else self._grid(shares)
            details = FusionDetails(network.as_read(prompt), grid, self._warning(question, seen))
            rationale = prompts.rationale_in(text, order)
            replies.append(Reply(rationale, "length" if cut_off else "stop", self._name, fusion=details))
        return replies

    def _warning(self, question: Question, patches: Tensor | None) -> str:
        summary = None if patches is None else familiarity.summary_of(patches.numpy())
        unfamiliar = self._familiarity.warning(summary, question.text) if self._familiarity else ""
        count = len(question.images)
        unseen = f"This model takes one picture, so it saw only the first of {count}." if count > 1 else ""
        return f"{unseen} {unfamiliar}".strip()

    def _conclude(self, requests: Sequence[Request], questions: list[Question], patches: Patches) -> list[Reply]:
        network, order, in_words = self._stages[-1], self._design.order, self._design.answers_in_words
        rationales = [request.lead for request in requests]
        if order == "two-stage":
            texts = list(map(prompts.second_prompt, questions, rationales))
        else:
            texts = [prompts.first_prompt(question, order) for question in questions]
        starts = rationales if order == "rationale-answer" else [""] * len(questions)
        endings = [prompts.answers(question, in_words=in_words) for question in questions]
        weighed, replies = network.weigh(network.encode(texts, patches), starts, endings), []
        for request, prompt, options, unaided in zip(
            requests, texts, weighed, self._unaided(questions, patches), strict=True
        ):
            odds = [option.chance for option in options]
            # Where the model would write no letter, the authors guess. Here there is then no answer, as for a tie.
            wins = [option.chance == max(odds) if in_words else option.greedy for option in options]
            text = request.options[wins.index(True)] if wins.count(True) == 1 else ""
            details = FusionDetails(network.as_read(prompt), unaided=unaided)
            replies.append(Reply(text, "stop", self._name, chances=tuple(x / sum(odds) for x in odds), fusion=details))
        return replies

    def _unaided(self, questions: Sequence[Question], patches: Patches) -> list[tuple[float, ...]]:
        """The options' chances before any rationale is written."""
        network = self._stages[0]
        if network.marker is None:
            return [()] * len(questions)
        texts = [prompts.first_prompt(question, self._design.order) for question in questions]
        return [
            network.marked(states, network.owners(text, prompts.option_spans(question, text)), len(question.choices))
            for question, text, states in zip(questions, texts, network.encode(texts, patches).states, strict=True)
        ]

    def _look(self, images: Sequence[Image | None]) -> Patches:
        """A picture is encoded once, for both stages and for every edit of the rationale."""
        if self._encoder is None:
            return [None] * len(images)
        new = list(dict.fromkeys(image for image in images if image and image not in self._features))
        known = self._features | dict(zip(new, self._encoder.encode([decoded(each.data) for each in new]), strict=True))
        self._features = dict(list(known.items())[-_PICTURES_KEPT:])
        return [known[image] if image else None for image in images]

    def _grid(self, shares: Tensor) -> Attention | None:
        vision, side = self._design.vision, math.isqrt(len(shares))
        if not vision or vision.fit == "scale":  # DETR's features are objects, not places
            return None
        patches = shares[-side * side :].float()  # the class token comes first, and has no place
        rows = (patches / patches.sum().clamp(min=1e-30)).view(side, side).tolist()
        return Attention(tuple(tuple(round(share, 6) for share in row) for row in rows), cropped=vision.fit == "crop")


def _fits(ticket: Ticket, batch: list[Ticket]) -> bool:
    """A batch has one stage, one start and one temperature."""
    requests = [each.request for each in (*batch, ticket)]
    kinds = {(bool(request.options), request.start, request.temperature) for request in requests}
    longest = max(len(request.prompt) for request in requests)
    return not batch or (len(kinds) == 1 and longest * len(requests) <= _BATCH_CHARACTERS)


def _with_options(question: Question) -> Question:
    return replace(question, choices=("yes", "no")) if question.answer_type == "yes_no" else question
