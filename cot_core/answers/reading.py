"""Find the answer in a model's text: the last one stated, or else the one it ends on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cot_core.answers.readers import READERS
from cot_core.questions.numbers import simplify
from cot_core.questions.question import Question

_MAX_CHARACTERS = 20_000
_STATEMENT_LENGTH = 400
_MARKER = re.compile(
    r"""
    \b(?:answer|(?:correct|right|best)\ (?:option|choice))
        (?:\ (?:to|for)\ (?:the|this|your)\ \w+|\ here|\ \([^()\n]{1,20}\))?[*_]{0,3}
        (?:\ (?:is|was|(?:would|should|must|will)\ be)\b(?![\ *]{1,3}not\b)|\ ?[:=]|(?=\n))
    | ^\#{4}(?=\ ?[-$]?\d[\d,./]*\s*$)
    | (?P<boxed>\\boxed\s*\{)
    | 答案[是为:]""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NEXT_QUESTION = re.compile(r"\n[ *#]*(?:Q|Question)[ \d]{0,4}[*]{0,2}:")
_OWN_SENTENCE = re.compile(r"[\s*#]*(?:(?!Yes|No)[A-Z][a-z']*,? \w+ \w|Step|1\. )")
_FAREWELL = re.compile(r"(?:Let me know|I hope|Hope (?:this|that)|Feel free|Would you like)\b[^\n]{0,200}\s*$")


@dataclass(frozen=True)
class Reading:
    answer: str | None
    stated: bool  # named as the answer, and not merely what the text ends on


def read_answer(output: str, question: Question, *, after_trigger: bool = False) -> Reading:
    """`after_trigger` says that the prompt ended in "the answer is", which the output completes."""
    text = _own_answer(output)[-_MAX_CHARACTERS:]
    if question.answer_type != "text":
        text = simplify(text)
    statements = list(_statements(text))
    # A chat model may ignore the trigger, and answer in sentences of its own.
    if after_trigger and not _OWN_SENTENCE.match(text):
        statements.append(next(_statements(f"The answer is {text}"), ""))
    reader = READERS[question.answer_type]
    for statement in reversed(statements):
        if (answer := reader.stated(statement, question)) is not None:
            return Reading(answer, stated=True)
    return Reading(reader.implied(_FAREWELL.sub("", _without_latex(text)).strip(), question), stated=False)


def without_thinking(output: str) -> str:
    """What follows a reasoning model's `<think>` part; nothing if that never ends."""
    return re.split(r"</think(?:ing)?>", output)[-1].partition("<think>")[0].partition("<thinking>")[0]


def _own_answer(output: str) -> str:
    """Models go on to invent the next question and answer that too."""
    text = without_thinking(output).strip().replace("\r\n", "\n")
    for following in _NEXT_QUESTION.finditer(text):
        # A question that comes before any answer is the model repeating ours.
        if re.search(r"\d|answer|\byes\b|\bno\b", text[: following.start()], re.IGNORECASE):
            return text[: following.start()]
    return text


def _statements(text: str) -> Iterator[str]:
    """The line that follows each marker such as "the answer is"."""
    for marker in _MARKER.finditer(text):
        rest = text[marker.end() : marker.end() + _STATEMENT_LENGTH]
        if marker["boxed"]:
            yield _without_latex(_up_to_closing_brace(rest)).strip()
            continue
        rest = re.sub(r"^(?:[*_]{2}(?=[\s:])|[\s:])+", "", _without_latex(rest))
        if " is" in marker[0] or not _opens_solution(rest):
            yield rest.partition("\n")[0]


def _opens_solution(text: str) -> bool:
    """Whether an "Answer:" heads a whole solution, whose first sentence is only its first step."""
    if re.match(r"\W*(?:first|let|to \w+|step|1[.)] )", text, re.IGNORECASE):
        return True
    first, *others = re.split(r"(?<=[.:!])\s+", text.partition("\n\n")[0])
    starts_with_answer = re.match(r"\W*(?:\d|[A-Z][).]|yes\b|no\b)", first, re.IGNORECASE) and "=" not in first
    return not starts_with_answer and len(first.split()) > 3 and bool(re.search(r"\d", "".join(others)))


def _up_to_closing_brace(text: str) -> str:
    depth = 1
    for at, character in enumerate(text):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if depth == 0:
            return text[:at]
    return ""


def _without_latex(text: str) -> str:
    text = re.sub(r"\\(?:text|textbf|mathbf|mathrm|boxed)\s*\{([^{}]*)\}", r"\1", text)
    return re.sub(r"\\[()\[\]]|\$\$|\\[,;! ]", " ", text)
