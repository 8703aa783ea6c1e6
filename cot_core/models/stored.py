"""A model that looks in a recording and in the cache before it computes anything."""

from collections.abc import Mapping
from threading import Event as Flag

from cot_core.models.cache import ReplyCache
from cot_core.models.protocol import Budget, Event, Listener, Model, Reply, Request


class StoredModel:
    """`recorded` maps request digests to replies that this same model once gave."""

    def __init__(
        self,
        model: Model,
        cache: ReplyCache | None,
        recorded: Mapping[str, Reply] | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.name = model.name
        self.chats = model.chats
        self.budget = budget or model.budget
        self._model = model
        self._cache = cache
        self._recorded = recorded or {}
        self._fingerprint: str | None = None

    def with_recording(self, recorded: Mapping[str, Reply]) -> "StoredModel":
        return StoredModel(self._model, self._cache, recorded, self.budget)

    def fingerprint(self) -> str:
        self._fingerprint = self._fingerprint or self._model.fingerprint()
        return self._fingerprint

    def recall(self, request: Request) -> Reply | None:
        reply = self._recorded.get(request.digest())
        if reply is None and self._cache:
            reply = self._cache.get(self.fingerprint(), request)
        return reply

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        def keep(event: Event) -> None:
            if self._cache and isinstance(event, Reply):
                self._cache.put(self.fingerprint(), request, event)
            listen(event)

        if reply := self.recall(request):
            listen(reply)
        else:
            self._model.submit(request, keep, cancelled)
