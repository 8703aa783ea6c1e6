"""Tell a model's reply from its thinking, and from the turns that it goes on to invent."""

import re
from itertools import pairwise

from cot_core.answers import languages
from cot_core.questions.question import Question

_THOUGHT = r"(?:\w+:)?(?i:think|thinking|thoughts?|scratchpad)\|?"
_OPENS = (
    rf"<\|?{_THOUGHT}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
    r"|<\|channel\|>(?:analysis|commentary)|\AThinking\.\.\.\n(?=(?s:.*)\.\.\.done thinking)"
)
_CLOSES = (
    rf"<\|?/{_THOUGHT}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>|\.\.\.done thinking\."
    # Servers that hide special tokens leave "assistantfinal" of the second form.
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal"
)
_THINKING = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}")
_END_OF_TURN = re.compile(
    r"</s>|<eos>|<end_of_turn>|<turn\|>|\[INST\]|<(?:\|im_start\||start_of_turn|\|start\||\|start_header_id\|)>user"
    r"|<[|｜](?:im_end|eot_id|end|return|endoftext|end_of_text|end▁of▁sentence|user|User)[|｜]>"
)
_HEADING = re.compile(
    rf"""(?:\n[ *#\[]{{0,8}}(?:(?P<role>(?i:human|user)|Instruction|{languages.USER})|(?P<short>Q)
        |(?:New\ |Next\ )?(?:Question|QUESTION|Problem|Exercise|{languages.QUESTION})
        |(?P<example>Example))
      [ #]{{0,2}}(?P<number>\d{{0,3}})[*\]]{{0,2}}\ ?[:：]
      | (?<=[.!])\ ?(?:(?P<run_on>Human|User)|(?P<inline>Question|Q)):)[ *\n]*""",
    re.VERBOSE,
)
STATED = re.compile(rf"answer(?: is|[*]{{0,2}}:) *\S|\\boxed|#### ?-?\d|(?:{languages.ANSWER_IS}) *\S", re.IGNORECASE)
_SOME_ANSWER = re.compile(r"\d|\b(?:yes|no|true|false)\b|\([A-Z]\)", re.IGNORECASE)
PREAMBLE = re.compile(
    r"\W*(?:let|sure|ok|okay|alright|certainly|of course|here|first|we|to|i)\b|.*:\W{0,8}$", re.I | re.S
)
_SETS_OUT = re.compile(r"\b(?:given|we know|we are told|known|facts|information|gegeben)\b|已知", re.IGNORECASE)
_CONCLUDES = re.compile(r"(?:^|[.!\n] *)(?:So|Therefore|Thus|Hence)\b(?:[^.\n]|\.\d)*\W*\Z")
_REFERS_BACK = re.compile(r"\b(?:that|this|these|it|they|he|she|total|all|altogether|left|remains?)\b", re.IGNORECASE)


def without_thinking(output: str) -> str:
    """What follows a reasoning model's thinking; nothing if that never ends."""
    return re.split(_OPENS, re.split(_CLOSES, output)[-1])[0]


def thinking_apart(output: str) -> tuple[str, str]:
    """All that the model thought, and all else."""
    parts = [output[start:end] for start, end in said_and_thought(output)]
    return "\n".join(without_tags(part).strip() for part in parts[1::2]).strip(), "".join(parts[::2]).strip()


def said_and_thought(output: str) -> list[tuple[int, int]]:
    """The whole output as spans, of which every second one is thinking."""
    edges = [0]
    for start, end in thinking_spans(output):
        edges += [max(start, edges[-1]), end]
    return list(pairwise([*edges, len(output)]))


def thinking_spans(output: str) -> list[tuple[int, int]]:
    """Where the model thinks, with the tags. A tag that only closes was opened by the prompt."""
    spans: list[tuple[int, int]] = []
    start = None
    for tag in _THINKING.finditer(output):
        if not tag["opens"]:
            spans.append((start or 0, tag.end()))
            start = None
        elif start is None:
            start = tag.start()
    return spans if start is None else [*spans, (start, len(output))]


def without_tags(thinking: str) -> str:
    """Line breaks stand in their place, so that every position stays."""
    return _THINKING.sub(lambda tag: "\n" * len(tag[0]), thinking)


def own_turn(output: str, question: Question) -> str:
    text = _visible(output).strip().replace("\r\n", "\n")
    text = text.rpartition("</reasoning>")[2].strip() or text  # a rationale to show, but not the answer
    return before_next_turn(text, question)


def before_next_turn(text: str, question: Question) -> str:
    for heading in list(_HEADING.finditer(text))[:20]:
        if _is_invented(heading, text[: heading.start()], question):
            return text[: heading.start()]
    return text


def _visible(output: str) -> str:
    """Block by block, since an invented turn may bring thinking of its own."""
    shown, start, thinking = "", 0, False
    for tag in _THINKING.finditer(output):
        if not thinking:  # a tag that only closes was opened by the prompt
            shown = shown + output[start : tag.start()] if tag["opens"] else ""
        start, thinking = tag.end(), bool(tag["opens"])
    shown += "" if thinking else output[start:]
    return next((turn for turn in _END_OF_TURN.split(shown) if turn.strip()), "")


def _is_invented(heading: re.Match[str], before: str, question: Question) -> bool:
    """False for a heading under which the model repeats our question, or puts it in its own words."""
    if heading["role"] or heading["run_on"] or STATED.search(before):
        return True
    if heading["inline"] or heading["example"]:  # before an answer, these are part of the reasoning
        return False
    before = before[-2000:].strip()
    in_words = question.answer_type in ("text", "choice") and not PREAMBLE.match(before)
    if not (in_words or _SOME_ANSWER.search(re.sub(r"(?im)\bstep \d+|^\W{0,8}\d+\. ", "", before))):
        return False
    asked = heading.string[heading.end() : heading.end() + 500].partition("\n")[0]
    if _words(asked) and _words(asked) <= _words(question.text):
        return False
    if heading["short"] or int(heading["number"] or 0) > 1 or _CONCLUDES.search(before[-400:]):
        return True
    if _SETS_OUT.search(before):
        return False
    known = _words(f"{question.text} {before}")
    # Another question brings figures or names of its own, or has nothing to do with what came before.
    named = _words(" ".join(re.findall(r"\d+|(?<=[a-z] )[A-Z]\w+", asked)))
    shared = [word for word in _words(asked) & known if len(word) > 3 or (word in named and word.isalpha())]
    return bool(named - known) or not (_REFERS_BACK.search(asked) or shared)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\d+|[^\W\d]+", text.casefold())}
