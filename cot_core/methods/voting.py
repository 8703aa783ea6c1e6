"""Sample a method several times, and let the answers vote."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

from cot_core.demos.demo import steps_of
from cot_core.methods.method import Context, Solution
from cot_core.methods.views import Ballot, Votes
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Chain
from cot_core.prompts.prompter import Draw


def vote(
    solve: Callable[[Context], Recipe[Solution]], title: str, context: Context, share: float = 1
) -> Recipe[Solution]:
    """Only the `share` of the chains with the most steps is counted."""
    draws = [Draw(context.settings.temperature, f"{context.seed} {n}") for n in range(context.settings.samples)]
    sampled: list[Solution] = yield [solve(replace(context, draw=draw)) for draw in draws]
    texts = [solution.output or solution.chain.calls[0].own_text for solution in sampled]
    steps = [len(steps_of(text)) for text in texts]
    counted = sorted(range(len(sampled)), key=lambda at: -steps[at])[: ceil(share * len(sampled))]
    ballots = [
        Ballot(sampled[at].chain.answer, texts[at].strip(), steps[at], at in counted) for at in range(len(sampled))
    ]
    votes = Votes(tuple(ballots), title)
    winner = votes.tally[0][0] if votes.tally else None
    spoken = next((at for at, ballot in enumerate(ballots) if ballot.counted and ballot.answer == winner), 0)
    calls = tuple(call for solution in sampled for call in solution.chain.calls)
    return replace(sampled[spoken], chain=Chain(calls, winner), view=votes, output=texts[spoken])
