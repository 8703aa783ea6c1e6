"""Find a chat model's own answer behind the demonstrations that it recites first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz import fuzz

from cot_core.answers import languages
from cot_core.answers.turns import PREAMBLE, STATED, without_thinking

Example = tuple[str, str]  # a demonstration's question and its reply

_LABELS = f"Q|User|Human|Demonstration|Question|Problem|Example|Exercise|{languages.QUESTION}"
_LABEL = rf"(?:{_LABELS})[ #]{{0,2}}(?P<numbered>\d{{0,2}})[*_]{{0,2}} ?(?:[:：.)]|$)|\d{{1,2}}[.)] "
_LINE_START = re.compile(
    rf"(?:^|(?<=[.!:] )(?=Q(?:uestion)?:))[ \t>*_#\"“\-]{{0,12}}(?:(?:{_LABEL})[\s*_\"“]{{0,8}}){{0,2}}(?=\S)",
    re.IGNORECASE | re.MULTILINE,
)
_ANSWER_LABEL = re.compile(r"\A[\s*_\"”]*(?:(?:A|Answer|Assistant)[*_]{0,2}:[*_]{0,2})?")
_CONCLUSION = re.compile(r"answer is (.{1,80}?)\.(?: |$)")
_CLOSING = re.compile(r"(?: ?[^\w\s,;])+|[ \t]*(?=\n|\Z|A:)")
_ASKING = re.compile(r"[^\n.]{0,20}?[?？][*_\"”]*")
_WORD = re.compile(r"\d+|[+×÷=^<>]|(?<=[\d ])[-*/](?= ?\d)|[\u3040-\u9fff]|[^\W\d_]+")
_LEAST_LIKENESS, _MOST_LINES, _FEWEST_QUOTED_WORDS = 85, 400, 8


@dataclass(frozen=True)
class _Heading:
    """A line that repeats a question: that of `example`, or with none, the one that was asked."""

    start: int
    end: int
    example: Example | None


def after_recital(output: str, question: str, examples: Sequence[Example]) -> str:
    """The output as it is, unless it opens with demonstrations. Empty if it holds nothing else."""
    if not examples:
        return output
    text = without_thinking(output)
    headings = list(_headings(text, question, examples))
    own = next((heading for heading in headings if not heading.example), None)
    lead = text[: headings[0].start if headings else None]
    if (end := _end_of_copies(lead, examples)) is not None:
        return _ANSWER_LABEL.sub("", text[own.end if own else end :])
    if not headings:
        return output
    lead = lead.strip()
    if not headings[0].example or STATED.search(lead) or not (own or _only_introduces(lead)):
        return output
    if own:
        return _ANSWER_LABEL.sub("", text[own.end :])
    return _after_its_answer(text[headings[-1].end :], headings[-1].example or ("", ""))


def may_go_on(output: str, question: str, examples: Sequence[Example]) -> bool:
    """Whether a stop at the next "Q:" may have come before the model reached the question that was asked."""
    text = without_thinking(output).strip()
    if not examples:
        return False
    if headings := list(_headings(text, question, examples)):
        return all(heading.example for heading in headings) and not STATED.search(text, 0, headings[0].start)
    return _is_preamble(text) or any(_copy_of(reply, text) for _, reply in examples)


def _is_preamble(text: str) -> bool:
    is_remark = len(text) < 300 and re.search(r"(?i)\b(?:examples?|questions|problems|one by one)\b", text)
    return not STATED.search(text) and bool(text.rstrip("*_-\n").endswith((":", "：")) or is_remark)


def _only_introduces(lead: str) -> bool:
    return not _WORD.search(lead) or _is_preamble(lead) or bool(PREAMBLE.match(lead) and not re.search(r"\d", lead))


def _headings(text: str, question: str, examples: Sequence[Example]) -> Iterator[_Heading]:
    """A numbered one counts by its number if it rewords its question: ours comes after the demonstrations."""
    words = list(_WORD.finditer(text))
    spelled = [word[0].casefold() for word in words]
    known = [
        (example, _words(form))
        for example in (None, *examples)
        for wording in [example[0] if example else question]
        for form in dict.fromkeys((wording, wording.partition(" Answer Choices:")[0]))
    ]
    at, end, count = 0, 0, 0
    lines = list(_LINE_START.finditer(text))[:_MOST_LINES]
    is_numbered = str(len(examples) + 1) in {line["numbered"] for line in lines}
    for line in lines:
        if line.start() < end:
            continue
        while at < len(words) and words[at].start() < line.end():
            at += 1
        likeness, example, length = max(
            ((_likeness(spelled[at : at + len(asked)], asked), example, len(asked)) for example, asked in known),
            key=lambda found: (found[0], found[2] * (found[0] == 100)),
        )
        last_word = words[min(at + length, len(words)) - 1] if likeness else None
        # A sentence of the answer often has nearly the words of a question, but it does not ask.
        closing = last_word and (_CLOSING if likeness == 100 else _ASKING).match(text, last_word.end())
        if closing:
            end = closing.end()
        elif is_numbered and line["numbered"] == str(count + 1) and count <= len(examples):
            example, end = (*examples, None)[count], line.end()
        else:
            continue
        count += 1
        yield _Heading(line.start(), end, example)


def _likeness(said: list[str], asked: list[str]) -> float:
    """Questions of one set often differ only in their numbers, so those must be the same."""
    likeness = fuzz.ratio(said, asked, score_cutoff=_LEAST_LIKENESS) if said else 0
    return likeness if likeness and list(filter(str.isdigit, said)) == list(filter(str.isdigit, asked)) else 0


def _after_its_answer(text: str, example: Example) -> str:
    """What follows the line on which a recited demonstration ends. The model may have solved it anew."""
    if "```" in example[1]:  # a program ends with its fence
        return "".join(text.split("```", 2)[2:])
    lines = text.splitlines(keepends=True)
    stating = [at for at, line in enumerate(lines) if STATED.search(line)]
    known = set(_words("".join(_CONCLUSION.findall(example[1])[-1:])))
    same = [at for at in stating if known and known <= set(_words(lines[at]))]
    ends = same or stating[:-1]
    return "".join(lines[ends[0] + 1 :] if ends else lines).lstrip("\n")


def _end_of_copies(text: str, examples: Sequence[Example]) -> int | None:
    """For replies that are recited without their questions. A single copy is the model's own answer."""
    copies = [found for reply in {reply for _, reply in examples} if (found := _copy_of(reply, text))]
    if len(copies) < 2 or STATED.search(text, 0, min(found.start() for found in copies)):
        return None
    return max(found.end() for found in copies)


def _copy_of(reply: str, text: str) -> re.Match[str] | None:
    words = reply.split()
    if len(words) < _FEWEST_QUOTED_WORDS or words[-2] not in text:
        return None
    return re.search(r"\s+".join(map(re.escape, words)), text)


@lru_cache(maxsize=4096)  # the same demonstrations stand in many prompts
def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]
