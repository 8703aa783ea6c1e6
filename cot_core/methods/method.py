"""What a prompting method is, and what it has to work with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from cot_core.demos.auto_cot import Selection
from cot_core.demos.chains import GREEDY, Call, Chain, Draw, ask, reasoning_prompt
from cot_core.demos.demo import Demo
from cot_core.demos.pool import Pool
from cot_core.demos.rules import Rules
from cot_core.demos.written import usual_demos
from cot_core.methods.settings import MethodSettings
from cot_core.methods.views import View
from cot_core.models.runner import Recipe
from cot_core.questions.question import ANSWER_TYPES, AnswerType, Question


@dataclass(frozen=True)
class Context:
    """`selections` are the user's Auto-CoT demonstrations; None has them built when they are needed.

    `draw` is for the calls that answer the question; demonstrations are always written greedily.
    `judge` marks an answer to the question at a position. It is the only way to gold, and only PromptPG trains on it.
    """

    pool: Pool
    k: int
    seed: int
    rules: Rules
    selections: Sequence[Selection] | None = None
    settings: MethodSettings = field(default_factory=MethodSettings)
    asked: Sequence[Question] = ()
    arrival: Mapping[Question, int] = field(default_factory=dict)  # each one's place in `asked`
    judge: Callable[[int, str | None], bool | None] = lambda position, answer: None
    draw: Draw = GREEDY


@dataclass(frozen=True)
class Solution:
    """`output` stands in for the replies where they are not one text. `preparation` served other questions too."""

    chain: Chain
    demos: tuple[Demo, ...] = ()
    view: View | None = None
    output: str | None = None
    preparation: tuple[Call, ...] = ()


@dataclass(frozen=True)
class Method:
    """A module of this package that defines `METHOD` or `METHODS` is offered everywhere.

    `order` places it in lists. `uses_demos` is for those drawn from the set. It is `open_ended` if the
    number of its calls depends on what the model writes.
    """

    name: str
    title: str
    summary: str
    order: int
    solve: Callable[[Question, Context], Recipe[Solution]]
    uses_demos: bool = False
    answer_types: tuple[AnswerType, ...] = ANSWER_TYPES
    open_ended: bool = False
    votes: bool = False


def failure_of(calls: Iterable[Call]) -> Solution | None:
    """A prompt with a hole in it would be another experiment, so a failed preparation fails the answer."""
    return next((Solution(Chain((call,), None)) for call in calls if call.reply.error), None)


def with_demos(
    question: Question, demos: Sequence[Demo], context: Context, *, lasting: bool = False
) -> Recipe[Solution]:
    """Answer behind demonstrations, in one call. They are `lasting` if other questions get the same."""
    if failed := failure_of(call for demo in demos if demo.error and demo.chain for call in demo.chain.calls):
        return Solution(failed.chain, tuple(demos))
    prompt = reasoning_prompt(question, [demo.text for demo in demos])
    chain = yield from ask(prompt, question, context.pool.budget.reasoning, lasting=lasting, draw=context.draw)
    return Solution(chain, tuple(demos))


def with_first_of(positions: Iterable[int], question: Question, context: Context) -> Recipe[Solution]:
    """Answer behind the first k other questions, each with its Zero-Shot-CoT rationale."""
    chosen = islice(context.pool.distinct(positions, avoid=question), context.k)
    demos = yield [context.pool.demo(position) for position in chosen]
    return (yield from with_demos(question, demos, context))


def with_written(
    question: Question,
    context: Context,
    style: Callable[[Demo], str],
    *,
    answer_first: bool = False,
    brief: bool = False,
) -> Recipe[Solution]:
    """Answer behind the written demonstrations, each as `style` gives it."""
    written = context.settings.written or usual_demos(question.answer_type)
    demos = tuple(demo for demo in written if demo.question.identity != question.identity)
    examples = [f"Q: {demo.question.wording}\nA: {style(demo)}" for demo in demos]
    # Left to itself, a tuned model reasons first whatever the examples do.
    prompt = "\n\n".join([*examples, f"Q: {question.wording}\nA:{' The answer is' if answer_first else ''}"])
    tokens = context.pool.budget.answer if brief else context.pool.budget.reasoning
    chain = yield from ask(prompt, question, tokens, after_trigger=answer_first, lasting=True, draw=context.draw)
    return Solution(chain, demos)
