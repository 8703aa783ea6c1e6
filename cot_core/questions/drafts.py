"""Read one row's cells into a question whose answer type is not settled yet."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, replace

from cot_core.errors import InputError
from cot_core.questions.choices import option_labels, read_options, split_inline, without_labels
from cot_core.questions.columns import Columns
from cot_core.questions.gold import standard_gold, unboxed
from cot_core.questions.names import is_named, key, names_wrong_answers, option_label
from cot_core.questions.question import LETTERS
from cot_core.questions.table import Record, as_text, prose

MAX_CHARACTERS = 10_000
# What stands for a missing value, and a spreadsheet's errors in any language: #N/A, #DIV/0!, #WERT!, Err:502.
_NO_VALUE = re.compile(r"(?i:n/a|nan|null|<na>|[-–—?]?|#n/?[avd]|#[^\W\d][\w/]+[!?]|#¡\S+!|#¿\S+\?|err:\d+|#{3,})")
_ANSWER_FIELDS = ("value", "text", "input_text", "answer", "number", "spans", "aliases")
_CONCLUSION = re.compile(r"(?s)(.+[.!:\n]\s*|)(?:So,? |Therefore,? )?[Tt]he (?:final )?answer is:? *([^\n]{1,60}?)\.?")
_SEVERAL = re.compile(r"(?:[A-J]|\d\d?)(?: ?[,;&|] ?(?:[A-J]|\d\d?))+|(?=..)A?(?: ?B)?(?: ?C)?(?: ?D)?(?: ?E)?")


@dataclass(frozen=True)
class Draft:
    record: Record
    id: str
    text: str
    choices: tuple[str, ...]
    golds: tuple[str, ...]  # every right answer, the main one first
    rationale: str
    whole: str = ""  # the text as it stood, if the options were cut out of it
    context: str = ""

    @property
    def row(self) -> int:
        return self.record.number

    @property
    def gold(self) -> str:
        return self.golds[0] if self.golds else ""


def read_draft(record: Record, columns: Columns, *, context_apart: bool = False) -> Draft:
    def cell(name: str | None) -> object:
        return record.cells.get(name) if name else None

    text = "" if isinstance(cell(columns.question), dict) else as_text(cell(columns.question))
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"Row {record.number}: the question is longer than {MAX_CHARACTERS:,} characters, the limit.")
    choices, labels = _options(record, columns)
    whole = context = ""
    if text and context_apart:
        context = " ".join(prose(cell(columns.context)).split())
    elif text or is_named(columns.context or "", "question"):  # an instruction needs no input
        text = f"{prose(cell(columns.context))} {text}".strip()
    if not choices and len(text) <= MAX_CHARACTERS:
        whole, (text, choices) = " ".join(text.split()), split_inline(text)

    is_list = is_named(columns.gold or "", "aliases") and not choices
    golds, steps = _without_steps(_answers(cell(columns.gold), listed=is_list))
    golds += _answers(cell(columns.aliases), listed=True)
    starred = [at for at, choice in enumerate(choices[: len(LETTERS)]) if re.fullmatch(r"\*[^*]+", choice)]
    if len(starred) == 1 and not golds and not whole:  # as teachers mark the right option
        choices, golds = tuple(choice.removeprefix("*") for choice in choices), [LETTERS[starred[0]]]
    mixes = bool(choices) and not whole and _are_wrong_answers(columns)
    golds = _with_values(golds, (*choices, "-1") if mixes else choices)
    if mixes:
        choices, golds = tuple(dict.fromkeys([*golds[:1], *filter(None, choices)])), ["A"] if golds else []
    elif choices:
        if len(golds) == 1 and _SEVERAL.fullmatch(golds[0]) and not standard_gold(golds[0], "choice", choices):
            golds = golds if whole and golds[0][0].isdigit() else re.findall(r"[A-J]|\d+", golds[0])
        golds = [
            labels.get(gold.casefold()) or labels.get(key(gold) if gold[0].isalpha() else "") or gold for gold in golds
        ]
    if len(choices) > len(LETTERS):
        raise InputError(f"Row {record.number} has {len(choices)} choices; the limit is {len(LETTERS)}.")

    told = cell(columns.rationale)
    rationale = ("\n".join(map(prose, told)) if isinstance(told, list) else prose(told)) or steps
    text = " ".join(text.split())
    draft = Draft(record, as_text(cell(columns.id)), text, choices, tuple(golds), rationale, whole, context)
    return shuffled(draft) if mixes else draft


def _are_wrong_answers(columns: Columns) -> bool:
    """Whether the right answer has a column of its own, and has yet to be put among the options."""
    return any(map(names_wrong_answers, columns.choices)) or (
        columns.gold in columns.choices and len(columns.choices) > 1
    )


def _with_values(golds: list[str], choices: tuple[str, ...]) -> list[str]:
    """Without placeholders, such as the label -1 by which the hub hides a test split's answers."""
    given = [
        " ".join(gold.split())
        for gold in golds
        if gold in choices or not (_NO_VALUE.fullmatch(gold) or (gold == "-1" and choices))
    ]
    return (
        given if choices else [re.sub(r"^(-?\d[\d.,/]*) \([^\W\d_][\w /]*\)$", r"\1", gold) for gold in given]
    )  # 9 (apples)


def shuffled(draft: Draft) -> Draft:
    """The options in an order that depends only on their texts and the question's. The gold answers are letters."""

    def rank(option: str) -> tuple[bytes, str]:
        letters = re.sub(r"\W", "", unicodedata.normalize("NFKC", draft.text + option).casefold())
        return hashlib.sha256(letters.encode()).digest(), option

    order = sorted(draft.choices, key=rank)
    moved = {old: LETTERS[order.index(option)] for old, option in zip(LETTERS, draft.choices, strict=False)}
    return replace(draft, choices=tuple(order), golds=tuple(moved.get(gold, gold) for gold in draft.golds))


def offers_yes_and_no(draft: Draft) -> bool:
    return sorted(choice.lower() for choice in draft.choices) == ["no", "yes"]


def without_yes_and_no(draft: Draft) -> Draft:
    """Such options only say that the answer is yes or no."""
    if not offers_yes_and_no(draft):
        return draft
    if letter := draft.gold and standard_gold(draft.gold, "choice", draft.choices):
        return replace(draft, choices=(), golds=(draft.choices[LETTERS.index(letter)],))
    return draft if draft.gold else replace(draft, choices=())


def _options(record: Record, columns: Columns) -> tuple[tuple[str, ...], dict[str, str]]:
    """The options, and the letters of the other labels by which a gold answer may call them."""
    cells = {
        name: record.cells.get(name) for name in columns.choices if name != columns.gold or not columns.choices[1:]
    }
    if len(cells) == 1:
        ((name, cell),) = cells.items()
        if names_wrong_answers(name) and not key(name).endswith("s") and not isinstance(cell, list):
            return (" ".join(as_text(cell).split()),), {}
        return read_options(cell), dict(zip(option_labels(cell), LETTERS, strict=False))
    options = [" ".join(as_text(cell).split()) for cell in cells.values()]
    while options and not options[-1]:
        options.pop()
    named = zip(cells, LETTERS[: len(options)], strict=False)
    labels = {key(name): letter for name, letter in named if len(key(name)) > 2 and option_label(name)}
    return without_labels(options), {name: letter for name, letter in labels.items() if name not in map(key, options)}


def _answers(cell: object, *, listed: bool = False, depth: int = 0) -> list[str]:
    """The right answers in a cell: one, a list, or an object such as TriviaQA's or SQuAD's."""
    if isinstance(cell, dict):
        fields = {str(name).lower(): value for name, value in cell.items()}
        cell = [fields.get(name) for name in _ANSWER_FIELDS]
    if isinstance(cell, list):
        return [answer for item in cell for answer in _answers(item, depth=depth + 1)] if depth < 4 else []
    texts = re.split(r"[;|\n]", as_text(cell)) if listed else [as_text(cell)]
    return [text.strip() for text in texts if text.strip()]


def _without_steps(golds: list[str]) -> tuple[list[str], str]:
    """A gold cell may hold a worked solution that ends in the answer."""
    gold = golds[0] if golds else ""
    if "####" in gold:  # GSM8K: the steps, with calculator notes, and then the answer
        steps, _, gold = gold.rpartition("####")
        answer = gold.strip().partition("\n")[0]
        return [answer, *golds[1:]], re.sub(r"<<[^<>]*>>", "", steps).strip()
    if unboxed(gold) != gold:  # MATH
        return [unboxed(gold), *golds[1:]], gold if re.search(r"[^\W\d]{2}\s", gold.partition("\\boxed")[0]) else ""
    if "answer is" in gold[-80:] and (concluded := _CONCLUSION.fullmatch(gold)):
        return [concluded[2], *golds[1:]], concluded[1].strip()
    return golds, ""
