"""Find the answer in a model's text: the last one stated, or else the one it ends on.

Each answer type has a module with two readers: `stated` for the words after "the answer is",
and `implied` for a text that names no answer.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cot_core.answers import choice, number, text, yes_no
from cot_core.answers.cleaning import own_answer, without_latex
from cot_core.questions.numbers import simplify
from cot_core.questions.question import Question

_READERS = {"number": number, "choice": choice, "yes_no": yes_no, "text": text}
_STATEMENT_LENGTH = 400
_MARKER = re.compile(
    r"""
    \b(?P<aside>(?:each|every|per|a|an|other)\ (?:\w+\ )?
      | (?:find|get|verify|check|calculate)\ (?:the|our|this)\ (?:final\ )?)?
    (?:answer|(?:correct|right|best)\ (?:option|choice))
        (?:\ (?:to|for)\ (?:the|this|your)\ \w+|\ here|\ \([^()\n]{1,20}\))?[*_]{0,3}
        (?:\ (?:is|was|(?:would|should|must|will)\ be)\b(?:\ not\ [^\n]{1,30}?\ but\b|(?![\ *]{1,3}not\b))
          | (?P<label>\ ?[:=]|\ [-–—]\ |(?=\n)))
    | \b(?:actually|wait|sorry|correction)\W{1,3}(?:no,\ )?(?:it|that)(?:'s|\ is|\ should\ be)\b(?!\ (?:not|wrong))
    | ^\#{4}(?=\ ?[-$]?\d[\d,./]*\ *$)
    | (?P<boxed>\\boxed\s*\{)
    | 答案[是为:]""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_RETRACTION = re.compile(r"\bwait\W{1,3}(?:that(?:'s| is) (?:wrong|not right|incorrect)|I made a mistake)", re.I)
_NAME = r"(?:[A-Z][\w'’-]+ (?:(?:van|von|de|da|del|of|the|and) ){0,2}){1,4}[A-Z][\w'’-]+(?:[.,]|$)"
_OWN_SENTENCE = re.compile(rf"[\s*#-]{{0,9}}(?:(?!Yes|No|{_NAME})(?:[A-Z][a-z']+,?|A|I) [\w$]+ [\w$]|Step|1\. )")


@dataclass(frozen=True)
class Reading:
    answer: str | None
    stated: bool  # named as the answer, and not merely what the text ends on


def read_answer(output: str, question: Question, *, after_trigger: bool = False) -> Reading:
    """`after_trigger` says that the prompt ended in "the answer is", which the output completes."""
    reply = own_answer(output) if question.answer_type == "text" else simplify(own_answer(output))
    statements = list(_statements(reply))
    # A chat model may ignore the trigger, and answer in sentences of its own.
    if after_trigger and not _OWN_SENTENCE.match(reply):
        completion = next(_statements(f"The answer is {reply}"), "")
        # A short completion is the answer, whatever follows. A long one gives way to a later statement.
        statements.insert(len(statements) if len(completion.split(". ")[0].split()) <= 4 else 0, completion)
    reader = _READERS[question.answer_type]
    for statement in reversed(statements[-50:]):
        answer = reader.implied(statement, question) if _OWN_SENTENCE.match(statement) else None
        if (answer := answer or reader.stated(statement, question)) is not None:
            return Reading(answer, stated=True)
    return Reading(reader.implied(without_latex(reply).strip(), question), stated=False)


def _statements(reply: str) -> Iterator[str]:
    """The line that follows each marker such as "the answer is"."""
    retracted = max((words.end() for words in _RETRACTION.finditer(reply)), default=0)
    for marker in _MARKER.finditer(reply, retracted):
        rest = reply[marker.end() : marker.end() + _STATEMENT_LENGTH]
        if marker["boxed"]:
            yield without_latex(_up_to_closing_brace(rest)).strip()
            continue
        rest = re.sub(r"^(?:[*_]{2}(?=[\s:])|[\s:])+", "", without_latex(rest))
        line, _, below = rest.partition("\n")
        # An "Answer:" at the very top may head a whole solution, whose first line is only its first step.
        goes_on = re.search(r"\d|\bso\b", below, re.IGNORECASE) and not re.match(r"\W*(?:Expla|Reason)", below)
        heads_solution = marker["label"] is not None and marker.start() < 6 and _OWN_SENTENCE.match(line) and goes_on
        if not marker["aside"] and not heads_solution:
            yield line


def _up_to_closing_brace(latex: str) -> str:
    depth = 1
    for at, character in enumerate(latex):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if depth == 0:
            return latex[:at]
    return ""
