"""The names that data sets, quiz tools and teachers give to columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cot_core.questions.question import LETTERS

_RIGHT_ANSWERS = (
    "aliases answeraliases correctanswers acceptedanswers acceptableanswers possibleanswers alternativeanswers "
    "goldanswers goldenanswers alsoright alsoaccept"
)
# The likeliest name first.
_NAMES = {
    "question": "question questions squestion questiontext questionstem stem problem problems problemtext wordproblem "
    "prompt query input inputs instruction q text messages conversations conversation ctx startphrase goal sentence "
    "frage aufgabe pregunta domanda pergunta вопрос 问题 题目 题干 問題",
    "gold": "gold goldanswer goldans correctanswer rightanswer bestanswer answernumber answer answers answerkey "
    "finalanswer finaldecision correct correctoption correctchoice expectedanswer expectedoutput expected groundtruth "
    "ideal lsolutions target targets answertext answerstext answervalue answersspans answerletter answerchoice "
    "answerindex answeridx correctindex correctanswerindex correctanswernum correctchoiceidx "
    "cop goldlabel label ans key result output "
    "antwort lösung réponse respuesta risposta resposta ответ 答案 正确答案 答え "
    f"{_RIGHT_ANSWERS} referenceanswer a solution response completion",
    "aliases": _RIGHT_ANSWERS,
    "choices": "choices options answerchoices answeroptions alternatives endings candidates choicestext "
    "questionchoices multiplechoicetargets mc1targets targetscores mc2targets 选项",
    "rationale": "rationale explanation answerexplanation reasoning chainofthought cot cotcontent steps solution "
    "workedsolution longanswer exp 解析",
    "context": "body context contexts passage florespassage article story narrative paragraph paragraphs premise "
    "scenario ctx instruction",
    "id": "id qid questionid questionno questionnumber uniqueid iindex index idx ind no nr 编号",
}
ROLES = {role: tuple(names.split()) for role, names in _NAMES.items()}
_OPTION = re.compile(
    r"(?:mc|answer)?(?:choices?|options?|opt|op|answers?|ans|alternative|ending|sol|solution|response|antwort|选项)"
    r"(?:([a-j])|(\d\d?))|([a-j])"
)
_WRONG = re.compile(
    r"(?:(?:incorrect|wrong|false)(?:answer|option|choice)|distract[eo]r|incorrect|wrong)s?(?:\d|[a-j])?"
)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, its punctuation and its remarks, as in `Answer 1 - 75 letters (optional)`."""
    bare = re.sub(r"(?<=\w)\s?[(\[].{0,60}[)\]]|(?<=\S)\s+[-–—]\s+\w+\s.*", "", name[:200], flags=re.DOTALL)
    return re.sub(r"[\W_]+", "", bare.casefold().replace("#", "no"))


def is_named(name: str, *roles: str) -> bool:
    """Whether this is a usual name for one of the roles; for any role if none is given."""
    return len(name) < 160 and any(key(name) in ROLES[role] for role in roles or ROLES)


def names_wrong_answers(name: str) -> bool:
    return bool(_WRONG.fullmatch(key(name)))


def option_label(name: str) -> str | None:
    """`b` for “Option B”, and `2` for “Answer 2”."""
    match = _OPTION.fullmatch(key(name))
    return match[match.lastindex or 0] if match else None


def option_columns(columns: Sequence[str]) -> tuple[str, ...]:
    """The columns that each hold one option, in the order of their labels."""
    labels = {label: name for name in columns if (label := option_label(name))}
    numbers = list(map(str, range(len(LETTERS) + 1)))
    for order in (list(LETTERS.lower()), numbers, numbers[1:]):
        count = next((at for at, label in enumerate(order) if label not in labels), len(order))
        if count >= 2:
            return tuple(labels[label] for label in order[:count])
    return ()
