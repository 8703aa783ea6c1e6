"""PromptPG (Lu et al., 2022): a policy learns by REINFORCE which two of twenty examples to show.

It needs gold answers for its reward. No question is answered by a policy that trained on it, or
that has it among its candidates: such a question gets a second policy, trained on other questions.
"""

from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

import numpy as np

from cot_core.demos.demo import Demo
from cot_core.demos.known import answer_example
from cot_core.errors import InputError
from cot_core.loading import heavy_imports
from cot_core.methods.few_shot import with_answers
from cot_core.methods.method import Context, Method, Solution, failure_in_preparing, with_demos
from cot_core.methods.views import Training
from cot_core.models.runner import Once, Recipe
from cot_core.prompts.chain import Call
from cot_core.prompts.prompter import GREEDY
from cot_core.questions.question import Question

_CANDIDATES, _SHOWN, _WIDTH, _BATCH, _LEARNING_RATE = 20, 2, 128, 20, 1e-3
_FEWEST_GRADED = 8


@dataclass(frozen=True, eq=False)
class _Policy:
    layer: Any  # [encoder width, _WIDTH], over the frozen sentence encoder
    candidates: list[Demo]

    def log_chances(self, questions: list[Question], context: Context) -> Any:
        def project(some: list[Question]) -> Any:
            return self.layer.new_tensor(np.stack([context.pool.vector(question) for question in some])) @ self.layer

        return (project(questions) @ project([demo.question for demo in self.candidates]).T).log_softmax(1)


def solve(question: Question, context: Context) -> Recipe[Solution]:
    first, second = yield Once(("folds", context.pool), partial(_folds, context))
    fold = second if any(context.pool.questions[at].identity == question.identity for at in first) else first
    policy, training, calls = yield Once((fold, context.pool), partial(_train, fold, replace(context, draw=GREEDY)))
    if failed := failure_in_preparing(calls):
        return failed
    if not policy.candidates:
        return (yield from with_demos(question, [], context))
    chances = policy.log_chances([question], context)[0].detach().exp()
    best = chances.argsort(descending=True, stable=True)[:_SHOWN].tolist()
    # The best example goes last, next to the question.
    solution = yield from _answer(question, [policy.candidates[at] for at in reversed(best)], context)
    return replace(solution, view=replace(training, chances=tuple(chances[best].tolist())), preparation=calls)


def _answer(question: Question, demos: list[Demo], context: Context) -> Recipe[Solution]:
    return with_answers(question, tuple(demos), context) if question.labels else with_demos(question, demos, context)


def _candidate(position: int, context: Context) -> Recipe[Demo]:
    """A label needs no steps, so the example has its gold answer, as in the paper."""
    question = context.pool.questions[position]
    if gold := next((label for label in question.labels if context.judge(position, label)), None):
        return answer_example(position, replace(question, gold=gold))
    return (yield from context.pool.demo(position))


def _rate(questions: int, epochs: int) -> float:
    """The paper's rate takes about its 160 updates to move the policy, so a shorter training takes larger steps.

    On a few questions those would only overfit, so it grows no faster than the batches in an epoch.
    """
    return _LEARNING_RATE * max(1, min(questions / _BATCH, 40 / epochs))


def _folds(context: Context) -> Recipe[list[tuple[int, ...]]]:
    """Two sets with nothing in common, from the end of the order in which a run draws its questions."""
    yield []
    random, pool = Random(context.seed), context.pool
    order = sorted(range(len(pool.questions)), key=lambda _: -random.random())
    graded = list(pool.distinct(at for at in order if context.judge(at, None) is not None))
    if len(graded) < _FEWEST_GRADED:
        raise InputError(f"PromptPG trains on gold answers, and needs at least {_FEWEST_GRADED} questions with one.")
    size = min(_CANDIDATES + context.settings.policy_questions, len(graded) // 2)
    return [tuple(graded[:size]), tuple(graded[size : 2 * size])]


def _train(fold: tuple[int, ...], context: Context) -> Recipe[tuple[_Policy, Training, tuple[Call, ...]]]:
    with heavy_imports():
        import torch

    pool, random = context.pool, np.random.default_rng(context.seed)
    count = min(_CANDIDATES, max(len(fold) - context.settings.policy_questions, len(fold) // 2))
    written: list[Demo] = yield [_candidate(position, context) for position in fold[:count]]
    candidates, width = [demo for demo in written if demo.is_whole], len(pool.vector(written[0].question))
    policy = _Policy(torch.tensor(random.uniform(-1, 1, (width, _WIDTH)) / width**0.5, requires_grad=True), candidates)
    optimizer = torch.optim.Adam([policy.layer], _rate(len(fold) - count, context.settings.policy_epochs))
    calls, curve = [call for demo in written if demo.chain for call in demo.chain.calls], []
    for _ in range(context.settings.policy_epochs if candidates else 0):
        order, rewards = random.permutation(fold[count:]).tolist(), list[float]()
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            log_chances = policy.log_chances([pool.questions[at] for at in batch], context)
            # Gumbel noise draws two without replacement.
            picks = np.argsort(log_chances.detach().numpy() + random.gumbel(size=log_chances.shape))[:, -_SHOWN:]
            tried: list[Solution] = yield [
                _answer(pool.questions[at], [candidates[pick] for pick in picked], context)
                for at, picked in zip(batch, picks, strict=True)
            ]
            calls += [call for solution in tried for call in solution.chain.calls]
            rewards += [_reward(at, solution, context) for at, solution in zip(batch, tried, strict=True)]
            optimizer.zero_grad()
            (-torch.tensor(rewards[start:]) * log_chances.gather(1, torch.from_numpy(picks)).sum(1)).sum().backward()
            optimizer.step()
        curve.append(rewards.count(1) / max(1, len(rewards) - rewards.count(0)))
    return policy, Training(tuple(curve), len(fold) - count, len(candidates), ()), tuple(calls)


def _reward(position: int, tried: Solution, context: Context) -> float:
    """A failed call says nothing about the examples."""
    return 0.0 if tried.chain.error else 1.0 if context.judge(position, tried.chain.answer) else -1.0


METHOD = Method(
    "prompt-pg",
    "PromptPG",
    "A policy, trained on other questions' gold answers, picks two examples.",
    150,
    solve,
    uses_demos=True,
    open_ended=True,
    settings=("policy_questions", "policy_epochs"),
)
