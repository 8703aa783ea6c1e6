"""Two ways to work off a local model's jobs: in one running batch, or one at a time."""

import time
from collections import deque
from typing import Any

import torch

from cot_core.models.jobs import Job, Line
from cot_core.models.packed import PackedNetwork, Row

_MAX_ROWS = 24
# Prompts are read in pieces, so that other rows keep streaming and Stop is noticed soon.
_TOKENS_PER_STEP = {"cpu": 96, "mps": 512, "cuda": 4096}
_ACTIVE_BYTES = 1_200_000_000
_FINISHED_BYTES = 400_000_000
_WORTH_SHARING = 24


class BatchEngine:
    """Continuous batching: rows join and leave between steps, and share their prompts' beginnings."""

    def __init__(self, network: Any) -> None:
        self._network = PackedNetwork(network)
        self._step_size = _TOKENS_PER_STEP[network.device.type]
        self._line = Line()
        self._active: dict[Job, Row] = {}
        self._finished: deque[Row] = deque()

    def add(self, job: Job) -> None:
        # A follow-up call goes first, while the row that it continues is still in memory.
        continues = any(_common(job, row) > 0.75 * len(job.prompt) for row in self._finished)
        self._line.add(job, first=continues)

    def step(self) -> bool:
        """Do a little work. False if there was none."""
        self._active = {job: row for job, row in self._active.items() if not job.cancelled.is_set()}
        self._admit()
        room = self._step_size
        work: dict[Job, tuple[Row, int]] = {}
        for job, row in sorted(self._active.items(), key=lambda item: item[1].unread):
            if room:
                work[job] = (row, min(row.unread, room))
                room -= work[job][1]
        if not work:
            return False
        started = time.perf_counter()
        tokens = self._network.advance(list(work.values()))
        seconds_per_token = (time.perf_counter() - started) / (self._step_size - room)
        for (job, (row, count)), token in zip(work.items(), tokens, strict=True):
            job.seconds += count * seconds_per_token
            if not row.unread:
                row.tokens.append(token)
                if job.accept(token):
                    self._retire(job)
        return True

    def _admit(self) -> None:
        while (job := self._line.peek()) and self._has_room_for(job):
            if any(_common(job, row) > row.filled + _WORTH_SHARING for row in self._active.values()):
                return  # Another row is about to read the same beginning.
            row = self._network.new_row(job.prompt, _capacity(job))
            donors = [(min(_common(job, other), other.filled), other) for other in self._rows()]
            length, donor = max(donors, key=lambda pair: pair[0], default=(0, row))
            if length >= _WORTH_SHARING:
                row.borrow(donor, length)
            self._active[self._line.pop()] = row

    def _has_room_for(self, job: Job) -> bool:
        rows = self._active.values()
        needed = sum(row.memory.nbytes for row in rows) + _capacity(job) * self._network.bytes_per_token
        reading = sum(row.unread for row in rows)
        return not rows or (len(rows) < _MAX_ROWS and needed <= _ACTIVE_BYTES and reading < self._step_size)

    def _rows(self) -> list[Row]:
        return [*self._active.values(), *self._finished]

    def _retire(self, job: Job) -> None:
        self._finished.append(self._active.pop(job))
        while len(self._finished) > 1 and sum(row.memory.nbytes for row in self._finished) > _FINISHED_BYTES:
            self._finished.popleft()


def _capacity(job: Job) -> int:
    return len(job.prompt) + job.request.max_tokens


def _common(job: Job, row: Row) -> int:
    """How many first tokens agree. The last is left out: reading it gives the first new token."""
    pairs = enumerate(zip(job.prompt[:-1], row.tokens, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(job.prompt) - 1, len(row.tokens)))


class SerialEngine:
    """transformers' own `generate`, for the architectures that cannot be packed."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._line = Line()

    def add(self, job: Job) -> None:
        self._line.add(job)

    def step(self) -> bool:
        if not self._line.peek():
            return False
        job = self._line.pop()
        started = time.perf_counter()

        def is_over(tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
            job.seconds = time.perf_counter() - started
            over = job.cancelled.is_set() or job.accept(int(tokens[0, -1]))
            return torch.tensor([over], device=tokens.device)

        prompt = torch.tensor([job.prompt], device=self._network.device)
        self._network.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=job.request.max_tokens,
            do_sample=False,
            num_beams=1,
            stopping_criteria=[is_over],
        )
        return True
