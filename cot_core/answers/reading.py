"""Find the answer in a model's text: the last one stated, or else the one that it stresses or ends on.

Each answer type has a module with three readers: `stated` for the words after "the answer is", `boxed` for
what is in `\\boxed{}`, and `implied` for a text that names no answer. `hedges` tells a statement of several.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType

from cot_core.answers import asides, choice, emphasis, label, languages, number, text, yes_no
from cot_core.answers.cleaning import own_answer, sentences, without_latex
from cot_core.questions.gold import up_to_closing_brace
from cot_core.questions.numbers import simplify
from cot_core.questions.question import Question

_READERS = {"number": number, "choice": choice, "yes_no": yes_no, "text": text}
_STATEMENT_LENGTH = 400
_MARKER = re.compile(
    r"""
    \b(?P<aside>(?:each|every|per|a|an|other)\ (?:\w+\ )?
      | (?:find|get|verify|check|calculate)\ (?:the|our|this)\ (?:final\ )?)?
    (?:answer|(?:correct|right|best)\ (?:option|choice))(?:s(?=\ are\b))?
        (?:\ (?:to|for)\ (?:the|this|your)\ \w+|\ here|\ \([^()\n]{1,20}\))?[*_]{0,3}
        (?:\ (?:is|are|was|(?:would|should|must|will)\ be)\b(?:\ not\ [^\n]{1,30}?\ but\b|(?![\ *]{1,3}not\b))
          | (?P<label>\ ?[:=]|\ [-–—]\ |(?=\n)))
    | \b(?:actually|wait|sorry|correction)\W{1,3}(?:no,\ )?(?:it|that)(?:'s|\ is|\ should\ be)\b(?!\ (?:not|wrong))
    | \b(?:sorry|oops|wait|no)\W{1,3}I\ meant?\b(?!\ (?:that|to))
    | ^\#{4}(?=\ ?[-$]?\d[\d,./]*\ *$)
    | (?P<boxed>\\(?:boxed|fbox)\s*\{)"""
    + f"| (?P<foreign>(?-x:{languages.ANSWER_IS}))",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TAKEN_BACK = re.compile(r"(?i)(?:wrong|not right|incorrect|mistake|error|scratch that)\Z")
_NAME = r"(?:[A-Z][\w'’-]+ (?:(?:van|von|de|da|del|of|the|and) ){0,2}){1,4}[A-Z][\w'’-]+(?:[.,]|$)"
_OWN_SENTENCE = re.compile(rf"[\s*#-]{{0,9}}(?:(?!Yes|No|{_NAME})(?:[A-Z][a-z']+,?|A|I) [\w$]+ [\w$]|Step|1\. )")
_VERDICT = re.compile(r"^(?:So|Therefore|Thus|Hence)\b|\b(?:best|must be|go with)\b")
_INLINE_MATH = re.compile(r"\\\( *(.{1,300}?) *\\\)")
_BETWEEN_BOXES = re.compile(r"[\s$]*(?:,|,?[\s$]*(and|or))[\s$]*(?:[a-z] ?= ?)?")


@dataclass(frozen=True)
class Reading:
    answer: str | None
    stated: bool  # named as the answer, and not merely what the text ends on
    hedged: bool = False  # several answers were named, so nothing earlier should stand in for one
    unsure: bool = False  # the text may have meant another of its values


@dataclass(frozen=True)
class _Statement:
    words: str
    boxed: bool = False
    end: int = 0


@lru_cache(maxsize=8192)  # counting a run's calls reads its stored replies again, after every change of a control
def read_answer(output: str, question: Question, *, after_trigger: bool = False) -> Reading:
    """`after_trigger` says that the prompt ended in "the answer is", which the output completes."""
    reply = asides.without_asides(own_answer(output, question))
    if question.answer_type == "number":
        reply = number.with_dozens(languages.with_decimal_points(reply, question.text), question)
    reply = _INLINE_MATH.sub(r"$\1$", reply) if question.answer_type == "text" else simplify(reply)
    reader, admitted = _reader(question), asides.last_admission(reply)
    if is_retracted := bool(admitted) and reader.implied(without_latex(reply[admitted:]).strip(), question) is None:
        admitted = 0 if not _TAKEN_BACK.search(reply, 0, admitted) else admitted  # it gives no other answer
    statements = list(_statements(reply, question, admitted))
    # A chat model may ignore the trigger, and answer in sentences of its own.
    if after_trigger and not admitted and not _OWN_SENTENCE.match(reply):
        completion = next(_statements(f"The answer is {reply}", question), _Statement(""))
        # A short completion is the answer, whatever follows. A long one gives way to a later statement.
        is_short = len(completion.words.split(". ")[0].split()) <= 4 and "\\boxed" not in reply.partition("\n")[0]
        statements.insert(len(statements) if is_short else 0, completion)
    for statement in reversed(statements[-50:]):
        words = statement.words
        if reader.hedges(words, question):
            settled = _settled(reply, words, question)
            return Reading(settled, stated=False, hedged=settled is None)
        if statement.boxed:
            answer = reader.boxed(words, question)
        else:
            answer = reader.implied(words, question) if _OWN_SENTENCE.match(words) else None
            answer = answer or reader.stated(words, question)
        if answer is None and question.answer_type == "number":
            if number.is_unworked(words) or (statement.boxed and re.search(r"[\d\\]", words)):
                return Reading(None, stated=False)  # a formula, whose figures are not the answer
            answer = languages.spelled_number(words, reply)
        if answer is not None:
            return _after_doubt(reply[statement.end :], answer, question) or Reading(answer, stated=True)
    answer, unsure = emphasis.chosen(rest := without_latex(reply[admitted:]).strip(), question, reader.implied)
    if question.labels:  # a label's words may come up in passing
        unsure = len(label.named(rest, question)) > 1 or not label.named(sentences(rest)[-1], question)
    return Reading(answer, stated=False, unsure=unsure or is_retracted)


def _reader(question: Question) -> ModuleType:
    return label if question.labels else _READERS[question.answer_type]


def _after_doubt(later: str, stated: str, question: Question) -> Reading | None:
    """A reply that thinks again after its statement, and then concludes otherwise, means that conclusion."""
    if not (doubt := asides.last_doubt(later)):
        return None
    afterthought = without_latex(later[doubt:])
    last, is_check = sentences(afterthought)[-1], re.search(r"(?i)check|verif|sure|confirm", afterthought)
    if not ("**" in last or emphasis.CONCLUDES.match(last) or (not is_check and len(afterthought) < 300)):
        return None
    answer = _reader(question).implied(last, question)
    if answer in (None, stated) or re.search(r"(?i)\b(?:correct|right|holds|stands|checks|matches|yes)\b", last):
        return None
    is_sure = "**" in last
    return Reading(answer, stated=False, unsure=not is_sure) if is_sure or question.answer_type != "text" else None


def _settled(reply: str, hedge: str, question: Question) -> str | None:
    """The answer that a reply comes to after it has narrowed the field to several."""
    opening = sentences(hedge)[0]
    _, found, later = without_latex(reply).rpartition(opening) if opening else ("", "", "")
    verdict = next((part for part in reversed(sentences(later)) if _VERDICT.search(part)), None)
    return _reader(question).implied(verdict, question) if found and verdict else None


def _statements(reply: str, question: Question, start: int = 0) -> Iterator[_Statement]:
    """The line that follows each marker such as "the answer is", and what is in each box.

    A statement under a condition does not replace one that was given, nor does a passing one replace a final answer.
    """
    box, box_end, has_stated, final_end = "", 0, False, 0
    for marker in _MARKER.finditer(reply, start):
        rest = reply[marker.end() : marker.end() + _STATEMENT_LENGTH]
        if marker["boxed"]:
            inside = up_to_closing_brace(rest)
            # Boxes that only an "or" or a comma parts are one answer.
            between = without_latex(reply[box_end : marker.start()][:60]).replace("\\quad", " ")
            joined = box and _BETWEEN_BOXES.fullmatch(between)
            content, box_end = without_latex(inside).strip(), marker.end() + len(inside) + 1
            box = f"{box}{' or' if joined[1] == 'or' else ','} {content}" if joined and content != box else content
            box = box[:_STATEMENT_LENGTH]
            has_stated = True
            yield _Statement(box, boxed=True, end=box_end)
            continue
        rest = re.sub(r"^(?:[*_]{2}(?=[\s:])|[\s:：])+", "", without_latex(rest))
        line, _, below = rest.partition("\n")
        before = reply[max(start, marker.start() - 300) : marker.start()]
        is_final, is_supposed = bool(re.search(r"(?i)final\W*$", before)), asides.is_supposed(before)
        is_given = has_stated or "**" in sentences(reply[start : marker.start()][:300])[0]
        is_passing = final_end and not (
            is_final or marker["label"] is not None or asides.last_doubt(reply[final_end : marker.end()])
        )
        if marker["aside"] or (is_supposed and is_given) or _heads_solution(marker, line, below):
            continue
        if is_passing and not emphasis.CONCLUDES.match(sentences(f"{before} …it")[-1]):
            continue
        if not (is_supposed or (has_stated and not is_final)) and _reader(question).stated(line, question):
            has_stated, final_end = True, marker.end() * is_final
        yield _Statement(line, end=marker.end())


def _heads_solution(marker: re.Match[str], line: str, below: str) -> bool:
    """An "Answer:" at the very top may head a whole solution, whose first line is only its first step."""
    if marker["foreign"]:
        is_at_top = marker[0].endswith((":", "：")) and re.fullmatch(
            r"[^\d.。\n]{0,30}", marker.string[: marker.start()]
        )
        first, *later = sentences(f"{line}\n{below}")
        is_answer = re.match(r"\W*(?:\d|[A-Z]\b(?! \w))", first) and "=" not in first
        return bool(is_at_top and not is_answer and len(first) > 8 and re.search(r"\d", "".join(later)))
    goes_on = re.search(r"\d|\bso\b", below, re.IGNORECASE) and not re.match(r"\W*(?:Expla|Reason)", below)
    return bool(marker["label"] is not None and marker.start() < 6 and _OWN_SENTENCE.match(line) and goes_on)
