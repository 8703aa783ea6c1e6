"""Recognise a table's columns by their usual names."""

import re
from dataclasses import dataclass

from cot_core.errors import InputError
from cot_core.questions.question import LETTERS
from cot_core.questions.table import Table, as_text

# The likeliest name first.
_NAMES = {
    "question": "question questions squestion questiontext stem problem problems wordproblem prompt query input "
    "instruction q text frage aufgabe pregunta domanda pergunta вопрос 问题 题目 問題",
    "gold": "gold goldanswer goldans correctanswer answer answers answerkey finalanswer correct correctoption "
    "expectedanswer expected groundtruth lsolutions target label ans key result output antwort lösung réponse "
    "respuesta risposta resposta ответ 答案 答え a solution",
    "choices": "choices options answerchoices answeroptions alternatives 选项",
    "rationale": "rationale explanation reasoning chainofthought cot steps solution 解析",
    "context": "body context passage instruction",
    "id": "id qid questionid questionno questionnumber iindex index idx no nr 编号",
}
_OPTION = re.compile(r"(?:choices?|options?|opt|op|answer|ending|选项)?([a-j])|(?:choice|option|opt|answer|ending)(\d)")


@dataclass(frozen=True)
class Columns:
    """Which column holds what. `choices` is one column with all the options, or one for each."""

    question: str
    gold: str | None = None
    choices: tuple[str, ...] = ()
    rationale: str | None = None
    context: str | None = None
    id: str | None = None


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"(?<=\w) ?[(\[].{0,40}[)\]]", "", name).casefold().replace("#", "no"))


def is_named(name: str, *roles: str) -> bool:
    """Whether this is a usual name for one of the roles; for any role if none is given."""
    return len(name) < 80 and any(_key(name) in _NAMES[role].split() for role in roles or _NAMES)


def recognise(table: Table) -> tuple[Columns, list[str]]:
    """The columns' roles, and a warning for each that had to be guessed."""
    options = _option_columns(table.columns)
    free = [column for column in table.columns if column not in options] or list(table.columns)

    def take(role: str) -> str | None:
        for name in _NAMES[role].split():
            for column in free:
                if _key(column) == name and (role != "question" or _has_wording(table, column)):
                    free.remove(column)
                    return column
        return None

    warnings = []
    question = take("question")
    if question is None:
        question = max(free, key=lambda name: sum(len(as_text(row.cells.get(name))) for row in table.records[:200]))
        free.remove(question)
        if not _has_wording(table, question):
            raise InputError(f"No column of {table.name} holds questions. Its columns are: {', '.join(table.columns)}.")
        warnings.append(f"No column is called “question”, so “{question}”, with the longest texts, was taken for it.")
    gold, listed, rationale, context, identifier = map(take, ("gold", "choices", "rationale", "context", "id"))
    if gold is None and len(free) == 1 and table.columns.index(free[0]) > table.columns.index(question) and warnings:
        gold = free[0]
        warnings.append(f"“{gold}” was taken for the gold answers.")
    elif gold is None and free:
        warnings.append(f"No column is called “answer”, so nothing can be graded. Unused: {', '.join(free[:8])}.")
    return Columns(question, gold, (listed,) if listed else options, rationale, context, identifier), warnings


def _has_wording(table: Table, column: str) -> bool:
    """False for a column of row numbers or single letters, whatever it is called."""
    return any(not re.fullmatch(r"Q?[\d.]*|.", as_text(record.cells.get(column))) for record in table.records)


def _option_columns(columns: tuple[str, ...]) -> tuple[str, ...]:
    labels = {match[1] or match[2]: name for name in columns if (match := _OPTION.fullmatch(_key(name)))}
    for order in (LETTERS.lower(), "0123456789", "123456789"):
        count = next((at for at, label in enumerate(order) if label not in labels), len(order))
        if count >= 2:
            return tuple(labels[label] for label in order[:count])
    return ()
