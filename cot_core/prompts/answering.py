"""Read the answer out of a chain's calls. It takes only their replies and the question, so it can be done again."""

from collections.abc import Sequence

from cot_core.answers.cleaning import gives_up, own_answer
from cot_core.answers.reading import Reading, read_answer
from cot_core.prompts.chain import Call
from cot_core.questions.question import Question


def answer_of(calls: Sequence[Call], question: Question) -> str | None:
    """The last call's. If a closing call finds none, and does not hedge, the reasoning before it stands in."""
    last = calls[-1]
    if (answer := _answer_in(last, question)) is not None or len(calls) < 2 or not last.prompt.answer_trigger:
        return answer
    return None if _read(last.own_text, last, question).hedged else _answer_in(calls[-2], question)


def is_unclear(call: Call, question: Question) -> bool:
    """Whether a whole reply holds several values, or an open answer in a sentence, and the rules cannot tell."""
    if call.reply.finish != "stop":
        return False
    reading = _read(call.own_text, call, question)
    if question.labels:
        return reading.unsure or reading.answer is None
    is_buried = reading.answer is None and question.answer_type == "text" and not gives_up(call.own_text)
    return reading.unsure or reading.hedged or (is_buried and bool(own_answer(call.own_text, question).strip()))


def _answer_in(call: Call, question: Question) -> str | None:
    """A reply that was cut off counts only if it had stated its answer."""
    if call.reply.chances and call.reply.text in question.labels:  # chosen among them, and not written
        return call.reply.text
    reading = _read(text := call.own_text, call, question)
    if call.reply.finish == "stop":
        return reading.answer
    # An answer at the very end may be the start of a longer one, unless it was also stated before.
    before = text.removesuffix(reading.answer or "")
    return reading.answer if reading.stated and (before == text or _read(before, call, question) == reading) else None


def _read(text: str, call: Call, question: Question) -> Reading:
    return read_answer(text, question, after_trigger=bool(call.prompt.answer_trigger))
