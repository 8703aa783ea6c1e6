"""What a method can show of its work, beyond its prompts and replies. `kind` names each in pages and files."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cot_core.answers.grading import plain_spelling
from cot_core.demos.demo import Demo, by_position

VERIFYING_ROUNDS = ("Zero-Shot-CoT", "Behind verified neighbours", "Sampled again", "Behind the new neighbours")

Results = tuple[tuple[str, str, str], ...]  # of calculations: each step, what it had, and what it got


@dataclass(frozen=True)
class Ballot:
    answer: str | None
    text: str
    steps: int
    counted: bool = True


@dataclass(frozen=True)
class Votes:
    ballots: tuple[Ballot, ...]
    base: str  # the title of the method that was sampled
    kind: Literal["votes"] = "votes"

    @property
    def tally(self) -> list[tuple[str, int]]:
        """Most votes first; among equals, the answer that was sampled first."""
        answers = [ballot.answer for ballot in self.ballots if ballot.counted and ballot.answer is not None]
        spelling = {plain_spelling(answer): answer for answer in reversed(answers)}
        return [(spelling[key], count) for key, count in Counter(map(plain_spelling, answers)).most_common()]


@dataclass(frozen=True)
class SubQuestions:
    solved: tuple[tuple[str, str], ...]
    kind: Literal["sub_questions"] = "sub_questions"


@dataclass(frozen=True)
class Program:
    code: str
    value: str | None
    error: str | None
    kind: Literal["program"] = "program"


@dataclass(frozen=True)
class Arrival:
    batch: int  # from 1
    earlier: int
    kind: Literal["arrival"] = "arrival"


@dataclass(frozen=True)
class Pair:
    """`explanation` is None if the model could not answer its own question, so that the pair was dropped."""

    question: str
    answer: str
    explanation: str | None


@dataclass(frozen=True)
class Passage:
    topic: str
    entity: str
    text: str
    pairs: tuple[Pair, ...]


@dataclass(frozen=True)
class Corpus:
    passages: tuple[Passage, ...]
    kind: Literal["corpus"] = "corpus"


@dataclass(frozen=True)
class Training:
    """`curve` is each epoch's accuracy on the training questions. `chances` are the policy's, for its two picks."""

    curve: tuple[float, ...]
    questions: int
    candidates: int
    chances: tuple[float, ...]
    kind: Literal["training"] = "training"


@dataclass(frozen=True)
class Rewrite:
    """Results that were replaced before the model wrote on."""

    results: Results
    planted: bool = False
    kind: Literal["rewrite"] = "rewrite"


@dataclass(frozen=True)
class Vetting:
    """Candidates that pass the paper's rules and fail a check: each question, and why."""

    rejected: tuple[tuple[str, str], ...]
    kind: Literal["vetting"] = "vetting"


@dataclass(frozen=True)
class Verification:
    """Which of the pool's questions got a chain that reaches their gold answer.

    rounds: the demonstrations that each of `VERIFYING_ROUNDS` added.
    unverified: the positions of the questions that were tried in vain.
    """

    rounds: tuple[tuple[Demo, ...], ...]
    unverified: tuple[int, ...]
    kind: Literal["verification"] = "verification"

    @cached_property
    def demos(self) -> dict[int, Demo]:
        """By position in the pool."""
        return by_position(demo for found in self.rounds for demo in found)

    @property
    def tried(self) -> int:
        return len(self.demos) + len(self.unverified)


@dataclass(frozen=True)
class Stages:
    """How Multimodal-CoT came to its answer.

    probabilities: one for each option, or for yes and no. An open question has none.
    after_rationale, direct: in a run of an earlier release, the answers with the rationale and with none.
    repairs: the calculations of the rationale that the lab corrected.
    """

    probabilities: tuple[float, ...]
    after_rationale: str | None = None
    direct: str | None = None
    repairs: Results = ()
    kind: Literal["stages"] = "stages"


@dataclass(frozen=True)
class Clusters:
    """The question's cluster under each of several values of k."""

    labels: tuple[int, ...]
    kind: Literal["clusters"] = "clusters"


@dataclass(frozen=True)
class Returned:
    """What a user's own method gave back, which its answer is read from."""

    text: str | None
    kind: Literal["returned"] = "returned"


View = (
    Returned
    | Clusters
    | Votes
    | SubQuestions
    | Program
    | Arrival
    | Corpus
    | Training
    | Rewrite
    | Vetting
    | Verification
    | Stages
)
