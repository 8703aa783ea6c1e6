"""Two ways to work off a local model's jobs: in one running batch, or one at a time."""

import time
from collections.abc import Iterable
from typing import Any

import torch

from cot_core.models.local import device_lock
from cot_core.models.local.hardware import batch_bytes
from cot_core.models.local.jobs import Intake, Job, Vocabulary
from cot_core.models.local.packed import PackedNetwork, can_pack
from cot_core.models.local.rows import WORTH_SHARING, BatchRow, Chunk, Span, bytes_of
from cot_core.models.queue import RequestQueue

_MAX_ROWS = 32
_MAX_FINISHED = 64
_SHARE_FOR_NEW_ROWS = 0.8  # the rest is room to grow, and for a run that has no row yet
_SPARE_TOKENS = 48
# Prompts are read in pieces, so that other rows keep streaming and Stop is noticed soon.
# Longer pieces are cheaper, as each step reads all the weights.
_SECONDS_PER_STEP, _SECONDS_PER_FOLLOWED_STEP = 1.8, 0.7
_MOST_TOKENS_PER_STEP = {"cpu": 512, "mps": 512, "cuda": 1024}
_TILE = 64  # rows of an 8-bit product: 65 cost almost as much as 128
# With few rows a step is bound by reading the weights, so checking guessed tokens is nearly free.
_MOST_ROWS_THAT_GUESS = 3
_GUESSES = 2


def new_engine(network: Any, vocabulary: Vocabulary, queue: RequestQueue) -> "BatchEngine | SerialEngine":
    intake = Intake(queue, vocabulary)
    if not isinstance(network, torch.nn.Module):  # it is on OpenVINO
        return BatchEngine(network, intake)
    return BatchEngine(PackedNetwork(network), intake) if can_pack(network.config) else SerialEngine(network, intake)


class BatchEngine:
    """Continuous batching: rows join and leave between steps, and share their prompts' beginnings."""

    def __init__(self, network: Any, intake: Intake) -> None:
        self._network, self._intake = network, intake
        self._budget = batch_bytes(network.device.type, network.bytes_per_token)
        self._step_size, self._tokens_per_second = 0, _TILE / _SECONDS_PER_FOLLOWED_STEP
        self._active: dict[Job, BatchRow] = {}
        self._finished: list[BatchRow] = []

    def step(self) -> bool:
        """Do a little work. False if there was none."""
        with device_lock.using(self._network.device.type):
            return self._step()

    def _step(self) -> bool:
        seconds = _SECONDS_PER_FOLLOWED_STEP if self._intake.queue.is_followed() else _SECONDS_PER_STEP
        most = _MOST_TOKENS_PER_STEP[self._network.device.type]
        self._step_size = max(16, min(most, round(seconds * self._tokens_per_second)))
        for unwanted in [job for job in self._active if not job.wanted]:
            self._retire(unwanted)
        while admitted := self._intake.take_if(self._fits):
            self._admit(admitted)
        work = self._plan()
        if not work:
            return False
        started = time.perf_counter()
        found = self._network.read(list(work.values()))
        count = sum(len(chunk.tokens) for chunk in work.values())
        seconds_per_token = (time.perf_counter() - started) / count
        if 2 * count >= self._step_size:
            self._tokens_per_second = 1 / seconds_per_token
        for (job, chunk), logits in zip(work.items(), found, strict=True):
            job.seconds += len(chunk.tokens) * seconds_per_token
            self._advance(job, chunk, logits)
        return True

    def _plan(self) -> dict[Job, Chunk]:
        """A token for each row that is writing; the rest of the step goes to the shortest prompts.

        Within a run, the prompts of watched replies are read first.
        """
        guesses = _GUESSES if len(self._active) <= _MOST_ROWS_THAT_GUESS else 0
        room = self._room_for_prompts(guesses)
        watching = {
            run for job in self._active if job.request.watched and not job.written for run, _ in job.ticket.holders
        }

        def turn(job: Job) -> tuple[bool, int]:
            gives_way = not job.request.watched and all(run in watching for run, _ in job.ticket.holders)
            return gives_way, self._active[job].unread

        work = {}
        for job, row in sorted(self._active.items(), key=lambda item: turn(item[0])):
            if job.written:
                if self._reserve(row, 1 + guesses):
                    tokens = [row.tokens[-1], *(row.guess(guesses) if guesses else ())]
                    work[job] = Chunk(row, tokens, len(tokens))
            elif room:
                tokens = row.tokens[row.filled : row.filled + room]
                work[job] = Chunk(row, tokens, int(len(tokens) == row.unread))
                room -= len(tokens)
        return work

    def _room_for_prompts(self, guesses: int) -> int:
        writing = sum(1 + guesses for job in self._active if job.written)
        unread = sum(row.unread for job, row in self._active.items() if not job.written)
        total = min(writing + unread, max(self._step_size, writing + 16))
        whole_tiles = total - total % _TILE
        return (whole_tiles if whole_tiles > writing else total) - writing

    def _advance(self, job: Job, chunk: Chunk, logits: torch.Tensor) -> None:
        """Take the model's next token and, as long as it is the guessed one, the token after it."""
        row = chunk.row
        row.filled += len(chunk.tokens) - chunk.scored
        guesses = chunk.tokens[1:] if job.written else []
        for scores, guessed in zip(logits, [*guesses, None], strict=False):
            row.filled += 1
            row.tokens.append(job.choose(scores))
            if job.accept(row.tokens[-1]):
                self._retire(job)
                break
            if row.tokens[-1] != guessed:
                break

    def _fits(self, job: Job) -> bool:
        rows = self._active.values()
        if not rows:
            return True
        if len(rows) >= _MAX_ROWS or any(
            row.unread > WORTH_SHARING and row.in_common(job.prompt) > row.filled + WORTH_SHARING for row in rows
        ):
            return False  # or another row is about to read the same beginning
        borrowed = self._best_loan(job)
        unread = len(job.prompt) - _length(borrowed)
        ahead = sum(row.unread for row in rows if row.unread <= unread)
        needed = bytes_of(rows, borrowed) + _capacity(unread) * self._network.bytes_per_token
        share = 1 if job.queue.is_first_of_its_run(job.ticket) else _SHARE_FOR_NEW_ROWS
        return ahead < self._step_size and needed <= self._budget * share

    def _admit(self, job: Job) -> None:
        borrowed = self._best_loan(job)
        capacity = _capacity(len(job.prompt) - _length(borrowed))
        self._make_room(capacity, borrowed)
        self._active[job] = self._network.new_row(list(job.prompt), borrowed, capacity)
        self._active[job].lasting = job.request.lasting

    def _best_loan(self, job: Job) -> list[Span]:
        return max((row.lend(job.prompt) for row in (*self._active.values(), *self._finished)), key=_length, default=[])

    def _reserve(self, row: BatchRow, tokens: int) -> bool:
        """When memory is full, only the oldest row goes on; the others wait for what it will free."""
        if row.filled - row.start + tokens <= row.own.capacity:
            return True
        more = max(_SPARE_TOKENS, row.own.capacity // 8)
        if allowed := self._make_room(more) or row is next(iter(self._active.values())):
            row.own.grow(more)
        return allowed

    def _make_room(self, tokens: int, kept: Iterable[Span] = ()) -> bool:
        """Forget finished rows, the stalest first, until that many more tokens fit."""
        now, limit = time.monotonic(), self._budget - tokens * self._network.bytes_per_token
        self._finished.sort(key=lambda row: (now - row.used) / (1000 if row.lasting else 1))
        del self._finished[_MAX_FINISHED:]
        while bytes_of([*self._active.values(), *self._finished], kept) > limit:
            if not self._finished:
                return False
            self._finished.pop()
        return True

    def _retire(self, job: Job) -> None:
        self._finished.append(self._active.pop(job))
        self._finished[-1].used = time.monotonic()


def _length(spans: list[Span]) -> int:
    return sum(span.length for span in spans)


def _capacity(unread: int) -> int:
    return unread + max(_SPARE_TOKENS, unread // 10)


class SerialEngine:
    """transformers' own `generate`, for the architectures that cannot be packed."""

    def __init__(self, network: Any, intake: Intake) -> None:
        self._network, self._intake = network, intake

    def step(self) -> bool:
        if not (job := self._intake.take_if()):
            return False
        started = time.perf_counter()

        def force_choice(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            forced = torch.full_like(scores, -torch.inf)
            forced[0, job.choose(scores[0])] = 0
            return forced

        def is_over(tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
            job.seconds = time.perf_counter() - started
            job.queue.show_places()
            return torch.tensor([not job.wanted or job.accept(int(tokens[0, -1]))], device=tokens.device)

        with device_lock.using(self._network.device.type):
            prompt = torch.tensor([job.prompt], device=self._network.device)
            self._network.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                max_new_tokens=job.request.max_tokens,
                do_sample=False,
                num_beams=1,
                logits_processor=[force_choice],
                stopping_criteria=[is_over],
            )
        return True
