"""Have a model judge an answer that does not match the gold one."""

from collections.abc import Callable
from dataclasses import replace

from cot_core.methods.method import Solution
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Model
from cot_core.models.runner import Recipe
from cot_core.prompts.prompt import PromptStyle
from cot_core.prompts.prompter import Prompter
from cot_core.runs.results import Answer
from cot_core.runs.run import Run


def judged(
    solving: Recipe[Solution], run: Run, variant: str, key: str, open_model: Callable[[ModelSpec], Model]
) -> Recipe[Solution]:
    """An answer that the run has already, and that lacks only its verdict, is not asked for again."""
    earlier, marking = run.answers_of(variant).get(key), run.spec.marking
    is_there = earlier and not earlier.solution.chain.error
    solution = replace(earlier.solution, judging=None) if earlier and is_there else (yield from solving)
    if not (marking.judge and (prompt := Answer(run.spec.asked[key], solution, None, marking).judges_prompt)):
        return solution
    judge = Prompter(open_model(marking.judge), PromptStyle(format="chat"))
    return replace(solution, judging=(marking.judge, (yield from judge.write(prompt, judge.budget.reasoning, ()))))
