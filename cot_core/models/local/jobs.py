"""A request on its way through a local model."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import torch
from jinja2 import TemplateError

from cot_core.models.local.placement import first_line
from cot_core.models.local.rows import key_of
from cot_core.models.protocol import Finish, Partial, Reply, Request
from cot_core.models.queue import RequestQueue, Ticket
from cot_core.models.stopping import cut_at_stop
from cot_core.models.vision.encoding import Encoded, ProcessorEncoder

_THINK = "<think>"
_COLDEST = 1e-6  # a lower temperature overflows
OVERFLOW = "its numbers overflowed"


@dataclass(frozen=True)
class Vocabulary:
    """A model's tokenizer, with the limits and names that go with it. The model knows `size` tokens.

    A vision model has an `encoder`, which prepares its requests.
    """

    model: str
    tokenizer: Any
    end_tokens: frozenset[int]
    context: int
    engine: str = "torch"
    precision: str = ""
    size: float = math.inf
    encoder: ProcessorEncoder | None = None
    _pieces: dict[int, str] = field(default_factory=dict, compare=False, repr=False)

    def piece(self, token: int) -> str:
        if token not in self._pieces:
            self._pieces[token] = self.tokenizer.decode([token])
        return self._pieces[token]


def likeliest(logits: torch.Tensor) -> list[int | None]:
    """Each row's best token, fetched from the device at once. None where the numbers overflowed."""
    best, tokens = logits.max(-1)
    return [None if token < 0 else token for token in tokens.where(best.isfinite(), -1).tolist()]


def _failure(vocabulary: Vocabulary, error: Exception) -> Reply:
    return Reply.failure(vocabulary.model, f"{vocabulary.model} failed on this prompt: {first_line(error)}.")


@dataclass(eq=False)
class Job:
    ticket: Ticket
    queue: RequestQueue
    vocabulary: Vocabulary
    encoded: Encoded
    written: list[int] = field(default_factory=list)
    seconds: float = 0.0
    logprobs: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.request, self.prompt, self._chances = self.ticket.request, self.encoded.tokens, list[float]()
        self.key = key_of(self.prompt, {at: image.digest for image in self.encoded.images for at in image.positions})
        # Its own generator, so that a sample does not depend on what else is in the batch.
        self._random = torch.Generator().manual_seed(int(self.request.digest()[:15], 16))
        # Some chat templates open the thinking themselves.
        opened = self.request.turns and self.vocabulary.tokenizer.decode(self.prompt[-6:]).rstrip().endswith(_THINK)
        self._opening = _THINK if opened else ""

    @property
    def wanted(self) -> bool:
        return self.queue.is_wanted(self.ticket)

    @property
    def needs_logits(self) -> bool:
        return bool(self.request.temperature or self.request.logprobs or self.request.options or self._must_go_on)

    @property
    def _must_go_on(self) -> bool:
        """A small chat model takes a start such as "Let's think step by step." for its whole reply."""
        return bool(self.request.start) and not (self.written or self.request.may_be_empty)

    def image_vectors(self, start: int, count: int) -> dict[int, torch.Tensor]:
        """For those of `count` tokens from `start` that stand for a picture, by their place among them."""
        return {
            position - start: vector
            for image in self.encoded.images
            if image.positions[0] < start + count and image.positions[-1] >= start
            for position, vector in zip(image.positions, image.vectors(), strict=True)
            if start <= position < start + count
        }

    def choose(self, logits: torch.Tensor, likeliest: int) -> int:
        if self.request.options:
            return self._choose_option(logits)
        token = likeliest
        if self._must_go_on:
            logits = logits.float().cpu().index_fill(0, torch.tensor(list(self.vocabulary.end_tokens)), -torch.inf)
            token = int(logits.argmax())
        if self.request.temperature:
            scores = logits.float() if logits.is_cuda else logits.float().cpu()  # MPS has no doubles
            chances = (scores / max(self.request.temperature, _COLDEST)).softmax(-1).double().cumsum(-1)
            token = int(torch.searchsorted(chances, float(torch.rand(1, generator=self._random)) * chances[-1]))
        if self.request.logprobs:
            self.logprobs[len(self.written) :] = [float(logits.float().log_softmax(-1)[token])]
        return token

    def _choose_option(self, logits: torch.Tensor) -> int:
        """The likeliest token that goes on with an option. Options that share a token share its chance."""
        following = self._next_tokens()
        allowed = list(dict.fromkeys(following.values()))
        shares = dict(zip(allowed, logits.float().cpu()[allowed].softmax(-1).tolist(), strict=True))
        self._chances = self._chances or [1 / len(following)] * len(self.request.options)
        left, sharing = sum(self._chances[at] for at in following), Counter(following.values())
        for at, token in following.items():
            self._chances[at] = left * shares[token] / sharing[token]
        return max(allowed, key=shares.__getitem__)

    def _next_tokens(self) -> dict[int, int]:
        """For each option that begins with what is written, by its position."""
        count = len(self.written)
        return {at: row[count] for at, row in enumerate(self._options) if row[:count] == self.written and row[count:]}

    @cached_property
    def _options(self) -> list[list[int]]:
        """A full stop tells an option from a longer one that begins with it."""
        tokens_of, start = partial(self.vocabulary.tokenizer.encode, add_special_tokens=False), self.request.start
        skipped, ending = len(tokens_of(start)), tokens_of("a.")[-1:]
        return [tokens_of(f"{start} {option}")[skipped:] + ending for option in self.request.options]

    def fail(self, error: Exception) -> None:
        """Only this request fails, since the model serves other runs too."""
        if self.wanted:  # on MPS, `generate` runs one step past the end
            self.queue.tell(self.ticket, _failure(self.vocabulary, error))

    def accept(self, token: int, *, quietly: bool = False) -> bool:
        """Add a token and tell the listeners, or `quietly` only once the reply is complete. True if it is."""
        self.written.append(token)
        if self._chances:
            left = [at for at, row in enumerate(self._options) if row[: len(self.written)] == self.written]
            if left[1:] and self._next_tokens() and len(self.written) < self.request.max_tokens:
                return False
            self._finish(self.request.options[left[0]], "stop")
            return True
        if quietly and len(self.written) < self.request.max_tokens and not self._may_end_with(token):
            return False
        ended = token in self.vocabulary.end_tokens
        text, stopped = cut_at_stop(self._text(self.written[:-1] if ended else self.written), self.request.stop)
        if not (ended or stopped) and len(self.written) < self.request.max_tokens:
            self.queue.tell(self.ticket, Partial(text))
            return False
        self._finish(text, "stop" if ended or stopped else "length")
        return True

    def _finish(self, text: str, finish: Finish) -> None:
        reply = Reply(text, finish, self.vocabulary.model, len(self.prompt), len(self.written), self.seconds)
        engine, chances = self.vocabulary.engine, tuple(self._chances)
        self.queue.tell(self.ticket, replace(reply, logprobs=self._scored_tokens(), engine=engine, chances=chances))

    def _may_end_with(self, token: int) -> bool:
        """Decoding the whole reply after each token would take longer than a GPU's step."""
        piece = self.vocabulary.piece(token)
        return token in self.vocabulary.end_tokens or any(
            not "!" <= stop[-1:] <= "~" or stop[-1] in piece for stop in self.request.stop
        )

    def _scored_tokens(self) -> tuple[tuple[str, float], ...]:
        texts = [self._text(self.written[:count]) for count in range(len(self.logprobs) + 1)]
        return tuple((new[len(old) :], value) for (old, new), value in zip(pairwise(texts), self.logprobs, strict=True))

    def _text(self, tokens: list[int]) -> str:
        def decode(ids: list[int]) -> str:
            return self.vocabulary.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)

        # Some tokenizers drop a leading space unless they see what comes before it.
        before = self.prompt[-4:]
        return self._opening + decode(before + tokens)[len(decode(before)) :]


class Intake:
    """Turns the queue's tickets into jobs, and refuses those that the model cannot hold."""

    def __init__(self, queue: RequestQueue, vocabulary: Vocabulary) -> None:
        self.queue, self._vocabulary = queue, vocabulary
        self._next: Job | None = None

    def take_if(self, fits: Callable[[Job], object] = bool) -> Job | None:
        while ticket := self.queue.peek():
            if ticket.request.images and not self._vocabulary.encoder:
                break  # the model has to be loaded with its vision part first
            if self._next is None or self._next.ticket is not ticket:
                try:
                    self._next = Job(ticket, self.queue, self._vocabulary, self._encoded(ticket.request))
                except Exception as error:
                    self.queue.tell(ticket, _failure(self._vocabulary, error))
                    continue
            if problem := self._problem(self._next):
                self.queue.tell(ticket, Reply.failure(self._vocabulary.model, problem, refused=True))
            elif fits(self._next):
                self.queue.take(ticket)
                job, self._next = self._next, None  # a ticket that is put back begins anew
                return job
            else:
                break
        return None

    def _encoded(self, request: Request) -> Encoded:
        encoder = self._vocabulary.encoder
        return encoder.encode(request) if encoder else Encoded(self._tokens(request))

    def _tokens(self, request: Request) -> list[int]:
        """Empty if the chat template is missing, or refuses the turns."""
        tokenizer = self._vocabulary.tokenizer
        if not request.turns:
            return tokenizer.encode(request.prompt, verbose=False)
        try:
            text = tokenizer.apply_chat_template(request.messages, add_generation_prompt=True, tokenize=False)
        except (ValueError, TemplateError):
            return []
        return tokenizer.encode(text + request.start, add_special_tokens=False, verbose=False)

    def _problem(self, job: Job) -> str | None:
        if len(job.prompt) + job.request.max_tokens > self._vocabulary.context:
            return (
                f"The prompt has {len(job.prompt):,} tokens and the reply may need {job.request.max_tokens:,}, but "
                f"{self._vocabulary.model} holds {self._vocabulary.context:,}. Use fewer or shorter demonstrations."
            )
        if job.request.turns and not job.prompt:
            return f"{self._vocabulary.model} has no chat template that takes these turns. Use the plain format."
        if max(job.prompt, default=0) >= self._vocabulary.size:  # on CUDA, it would end all work on the card
            return f"The prompt holds a token that {self._vocabulary.model} does not know."
        return None if job.prompt else "The prompt is empty."
