"""Zero-Shot: the question, and straight away the answer."""

from cot_core.demos.chains import ask, direct_prompt
from cot_core.methods.method import Context, Method, Solution
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    prompt, tokens = direct_prompt(question), context.pool.budget.answer
    return Solution((yield from ask(prompt, question, tokens, after_trigger=True, draw=context.draw)))


METHOD = Method("zero-shot", "Zero-Shot", "No examples and no steps: the model answers at once.", 10, solve)
