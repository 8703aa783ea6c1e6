"""A request on its way through a local model, and the line in which such requests wait."""

from collections import deque
from dataclasses import dataclass, field
from threading import Event as Flag
from typing import Any

from cot_core.models.protocol import Finish, Listener, Partial, Reply, Request, cut_at_stop


@dataclass(frozen=True)
class Vocabulary:
    """A model's tokenizer, with the limits and names that go with it."""

    model: str
    tokenizer: Any
    end_tokens: frozenset[int]
    context: int


@dataclass(eq=False)
class Job:
    request: Request
    listen: Listener
    cancelled: Flag
    vocabulary: Vocabulary
    prompt: list[int]
    written: list[int] = field(default_factory=list)
    seconds: float = 0.0

    def accept(self, token: int) -> bool:
        """Add a token and tell the listener. True if the reply is now complete."""
        self.written.append(token)
        ended = token in self.vocabulary.end_tokens
        text, stopped = cut_at_stop(self._text(self.written[:-1] if ended else self.written), self.request.stop)
        if not (ended or stopped) and len(self.written) < self.request.max_tokens:
            self.listen(Partial(text))
            return False
        finish: Finish = "stop" if ended or stopped else "length"
        self.listen(Reply(text, finish, self.vocabulary.model, len(self.prompt), len(self.written), self.seconds))
        return True

    def _text(self, tokens: list[int]) -> str:
        def decode(ids: list[int]) -> str:
            return self.vocabulary.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)

        # Some tokenizers drop a leading space unless they see what comes before it.
        before = self.prompt[-4:]
        return decode(before + tokens)[len(decode(before)) :]


class Line:
    """Waiting jobs. Runs take turns, so a long run cannot starve a single question."""

    def __init__(self) -> None:
        self._runs: dict[Flag, deque[Job]] = {}

    def add(self, job: Job, *, first: bool = False) -> None:
        jobs = self._runs.setdefault(job.cancelled, deque())
        if first:
            jobs.appendleft(job)
        else:
            jobs.append(job)

    def peek(self) -> Job | None:
        self._runs = {flag: jobs for flag, jobs in self._runs.items() if jobs and not flag.is_set()}
        return next((jobs[0] for jobs in self._runs.values()), None)

    def pop(self) -> Job:
        """Remove the job that `peek` showed, and send its run to the back."""
        flag = next(iter(self._runs))
        self._runs[flag] = self._runs.pop(flag)
        return self._runs[flag].popleft()
