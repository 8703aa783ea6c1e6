"""A model that looks in a recording and in the cache before it computes anything."""

from collections import ChainMap
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from threading import Event as Flag

from cot_core.answers.turns import without_thinking
from cot_core.models.allowance import Allowance, spend
from cot_core.models.cache import ReplyCache
from cot_core.models.protocol import Budget, Event, Listener, Model, Refused, Reply, Request, Sight, sight_of
from cot_core.models.recorded import RecordedModel

EARLIER_ENGINE = "an earlier engine"  # of cached replies that do not name theirs


class StoredModel:
    def __init__(
        self,
        model: Model,
        cache: ReplyCache | None,
        budget: Budget | None = None,
        opened_as: tuple[str, str, int | None] | None = None,
    ) -> None:
        self.opened_as = opened_as or (model.name, "", None)  # its name, address and most tokens
        self.name = model.name
        self.chats = model.chats
        self.budget = budget or model.budget
        self.is_recording = isinstance(model, RecordedModel)
        self.is_local: bool = getattr(model, "is_local", False)
        self._model = model
        self._cache = cache
        self._recorded: Mapping[str, Reply] = {}
        self._allowances: tuple[Allowance, ...] = ()
        self._fingerprint: str | None = None

    @property
    def batch_rows(self) -> int:
        return getattr(self._model, "batch_rows", 0)

    @property
    def sight(self) -> Sight | None:
        return sight_of(self._model)

    def with_recording(self, recorded: Mapping[str, Reply]) -> "StoredModel":
        """`recorded` maps request digests to replies that this same model once gave."""
        changed = copy(self)
        changed._recorded = ChainMap(recorded, self._recorded)  # type: ignore[arg-type]
        return changed

    def within(self, *allowances: Allowance) -> "StoredModel":
        """Stored replies stay free."""
        changed = copy(self)
        changed._allowances = (*self._allowances, *allowances)
        return changed

    def fingerprint(self) -> str:
        self._fingerprint = self._fingerprint or self._model.fingerprint()
        return self._fingerprint

    def recall(self, request: Request) -> Reply | None:
        if isinstance(self._model, RecordedModel):
            return self._model.find(request)
        reply = self._recorded.get(request.digest())
        if reply is None and self._cache:
            reply = self._cache.get(self.fingerprint(), request)
            if reply and self.chats and _is_a_servers_silence(request, reply):
                return None
            if reply and self.is_local and not reply.engine:
                reply = replace(reply, engine=EARLIER_ENGINE)
        return reply

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def keep(event: Event) -> None:
            if self._cache and isinstance(event, Reply):
                self._cache.put(self.fingerprint(), request, event)
            listen(event)

        if reply := self.recall(request):
            listen(reply)
        elif not self.is_recording and (refusal := spend(self._allowances)):
            listen(Refused(refusal))
        else:
            self._model.submit(request, keep, cancelled)


def _is_a_servers_silence(request: Request, reply: Reply) -> bool:
    """That is a failed call, but caches from before it counted as one hold such replies."""
    return reply.finish == "stop" and not (request.may_be_empty or without_thinking(reply.text).strip())
