"""The calls that led to an answer."""

from dataclasses import dataclass

from cot_core.answers.recitals import after_recital
from cot_core.answers.turns import before_next_turn, without_thinking
from cot_core.models.protocol import Reply, Request
from cot_core.prompts.prompt import THINK, Prompt
from cot_core.questions.question import Question


@dataclass(frozen=True)
class Call:
    """`prompt` has the request's parts. A GPT-3 log and a format 1 experiment know only its answer trigger."""

    request: Request
    reply: Reply
    prompt: Prompt

    @property
    def transcript(self) -> str:
        """Exactly what the model read."""
        return self.reply.fusion.prompt if self.reply.fusion else self.request.transcript

    @property
    def own_text(self) -> str:
        """The reply, without the demonstrations that a model may recite before it answers."""
        return after_recital(self.reply.text, self.prompt.question or "", self.prompt.examples)


@dataclass(frozen=True)
class Chain:
    """`answer` is None if none was found. `trigger` is the sentence that the first reply goes on from.

    It is `clarified` if its last call asked for the final answer because the reply before left that unclear.
    """

    calls: tuple[Call, ...]
    answer: str | None
    trigger: str = THINK
    clarified: bool = False

    @property
    def error(self) -> str | None:
        return next((call.reply.error for call in self.calls if call.reply.error), None)

    @property
    def cut_off(self) -> bool:
        return self.calls[0].reply.finish == "length"

    @property
    def lacks_tokens(self) -> bool:
        """Whether the limit on tokens left it with no answer, or with one from unfinished reasoning."""
        cut = [call for call in self.calls if call.reply.finish == "length"]
        is_unfinished = len(self.calls) > 1 and any(not call.prompt.answer_trigger for call in cut)
        return bool(cut) and (self.answer is None or is_unfinished)

    @property
    def rationale(self) -> str:
        """Without a question that the model went on to invent, which a second call would answer in place of ours."""
        first = self.calls[0]
        asked = Question("", first.prompt.question or "")
        visible = before_next_turn(without_thinking(first.own_text), asked).rstrip()
        if visible.lstrip().startswith(self.trigger):  # chat models repeat it
            return visible.lstrip()
        return joined(self.trigger, visible)


def joined(start: str, rest: str) -> str:
    """With a space between them, unless `rest` has its own or ends the sentence."""
    is_attached = not rest or rest[0].isspace() or (start[-1:].isalnum() and rest[0] in ".,;:)")
    return start + (rest if is_attached else f" {rest}")
