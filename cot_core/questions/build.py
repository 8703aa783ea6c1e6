"""Turn a table into questions."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from statistics import median

from cot_core.errors import InputError
from cot_core.questions import gold as golds
from cot_core.questions.columns import Columns, recognise
from cot_core.questions.drafts import MAX_CHARACTERS, Draft, offers_yes_and_no, read_draft, shuffled, without_yes_and_no
from cot_core.questions.labels import label_named, recognise_labels
from cot_core.questions.names import option_label
from cot_core.questions.picture_loading import MAX_PICTURES
from cot_core.questions.question import ANSWER_TYPES, LETTERS, AnswerType, Question, QuestionSet
from cot_core.questions.table import Record, Table, as_text, list_rows, within_limit
from cot_core.questions.unused import unused_columns
from cot_core.questions.wording import has_figures

_KIND = {"number": "a number", "choice": "one of the choices", "yes_no": "yes or no", "text": "a text"}
_NAMES_A_POSITION = re.compile(r"index|idx|position|number|num$|#|\(s\)|^cop$", re.IGNORECASE)


def build_set(
    table: Table,
    columns: Columns | None = None,
    answer_type: AnswerType | None = None,
    *,
    limit: int | None = None,
    most_pictures: int = MAX_PICTURES,
) -> QuestionSet:
    """With a `limit`, the set has only the first questions. Their types and gold answers are as in the whole set."""
    if limit is not None and limit < 1:
        raise InputError("The limit must be at least 1.")
    if table.fixed_layout:
        return QuestionSet(table.name, tuple(table.fixed_layout(limit, most_pictures)), table.warnings)
    if table.refusal:
        raise InputError(f"{table.name}: {table.refusal}")
    if not table.records or not table.columns:
        raise InputError(" ".join([f"{table.name} holds no questions.", *table.warnings]))
    _check_type(answer_type)
    warnings = list(table.warnings)
    if columns is None:
        columns, guesses = recognise(table)
        warnings += guesses
    roles = (columns.question, columns.gold, columns.rationale, columns.context, columns.id, columns.aliases)
    for name in (*roles, *columns.choices):
        if name and name not in table.columns:
            raise InputError(f"{table.name} has no column “{name}”. Its columns are: {', '.join(table.columns)}.")
    warnings += unused_columns(table, columns)

    drafts = _with_lettered_golds(_without_false_options(_usable_drafts(table, columns, warnings)), columns, warnings)
    if answer_type != "choice":
        drafts = list(map(without_yes_and_no, drafts))
    drafts = _with_decimal_points(_with_fair_order(drafts, table, warnings), table, warnings)
    if len({draft.id for draft in drafts} - {""}) < len(drafts):
        drafts = [replace(draft, id=str(position)) for position, draft in enumerate(drafts, 1)]

    usual = answer_type or _usual_type(drafts)
    if usual == "choice" and not any(draft.choices for draft in drafts):
        raise InputError(f"The answer type “choice” needs options, and {table.name} has none.")
    if labels := _labels_of(drafts, usual, forced=answer_type is not None):
        usual = "text"
    questions = tuple(_question(draft, usual, forced=bool(answer_type or labels)) for draft in drafts)
    if labels:
        questions = tuple(replace(q, labels=labels, gold=q.gold and label_named(q.gold, labels)) for q in questions)
    pairs = list(zip(drafts, questions, strict=True))
    if columns.gold:
        warnings += _doubts_about_golds(pairs, columns.gold)
    if split := _split_thousands(table, columns.gold):
        warnings.append(
            f"A number such as 1,250 may have been cut in two in {list_rows(split)}. Is its comma unquoted?"
        )
    if other := [draft.row for draft, question in pairs if question.answer_type != usual]:
        warnings.append(f"Most answers are of the type “{usual}”; another type was taken for {list_rows(other)}.")
    questions = questions[:limit]
    if table.pictures:
        questions = table.pictures.attach(questions, [draft.record for draft in drafts[:limit]], most_pictures)
    return QuestionSet(table.name, questions, tuple(warnings))


def typed_question(text: str, usual: AnswerType, gold: str = "", answer_type: AnswerType | None = None) -> Question:
    """One question from a text box.

    Its type is `answer_type` if that is given. Else its options tell, then `gold`, then its wording, then `usual`.
    """
    _check_type(answer_type)
    draft = read_draft(Record(1, {"question": text, "gold": gold}), Columns("question", "gold"))
    if not draft.text:
        raise InputError("Type a question first.")
    if answer_type == "choice" and not draft.choices:
        raise InputError("The answer type “choice” needs options in the question, as in “Which? (A) this (B) that”.")
    told = "yes_no" if offers_yes_and_no(draft) else golds.type_of_wording(draft.text)
    if answer_type != "choice":
        draft = without_yes_and_no(draft)
    draft = replace(draft, id="typed", golds=tuple(golds.with_decimal_point(gold, False) for gold in draft.golds))
    if draft.gold and not (told == "yes_no" and draft.gold in ("0", "1")):
        told = golds.type_of_gold(draft.gold)
    if usual == "number" and not has_figures(draft.text):
        usual = "text"  # "The capital of Spain is" has nothing to work out
    question = _question(draft, answer_type or told or usual, forced=answer_type is not None)
    if draft.gold and question.gold is None:
        raise InputError(f"The expected answer “{draft.gold[:40]}” is not {_KIND[question.answer_type]}.")
    return question


def typed_like(text: str, like: QuestionSet, gold: str = "", answer_type: AnswerType | None = None) -> Question:
    """A typed question under the instruction of `like`, and with its labels where they fit."""
    question = typed_question(text, like.answer_type, gold, answer_type)
    label = label_named(gold, like.labels)
    if like.labels and answer_type in (None, "text") and not question.choices and (label or not gold.strip()):
        question = replace(question, answer_type="text", gold=label, labels=like.labels)
    return replace(question, instruction=like.instruction)


def _labels_of(drafts: list[Draft], usual: AnswerType, *, forced: bool) -> tuple[str, ...]:
    """Yes and no are labels only beside another answer that recurs, such as maybe."""
    if any(draft.choices for draft in drafts) or usual not in (("text",) if forced else ("text", "yes_no")):
        return ()
    given = list({draft.context + draft.text: golds.unboxed(draft.gold).strip() for draft in drafts}.values())
    others = Counter(gold for gold in given if gold and golds.standard_gold(gold, "yes_no") is None)
    if usual == "yes_no" and min(others.values(), default=0) < 3:
        return ()
    labels = recognise_labels(list(filter(None, given)))
    return labels if all(label_named(golds.unboxed(d.gold), labels) for d in drafts if labels and d.gold) else ()


def _check_type(answer_type: AnswerType | None) -> None:
    if answer_type not in (None, *ANSWER_TYPES):
        raise InputError(f"The answer type must be one of {', '.join(ANSWER_TYPES)}, not “{answer_type}”.")


def _usable_drafts(table: Table, columns: Columns, warnings: list[str]) -> list[Draft]:
    drafts, empty, long = [], [], []
    for record in table.records:
        draft = read_draft(record, columns, context_apart=table.pictures is not None)
        if not draft.text:
            empty.append(draft.row)
        elif len(draft.text) + len(draft.context) > MAX_CHARACTERS:
            long.append(draft.row)
        else:
            drafts.append(draft)
        if len(long) > 100 + len(drafts):  # one passage may be shared by thousands of questions
            break
    too_long = f"longer than {MAX_CHARACTERS:,} characters, the limit"
    if len(long) > len(drafts):
        raise InputError(f"Row {long[0]} and most others: with “{columns.context}”, the question is {too_long}.")
    if not drafts:
        raise InputError(f"The column “{columns.question}” of {table.name} holds no questions.")
    if empty:
        warnings.append(f"Left out because they have no question: {list_rows(empty)}.")
    if long:
        warnings.append(f"Left out for being, with their context, {too_long}: {list_rows(long)}.")
    return within_limit(drafts)


def _without_false_options(drafts: list[Draft]) -> list[Draft]:
    """Among open questions, “f(a) … f(b)” or a drawing's labels are no options unless the gold answer is one."""
    if sum(bool(draft.choices) for draft in drafts) >= len(drafts) / 2:
        return drafts

    def is_false(draft: Draft) -> bool:
        return bool(draft.whole and draft.choices and draft.gold) and not golds.standard_gold(
            draft.gold, "choice", draft.choices
        )

    return [replace(draft, text=draft.whole, choices=()) if is_false(draft) else draft for draft in drafts]


def _doubts_about_golds(pairs: list[tuple[Draft, Question]], column: str) -> list[str]:
    warnings = []
    if missing := [draft.row for draft, _ in pairs if not draft.gold]:
        warnings.append(f"Not graded: {list_rows(missing)}. “{column}” is empty there, or holds an error or no answer.")
    if unread := [(draft, question) for draft, question in pairs if draft.gold and question.gold is None]:
        draft, question = unread[0]
        warnings.append(
            f"Not graded: {list_rows([draft.row for draft, _ in unread])}. "
            f"The gold answer “{draft.gold[:40]}” is not {_KIND[question.answer_type]}."
        )
    if split := [draft.row for draft, _ in pairs if draft.gold.endswith("?") and not draft.choices]:
        warnings.append(f"The gold answer looks like part of the question in {list_rows(split)}. Is a comma unquoted?")
    if several := [draft.row for draft, question in pairs if question.answer_type == "choice" and question.aliases]:
        warnings.append(f"Several options are right in {list_rows(several)}. Any one of them counts as right.")
    texts = [question.gold for _, question in pairs if question.gold and question.answer_type == "text"]
    if len(texts) > len(pairs) / 2:
        if all(re.fullmatch(r"\(?[A-E]\)?", text) for text in texts):
            warnings.append("The gold answers look like the letters of options, but no options were found.")
        elif median(len(text.split()) for text in texts) > 20:
            warnings.append(f"“{column}” holds long texts, which an answer will hardly match. Are they rationales?")
    return warnings


def _with_decimal_points(drafts: list[Draft], table: Table, warnings: list[str]) -> list[Draft]:
    commas = golds.uses_decimal_commas([draft.gold for draft in drafts if not draft.choices])
    unclear = next((draft for draft in drafts if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", draft.gold)), None)
    if commas is None and table.semicolons and unclear:
        warnings.append(
            f"Row {unclear.row}: “{unclear.gold}” was read as {golds.standard_gold(unclear.gold, 'number')}. If the "
            "file uses decimal commas, write its numbers with a decimal point and no thousands separator."
        )

    def pointed(draft: Draft) -> Draft:
        return replace(draft, golds=tuple(golds.with_decimal_point(gold, bool(commas)) for gold in draft.golds))

    return [draft if draft.choices else pointed(draft) for draft in drafts]


def _with_lettered_golds(drafts: list[Draft], columns: Columns, warnings: list[str]) -> list[Draft]:
    """Gold answers may be the options' positions, counted from 0 or from 1."""

    def is_position(gold: str, draft: Draft) -> bool:
        return bool(re.fullmatch(r"[0-9]{1,2}", gold)) and int(gold) <= len(draft.choices)

    given = [(gold, draft) for draft in drafts if draft.choices for gold in draft.golds]
    positions = [(int(gold), draft) for gold, draft in given if is_position(gold, draft)]
    others = [(gold, draft) for gold, draft in given if not is_position(gold, draft)]
    if len(positions) <= len(others) or any(gold in draft.choices for gold, draft in others):
        return drafts
    position, row = positions[0][0], positions[0][1].row
    are_texts = all(golds.standard_gold(str(number), "choice", draft.choices) for number, draft in positions)
    if are_texts and not _NAMES_A_POSITION.search(columns.gold or ""):
        warnings.append(
            f"Row {row}: the gold answer {position} was read as the option that says {position}. "
            "If it is a position among the options, give the letter instead."
        )
        return drafts
    from_zero = any(number == 0 for number, _ in positions)
    from_one = any(number == len(draft.choices) for number, draft in positions)
    if not (from_zero or from_one) and len(columns.choices) > 1:
        from_zero, from_one = (option_label(columns.choices[0]) == first for first in "01")
    if from_zero == from_one:
        raise InputError(
            f"Row {row}: the gold answer {position} may count the choices from 0 or from 1, "
            "and the other rows do not tell which. Give the letter or the text of the right choice."
        )

    def lettered(draft: Draft) -> Draft:
        letters = (LETTERS[int(gold) - from_one] if is_position(gold, draft) else gold for gold in draft.golds)
        return replace(draft, golds=tuple(letters))

    return [lettered(draft) if draft.choices else draft for draft in drafts]


def _with_fair_order(drafts: list[Draft], table: Table, warnings: list[str]) -> list[Draft]:
    """Files for tools that shuffle as they ask may list the right option first, which demonstrations would teach."""
    graded = [draft for draft in drafts if draft.choices and draft.gold]
    if not (table.marked_options and len(graded) >= 3 and all(draft.gold == "A" for draft in graded)):
        return drafts
    warnings.append("The right option always stood first, so the options were shuffled.")
    return list(map(shuffled, drafts))


def _split_thousands(table: Table, gold: str | None) -> list[int]:
    """The rows whose gold answer is followed by three digits, in a column that otherwise holds no number."""
    after = dict(pairwise(table.columns)).get(gold or "", "")
    numbered = [record for record in table.records if as_text(record.cells.get(after))[:1].isdigit()]
    joined = (f"{as_text(record.cells.get(gold or ''))},{as_text(record.cells[after])}" for record in numbered)
    if len(numbered) < len(table.records) and all(re.fullmatch(r"\D?\d{1,3},\d{3}(\.\d+)?", text) for text in joined):
        return [record.number for record in numbered]
    return []


def _usual_type(drafts: list[Draft]) -> AnswerType:
    if sum(bool(draft.choices) for draft in drafts) > len(drafts) / 2:
        return "choice"
    given = [draft for draft in drafts if draft.gold and not draft.choices]
    worded = Counter(golds.type_of_wording(draft.text) or "text" for draft in drafts[:500]).most_common(1)[0][0]
    if not given or (worded == "yes_no" and all(draft.gold in ("0", "1") for draft in given)):
        return worded
    return Counter(golds.type_of_gold(draft.gold) for draft in given).most_common(1)[0][0]


def _question(draft: Draft, usual: AnswerType, *, forced: bool) -> Question:
    kind = usual
    if draft.choices and not (forced and usual != "choice"):
        kind = "choice"
    elif usual == "text" and not forced and draft.gold.lower() in ("true", "false"):
        kind = "yes_no"  # a quiz mixes its kinds of question
    elif usual == "choice" or (not forced and draft.gold and golds.standard_gold(draft.gold, usual) is None):
        kind = golds.type_of_gold(draft.gold) if draft.gold else golds.type_of_wording(draft.text) or "text"
    gold = golds.standard_gold(draft.gold, kind, draft.choices) if draft.gold else None
    others = dict.fromkeys(golds.standard_gold(alias, kind, draft.choices) for alias in draft.golds[1:] if gold)
    aliases = tuple(alias for alias in others if alias and alias != gold)
    return Question(draft.id, draft.text, kind, draft.choices, gold, draft.rationale or None, aliases, draft.context)
