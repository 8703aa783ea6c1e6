"""Zero-Shot: the question, and straight away the answer."""

from cot_core.demos.chains import answer_trigger, ask, opening
from cot_core.methods.method import Context, Method, Solution
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    trigger = answer_trigger(question)
    prompt = f"{opening(question)} {trigger[0].upper()}{trigger[1:]}"
    return Solution((yield from ask(prompt, question, context.pool.budget.answer, after_trigger=True)))


METHOD = Method("zero-shot", "Zero-Shot", "No examples and no steps: the model answers at once.", 10, solve)
