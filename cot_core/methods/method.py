"""What a prompting method is, and what it has to work with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from cot_core.demos.auto_cot import Selection
from cot_core.demos.chains import Chain, ask, reasoning_prompt
from cot_core.demos.demo import Demo
from cot_core.demos.pool import Pool
from cot_core.demos.rules import Rules
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


@dataclass(frozen=True)
class Context:
    """`selections` are the user's Auto-CoT demonstrations; None has them built when they are needed."""

    pool: Pool
    k: int
    seed: int
    rules: Rules
    selections: Sequence[Selection] | None = None


@dataclass(frozen=True)
class Solution:
    chain: Chain
    demos: tuple[Demo, ...] = ()


@dataclass(frozen=True)
class Method:
    """A module of this package that defines `METHOD` is offered everywhere. `order` places it in lists."""

    name: str
    title: str
    summary: str
    order: int
    solve: Callable[[Question, Context], Recipe[Solution]]
    uses_demos: bool = False


def with_demos(
    question: Question, demos: Sequence[Demo], context: Context, *, lasting: bool = False
) -> Recipe[Solution]:
    """Answer behind demonstrations, in one call. They are `lasting` if other questions get the same."""
    broken = next((demo.chain for demo in demos if demo.error), None)
    if broken:  # a prompt with a hole in it would be another experiment
        return Solution(Chain(broken.calls[-1:], None), tuple(demos))
    prompt = reasoning_prompt(question, [demo.text for demo in demos])
    return Solution((yield from ask(prompt, question, context.pool.budget.reasoning, lasting=lasting)), tuple(demos))


def with_first_of(positions: Iterable[int], question: Question, context: Context) -> Recipe[Solution]:
    """Answer behind the first k other questions, each with its Zero-Shot-CoT rationale."""
    chosen = islice(context.pool.distinct(positions, avoid=question), context.k)
    demos = yield [context.pool.demo(position) for position in chosen]
    return (yield from with_demos(question, demos, context))
