"""Two ways to work off a local model's jobs: in one running batch, or one at a time."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch

from cot_core.loading import return_memory
from cot_core.models.local import device_lock
from cot_core.models.local.gathered import GatheredNetwork
from cot_core.models.local.hardware import batch_bytes
from cot_core.models.local.jobs import OVERFLOW, Intake, Job, Vocabulary, likeliest
from cot_core.models.local.packed import PackedNetwork, can_pack
from cot_core.models.local.placement import is_gpu_fault, is_out_of_memory
from cot_core.models.local.rows import WORTH_SHARING, BatchRow, Chunk, Span, bytes_of
from cot_core.models.queue import RequestQueue


class _Limits(NamedTuple):
    """The most rows in the batch, and the most tokens in one step."""

    rows: int
    tokens: int


_LIMITS = {"cpu": _Limits(32, 512), "mps": _Limits(32, 512), "cuda": _Limits(768, 16_384)}
_SMALLEST_LIMITS = _Limits(1, 64)
_MAX_FINISHED = 64
_SHARE_FOR_NEW_ROWS = 0.8  # the rest is room to grow, and for a run that has no row yet
_SPARE_TOKENS = 48
# Prompts are read in pieces, so that other rows keep streaming and Stop is noticed soon.
# Longer pieces are cheaper, as each step reads all the weights.
_SECONDS_PER_STEP, _SECONDS_PER_FOLLOWED_STEP = 1.8, 0.7
_TILE = 64  # rows of an 8-bit product: 65 cost almost as much as 128
# With few rows a step is bound by reading the weights, so checking guessed tokens is nearly free.
_MOST_ROWS_THAT_GUESS = 3
_GUESSES = 2
_ROWS_SHOWN_IN_A_STEP = 32  # in a larger batch, rows take turns to tell their text so far


def new_engine(
    network: Any, vocabulary: Vocabulary, queue: RequestQueue, on_shrink: Callable[[], None] = lambda: None
) -> "BatchEngine | SerialEngine":
    """`on_shrink` is called when a GPU's memory has run out, and the batch goes on smaller."""
    intake, device = Intake(queue, vocabulary), network.device.type
    if isinstance(network, torch.nn.Module):  # or it is on OpenVINO
        if not can_pack(network.config):
            return SerialEngine(network, intake)
        network = PackedNetwork(network) if device == "cpu" else GatheredNetwork(network, batch_bytes(device))
    return BatchEngine(network, intake, on_shrink)


class BatchEngine:
    """Continuous batching: rows join and leave between steps, and share their prompts' beginnings."""

    def __init__(self, network: Any, intake: Intake, on_shrink: Callable[[], None] = lambda: None) -> None:
        self._network, self._intake, self._on_shrink = network, intake, on_shrink
        self._limits = _LIMITS[network.device.type]
        self._budget = batch_bytes(network.device.type, network.bytes_per_token)
        self._step_size, self._tokens_per_second = 0, self._limits.tokens / 8 / _SECONDS_PER_FOLLOWED_STEP
        self._active: dict[Job, BatchRow] = {}
        self._finished: list[BatchRow] = []
        self._most_held = 0  # bytes: the last count, and all that was taken since

    @property
    def rows(self) -> int:
        return self._limits.rows

    def step(self) -> bool:
        """Do a little work. False if there was none."""
        with device_lock.using(self._network.device.type):
            try:
                return self._step()
            except RuntimeError as error:
                on_gpu = isinstance(self._network, GatheredNetwork)
                if not (on_gpu and is_out_of_memory(error)) or self._limits == _SMALLEST_LIMITS:
                    raise
            self._shrink()
            return True

    def _shrink(self) -> None:
        """Begin the unfinished replies again, with half of everything."""
        rows, tokens = self._limits.rows // 2, self._limits.tokens // 2
        self._limits = _Limits(max(_SMALLEST_LIMITS.rows, rows), max(_SMALLEST_LIMITS.tokens, tokens))
        self._active, self._finished, self._budget = {}, [], self._budget // 2
        self._network.reset(self._budget)
        self._intake.queue.put_back()
        return_memory()
        self._on_shrink()

    def _step(self) -> bool:
        seconds = _SECONDS_PER_FOLLOWED_STEP if self._intake.queue.is_followed() else _SECONDS_PER_STEP
        self._step_size = max(16, min(self._limits.tokens, round(seconds * self._tokens_per_second)))
        for unwanted in [job for job in self._active if not job.wanted]:
            self._retire(unwanted)
        while admitted := self._intake.take_if(self._fits):
            self._admit(admitted)
        if work := self._plan():
            self._read(work)
        return bool(work)

    def _read(self, work: dict[Job, Chunk]) -> None:
        """If that fails, each chunk is read alone, so that only the request at fault does."""
        try:
            work = {job: self._with_pictures(job, chunk) for job, chunk in work.items()}
            started = time.perf_counter()
            logits = self._network.read(list(work.values()))
            tokens = likeliest(logits)
        except Exception as error:
            if is_gpu_fault(error):
                raise
            for job, chunk in work.items():
                if len(work) > 1:
                    self._read({job: chunk})
                else:
                    self._fail(job, error)
            return
        count, at = sum(len(chunk.tokens) for chunk in work.values()), 0
        seconds_per_token = (time.perf_counter() - started) / count
        if 2 * count >= self._step_size:
            self._tokens_per_second = 1 / seconds_per_token
        for job, chunk in work.items():
            job.seconds += len(chunk.tokens) * seconds_per_token
            self._advance(job, chunk, logits, tokens, at)
            at += chunk.scored

    @staticmethod
    def _with_pictures(job: Job, chunk: Chunk) -> Chunk:
        if job.written or not job.encoded.images:
            return chunk
        started = time.perf_counter()
        chunk = chunk._replace(vectors=job.image_vectors(chunk.row.filled, len(chunk.tokens)))
        job.seconds += time.perf_counter() - started
        return chunk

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

    def _advance(self, job: Job, chunk: Chunk, logits: torch.Tensor, tokens: list[int | None], first: int) -> None:
        """Take the model's next token and, as long as it is the guessed one, the token after it.

        The chunk's share of the step's `logits` and likeliest `tokens` begins at `first`.
        """
        row = chunk.row
        row.filled += len(chunk.tokens) - chunk.scored
        guesses = chunk.tokens[1:] if job.written else []
        steps_in_a_turn = 1 + (len(self._active) - 1) // _ROWS_SHOWN_IN_A_STEP
        for at, guessed in enumerate([*guesses, None][: chunk.scored], first):
            if (token := tokens[at]) is None:  # or nonsense would be marked and cached
                self._fail(job, OverflowError(OVERFLOW))
                break
            row.filled += 1
            row.append(job.choose(logits[at], token) if job.needs_logits else token)
            if job.accept(row.tokens[-1], quietly=len(job.written) % steps_in_a_turn > 0):
                self._retire(job)
                break
            if row.tokens[-1] != guessed:
                break

    def _fail(self, job: Job, error: Exception) -> None:
        del self._active[job]  # its keys and values are not kept for others
        job.fail(error)

    def _fits(self, job: Job) -> bool:
        rows = self._active.values()
        if not rows:
            return True
        if len(rows) >= self._limits.rows or any(
            row.unread > WORTH_SHARING and row.in_common(job.key) > row.filled + WORTH_SHARING
            for row in _beginning_like(job, rows)
        ):
            return False  # or another row is about to read the same beginning
        borrowed = self._best_loan(job)
        unread = len(job.prompt) - _length(borrowed)
        if sum(row.unread for row in rows if row.unread <= unread) >= self._step_size:
            return False
        share = 1 if job.queue.is_first_of_its_run(job.ticket) else _SHARE_FOR_NEW_ROWS
        room = self._budget * share - _capacity(unread) * self._network.bytes_per_token
        return self._most_held <= room or bytes_of(rows, borrowed) <= room

    def _admit(self, job: Job) -> None:
        borrowed = self._best_loan(job)
        capacity = _capacity(len(job.prompt) - _length(borrowed))
        self._make_room(capacity, borrowed)
        row = self._active[job] = self._network.new_row(list(job.prompt), borrowed, capacity)
        row.lasting, row.key = job.request.lasting, job.key
        self._most_held += row.own.nbytes

    def _best_loan(self, job: Job) -> list[Span]:
        lenders = _beginning_like(job, (*self._active.values(), *self._finished))
        return max((row.lend(job.key) for row in lenders), key=_length, default=[])

    def _reserve(self, row: BatchRow, tokens: int) -> bool:
        """When memory is full, only the oldest row goes on; the others wait for what it will free."""
        if row.filled - row.start + tokens <= row.own.capacity:
            return True
        more = max(_SPARE_TOKENS, row.own.capacity // 8)
        if allowed := self._make_room(more) or row is next(iter(self._active.values())):
            self._most_held -= row.own.nbytes
            row.own.grow(more)
            self._most_held += row.own.nbytes
        return allowed

    def _make_room(self, tokens: int, kept: Iterable[Span] = ()) -> bool:
        """Forget finished rows, the stalest first, until that many more tokens fit."""
        now, limit = time.monotonic(), self._budget - tokens * self._network.bytes_per_token
        self._finished.sort(key=lambda row: (now - row.used) / (1000 if row.lasting else 1))
        del self._finished[_MAX_FINISHED:]
        while self._most_held > limit:
            self._most_held = bytes_of([*self._active.values(), *self._finished], kept)
            if self._most_held > limit:
                if not self._finished:
                    return False
                self._finished.pop()
        return True

    def _retire(self, job: Job) -> None:
        self._finished.append(self._active.pop(job))
        self._finished[-1].used = time.monotonic()


def _beginning_like(job: Job, rows: Iterable[BatchRow]) -> list[BatchRow]:
    beginning = job.key[:WORTH_SHARING]
    return [row for row in rows if row.key.startswith(beginning)]


def _length(spans: list[Span]) -> int:
    return sum(span.length for span in spans)


def _capacity(unread: int) -> int:
    return unread + max(_SPARE_TOKENS, unread // 10)


class SerialEngine:
    """transformers' own `generate`, for the architectures that cannot be packed."""

    rows = 1

    def __init__(self, network: Any, intake: Intake) -> None:
        self._network, self._intake = network, intake

    def step(self) -> bool:
        if not (job := self._intake.take_if()):
            return False
        try:
            self._write(job)
        except Exception as error:
            if is_gpu_fault(error):
                raise
            job.fail(error)
        return True

    def _write(self, job: Job) -> None:
        started = time.perf_counter()

        def force_choice(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            if (token := likeliest(scores)[0]) is None:
                raise OverflowError(OVERFLOW)
            forced = torch.full_like(scores, -torch.inf)
            forced[0, job.choose(scores[0], token)] = 0
            return forced

        def is_over(tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
            job.seconds = time.perf_counter() - started
            job.queue.show_places()
            return torch.tensor([not job.wanted or job.accept(int(tokens[0, -1]))], device=tokens.device)

        with device_lock.using(self._network.device.type):
            prompt = torch.tensor([job.prompt], device=self._network.device)
            inputs = job.encoded.inputs and job.encoded.inputs.to(self._network.device, self._network.dtype)
            self._network.generate(
                **(inputs or {"input_ids": prompt, "attention_mask": torch.ones_like(prompt)}),
                max_new_tokens=job.request.max_tokens,
                do_sample=False,
                num_beams=1,
                logits_processor=[force_choice],
                stopping_criteria=[is_over],
            )
