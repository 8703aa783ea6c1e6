"""A set's labels and its instruction, which every one of its questions carries."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.questions.question import Question, QuestionSet

MAX_LABELS, MAX_LABEL_CHARACTERS, MAX_INSTRUCTION_CHARACTERS = 100, 80, 10_000
_MOST_RECOGNISED, _FEWEST_GOLDS = 30, 6
_WORD = re.compile(r"[^\W_]+(?:[+#]+(?!\w))?")  # C, C++ and C# differ


def words_of(label: str) -> list[str]:
    """The same for `Lost card`, `lost_card` and `LostCard`."""
    return _WORD.findall(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", label).casefold())


def label_key(label: str) -> str:
    """Equal for spellings of one label. A leading or closing sign counts, as in the grades B, B+ and B-."""
    label = label.strip()
    return "-" * label.startswith("-") + ("".join(words_of(label)) or label) + "-" * label.endswith("-")


def label_named(text: str, labels: Sequence[str]) -> str | None:
    key = label_key(text)
    return next((label for label in labels if label_key(label) == key), None)


def recognise_labels(golds: Sequence[str]) -> tuple[str, ...]:
    """Gold answers are labels if they are few and recur, so that one more question would hardly bring a new one.

    The share of those that occur once estimates that chance (Good and Turing).
    """
    spellings = Counter(golds)
    if not len(golds) >= _FEWEST_GOLDS or len(spellings) > 10 * _MOST_RECOGNISED:
        return ()
    counts, usual = Counter[str](), dict[str, str]()
    for spelling, count in spellings.most_common():
        counts[key := label_key(spelling)] += count
        usual.setdefault(key, spelling)
    is_few = 2 <= len(counts) <= min(_MOST_RECOGNISED, len(golds) / 2)
    is_closed = sum(count == 1 for count in counts.values()) <= max(1, len(golds) / 10)
    are_names = all(len(key) > 1 and _is_short(usual[key]) and not re.search(r"[\\^=]", usual[key]) for key in counts)
    return tuple(sorted(usual.values(), key=str.casefold)) if is_few and is_closed and are_names else ()


@check_arguments
def with_instruction(questions: QuestionSet, instruction: str) -> QuestionSet:
    """The set, with a text that begins each of its prompts. An empty one takes the instruction away."""
    if len(instruction) > MAX_INSTRUCTION_CHARACTERS:
        raise InputError(f"The instruction may have at most {MAX_INSTRUCTION_CHARACTERS:,} characters.")
    instruction = instruction.replace("\r\n", "\n").strip()
    return _changed(questions, partial(replace, instruction=instruction))


@check_arguments
def with_labels(questions: QuestionSet, labels: str | Iterable[str]) -> QuestionSet:
    """The set, with these as the only answers. A text lists them by lines or commas. With none, answers are open."""
    listed = _listed(labels)
    if not listed:
        return _changed(questions, partial(replace, labels=()))
    known = {label_key(label): label for label in listed}

    def labelled(question: Question) -> Question:
        if question.choices:
            raise InputError(f"Question {question.id} has options of its own, so it cannot take labels.")
        gold = question.gold and known.get(label_key(question.gold))
        if question.gold and not gold:
            raise InputError(
                f"The gold answer “{question.gold[:40]}” of question {question.id} is not among the labels."
            )
        return replace(question, answer_type="text", gold=gold, labels=listed)

    return _changed(questions, labelled)


def with_task(questions: QuestionSet, instruction: str | None, labels: str | Iterable[str] | None) -> QuestionSet:
    """What is None stays as it is."""
    questions = questions if instruction is None else with_instruction(questions, instruction)
    return questions if labels is None else with_labels(questions, labels)


def asked_alike(questions: QuestionSet, pool: QuestionSet) -> tuple[QuestionSet, QuestionSet]:
    """A test and its pool, with the questions' instruction and the labels of both. A small file may lack some."""
    if pool.instruction != questions.instruction:
        pool = with_instruction(pool, questions.instruction)
    if questions.labels == pool.labels or not all(each.answer_type == "text" for each in (questions, pool)):
        return questions, pool
    labels = {label_key(label): label for label in (*pool.labels, *questions.labels)}
    every = [*questions.questions, *pool.questions]
    fits = all(not each.choices and (not each.gold or label_key(each.gold) in labels) for each in every)
    if not fits or len(labels) > MAX_LABELS:
        return questions, pool
    both = questions.labels if len(labels) == len(questions.labels) else sorted(labels.values(), key=str.casefold)
    return with_labels(questions, both), with_labels(pool, both)


def _listed(labels: str | Iterable[str]) -> tuple[str, ...]:
    if isinstance(labels, str):
        labels = labels.splitlines() if "\n" in labels.strip() else labels.split(",")
    listed = tuple({label_key(label): " ".join(label.split()) for label in labels if label.strip()}.values())
    if len(listed) == 1 or len(listed) > MAX_LABELS or not all(map(_is_short, listed)):
        raise InputError(f"Give from 2 to {MAX_LABELS} labels, each of at most {MAX_LABEL_CHARACTERS} characters.")
    return listed


def _is_short(label: str) -> bool:
    return len(label) <= MAX_LABEL_CHARACTERS and "\n" not in label


def _changed(questions: QuestionSet, change: Callable[[Question], Question]) -> QuestionSet:
    return (
        questions
        if (changed := tuple(map(change, questions.questions))) == questions.questions
        else replace(questions, questions=changed)
    )
