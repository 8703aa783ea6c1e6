"""Manual-CoT (Wei et al., 2022): written examples that show their steps."""

from cot_core.methods.method import Context, Method, Solution, with_written
from cot_core.models.runner import Recipe
from cot_core.questions.question import Question


def solve(question: Question, context: Context) -> Recipe[Solution]:
    return with_written(question, context, lambda demo: f"{demo.rationale} The answer is {demo.answer}.")


METHOD = Method("manual-cot", "Manual-CoT", "Written examples that show their steps.", 70, solve)
