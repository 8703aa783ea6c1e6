"""Few-Shot: examples with their answers, and no steps. They are written ones, or the pool's most similar."""

from cot_core.demos.demo import Demo
from cot_core.demos.known import answer_example
from cot_core.methods.method import Context, Method, Solution, clarified, is_refused, with_written
from cot_core.methods.verifying import nearest
from cot_core.models.runner import Once, Recipe
from cot_core.prompts.prompt import Exemplar, Prompt
from cot_core.questions.question import Question

_MOST_TRIES = 4


def solve(question: Question, context: Context) -> Recipe[Solution]:
    return with_written(question, context, _answer_alone, answer_first=True, brief=True)


def solve_from_pool(question: Question, context: Context) -> Recipe[Solution]:
    examples = context.examples or (yield Once(("examples", context.pool), lambda: _examples(context)))
    for _ in range(_MOST_TRIES):
        solution = yield from with_answers(question, tuple(nearest(question, examples, context.k, context)), context)
        if not (call := solution.chain.calls[0]).reply.refused:
            break
        # The cause may be an example, and then the next nearest takes its place.
        marks = yield [is_refused(exemplar, context.prompter) for exemplar in call.prompt.exemplars]
        if not (refused := {demo.position for demo, mark in zip(solution.demos, marks, strict=True) if mark}):
            break
        examples = {position: demo for position, demo in examples.items() if position not in refused}
    return solution


def with_answers(question: Question, demos: tuple[Demo, ...], context: Context) -> Recipe[Solution]:
    """Answer at once, behind examples that show no steps."""
    exemplars = tuple(Exemplar(demo.question.wording, _answer_alone(demo)) for demo in demos)
    prompt = Prompt(question.wording, exemplars, answer_trigger="The answer is")
    chain = yield from context.prompter.ask(prompt, question, draw=context.draw)
    return Solution((yield from clarified(chain, question, context)), demos)


def _examples(context: Context) -> Recipe[dict[int, Demo]]:
    yield []
    return {position: answer_example(position, question) for position, question in context.known.items()}


def _answer_alone(demo: Demo) -> str:
    return f"The answer is {demo.answer}."


METHODS = (
    Method("few-shot", "Few-Shot", "Written examples with their answers, and no steps.", 60, solve),
    Method(
        "pool-few-shot",
        "Few-Shot from the pool",
        "The most similar questions serve as examples, with the pool's answers and no steps.",
        62,
        solve_from_pool,
        uses_demos=True,
        reads_answers=True,
    ),
)
