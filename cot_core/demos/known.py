"""The pool's questions whose gold answers a method may read, and the order in which it takes them."""

import hashlib
from collections.abc import Iterable, Sequence

from cot_core.demos.demo import Demo
from cot_core.questions.question import Question


def in_drawn_order(questions: Sequence[Question], seed: int) -> list[int]:
    """The positions of those that have a gold answer, without duplicates.

    Each is drawn by its own wording, so adding or removing a question leaves the others in their order.
    """
    graded = {each.identity: at for at, each in reversed(list(enumerate(questions))) if each.gold is not None}
    order = sorted(graded, key=lambda identity: hashlib.sha256(f"{seed} {identity}".encode(errors="replace")).digest())
    return [graded[identity] for identity in order]


def known_answers(pool: Sequence[Question], asked: Iterable[Question], seed: int) -> dict[int, Question]:
    """By position in the pool. A question that is asked is never among them, and nor is its duplicate."""
    hidden = {question.identity for question in asked}
    return {at: pool[at] for at in in_drawn_order(pool, seed) if pool[at].identity not in hidden}


def answer_example(position: int, question: Question) -> Demo:
    """A question with its gold answer, and no steps."""
    return Demo(question.without_gold(), "", question.gold, position, "gold")
