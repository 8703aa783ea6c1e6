"""Find the best prompt for a set of questions, save it, and answer with it. `cot_core` exports these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cot_core.api.runs import carry_on, finish, opener, spec_and_opener
from cot_core.arguments import check_arguments
from cot_core.clustering.atlas import DEFAULT_SEED
from cot_core.clustering.clusterer import Clusterer
from cot_core.errors import InputError
from cot_core.models.catalog import ModelSpec
from cot_core.models.hub import Report
from cot_core.models.stored import StoredModel
from cot_core.optimize.result import SearchResult
from cot_core.optimize.saved_prompt import SavedPrompt, prompt_of
from cot_core.optimize.search import DEFAULT_BUDGET, SearchSettings, search
from cot_core.questions.given import Questions, as_set
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.execution import OpenModel
from cot_core.runs.marking import Marking
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import Variant
from cot_core.runs.statistics import Rate
from cot_core.runs.template import best_variant
from cot_core.store.prompt_file import open_prompt, prompt_bytes
from cot_core.store.runs import SEARCH, RunStore
from cot_core.writing import write_whole


@dataclass(frozen=True, eq=False)
class LoadedPrompt:
    """A saved prompt that can be called with a question."""

    saved: SavedPrompt
    open_model: Callable[[ModelSpec], StoredModel]

    @property
    def score(self) -> Rate:
        """In the run that it was saved from."""
        return self.saved.score

    def __call__(self, question: str | Question) -> Answer:
        """The result has the `answer`, the model's `output` and the `prompt` that was sent."""
        if isinstance(question, str):
            question = self.saved.typed(question)
        elif not isinstance(question, Question):
            raise InputError("Give the question as a text or as a Question.")
        return self.run(QuestionSet("One question", (question,))).results[0][2]

    def run(self, questions: Questions, report: Report = lambda _: None) -> Run:
        """Answer a whole set, in shared batches. The run is not stored."""
        return finish(self.saved.answering(as_set(questions), self.open_model), report, strict=True)


@check_arguments
def find_best_prompt(
    questions: Questions,
    model: ModelSpec | StoredModel | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
    test: Questions = None,
    candidates: Sequence[Variant] = (),
    seed: int = DEFAULT_SEED,
    marking: Marking | None = None,
    keys: Mapping[str, str] | None = None,
    cache: bool = True,
    report: Report = lambda _: None,
) -> SearchResult:
    """Race the usual prompts and your own `candidates`, and score the winner on questions that the race never saw.

    It makes at most `budget` model calls. Its runs are stored, and the same call continues after an interruption.
    """
    questions, test = as_set(questions), None if test is None else as_set(test)
    named, open_model = spec_and_opener(model, keys, cache, questions, test)
    settings = SearchSettings(questions, named, budget, test, candidates, seed, marking or Marking())
    return searched(settings, open_model, report)


def searched(
    settings: SearchSettings,
    open_model: Callable[[ModelSpec], StoredModel],
    report: Report,
    clusterer: Clusterer | None = None,
    own_server: str = "",
) -> SearchResult:
    store, clusterer = RunStore(), clusterer or Clusterer(settings.encoder, report=report)

    def carry_out(run: Run, within_budget: OpenModel) -> Run:
        store.add_or_update(run := replace(run, own_server=own_server))
        stage = run.name.removeprefix("Search: ").partition(" · ")[0].capitalize()
        return carry_on(run, within_budget, lambda message: report(f"{stage}. {message}"), clusterer)

    earlier = [store.open(run.id) for run in next(iter(store.studies(SEARCH)), ())]
    return SearchResult(tuple(search(settings, open_model, carry_out, earlier)))


@check_arguments
def save_prompt(source: Run | SearchResult, path: str | Path, variant: str | None = None) -> None:
    """Save a search's winner, or a run's variant: by default the one that got the largest share right."""
    if isinstance(source, SearchResult):
        if not (source.test and source.winner):
            raise InputError(source.verdict)
        variant = variant or source.winner.name
        source = source.test
    write_whole(Path(path), prompt_bytes(prompt_of(source, variant or best_variant(source))))


@check_arguments
def load_prompt(
    path: str | Path, *, model: ModelSpec | None = None, keys: Mapping[str, str] | None = None, cache: bool = True
) -> LoadedPrompt:
    """`model` answers in place of the saved one. `keys` are the servers' API keys, by address."""
    saved = open_prompt(Path(path))
    return LoadedPrompt(saved.answered_by(model) if model else saved, opener(keys, cache))
