"""The two symbolic tasks of Wei et al. (2022), in any amount."""

from random import Random

from cot_core.errors import InputError
from cot_core.questions.question import Question, QuestionSet
from cot_core.questions.table import MAX_QUESTIONS

_FIRST_NAMES = (
    "Aaron Abigail Ahmed Aiko Alex Amara Andrew Anton Beatriz Boris Carmen Chidi Daniel David Deepak Edith Elif Emily "
    "Erik Fatima Felix Grace Hassan Helen Hugo Ingrid Isaac Jacob Javier Jun Kenji Kwame Leila Liam Lucas Margaret "
    "Mateo Mei Miriam Nadia Naveen Olaf Oscar Philip Priya Rachel Raj Robert Ruth Samir Sofia Tariq Thomas Victor Yusuf"
)
_NAMES = _FIRST_NAMES.split()


def last_letters(count: int = 100, seed: int = 0, words: int = 4) -> QuestionSet:
    questions = []
    for number, (names, _) in enumerate(_draws(count, seed, words), 1):
        text = f'Take the last letter of each word in "{" ".join(names)}" and join them into one string.'
        questions.append(Question(str(number), text, "text", gold="".join(name[-1] for name in names)))
    return QuestionSet("Last Letters", tuple(questions))


def coin_flip(count: int = 100, seed: int = 0, people: int = 4) -> QuestionSet:
    questions = []
    for number, (names, flips) in enumerate(_draws(count, seed, people), 1):
        events = [
            f"{name} {'turns it over' if flip else 'leaves it alone'}." for name, flip in zip(names, flips, strict=True)
        ]
        text = f"A coin lies heads up. {' '.join(events)} Is the coin heads up now?"
        questions.append(Question(str(number), text, "yes_no", gold="no" if sum(flips) % 2 else "yes"))
    return QuestionSet("Coin Flip", tuple(questions))


def _draws(count: int, seed: int, size: int) -> list[tuple[list[str], list[bool]]]:
    if not 1 <= count <= MAX_QUESTIONS:
        raise InputError(f"The number of questions must be from 1 to {MAX_QUESTIONS:,}.")
    if not 1 <= size <= 12:
        raise InputError("A question can have from 1 to 12 names.")
    random = Random(seed)
    return [(random.sample(_NAMES, size), [random.random() < 0.5 for _ in range(size)]) for _ in range(count)]
