"""Tell which column holds what: by the usual names, or else by what the cells hold."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import median

from cot_core.errors import InputError
from cot_core.questions.choices import split_inline
from cot_core.questions.labels import recognise_labels
from cot_core.questions.literals import read_literal
from cot_core.questions.names import ROLES, is_named, key, names_wrong_answers, option_columns
from cot_core.questions.question import LETTERS
from cot_core.questions.table import Table, as_text
from cot_core.questions.wording import asked_type

_GOLD_WORD = re.compile(r"\b(?:answer|solution|result|expected|ergebnis|résultat|resultado|solución)\b", re.IGNORECASE)
_FINAL_WORD = re.compile(rf"{_GOLD_WORD.pattern}|\b(?:final|correct|right|total|value|figure)\b", re.IGNORECASE)
_VAGUE_GOLDS = ("label", "key", "result", "output", "target", "targets", "response", "completion", "correct", "a")
_PLAIN_TEXTS = ("text", "sentence", "input", "query")  # beside a "question", a category is only its topic
_CLASS_WORD = re.compile(r"categor|class|intent|sentiment|label|emotion|topic|type|queue|department", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """Which column holds what. `choices` is one column with all the options, or one for each.

    If `gold` is among `choices`, the others hold wrong answers, and the options are shuffled.
    `aliases` holds further right answers.
    """

    question: str
    gold: str | None = None
    choices: tuple[str, ...] = ()
    rationale: str | None = None
    context: str | None = None
    id: str | None = None
    aliases: str | None = None


def recognise(table: Table) -> tuple[Columns, list[str]]:
    """The columns' roles, and a warning for each that had to be guessed."""
    if not table.columns:
        raise InputError(table.refusal or f"{table.name} holds no questions.")
    options = option_columns(table.columns)
    free = [column for column in table.columns if column not in options] or list(table.columns)

    def take(role: str) -> str | None:
        named = sorted((name for name in free if is_named(name, role)), key=lambda name: ROLES[role].index(key(name)))
        filled = (name for name in named if any(as_text(record.cells.get(name)) for record in table.records))
        if role == "question":
            column = next((name for name in named if _has_wording(table, name)), None)
        else:
            column = next(filled, named[0] if named and role == "gold" else None)
        if column:
            free.remove(column)
        return column

    warnings = []
    question = take("question")
    is_guess = question is None
    if question is None:
        question = _likeliest_question(table, free)
        free.remove(question)
        if not _has_wording(table, question):
            listed = ", ".join(table.columns)
            raise InputError(table.refusal or f"No column of {table.name} holds questions. Its columns are: {listed}.")
        warnings.append(f"No column is called “question”, so “{question}” was taken for it.")
    gold, aliases, listing, rationale, context, identifier = map(
        take, ("gold", "aliases", "choices", "rationale", "context", "id")
    )
    if table.pictures and not context and (hints := [name for name in free if key(name) in ("hint", "hints")]):
        free.remove(context := hints[0])
    choices = (listing,) if listing else options
    # With several right answers beside the wrong ones, as in TruthfulQA, the question is an open one.
    if gold and not choices and not aliases and (wrong := list(filter(names_wrong_answers, free))):
        choices = (gold, *wrong)
    columns = Columns(question, gold, choices, rationale, context, identifier, aliases)
    after = [name for name in free if table.columns.index(name) > table.columns.index(question)]
    if not choices and (guessed := _with_unnamed_options(table, columns, free)):
        columns = guessed
        warnings.append(f"“{'”, “'.join(columns.choices)}” were taken for the options.")
    elif gold is None and (is_guess or key(question) in _PLAIN_TEXTS) and (classes := _column_of_labels(table, free)):
        columns = replace(columns, gold=classes)
    elif gold is None and after and (is_guess or after[0].startswith("column ")):
        columns = replace(columns, gold=_likeliest_gold(table, question, after))
    if gold and not columns.choices and (rival := _rival_of(table, question, gold, free)):
        # A column of topics, called "label", does not answer questions that ask for numbers.
        if _fits_better(table, question, rival, gold):
            gold, rival = rival, gold
            columns = replace(columns, gold=gold)
        warnings.append(f"“{gold}” was taken for the gold answers, but “{rival}” may hold them.")
    elif columns.gold != gold:
        warnings.append(f"“{columns.gold}” was taken for the gold answers.")
    elif gold is None and (unused := [name for name in free if any(_sample(table, name))]):
        warnings.append(f"No column is called “answer”, so nothing can be graded. Unused: {', '.join(unused[:8])}.")
    return columns, warnings


def _column_of_labels(table: Table, free: list[str]) -> str | None:
    named = (name for name in free if _CLASS_WORD.search(name))
    golds = {name: [text for record in table.records if (text := as_text(record.cells.get(name)))] for name in named}
    return next((name for name in golds if recognise_labels(golds[name])), None)


def _sample(table: Table, column: str) -> list[str]:
    return [as_text(record.cells.get(column)) for record in table.records[:200]]


def _has_wording(table: Table, column: str) -> bool:
    """False for a column of numbers, single letters or objects, whatever it is called."""
    cells = (record.cells.get(column) for record in table.records)
    return any(not re.fullmatch(r"[Q-]?[\d.,]*|.", as_text(cell)) for cell in cells if not isinstance(cell, dict))


def _likeliest_question(table: Table, free: list[str]) -> str:
    """The column that asks most or, since options may be longer than their question, the first of the long ones."""
    samples = {name: _sample(table, name) for name in free if _has_wording(table, name)} or {free[0]: []}
    asking = {name: sum(text.endswith(("?", "？")) for text in texts) for name, texts in samples.items()}
    best = max(samples, key=lambda name: asking[name])
    if asking[best] > len(samples[best]) / 4:
        return best
    sizes = {name: sum(map(len, set(texts))) for name, texts in samples.items()}
    longest = max(samples, key=lambda name: sizes[name])
    wordy = (name for name, texts in samples.items() if sum(text.count(" ") for text in texts) >= 2 * len(texts))
    return next((name for name in wordy if sizes[name] >= sizes[longest] / 3), longest)


def _likeliest_gold(table: Table, question: str, after: list[str]) -> str | None:
    """The column whose name holds a word such as "answer", or else the first that could answer the questions."""
    if named := [name for name in after if _GOLD_WORD.search(name)]:
        return named[0]
    asked = [asked_type(text) for text in _sample(table, question)]
    if asked.count("number") > len(asked) / 2:
        after = [name for name in after if re.search(r"\d", "".join(_sample(table, name)))] or after
    texts = _sample(table, after[0])
    return after[0] if len(after) == 1 or len(set(texts)) > len(texts) / 2 else None  # a topic repeats itself


def _rival_of(table: Table, question: str, gold: str, free: list[str]) -> str | None:
    """Another column that is as likely to hold the gold answers, and says something else."""
    golds, is_vague = _sample(table, gold), key(gold) in _VAGUE_GOLDS

    def is_likely(name: str) -> bool:
        if is_named(name, "gold") and (is_vague or key(name) not in _VAGUE_GOLDS):
            return True
        return is_vague and bool(_FINAL_WORD.search(name) or _fits_better(table, question, name, gold))

    def differs(name: str) -> bool:
        pairs = [(own.casefold(), other.casefold()) for own, other in zip(golds, _sample(table, name), strict=True)]
        return any(other and own not in other and other not in own for own, other in pairs) or (
            not any(golds) and any(other for _, other in pairs)
        )

    short = (name for name in free if median(map(len, _sample(table, name))) < 60)
    return next((name for name in short if is_likely(name) and differs(name)), None)


def _fits_better(table: Table, question: str, column: str, than: str) -> bool:
    """Whether the questions ask for numbers, and only this column has them."""

    def share(name: str) -> float:
        return sum(bool(re.search(r"\d", text)) for text in _sample(table, name)) / len(table.records[:200])

    if not (key(than) in _VAGUE_GOLDS and share(than) < 0.2 and share(column) > 0.8):
        return False
    asked = [asked_type(text) for text in _sample(table, question)]
    return asked.count("number") > len(asked) / 2


def _with_unnamed_options(table: Table, columns: Columns, free: list[str]) -> Columns | None:
    """Columns are options if the gold answers point at them, as in MMLU's `question, x, y, z, B`."""
    if any(split_inline(text[:20_000])[1] for text in _sample(table, columns.question)[:20]):
        return None
    position = table.columns.index
    samples = {name: _sample(table, name) for name in free}
    after = [name for name in free if position(name) > position(columns.question)] or free
    for gold in [columns.gold] if columns.gold else [*reversed(after[1:][-3:]), *after[:1], *free[:1]]:
        golds = _sample(table, gold)
        beside = [name for name in after if position(name) < position(gold)] or [n for n in after if n != gold]
        if listed := [name for name in beside if all(isinstance(read_literal(t), list) for t in samples[name])]:
            options = listed[:1] if not columns.gold else []
        else:
            # Options differ from row to row, unlike a subject or a time limit.
            varied = [name for name in beside if len(set(samples[name])) > min(3, len(golds) / 2)]
            options = list(takewhile(varied.__contains__, beside[beside.index(varied[0]) :])) if varied else []
            is_unnamed = not columns.gold and gold in after  # a number before the question is its own
            rows = [(text, [samples[name][at] for name in options]) for at, text in enumerate(golds) if text]
            pointing = sum(_points_at(text, cells, by_position=is_unnamed) for text, cells in rows)
            # A column that nearly always says what the gold answer says is a copy of it.
            agreeing = (sum(map(str.__eq__, samples[name], golds)) for name in options)
            is_copied = len(rows) > 3 and max(agreeing, default=0) > 0.8 * len(golds)
            if is_copied or not (2 <= len(options) <= 10 and pointing > 0.7 * len(rows)):
                options = []
        if options:
            return replace(columns, gold=gold, choices=tuple(options))
    return None


def _points_at(gold: str, options: list[str], *, by_position: bool) -> bool:
    if gold.strip("().").upper() in list(LETTERS[: len(options)]):
        return True
    is_position = by_position and gold in map(str, range(len(options) + 1))
    return len(options) > 2 and (is_position or options.count(gold) == 1)
