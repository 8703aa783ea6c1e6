"""Plan a search for the best prompt: split the questions, race the candidates, and test the winner once.

The plan depends only on the settings and on the runs so far, so a stopped search goes on as it would have.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

from cot_core.clustering.atlas import DEFAULT_SEED, check_seed
from cot_core.clustering.embedding import Encoder, encoder_for
from cot_core.demos.known import in_drawn_order
from cot_core.demos.rules import Rules
from cot_core.errors import InputError
from cot_core.methods.verifying import MOST_CALLS_PER_QUESTION
from cot_core.models.allowance import Allowance
from cot_core.models.catalog import ModelSpec
from cot_core.models.stored import StoredModel
from cot_core.optimize import race
from cot_core.optimize.candidates import (
    AUTO,
    PLAIN,
    calls_per_answer,
    calls_per_pool_question,
    candidates_for,
    is_verified,
)
from cot_core.questions.labels import asked_alike, with_instruction
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.execution import OpenModel
from cot_core.runs.marking import Marking
from cot_core.runs.results import Cost
from cot_core.runs.run import Run, SearchPart, new_id
from cot_core.runs.spec import RunSpec, Variant

DEFAULT_BUDGET, LEAST_BUDGET = 3000, 100
FEWEST_QUESTIONS = 16
_BUDGET_PER_TEST_QUESTION, _BUDGET_PER_GIVEN_TEST_QUESTION = 15, 7
_RACE_CALLS_PER_POOL_QUESTION = 5
_SHARES = (0.4, 0.4, 0.5, 1.0)  # of the calls that are left for the race, in each round
_FEWEST_IN_A_ROUND, _ENOUGH_TO_DROP = 6, 32
_RESERVE = 0.07  # of the budget: for the winner's larger pool, and for replies that are asked for again
_AUTO_TRIES = 3


@dataclass(frozen=True)
class SearchSettings:
    """What a search is run on.

    budget: the most model calls, those of the test included.
    test: the questions that score the winner. By default they are split off `questions`.
    own: further candidates.
    """

    questions: QuestionSet
    model: ModelSpec = field(default_factory=ModelSpec)
    budget: int = DEFAULT_BUDGET
    test: QuestionSet | None = None
    own: Sequence[Variant] = ()
    seed: int = DEFAULT_SEED
    marking: Marking = field(default_factory=Marking)
    encoder: Encoder = "auto"

    def __post_init__(self) -> None:
        check_seed(self.seed)
        object.__setattr__(self, "encoder", encoder_for(self.encoder, self.questions.questions))
        if self.test:
            test = with_instruction(self.test, self.questions.instruction)
            for name, alike in zip(("test", "questions"), asked_alike(test, self.questions), strict=True):
                object.__setattr__(self, name, alike)
        if self.budget < LEAST_BUDGET:
            raise InputError(f"A search needs a budget of at least {LEAST_BUDGET} calls.")
        if self.model.is_recording:
            raise InputError("A search needs a live model: a recording cannot answer new prompts.")
        if self.test and not self.tested:
            raise InputError(f"The test needs gold answers, and {self.test.name} has none.")
        if len(self.searched) < FEWEST_QUESTIONS // 2:
            count, needed = len(self.searched), FEWEST_QUESTIONS // 2
            has = f"{count} that are not in the test" if self.test else count + len(self.tested)
            raise InputError(
                f"A search needs at least {needed if self.test else FEWEST_QUESTIONS} different questions with a gold "
                f"answer, and {self.questions.name} has {has}. About 400 are needed to tell prompts apart reliably."
            )

    @cached_property
    def tested(self) -> list[Question]:
        if self.test:
            given = [question for question in self.test.questions if question.gold is not None]
            most = self.budget // _BUDGET_PER_GIVEN_TEST_QUESTION
            return given if len(given) <= most else self._drawn(self.test)[:most]
        drawn = self._drawn(self.questions)
        return drawn[::-1][: min(len(drawn) // 2, self.budget // _BUDGET_PER_TEST_QUESTION)]

    @cached_property
    def searched(self) -> list[Question]:
        """The pool comes first, and the validation questions follow."""
        hidden = {question.identity for question in (self.test.questions if self.test else self.tested)}
        return [question for question in self._drawn(self.questions) if question.identity not in hidden]

    @cached_property
    def candidates(self) -> list[Variant]:
        return candidates_for(self.questions, self.model, self.seed, self.own)

    @cached_property
    def pool_size(self) -> int:
        per_question = calls_per_pool_question(self.candidates) + _RACE_CALLS_PER_POOL_QUESTION
        return max(1, min(len(self.searched) // 2, self.calls_for_race(self.candidates[:2]) // per_question))

    def calls_for_race(self, variants: Sequence[Variant]) -> int:
        """The budget, less what the test would take if the dearest of them won."""
        dearest = max((calls_per_answer(variant) for variant in variants if variant.name != PLAIN), default=0)
        return int(self.budget * (1 - _RESERVE)) - self.calls_for_test(dearest)

    def calls_for_test(self, winners: int) -> int:
        """Zero-Shot-CoT takes two calls and Auto-CoT one. A reply that names no label takes another."""
        return len(self.tested) * (3 + winners + bool(self.questions.labels))

    def spec(
        self, part: str, asked: Sequence[Question], pool: Sequence[Question], variants: Sequence[Variant]
    ) -> RunSpec:
        name = self.questions.name
        questions, pooled = QuestionSet(f"{name} ({part})", tuple(asked)), QuestionSet(f"{name} (pool)", tuple(pool))
        return RunSpec(questions, pooled, variants, seed=self.seed, encoder=self.encoder, marking=self.marking)

    def _drawn(self, questions: QuestionSet) -> list[Question]:
        return [questions.questions[at] for at in in_drawn_order(questions.questions, self.seed)]


def search(
    settings: SearchSettings,
    open_model: Callable[[ModelSpec], StoredModel],
    carry_out: Callable[[Run, OpenModel], Run],
    earlier: Sequence[Run] = (),
) -> list[Run]:
    """Hand each run to `carry_out`, with models that keep to the budget.

    A run that is stopped, or mostly fails, ends the search.
    If the `earlier` runs are the unfinished start of this same search, it goes on with them.
    """
    runs = list(earlier) if _goes_on(settings, earlier) else []
    refusal = f"The budget of {settings.budget:,} calls is spent. Search again with a larger one."
    allowance = Allowance(settings.budget - _spent(runs), refusal)
    search_id = runs[0].search.id if runs and runs[0].search else new_id()

    def within_budget(model: ModelSpec) -> StoredModel:
        """Every round needs the demonstrations again. They must cost nothing then, even without a cache."""
        answered = (call for call in race.calls_in(runs, model) if not call.reply.error)
        known = {call.request.digest(): replace(call.reply, origin="cached") for call in answered}
        return open_model(model).with_recording(known).within(allowance)

    if runs and runs[-1].state != "finished":
        runs[-1] = carry_out(runs[-1], within_budget)
    while not runs or (_is_over(runs[-1]) and not _is_test(runs[-1])):
        spec = _next_round(settings, runs)
        stage = f"round {len(runs) + 1}" if spec else "test"
        name = f"Search: {stage} · {settings.questions.name} · {settings.model.title}"
        part = SearchPart(search_id, settings.budget, is_test=not spec)
        runs.append(carry_out(Run(spec or _test(settings, runs), name, search=part), within_budget))
    return runs


def _next_round(settings: SearchSettings, rounds: Sequence[Run]) -> RunSpec | None:
    """Each round asks new validation questions. None once the calls, the questions or the challengers run out."""
    pool = settings.searched[: settings.pool_size]
    unasked = settings.searched[len(pool) + _asked_in(rounds) :]
    if not rounds:
        return _first_round(settings, pool, unasked)
    variants = race.survivors(rounds)
    if len(rounds) == len(_SHARES) or len(variants) < 2:
        return None
    last = rounds[-1]
    per_question = sum(last.comparison.answering_cost(each.name).calls for each in variants) / len(last.spec.asked)
    affordable = _SHARES[len(rounds)] * (settings.calls_for_race(variants) - _spent(rounds)) / max(1, per_question)
    fair_share = max(_FEWEST_IN_A_ROUND, ceil(len(unasked) / (len(_SHARES) - len(rounds))))
    asked = unasked[: max(0, min(int(affordable), fair_share))]
    return settings.spec("validation", asked, pool, variants) if asked else None


def _first_round(settings: SearchSettings, pool: list[Question], unasked: list[Question]) -> RunSpec:
    variants = [_verifying(variant, len(pool)) for variant in settings.candidates]
    while True:
        calls = settings.calls_for_race(variants) - len(pool) * calls_per_pool_question(variants)
        affordable = calls // sum(map(calls_per_answer, variants))
        if affordable >= _FEWEST_IN_A_ROUND or len(variants) <= 2:
            break
        variants.pop()
    # Verifying seldom takes its worst case, so the later rounds get what it leaves.
    wanted = max(_ENOUGH_TO_DROP, min(int(affordable * _SHARES[0]), len(unasked) // len(_SHARES)))
    return settings.spec("validation", unasked[: max(1, min(wanted, affordable))], pool, variants)


def _test(settings: SearchSettings, rounds: Sequence[Run]) -> RunSpec:
    """Once the winner is chosen, the validation questions join its pool. Their plain chains are written already."""
    best, usual = race.winner(rounds), {variant.name: variant for variant in settings.candidates}
    pool = settings.searched[: settings.pool_size + _asked_in(rounds)]
    spare = settings.budget - _spent(rounds) - settings.calls_for_test(calls_per_answer(best))
    if best.method == "pool-few-shot" and spare >= 2 * _AUTO_TRIES * usual[AUTO].demonstrations.k:
        pool = settings.searched  # its examples cost no calls, but Auto-CoT's do
        rules = Rules.suited_to(settings.questions.answer_type, chats=bool(settings.model.base_url))
        demos = replace(usual[AUTO].demonstrations, rules=replace(rules, max_tries=_AUTO_TRIES))
        usual[AUTO] = replace(usual[AUTO], demonstrations=demos)
    elif is_verified(best):
        plain = next(each.score for each in race.standings(rounds) if each.variant.name == PLAIN)
        per_question = max(0.25, 1 - (plain.value or 0)) * (MOST_CALLS_PER_QUESTION - 2)
        best = _verifying(best, min(len(pool), settings.pool_size + max(0, int(spare / per_question / 2))))
    variants = {variant.name: variant for variant in (best, usual[PLAIN], usual[AUTO])}
    return settings.spec("test", settings.tested, pool, list(variants.values()))


def _verifying(variant: Variant, count: int) -> Variant:
    return (
        replace(variant, settings=replace(variant.settings, pool_questions=count)) if is_verified(variant) else variant
    )


def _goes_on(settings: SearchSettings, earlier: Sequence[Run]) -> bool:
    if not (earlier and earlier[0].search) or (_is_test(earlier[-1]) and earlier[-1].state == "finished"):
        return False
    is_same_test = not _is_test(earlier[-1]) or list(earlier[-1].spec.questions.questions) == settings.tested
    return is_same_test and (earlier[0].search.budget, earlier[0].spec) == (settings.budget, _next_round(settings, ()))


def _is_over(run: Run) -> bool:
    answered, failed, _ = run.counts
    return run.state != "unfinished" and answered > failed


def _is_test(run: Run) -> bool:
    return bool(run.search and run.search.is_test)


def _asked_in(rounds: Sequence[Run]) -> int:
    return sum(len(run.spec.asked) for run in rounds)


def _spent(runs: Sequence[Run]) -> int:
    """Whether they were cached or not, so that the plan is the same either way."""
    return Cost.of(race.calls_in(runs)).calls
