"""Find a chain that reaches the known answer, for as many of the pool's questions as possible.

A right chain helps the questions that are like its own, so right chains spread from round to round.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from cot_core.chains.steps import check
from cot_core.demos.demo import Demo
from cot_core.methods.method import Context, failure_in_preparing
from cot_core.methods.views import Verification
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call
from cot_core.prompts.prompt import Prompt
from cot_core.prompts.prompter import Draw, Prompter
from cot_core.questions.question import Question

_NEIGHBOURS = 2  # whatever the variant's k, so that variants share their verification
_CALLS_FOR_SAMPLES = 4
MOST_CALLS_PER_QUESTION = 2 + 1 + _CALLS_FOR_SAMPLES + 1
_STATED_ANSWER = re.compile(r"\s*The answer is[^\n]*\s*\Z")


def verify(context: Context) -> Recipe[tuple[Verification, tuple[Call, ...]]]:
    """With all the calls that it made. It ends early if one fails, since going on would make it depend on luck."""
    pool, verified, calls = context.pool, dict[int, Demo](), list[Call]()
    waiting, rounds = list(islice(context.known, context.settings.pool_questions)), []
    behind_neighbours = partial(_behind_neighbours, verified=verified)
    for attempt in (_zero_shot, behind_neighbours, _sampled, behind_neighbours):
        tries: list[list[Demo]] = yield [attempt(position, context) for position in waiting]
        calls += [call for demos in tries for demo in demos if demo.chain for call in demo.chain.calls]
        found = {at: demo for at, own in zip(waiting, tries, strict=True) for demo in own if _holds(demo, at, context)}
        verified |= found
        rounds.append(tuple(found.values()))
        waiting = [position for position in waiting if position not in found]
        if not isinstance(pool.author, Prompter) or pool.is_recorded or failure_in_preparing(calls):
            break
    return Verification(tuple(rounds), tuple(waiting)), tuple(calls)


def nearest(question: Question, demos: Mapping[int, Demo], count: int, context: Context) -> list[Demo]:
    """The most similar of the demonstrations, with the nearest last, next to the question."""
    similar = (position for position in context.pool.by_similarity(question) if position in demos)
    return [demos[position] for position in islice(context.pool.distinct(similar, question), count)][::-1]


def _holds(demo: Demo, position: int, context: Context) -> bool:
    """It has steps, it reaches the gold answer, and none of its calculations is wrong."""
    has_steps = demo.is_whole and bool(demo.rationale.removeprefix(demo.trigger).strip())
    return has_steps and bool(context.judge(position, demo.answer)) and check(demo.rationale).first_wrong is None


def _zero_shot(position: int, context: Context) -> Recipe[list[Demo]]:
    if position not in context.pool.distinct([position]):  # a recording, or the gold rationales, lack it
        return []
    return [(yield from context.pool.demo(position))]


def _behind_neighbours(position: int, context: Context, verified: Mapping[int, Demo]) -> Recipe[list[Demo]]:
    author, question = _author(context), context.pool.questions[position]
    if not (neighbours := nearest(question, verified, _NEIGHBOURS, context)):
        return []
    trigger = author.style.trigger
    exemplars = tuple(demo.exemplar(trigger) for demo in neighbours)
    chain = yield from author.ask(Prompt(question.wording, exemplars, trigger), question)
    return [_without_stated_answer(Demo.from_chain(question, position, chain))]


def _sampled(position: int, context: Context) -> Recipe[list[Demo]]:
    author, question, tries, calls = _author(context), context.pool.questions[position], list[Demo](), 0
    while calls < _CALLS_FOR_SAMPLES and not (tries and (tries[-1].error or _holds(tries[-1], position, context))):
        draw = Draw(context.settings.temperature, f"{context.seed} {len(tries)}")
        chain = yield from author.ask(author.zero_shot_prompt(question), question, draw=draw)
        if chain.answer is None and calls + 1 < _CALLS_FOR_SAMPLES:
            chain = yield from author.conclude(question, chain)
        calls += len(chain.calls)
        tries.append(_without_stated_answer(Demo.from_chain(question, position, chain)))
    return tries


def _without_stated_answer(demo: Demo) -> Demo:
    """A demonstration gets that sentence when it is shown."""
    return replace(demo, rationale=_STATED_ANSWER.sub("", demo.rationale))


def _author(context: Context) -> Prompter:
    assert isinstance(context.pool.author, Prompter)
    return context.pool.author
