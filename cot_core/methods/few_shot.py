"""Few-Shot: written examples with their answers, and no steps."""

from cot_core.methods.method import Context, Method, Solution, with_written
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    return with_written(question, context, lambda demo: f"The answer is {demo.answer}.", answer_first=True, brief=True)


METHOD = Method("few-shot", "Few-Shot", "Written examples with their answers, and no steps.", 60, solve)
