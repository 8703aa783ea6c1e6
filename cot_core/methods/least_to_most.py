"""Least-to-Most (Zhou et al., 2022): split the question, then solve the parts in order."""

import re

from cot_core.answers.turns import own_turn, without_thinking
from cot_core.methods.method import Context, Method, Solution, failure_of
from cot_core.methods.views import SubQuestions
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Chain
from cot_core.prompts.prompt import Exemplar, Prompt
from cot_core.questions.question import Question

_MOST_PARTS = 4
_SPLITTING = """List the simpler questions that must be answered first. Do not answer them.

Q: A lift carries 8 people a trip. 30 people are waiting, and 6 take the stairs. How many trips does it make?
A: First we need to know:
1. How many people take the lift?

Q: Pens cost $2 and pads cost $5. Mira buys 4 pens and 3 pads with $30. How much change does she get?
A: First we need to know:
1. What do the pens cost?
2. What do the pads cost?
3. What does Mira spend in all?

Q: Could a tortoise cross a football pitch within a day?
A: First we need to know:
1. How long is a football pitch?
2. How far does a tortoise walk in an hour?"""
_SOLVING = """Problem: A lift carries 8 people a trip. 30 people are waiting, and 6 take the stairs. How many trips does it make?

Q: How many people take the lift?
A: 6 of the 30 take the stairs, so 30 - 6 = 24 take the lift. The answer is 24.

Q: A lift carries 8 people a trip. 30 people are waiting, and 6 take the stairs. How many trips does it make?
A: 24 people ride, 8 at a time, so it makes 24 / 8 = 3 trips. The answer is 3."""  # noqa: E501
_PART = re.compile(r"(?m)^[ *]{0,4}(?:\d+[.)]|-)[ *]{1,4}([^\n?]{1,300}(?:\?|$))")
_ENDS = ("\nQ:", "\nProblem:")


def solve(question: Question, context: Context) -> Recipe[Solution]:
    prompter, tokens, draw = context.prompter, context.prompter.budget.reasoning, context.draw
    splitting = Prompt(question.wording, trigger="First we need to know:", instructions=_SPLITTING, task=question.task)
    calls = [(yield from prompter.write(splitting, tokens, _ENDS, lasting=True, draw=draw))]
    listed = without_thinking(calls[0].own_text)
    parts = _PART.findall(listed.rpartition("\n")[0] if calls[0].reply.finish == "length" else listed)
    solved: list[tuple[str, str]] = []

    def asking(part: str) -> Prompt:
        earlier = tuple(Exemplar(*pair) for pair in solved)
        return Prompt(part, earlier, instructions=f"{_SOLVING}\n\nProblem: {question.wording}")

    for part in list(dict.fromkeys(parts))[:_MOST_PARTS]:
        calls.append((yield from prompter.write(asking(part), tokens, _ENDS, draw=draw)))
        if calls[-1].reply.finish != "length":  # half a solution is no example for the next part
            solved.append((part, " ".join(own_turn(calls[-1].own_text, question).split())))
    if failed := failure_of(calls):
        return failed
    final = yield from prompter.ask(asking(question.wording), question, stop=_ENDS, draw=draw)
    chain = Chain((*calls, *final.calls), final.answer)
    return Solution(chain, view=SubQuestions(tuple(solved)), output=final.calls[0].reply.text)


METHOD = Method(
    "least-to-most",
    "Least-to-Most",
    "The model splits the problem into simpler questions, and answers them in order.",
    110,
    solve,
    open_ended=True,
)
