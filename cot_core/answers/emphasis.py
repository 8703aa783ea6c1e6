"""Choose among the values of a reply that names none as its answer.

Step-by-step working ends on its answer. A chat reply may put it in bold, tick it, or give it first and details after.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from itertools import combinations
from math import prod

from cot_core.answers.cleaning import sentences
from cot_core.answers.turns import PREAMBLE
from cot_core.questions.numbers import find_numbers
from cot_core.questions.question import Question

Implied = Callable[[str, Question], str | None]
Choice = tuple[str | None, bool]  # the answer, and whether the reply could have meant another
CONCLUDES = re.compile(
    r"(?i)\W*(?:so|therefore|thus|hence|finally|now|overall|(?:al)?together|after|then|in (?:total|all|the end|short)"
    r"|in (?:sum|conclusion)\w*|(?:that|this|which) (?:makes|leaves|gives|means)|result|total|A(?=:))\b"
)
_SUMS_UP = re.compile(r"(?i), so\b|\b(?:in total|in all|altogether|a total of|(?<!the )left|remains?|now)\b")
_ENGLISH = re.compile(r"(?i)\b(?:the|is|are|was|were|has|have|it|they|there|that|of|and|she|he|at|with)\b")
_CONTRAST = re.compile(
    r", (?:while|whereas|(?:\w+ )?(?:ahead of|behind|above|below)|followed by|(?:up|down) from|before \w+ing"
    r"|(?=\S+ of wh(?:ich|om))|of wh(?:ich|om)|including)| (?:compared (?:to|with)|versus|vs\.?) "
)
_ITEM = re.compile(r"\s*(?:\||[-*•+] |\d+[.)] )")
_BOLD = re.compile(r"(?<![\w)])\*\*(?=\S)([^*\n]{1,99})\*\*(:?)")
_HEADING = re.compile(r"(?i):\s*$|^(?:step|part|case|explanation|reasoning|solution|analysis|breakdown|note)\b")
_WORKING = re.compile(
    r"=|\d ?(?:[+×÷]|[-*/x] |\\times|times|plus|minus|divided by) ?\$?\d|(?i:\b(?:step \d|first,|next,))"
)
_TICK = re.compile(r"(?i)[✅✓✔☑☒]\ufe0f?|\[x\]|(?:[(←]|<-|[-–—:]) ?[*]{0,2}(?:correct|right answer)\W*$")
_TOTAL = re.compile(r"(?im)^[ |*_-]*(?:grand |overall )?(?:totals?|sum|overall)\b[^|:\n]{0,30}[|:](.*\d.*)")
_MOST_SENTENCES = 60


def chosen(reply: str, question: Question, implied: Implied) -> Choice:
    """`implied` reads what a text ends on."""
    ending, lines = implied(reply, question), reply.splitlines()
    prose = sentences("\n".join(line for line in lines if not _ITEM.match(line)))
    if question.answer_type == "choice" and (ticked := [line for line in lines if _TICK.search(line)]):
        letters = {implied(_TICK.sub("", _ITEM.sub("", line, 1)).strip(), question) for line in ticked} - {None}
        if letters:
            return (letters.pop(), False) if len(letters) == 1 else (None, True)
    parts = sentences(reply)
    sides = _contrast(parts[-1], question, implied) if question.answer_type == "number" else []
    ending, is_unsure = (sides[0], True) if sides else (ending, False)
    if len(parts) < 2:
        return ending, is_unsure
    if marked := _in_bold(prose[-_MOST_SENTENCES:], parts, ending, question, implied):
        return marked
    is_listing = bool(_ITEM.match(lines[-1]))
    if not is_listing and _concludes(parts[-1]):
        return ending, is_unsure
    first = _opening(parts[0], question, implied) if prose[0] == parts[0] and _ENGLISH.search(reply) else None
    total = _total(reply, question, implied) if question.answer_type == "number" else None
    if question.answer_type == "choice" and (letter := _only_bold_item(lines, question, implied)):
        return letter, False
    if first is None or len(parts) > _MOST_SENTENCES or not _is_detail(parts, first, ending, question):
        has_rival = first not in (None, ending) and not _WORKING.search(reply)
        return total or (ending, is_unsure or has_rival)
    return first, first != total[0] if total else first != ending and not is_listing


def _contrast(sentence: str, question: Question, implied: Implied) -> list[str]:
    """The two values of "Spain has 23, while Italy has 19". The one whose words repeat the question comes first."""
    sides = [] if "**" in sentence or _WORKING.search(sentence) else _CONTRAST.split(sentence, maxsplit=1)
    values = [
        value for side in sorted(sides, key=lambda side: -_echo(side, question)) if (value := implied(side, question))
    ]
    return values if len(values) == 2 else []


def _concludes(sentence: str) -> bool:
    return bool(CONCLUDES.match(sentence) or _SUMS_UP.search(sentence))


def _in_bold(
    prose: list[str], parts: list[str], ending: str | None, question: Question, implied: Implied
) -> Choice | None:
    found = [
        (part, value)
        for part in prose
        if any(
            not span[2] and not _HEADING.search(span[1]) and implied(span[1], question) for span in _BOLD.finditer(part)
        )
        and (value := implied(part, question))
    ]
    if not found or found[-1][0] == parts[-1] or found[0][0] not in parts:
        return None
    leads = found[0][0] == parts[0]
    part, value = found[0] if leads else found[-1]
    later = " ".join(parts[parts.index(part) + 1 :]) if part in parts else ""
    has_rivals, is_concluded = len({value for _, value in found}) > 1, bool(ending) and _concludes(parts[-1])
    if value == ending or _is_worked_on(value, later) or (is_concluded and (has_rivals or not leads)):
        return None
    if question.answer_type == "text" and not (leads or later.count(". ") < 2):  # a term, on the way to the answer
        return None
    return value, has_rivals or is_concluded


def _is_worked_on(value: str, later: str) -> bool:
    """Whether later calculations start from the value, and none comes out at it."""
    results = re.findall(r"=\W{0,3}?(-?\d[\d,]*(?:\.\d+)?)", later)
    starts = any(number.plain == value for number in find_numbers(later))
    return bool(results) and starts and value not in {result.replace(",", "") for result in results}


def _opening(sentence: str, question: Question, implied: Implied) -> str | None:
    """The value of a first sentence that could be the answer: it is no preamble, no step, and no given."""
    is_preamble = PREAMBLE.match(sentence) and not re.match(r"(?i)\W*I (?:see|count|think)\b", sentence)
    if is_preamble or _WORKING.search(sentence) or re.search(r"^(?:If|When)\b|\?$|\bnot\b|n't\b", sentence):
        return None
    sentence = _CONTRAST.split(sentence)[0] if question.answer_type == "number" else sentence
    value = implied(sentence, question)
    if question.answer_type != "number":
        return value if question.answer_type != "yes_no" and len(sentence.split()) <= 20 else None
    given = {number.plain for number in find_numbers(question.text)}
    own = {
        number.plain
        for number in find_numbers(sentence)
        if number.plain not in given and not re.search(r"(?i)\b(?:in|on|for|over|the|all) $", sentence[: number.start])
    }
    return value if own == {value} else None


def _is_detail(parts: list[str], first: str, ending: str | None, question: Question) -> bool:
    """Whether the sentences after the first only add to it, and do not lead on to another answer."""
    opening, *later = parts
    text, last = " ".join(later), later[-1]
    if any(CONCLUDES.match(part) for part in later if not _ITEM.match(part)):
        return False
    if _WORKING.search(text):
        is_result = re.search(rf"=\W{{0,3}}{re.escape(first)}(?![.,]?\d)", text)
        return question.answer_type == "number" and bool(is_result) and "=" not in last
    if all(_ITEM.match(part) or part.endswith(":") for part in later):
        return True
    if len(last.split()) < 3 or (ending and _echo(last, question) > _echo(opening, question)):
        return False
    if question.answer_type != "number":
        return len(later) <= 5 and not (ending and re.search(r"\b(?:correct|best|right|answer|must)\b", text))
    values = [Fraction(number.plain) for number in find_numbers(text)]
    if ending is None or Fraction(ending) not in values:  # it gives up, or says that nothing is left
        return False
    values.remove(Fraction(ending))
    is_alone = len(list(find_numbers(last))) == 1
    return _concludes(opening) or not _follows(Fraction(ending), [Fraction(first), *values[:8]], subtracting=is_alone)


def _echo(sentence: str, question: Question) -> int:
    """How many words it shares with what is asked."""
    asked, said = (set(re.findall(r"\w{4,}", text.casefold())) for text in (sentences(question.text)[-1], sentence))
    return len(asked & said)


def _follows(value: Fraction, earlier: list[Fraction], *, subtracting: bool) -> bool:
    """Whether one operation on the earlier numbers gives it, as in working that is told without signs."""
    results = {sum(earlier), prod(earlier)} if earlier[1:] else set()
    for a, b in combinations(earlier, 2):
        results |= {a + b, a * b, *((abs(a - b), a / (b or 1), b / (a or 1)) if subtracting else ())}
    return value in results


def _total(reply: str, question: Question, implied: Implied) -> Choice | None:
    """The last row of a table or a list that is labelled Total. Its share of 100% is no answer."""
    rows = list(_TOTAL.finditer(reply))
    if not rows or _WORKING.search(reply, rows[-1].end()):
        return None
    cells = [cell for cell in rows[-1][1].split("|") if re.search(r"\d", cell)]
    cells = [cell for cell in cells if not re.search(r"\b100(?:\.0+)? ?%", cell)] or cells
    cells = [cell for cell in cells if "**" in cell] or cells
    return implied(re.sub(r"\([^()]*\)\W*$", "", cells[-1]), question), len(cells) > 1


def _only_bold_item(lines: list[str], question: Question, implied: Implied) -> str | None:
    """Of a list of the options."""
    listed = [line for line in lines if re.match(r"\W{0,6}[A-Z][.)]\W", line)]
    bold = [line for line in listed if "**" in line]
    return implied(_ITEM.sub("", bold[0], 1), question) if len(bold) == 1 < len(listed) else None
