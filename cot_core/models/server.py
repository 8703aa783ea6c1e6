"""Any server that speaks OpenAI's protocol: OpenAI, Ollama, vLLM, llama.cpp."""

import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from threading import Event as Flag
from threading import Lock, Thread, main_thread
from typing import Any

import openai

from cot_core.errors import InputError, ModelError
from cot_core.models.address import clean_url
from cot_core.models.protocol import Broken, Budget, Listener, Partial, Reply, Request, Sight, Status, well_formed
from cot_core.models.queue import RequestQueue, Ticket
from cot_core.models.remote import errors, patience
from cot_core.models.remote.client import connect
from cot_core.models.remote.completions import stream_completion
from cot_core.models.remote.draft import Draft
from cot_core.models.remote.ollama import Ollama, notice_a_cut

SECONDS_OF_SILENCE, SECONDS_FOR_A_SIGN_OF_LIFE = 15.0, 10.0


class ServerModel:
    chats = True
    budget = Budget(reasoning=1024, answer=512)
    sight = Sight()  # if its model cannot see, the server says so

    def __init__(self, name: str, base_url: str, api_key: str | None = None, concurrency: int = 4) -> None:
        self.name = name
        self.batch_rows = 2 * concurrency  # some answers wait for a call that they share, or in the line
        self._url = clean_url(base_url)
        self._key = (api_key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("The API key contains characters that are not allowed in a key. Copy it again.")
        self._silence = _Silence()
        self._client, http = connect(self._url, self._key, self._silence.end)
        self._ollama = Ollama(self._client, http)
        self._pool = ThreadPoolExecutor(concurrency, thread_name_prefix="server-model")
        self._queue = RequestQueue()
        # What the replies so far have shown.
        self._refused: set[str] = set()
        self._thinks: bool | None = None
        self._is_ollama = False
        self._replies, self._paused_until = 0, 0.0

    def fingerprint(self) -> str:
        return f"server {self._url} {self.name}"

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        self._queue.join(request, listen, cancelled)
        self._pool.submit(self._hold_slot)

    def _hold_slot(self) -> None:
        """Serve whoever is next. A stalled call cannot be interrupted: once cancelled, it is left to end by itself."""
        if ticket := self._queue.take():
            call = Thread(target=self._serve, args=(ticket,), daemon=True)
            call.start()
            started = time.monotonic()
            while call.is_alive() and self._queue.is_wanted(ticket) and main_thread().is_alive():
                call.join(0.2)
                self._queue.show_places()
                if since := self._silence.begin_a_check(started):
                    Thread(target=self._check_on_the_server, args=(since,), daemon=True).start()

    def _check_on_the_server(self, since: float) -> None:
        """A model that thinks or loads is silent too, but its server still answers other requests."""

        def waited() -> str:
            return f"The server at {self._url} has sent nothing for {time.monotonic() - since:.0f} s"

        self._queue.tell_everyone(Status(f"{waited()}. Still waiting"))
        try:
            self._client.with_options(timeout=SECONDS_FOR_A_SIGN_OF_LIFE).get("/models", cast_to=object)
        except Exception as error:  # any answer, even a refusal, is a sign of life
            if isinstance(error, openai.APITimeoutError) and self._silence.has_lasted(since):
                self._queue.tell_everyone(Broken(ModelError(f"{waited()}, and does not answer at all.")))

    def _serve(self, ticket: Ticket) -> None:
        tries, not_before, replies = 0, 0.0, self._replies
        result: Reply | Broken | None = None
        while not result and self._waited_until(not_before, ticket):
            options = self._options(ticket.request)
            try:
                result = self._ask(ticket, options)
            except Exception as error:
                if refused := errors.refused_parameters(error, options):
                    self._refused |= refused
                    continue
                wait = patience.stated_wait(error) if patience.may_pass(error) else None
                if wait and wait >= 1 and replies != self._replies:  # others got through, so the limit is being served
                    tries, replies = 0, self._replies
                if wait and wait > patience.LONGEST_WAIT:
                    result = self._outage(f"asks to wait {wait / 60:,.0f} minutes: {self._words_of(error)}.")
                elif tries == patience.RETRIES or not patience.may_pass(error):
                    result = self._explain(error)
                elif wait is None:
                    not_before = time.monotonic() + patience.pause_after(tries)
                else:
                    self._paused_until = max(self._paused_until, time.monotonic() + wait)
                tries += 1
        if result:
            self._replies += isinstance(result, Reply) and not result.error
            self._queue.tell(ticket, result)

    def _waited_until(self, moment: float, ticket: Ticket) -> bool:
        """And for as long as the server asked, which holds for all calls. False if the request is given up."""
        said = 0
        while self._queue.is_wanted(ticket) and main_thread().is_alive():
            if (left := max(moment, self._paused_until) - time.monotonic()) <= 0:
                return True
            if self._paused_until > time.monotonic() + 1 and said != round(left):
                said = round(left)
                self._queue.tell(ticket, Status(f"The server limits its requests. Continuing in {said} s"))
                self._silence.end()
            time.sleep(min(left, 0.2))
        return False

    def _options(self, request: Request) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        # A server's stop strings fire inside thinking too. They only save tokens: the draft applies them anyway.
        may_think = self._thinks or (self._thinks is None and not request.raw)
        options = {
            limit: request.max_tokens,
            "temperature": request.temperature or 0,
            "stop": [] if may_think else list(request.stop),
            "stream_options": {"include_usage": True},
            "logprobs": (1 if request.raw else True) if request.logprobs else [],
        }
        return {name: value for name, value in options.items() if name not in self._refused and value != []}

    def _ask(self, ticket: Ticket, options: dict[str, Any]) -> Reply | None:
        """None if the request is given up, or if this try has shown a better way to send it."""
        draft, started = Draft(ticket.request), time.perf_counter()
        with closing(self._stream(ticket.request, options)) as drafts:
            for draft in drafts:
                self._silence.end()
                self._is_ollama |= draft.from_ollama
                if not self._queue.is_wanted(ticket) or (draft.from_ollama and self._speaks_ollamas_own):
                    return None
                self._queue.tell(ticket, Partial(draft.text))
        if not (draft.reason or draft.refusal):
            raise errors.Interrupted("it is not a complete reply in OpenAI's streaming format")
        if draft.from_ollama:
            notice_a_cut(draft)
        if draft.failure:
            return self._failure(draft.failure, refused=draft.is_refused)
        self._learn_from(draft)
        if draft.finish == "stop" and not draft.has_words:
            if "stop" in options and self._thinks:
                return None
            if not ticket.request.may_be_empty:
                raise errors.NoText
        seconds = time.perf_counter() - started
        counts = draft.prompt_tokens, draft.output_tokens
        return Reply(draft.text, draft.finish, self.name, *counts, seconds, logprobs=tuple(draft.logprobs))

    def _stream(self, request: Request, options: dict[str, Any]) -> Generator[Draft, None, None]:
        if self._is_ollama and self._speaks_ollamas_own:
            return self._ollama.stream(self.name, request, options.get("stop", []))
        return stream_completion(self._client, self.name, request, options)

    @cached_property
    def _speaks_ollamas_own(self) -> bool:
        return self._ollama.is_usable()

    def _learn_from(self, draft: Draft) -> None:
        """A chat that ends without a word may have been stopped in thinking that the server hides."""
        whole_chat = not draft.request.raw and draft.reason == "stop"
        if draft.thinks or (whole_chat and not draft.has_words):
            self._thinks = True
        elif whole_chat and self._thinks is None:
            self._thinks = False

    def _explain(self, error: Exception) -> Reply | Broken:
        if errors.spent_its_budget(error):
            return Reply("", "length", self.name)
        if isinstance(error, errors.NoText):
            return self._failure(f"{self._url} answered with no text.", refused=True)
        if isinstance(error, errors.Interrupted):
            return self._failure(f"{self._url} broke off its reply: {error}")
        words, status = self._words_of(error), getattr(error, "status_code", None)
        if cause := errors.outage(error, words, has_key=bool(self._key)):
            return self._outage(cause)
        did = "does not let this request through (403)" if status == 403 else f"answered {status}"
        return Reply.failure(self.name, f"{self._url} {did}: {words}", refused=status in errors.ABOUT_THE_PROMPT)

    def _outage(self, cause: str) -> Broken:
        return Broken(ModelError(f"The server at {self._url} {cause}"))

    def _words_of(self, error: Exception) -> str:
        return self._quote(errors.words_of(error)).rstrip(".")

    def _failure(self, message: str, *, refused: bool = False) -> Reply:
        return Reply.failure(self.name, self._quote(message), refused=refused)

    def _quote(self, words: str) -> str:
        return well_formed(words.replace(self._key, "[key]") if self._key else words)[:400]


class _Silence:
    """How long a server has sent nothing. It is checked on once, however many calls wait for it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._heard = self._checked = 0.0

    def end(self) -> None:
        self._heard = time.monotonic()

    def has_lasted(self, since: float) -> bool:
        return self._heard <= since

    def begin_a_check(self, call_started: float) -> float | None:
        """When the silence began, if it is time for a check."""
        with self._lock:
            since, now = max(call_started, self._heard), time.monotonic()
            if now - max(since, self._checked) <= SECONDS_OF_SILENCE:
                return None
            self._checked = now
            return since
