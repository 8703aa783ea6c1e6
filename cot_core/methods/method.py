"""What a prompting method is, and what it has to work with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cot_core.chains.probing import rationale_in
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo import Demo
from cot_core.demos.pool import Pool
from cot_core.demos.published import published_demos
from cot_core.demos.rules import Rules
from cot_core.demos.written import usual_demos
from cot_core.methods.settings import MethodSettings
from cot_core.methods.views import View
from cot_core.models.catalog import ModelSpec
from cot_core.models.runner import Recipe
from cot_core.prompts.answering import is_unclear
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Exemplar, Prompt
from cot_core.prompts.prompter import GREEDY, Draw, Prompter
from cot_core.questions.question import ANSWER_TYPES, AnswerType, Question


@dataclass(frozen=True)
class Context:
    """`prompter` answers. `selections` are the user's Auto-CoT demonstrations; missing ones are built when needed.

    `draw` is for the calls that answer the question; demonstrations are always written greedily.
    `judge` marks an answer to the question at a position of the pool.
    `known` are the pool's questions with their gold answers, by position, for a method that `reads_answers`.
    `examples` are fixed demonstrations for such a method to choose among, by position.
    """

    prompter: Prompter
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
    known: Mapping[int, Question] = field(default_factory=dict)
    examples: Mapping[int, Demo] | None = None
    set_name: str = ""  # of the questions; a benchmark has written demonstrations of its own


@dataclass(frozen=True)
class Solution:
    """A method's work on one question.

    output: stands in for the replies where they are not one text.
    preparation: calls that served other questions too.
    judging: the model that judged it, and that call.
    """

    chain: Chain
    demos: tuple[Demo, ...] = ()
    view: View | None = None
    output: str | None = None
    preparation: tuple[Call, ...] = ()
    judging: tuple[ModelSpec, Call] | None = None


@dataclass(frozen=True)
class Method:
    """A module of this package that defines `METHOD` or `METHODS` is offered everywhere.

    `order` places it in lists. `uses_demos` is for those drawn from the set. It is `open_ended` if the
    number of its calls depends on what the model writes. `settings` are the fields of MethodSettings that it reads.
    One that `reads_answers` is given the gold answers of the pool's questions, but for those that are asked.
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
    settings: tuple[str, ...] = ()
    reads_answers: bool = False
    is_own: bool = False  # defined by the user, so a run of it must open without it
    uses_vectors: bool = False  # of the questions that are asked, though it takes nothing from the pool


def failure_of(calls: Iterable[Call]) -> Solution | None:
    """A prompt with a hole in it would be another experiment, so a failed preparation fails the answer."""
    return next((Solution(Chain((call,), None)) for call in calls if call.reply.error), None)


def failure_in_preparing(calls: Sequence[Call]) -> Solution | None:
    """Work that serves many questions goes on without what the model refuses, unless it refuses everything."""
    return failure_of([call for call in calls if not call.reply.refused] or calls)


def rewritten(earlier: Sequence[Call], last: Chain) -> Solution:
    """The `last` chain went on from a changed draft. It is what is shown, and the `earlier` calls are counted too."""
    closing = "".join(f"\n{call.prompt.answer_trigger} {call.reply.text.strip()}" for call in last.calls[1:])
    chain = Chain((*earlier, *last.calls), last.answer, last.calls[0].prompt.trigger)
    return Solution(chain, output=rationale_in(last.calls[0]) + closing)


def with_demos(
    question: Question, demos: Sequence[Demo], context: Context, *, lasting: bool = False
) -> Recipe[Solution]:
    """Answer behind demonstrations, in one call. They are `lasting` if other questions get the same."""
    if failed := failure_of(call for demo in demos if demo.error and demo.chain for call in demo.chain.calls):
        return Solution(failed.chain, tuple(demos))
    trigger = context.prompter.style.trigger
    prompt = Prompt(question.wording, tuple(demo.exemplar(trigger) for demo in demos), trigger)
    chain = yield from context.prompter.ask(prompt, question, lasting=lasting, draw=context.draw)
    if chain.calls[0].reply.refused and len(demos) > 1:
        # The cause may be one demonstration that this model did not write.
        refused = yield [is_refused(exemplar, context.prompter) for exemplar in prompt.exemplars]
        if any(refused) and not all(refused):
            others = [demo for demo, mark in zip(demos, refused, strict=True) if not mark]
            return (yield from with_demos(question, others, context, lasting=lasting))
    return Solution((yield from clarified(chain, question, context)), tuple(demos))


def clarified(chain: Chain, question: Question, context: Context) -> Recipe[Chain]:
    """Where the rules cannot tell which value a chat reply means, ask for the final answer, as Zero-Shot-CoT does.

    A model that continues plain text keeps the papers' number of calls, unless it named no label.
    """
    if not ((context.prompter.chats or question.labels) and is_unclear(chain.calls[0], question)):
        return chain
    asked = yield from context.prompter.conclude(question, replace(chain, trigger=chain.calls[0].prompt.trigger))
    return replace(asked, trigger=chain.trigger, clarified=len(asked.calls) > 1)


def is_refused(exemplar: Exemplar, prompter: Prompter) -> Recipe[bool]:
    """All the questions of a run share this call."""
    call = yield from prompter.write(Prompt(exemplar.question, (exemplar,)), prompter.budget.answer, ("\nQ:",))
    return call.reply.refused


def with_first_of(positions: Iterable[int], question: Question, context: Context) -> Recipe[Solution]:
    """Answer behind the first k other questions that get a whole Zero-Shot-CoT rationale."""
    demos = yield from context.pool.first_whole(positions, context.k, avoid=question)
    return (yield from with_demos(question, demos, context))


def _usual_written(question: Question, context: Context) -> tuple[Demo, ...]:
    published = published_demos(context.set_name)
    fits = published and published[0].question.answer_type == question.answer_type
    return published if fits else usual_demos(question.answer_type)


def with_written(
    question: Question,
    context: Context,
    style: Callable[[Demo], str],
    *,
    answer_first: bool = False,
    brief: bool = False,
) -> Recipe[Solution]:
    """Answer behind the written demonstrations, each as `style` gives it."""
    written = context.settings.written or _usual_written(question, context)
    demos = tuple(demo for demo in written if demo.question.identity != question.identity)
    prompter = context.prompter
    worded = (replace(demo, rationale=demo.rationale_after(prompter.style.trigger)) for demo in demos)
    exemplars = tuple(Exemplar(demo.question.wording, style(demo)) for demo in worded)
    # Left to itself, a tuned model reasons first whatever the examples do.
    prompt = Prompt(question.wording, exemplars, answer_trigger="The answer is" if answer_first else "")
    tokens = prompter.budget.answer if brief else prompter.budget.reasoning
    chain = yield from prompter.ask(prompt, question, tokens, lasting=True, draw=context.draw)
    return Solution((yield from clarified(chain, question, context)), demos)
