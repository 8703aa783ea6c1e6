"""Zero-Shot: the question, and straight away the answer."""

from cot_core.methods.method import Context, Method, Solution, clarified
from cot_core.models.runner import Recipe
from cot_core.prompts.prompt import direct_prompt
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    chain = yield from context.prompter.ask(direct_prompt(question), question, draw=context.draw)
    return Solution((yield from clarified(chain, question, context)))


METHOD = Method("zero-shot", "Zero-Shot", "No examples and no steps: the model answers at once.", 10, solve)
