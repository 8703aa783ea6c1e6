"""Give earlier work the gold answers and types that its questions now have."""

from collections import Counter, defaultdict
from dataclasses import replace

from cot_core.chains.trace import Trace
from cot_core.questions.question import Question, QuestionSet
from cot_core.runs.rereading import chain_for, restated
from cot_core.runs.run import Run


class Correction:
    """The sets as they now are. A set is a copy of one of them, under any name, if that has most of its questions.

    What has nothing to correct comes back as the same object.
    """

    def __init__(self, *current: QuestionSet) -> None:
        self._current = [(questions, _by_wording(questions)) for questions in current]
        self._known: dict[int, tuple[QuestionSet, QuestionSet]] = {}

    def of_set(self, old: QuestionSet) -> QuestionSet:
        if id(old) not in self._known:  # many runs share one
            self._known[id(old)] = old, self._corrected(old)
        return self._known[id(old)][1]

    def of_run(self, run: Run) -> Run:
        spec = run.spec
        questions, pool = self.of_set(spec.questions), spec.pool and self.of_set(spec.pool)
        is_same = questions is spec.questions and pool is spec.pool
        return run if is_same else run.on(questions, pool)

    def of_trace(self, trace: Trace) -> Trace:
        (question,) = self.of_set(QuestionSet("", (trace.question,))).questions
        if question.answer_type == trace.question.answer_type:
            return trace if question is trace.question else replace(trace, question=question)
        early = {count: chain_for(chain, question) for count, chain in trace.early.items()}
        branches = tuple(
            replace(branch, chains=tuple(chain_for(chain, question) for chain in branch.chains))
            for branch in trace.branches
        )
        return replace(
            trace, question=question, answer=restated(trace.answer, question), early=early, branches=branches
        )

    def _corrected(self, old: QuestionSet) -> QuestionSet:
        wordings = [question.wording for question in old.questions]
        current, found = max(self._current, key=lambda pair: sum(wording in pair[1] for wording in wordings))
        is_copy = 2 * sum(wording in found for wording in wordings) > len(old)
        # Another file with no answers at all is the same quiz without its key, and corrects nothing.
        has_say = old.name.startswith(current.name) or any(each.gold is not None for each in current.questions)
        if not (is_copy and has_say):
            return old
        questions, met = [], Counter[str]()
        for question, wording in zip(old.questions, wordings, strict=True):
            twins = found.get(wording, []) if question.id != "typed" else []
            in_turn = twins[min(met[wording], len(twins) - 1)] if twins else question
            now = next((twin for twin in twins if twin.id == question.id), in_turn)
            labels = question.labels if now.answer_type == "text" else ()  # its prompts had these, and this instruction
            questions.append(replace(now, id=question.id, labels=labels, instruction=question.instruction))
            met[wording] += 1
        return old if tuple(questions) == old.questions else replace(old, questions=tuple(questions))


def _by_wording(questions: QuestionSet) -> dict[str, list[Question]]:
    found = defaultdict(list)
    for question in questions.questions:
        found[question.wording].append(question)
    return dict(found)
