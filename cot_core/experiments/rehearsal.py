"""A stand-in model, for counting a run's calls before it is made."""

from threading import Event as Flag

from cot_core.errors import LabError
from cot_core.models.protocol import Listener, Reply, Request
from cot_core.models.stored import StoredModel

# Reads as an answer of every type, and passes every rule.
_STAND_IN = " The answer is (A) 1, yes."


class Rehearsal:
    """Gives the stored replies. Each missing one is made up, and so counts as a live call."""

    def __init__(self, model: StoredModel) -> None:
        self.name, self.chats, self.budget = model.name, model.chats, model.budget
        self._model: StoredModel | None = model

    def fingerprint(self) -> str:
        return "rehearsal"

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        try:
            stored = self._model.recall(request) if self._model else None
        except LabError:  # the run itself will say what is wrong with the model
            self._model = stored = None
        listen(stored or Reply(_STAND_IN, "stop", self.name))
