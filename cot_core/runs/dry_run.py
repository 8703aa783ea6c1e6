"""A stand-in model, for counting a run's calls before it is made."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from threading import Event as Flag

from cot_core.clustering.clusterer import Clusterer
from cot_core.errors import LabError
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Listener, Origin, Reply, Request, Sight
from cot_core.models.stored import StoredModel
from cot_core.questions.question import Question
from cot_core.runs.execution import OpenModel, execute
from cot_core.runs.run import Run

MOST_COUNTED = 20_000  # calls of one run
_WRONG_ONE_IN = 4


class DryRun:
    """Gives the stored replies. Each missing one is made up, and so counts as a live call.

    A study's calls depend on which answers are right, so it gets most of the questions that it `knows` right.
    """

    def __init__(self, model: StoredModel, knows: Iterable[Question] = ()) -> None:
        self.name, self.chats, self.budget = model.name, model.chats, model.budget
        self._model: StoredModel | None = model
        self._original = model
        self._made_up: set[Request] = set()
        self._gold = {question.wording: question.gold for at, question in enumerate(knows) if at % _WRONG_ONE_IN}

    @property
    def sight(self) -> Sight | None:
        return self._original.sight

    def fingerprint(self) -> str:
        return "rehearsal"

    def submit(self, request: Request, listen: Listener, cancelled: Flag) -> None:
        try:
            stored = self._model.recall(request) if self._model else None
        except LabError:  # the run itself will say what is wrong with the model
            self._model = stored = None
        origin: Origin = "cached" if request in self._made_up else "live"  # an earlier run of a study paid for it
        self._made_up.add(request)
        listen(stored or Reply(made_up(request, self._gold.get(request.question)), "stop", self.name, origin=origin))


def made_up(request: Request, gold: str | None = None) -> str:
    """Reads as an answer of every type, and passes every rule. The name keeps the calls that follow apart."""
    name = request.digest()[:12].translate(str.maketrans("0123456789", "ghijklmnop"))
    return f" X{name}. From X{name}, the answer is {gold or '(A) 1, yes'}."


def count_calls(
    run: Run,
    open_model: Callable[[ModelSpec], StoredModel],
    clusterer: Clusterer | None = None,
    stop: Flag | None = None,
) -> tuple[int, int]:
    """How many calls the run still needs, and how many of them are not stored yet.

    Exact unless a method is open-ended, Auto-CoT still has to try its candidates, or the run is very large.
    """
    calls = rehearsed(run, lambda model: DryRun(open_model(model)), clusterer, stop).calls
    return calls.total(), calls["live"]


def rehearsed(run: Run, open_model: OpenModel, clusterer: Clusterer | None, stop: Flag | None) -> Run:
    """A very large run is left unfinished, and its `calls` are scaled up from those that were counted."""
    with closing(execute(run, open_model, clusterer, stop)) as reports:
        for progress in reports:
            if progress.run.calls.total() > MOST_COUNTED and progress.done:
                break
            if progress.run.calls.total() > 10 * MOST_COUNTED:  # and not one answer yet
                return progress.run
    if progress.run.calls.total() <= MOST_COUNTED:
        return progress.run
    scale = progress.to_do / progress.done
    return replace(progress.run, calls=Counter({origin: round(n * scale) for origin, n in progress.run.calls.items()}))
