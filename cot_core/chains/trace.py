"""One rationale: its checks, the answer after each step, and the branches that leave it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from cot_core.answers.grading import is_right, plain_spelling
from cot_core.chains.probing import Probe, probability_of, rationale_in
from cot_core.chains.steps import Checked, check
from cot_core.errors import InputError, ModelError
from cot_core.models.protocol import Model
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompt import Prompt, PromptStyle
from cot_core.prompts.prompter import GREEDY, Draw, Prompter
from cot_core.questions.drafts import MAX_CHARACTERS
from cot_core.questions.question import Question

MOST_STEPS, MOST_TRIES, USUAL_TRIES = 60, 20, 5
_TEMPERATURE, _MOST_TRIES_KEPT = 0.7, 100
Change = Literal["changed", "deleted", "mended", "tried", "rewritten"]


@dataclass(frozen=True)
class Branch:
    """What the model wrote after a `change` at a step. Only a step that was tried again has several chains."""

    step: int
    change: Change
    start: str
    chains: tuple[Chain, ...]

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.change, self.start)).encode()).hexdigest()[:16]

    @property
    def rationales(self) -> list[str]:
        return [rationale_in(chain.calls[0]).strip() for chain in self.chains]

    @property
    def answers(self) -> list[str | None]:
        return [chain.answer for chain in self.chains]


@dataclass(frozen=True)
class Trace:
    """`early` has the forced answers, by the number of steps that the model was shown. Steps count from 0."""

    question: Question
    prompt: Prompt
    style: PromptStyle
    rationale: str
    answer: str | None
    early: Mapping[int, Chain] = field(default_factory=dict)
    branches: tuple[Branch, ...] = ()

    @property
    def checked(self) -> Checked:
        return check(self.rationale, self.question.text)

    @property
    def cuts(self) -> list[int]:
        """Before the first step, and after each one that is not thinking."""
        return [0, *(count for count, step in enumerate(self.checked.steps, 1) if not step.thinking)]

    def answer_after(self, count: int) -> tuple[str | None, float | None]:
        """The answer after that many steps, and its probability if the model gives one."""
        chain = self.early.get(count)
        return (chain.answer, probability_of(chain, self.question)) if chain else (None, None)

    @property
    def decided_after(self) -> int | None:
        """The fewest steps after which the answer is the last one, and stays so."""
        answers = {count: plain_spelling(self.answer_after(count)[0] or "") for count in self.cuts}
        last = answers[self.cuts[-1]]
        other = max((count for count, answer in answers.items() if answer != last), default=-1)
        return min(count for count in answers if count > other) if last else None

    @property
    def calls(self) -> list[Call]:
        chains = (*self.early.values(), *(chain for branch in self.branches for chain in branch.chains))
        return [call for chain in chains for call in chain.calls]

    def share_right(self, branch: Branch) -> float | None:
        marks = [is_right(answer, self.question) for answer in branch.answers]
        return None if None in marks else marks.count(True) / len(marks)

    def probe(self, model: Model) -> Probe:
        return Probe(Prompter(model, self.style, Gallery.of(self.question)), self.question.without_gold(), self.prompt)

    def with_branch(self, branch: Branch) -> "Trace":
        others = (old for old in self.branches if old.key != branch.key)
        return replace(self, branches=(*others, branch))


def begin(question: Question, model: Model, rationale: str | None, style: PromptStyle) -> Recipe[Trace]:
    """With no rationale, the model writes one by Zero-Shot-CoT."""
    probe, answer = Probe.zero_shot(Prompter(model, style, Gallery.of(question)), question.without_gold()), None
    if rationale is None:
        chain = _whole((yield from probe.write_on()))
        rationale, answer = rationale_in(chain.calls[0]), chain.answer
    return Trace(question, probe.prompt, style, rationale, answer)


def answer_early(trace: Trace, model: Model) -> Recipe[Trace]:
    """All cuts are asked at once, so that a local model reads what they share only once."""
    if len(cuts := trace.cuts) > MOST_STEPS + 1:
        raise InputError(f"This rationale has {len(cuts) - 1:,} steps, and at most {MOST_STEPS} can be traced.")
    chains = yield [trace.probe(model).answer_after(trace.checked.before(count)) for count in cuts]
    return replace(trace, early=dict(zip(cuts, map(_whole, chains), strict=True)))


def branch_off(
    trace: Trace, model: Model, step: int, change: Change, text: str = "", tries: int = USUAL_TRIES
) -> Recipe[Branch]:
    start = start_of(trace.checked, step, change, text)
    if not 1 <= tries <= MOST_TRIES:
        raise InputError(f"The number of tries must be from 1 to {MOST_TRIES}.")
    if change == "rewritten":  # the whole rationale, so there is nothing to write on
        return Branch(step, change, start, (_whole((yield from trace.probe(model).answer_from(start))),))
    earlier, draws = tuple[Chain, ...](), [GREEDY]
    if change == "tried":  # trying again adds new samples to those that the trace has
        earlier = next((old.chains for old in trace.branches if (old.change, old.start) == (change, start)), ())
        if len(earlier) + tries > _MOST_TRIES_KEPT:
            raise InputError(f"This step has been tried {len(earlier)} times. Remove those tries first.")
        draws = [Draw(_TEMPERATURE, f"try {len(earlier) + number}") for number in range(tries)]
    chains = yield [trace.probe(model).write_on(start, draw) for draw in draws]
    return Branch(step, change, start, (*earlier, *map(_whole, chains)))


def start_of(checked: Checked, step: int, change: Change, text: str) -> str:
    """What the model is to go on from."""
    if change not in get_args(Change):
        raise InputError(f"A step can be {', '.join(get_args(Change))}, but not “{change}”.")
    if change == "rewritten":
        if not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise InputError(f"Type a rationale of at most {MAX_CHARACTERS:,} characters.")
        return text.strip()
    if not 0 <= step < len(checked.steps) or checked.steps[step].thinking:
        raise InputError("The rationale has no such step, or it is the model's thinking.")
    if change == "changed":
        if not text.strip():
            raise InputError("Type the step, or delete it.")
        return checked.changed(step, text)
    if change == "mended":
        if not (slip := checked.steps[step].slip):
            raise InputError("That step has no wrong calculation to fix.")
        return checked.with_result(step, slip, slip.value)
    if change == "deleted" and step + 1 < len(checked.steps):
        # Left at the cut, the model would write the same step again.
        return checked.changed(step, checked.steps[step + 1].text)
    return checked.before(step)


def _whole(chain: Chain) -> Chain:
    """A failed call is no answer of the model's."""
    if chain.error:
        raise ModelError(chain.error)
    return chain
