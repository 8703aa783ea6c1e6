"""Turn a table into questions."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from cot_core.errors import InputError
from cot_core.questions import gold as golds
from cot_core.questions.choices import read_options, split_inline, without_labels
from cot_core.questions.columns import Columns, recognise
from cot_core.questions.question import ANSWER_TYPES, LETTERS, AnswerType, Question, QuestionSet
from cot_core.questions.table import Record, Table, as_text, within_limit

MAX_CHARACTERS = 10_000
_NO_VALUE = {"", "n/a", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "nan", "null", "-", "–", "—", "?"}
_KIND = {"number": "a number", "choice": "one of the choices", "yes_no": "yes or no"}


@dataclass(frozen=True)
class _Draft:
    row: int
    id: str
    text: str
    choices: tuple[str, ...]
    gold: str
    rationale: str


def build_set(table: Table, columns: Columns | None = None, answer_type: AnswerType | None = None) -> QuestionSet:
    if not table.records or not table.columns:
        raise InputError(f"{table.name} holds no questions.")
    if answer_type not in (None, *ANSWER_TYPES):
        raise InputError(f"The answer type must be one of {', '.join(ANSWER_TYPES)}, not “{answer_type}”.")
    warnings = list(table.warnings)
    if columns is None:
        columns, guesses = recognise(table)
        warnings += guesses
    for name in (columns.question, columns.gold, *columns.choices, columns.rationale, columns.context, columns.id):
        if name and name not in table.columns:
            raise InputError(f"{table.name} has no column “{name}”. Its columns are: {', '.join(table.columns)}.")

    drafts = [_draft(record, columns) for record in table.records]
    if empty := [draft.row for draft in drafts if not draft.text]:
        warnings.append(f"Left out for having no question: {_rows(empty)}.")
    drafts = within_limit(draft for draft in drafts if draft.text)
    if not drafts:
        raise InputError(f"The column “{columns.question}” of {table.name} holds no questions.")
    drafts = _with_lettered_golds(_with_decimal_points(drafts, table, warnings), columns, warnings)
    if len({draft.id for draft in drafts} - {""}) < len(drafts):
        drafts = [replace(draft, id=str(position)) for position, draft in enumerate(drafts, 1)]

    usual = answer_type or _usual_type(drafts)
    if usual == "choice" and not any(draft.choices for draft in drafts):
        raise InputError(f"The answer type “choice” needs options, and {table.name} has none.")
    questions = tuple(_question(draft, usual, forced=answer_type is not None) for draft in drafts)
    pairs = list(zip(drafts, questions, strict=True))
    if unread := [(draft, question) for draft, question in pairs if draft.gold and question.gold is None]:
        draft, question = unread[0]
        warnings.append(
            f"Not graded: {_rows([draft.row for draft, _ in unread])}. "
            f"The gold answer “{draft.gold[:40]}” is not {_KIND[question.answer_type]}."
        )
    if split := [draft.row for draft in drafts if draft.gold.endswith("?") and not draft.choices]:
        warnings.append(f"The gold answer looks like part of the question in {_rows(split)}. Is a comma unquoted?")
    if split := _split_thousands(table, columns.gold):
        warnings.append(f"A number such as 1,250 may have been cut in two in {_rows(split)}. Is its comma unquoted?")
    if other := [draft.row for draft, question in pairs if question.answer_type != usual]:
        warnings.append(f"Most answers are of the type “{usual}”; another type was taken for {_rows(other)}.")
    return QuestionSet(table.name, questions, tuple(warnings))


def typed_question(text: str, usual: AnswerType, gold: str = "") -> Question:
    """One question from a text box. `usual` is its type if nothing else tells."""
    draft = _draft(Record(1, {"question": text, "gold": gold}), Columns("question", "gold"))
    if not draft.text:
        raise InputError("Type a question first.")
    draft = replace(draft, id="typed", gold=golds.with_decimal_point(draft.gold, False))
    question = _question(draft, golds.type_of_wording(draft.text) or usual, forced=False)
    if draft.gold and question.gold is None:
        raise InputError(f"The expected answer “{draft.gold[:40]}” is not {_KIND[question.answer_type]}.")
    return question


def _draft(record: Record, columns: Columns) -> _Draft:
    def cell(name: str | None) -> str:
        return as_text(record.cells.get(name)) if name else ""

    text = cell(columns.question)
    if text and cell(columns.context):
        text = f"{cell(columns.context)} {text}"
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"Row {record.number}: the question is longer than {MAX_CHARACTERS:,} characters, the limit.")
    if len(columns.choices) == 1:
        choices = tuple(map(as_text, read_options(record.cells.get(columns.choices[0]))))
    else:
        options = [" ".join(cell(name).split()) for name in columns.choices]
        while options and not options[-1]:
            options.pop()
        choices = without_labels(options)
    if not choices:
        text, choices = split_inline(text)
    if len(choices) > len(LETTERS):
        raise InputError(f"Row {record.number} has {len(choices)} choices; the limit is {len(LETTERS)}.")

    gold, rationale = cell(columns.gold), cell(columns.rationale)
    if "####" in gold:  # GSM8K: the steps, with calculator notes, and then the answer
        steps, _, gold = gold.rpartition("####")
        rationale = rationale or re.sub(r"<<[^<>]*>>", "", steps).strip()
    if sorted(choice.lower() for choice in choices) == ["no", "yes"]:
        letter = golds.standard_gold(gold, "choice", choices)
        if letter or not gold:
            gold, choices = choices[LETTERS.index(letter)] if letter else gold, ()
    gold = "" if gold.strip().lower() in _NO_VALUE and gold not in choices else " ".join(gold.split())
    return _Draft(record.number, cell(columns.id), " ".join(text.split()), choices, gold, rationale)


def _with_decimal_points(drafts: list[_Draft], table: Table, warnings: list[str]) -> list[_Draft]:
    commas = golds.uses_decimal_commas([draft.gold for draft in drafts if not draft.choices])
    unclear = next((draft for draft in drafts if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", draft.gold)), None)
    if commas is None and table.semicolons and unclear:
        warnings.append(
            f"Row {unclear.row}: “{unclear.gold}” was read as {golds.standard_gold(unclear.gold, 'number')}. If the "
            "file uses decimal commas, write its numbers with a decimal point and no thousands separator."
        )
    return [
        draft if draft.choices else replace(draft, gold=golds.with_decimal_point(draft.gold, bool(commas)))
        for draft in drafts
    ]


def _with_lettered_golds(drafts: list[_Draft], columns: Columns, warnings: list[str]) -> list[_Draft]:
    """Gold answers may be the options' positions, counted from 0 or from 1."""
    graded = [draft for draft in drafts if draft.choices and draft.gold]
    if not graded or not all(re.fullmatch(r"[0-9]{1,2}", d.gold) and int(d.gold) <= len(d.choices) for d in graded):
        return drafts
    row, gold = graded[0].row, graded[0].gold
    if all(golds.standard_gold(draft.gold, "choice", draft.choices) for draft in graded):
        warnings.append(
            f"Row {row}: the gold answer {gold} was read as the option that says {gold}. "
            "If it is a position among the options, give the letter instead."
        )
        return drafts
    from_zero = any(int(draft.gold) == 0 for draft in graded)
    from_one = any(int(draft.gold) == len(draft.choices) for draft in graded)
    if not from_zero and len(columns.choices) > 1 and columns.choices[0].endswith("1"):
        from_one = True
    if from_zero == from_one:
        raise InputError(
            f"Row {row}: the gold answer {gold} may count the choices from 0 or from 1, "
            "and the other rows do not tell which. Give the letter or the text of the right choice."
        )
    return [
        replace(draft, gold=LETTERS[int(draft.gold) - from_one]) if draft.choices and draft.gold else draft
        for draft in drafts
    ]


def _split_thousands(table: Table, gold: str | None) -> list[int]:
    """The rows whose gold answer is followed by three digits, in a column that otherwise holds no number."""
    after = dict(pairwise(table.columns)).get(gold or "", "")
    numbered = [record for record in table.records if as_text(record.cells.get(after))[:1].isdigit()]
    joined = (f"{as_text(record.cells.get(gold or ''))},{as_text(record.cells[after])}" for record in numbered)
    if len(numbered) < len(table.records) and all(re.fullmatch(r"\D?\d{1,3},\d{3}(\.\d+)?", text) for text in joined):
        return [record.number for record in numbered]
    return []


def _usual_type(drafts: list[_Draft]) -> AnswerType:
    if sum(bool(draft.choices) for draft in drafts) > len(drafts) / 2:
        return "choice"
    given = [draft for draft in drafts if draft.gold]
    worded = Counter(golds.type_of_wording(draft.text) or "text" for draft in drafts[:500]).most_common(1)[0][0]
    if not given or (worded == "yes_no" and all(draft.gold in ("0", "1") for draft in given)):
        return worded
    return Counter(golds.type_of_gold(draft.gold) for draft in given).most_common(1)[0][0]


def _question(draft: _Draft, usual: AnswerType, *, forced: bool) -> Question:
    kind = usual
    if draft.choices and not (forced and usual != "choice"):
        kind = "choice"
    elif usual == "choice" or (not forced and draft.gold and golds.standard_gold(draft.gold, usual) is None):
        kind = golds.type_of_gold(draft.gold) if draft.gold else golds.type_of_wording(draft.text) or "text"
    gold = golds.standard_gold(draft.gold, kind, draft.choices) if draft.gold else None
    return Question(draft.id, draft.text, kind, draft.choices, gold, draft.rationale or None)


def _rows(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:5])) + (f" and {len(numbers) - 5} more" if len(numbers) > 5 else "")
    return f"row {listed}" if len(numbers) == 1 else f"rows {listed}"
