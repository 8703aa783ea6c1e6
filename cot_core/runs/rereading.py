"""Read stored replies again, for a question whose type of answer has been corrected."""

from collections.abc import Sequence
from dataclasses import replace

from cot_core.answers.reading import read_answer
from cot_core.demos.demo import Demo
from cot_core.methods import program
from cot_core.methods.method import Solution
from cot_core.methods.views import Program, Returned, Votes
from cot_core.prompts.answering import answer_of
from cot_core.prompts.chain import Call, Chain
from cot_core.questions.question import Question, QuestionSet


def solution_for(solution: Solution, question: Question) -> Solution:
    chain, view = solution.chain, solution.view
    if isinstance(view, Program):
        answer = restated(view.value, question)
    elif isinstance(view, Returned):
        answer = None if view.text is None else read_answer(view.text, question).answer
    elif isinstance(view, Votes):
        view = _votes_for(view, chain.calls, question)
        answer = view.tally[0][0] if view.tally else None
    else:
        answer = answer_of(chain.calls, question)
    return replace(solution, chain=replace(chain, answer=answer), view=view)


def chain_for(chain: Chain, question: Question) -> Chain:
    return replace(chain, answer=answer_of(chain.calls, question))


def demo_for(demo: Demo, pool: QuestionSet) -> Demo:
    """One that a person wrote stays as it is, unless its answer can be read as the pool's type."""
    if not (known := source_of(demo, pool)) or known.answer_type == demo.question.answer_type:
        return demo
    question = known.without_gold()
    if demo.chain and demo.source == "generated":
        chain = chain_for(demo.chain, question)
        return replace(demo, question=question, answer=chain.answer, chain=chain)
    answer = restated(demo.answer, question)
    return demo if answer is None else replace(demo, question=question, answer=answer)


def source_of(demo: Demo, pool: QuestionSet) -> Question | None:
    """A demonstration's question as the pool has it, with its gold answer."""
    if demo.position is None or demo.position >= len(pool):
        return None
    return found if (found := pool.questions[demo.position]).wording == demo.question.wording else None


def restated(answer: str | None, question: Question) -> str | None:
    """An answer that comes from no reply, in the form of the question's type."""
    return None if answer is None else read_answer(f"The answer is {answer}.", question).answer


def _votes_for(votes: Votes, calls: Sequence[Call], question: Question) -> Votes:
    samples: list[list[Call]] = []
    for call in calls:  # a closing call is greedy, and follows its sample
        if not samples or call.request.sample not in ("", samples[-1][0].request.sample):
            samples.append([])
        samples[-1].append(call)
    if votes.base == program.METHOD.title or len(samples) != len(votes.ballots):
        answers = [restated(ballot.answer, question) for ballot in votes.ballots]
    else:
        answers = [answer_of(sample, question) for sample in samples]
    ballots = (replace(ballot, answer=answer) for ballot, answer in zip(votes.ballots, answers, strict=True))
    return replace(votes, ballots=tuple(ballots))
