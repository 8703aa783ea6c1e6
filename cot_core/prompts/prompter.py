"""Put prompts to one model in one style, and read the answers."""

from dataclasses import dataclass, field, replace

from cot_core.answers.recitals import may_go_on
from cot_core.errors import InputError
from cot_core.models.protocol import Budget, Model, Request, Turn, sight_of
from cot_core.models.runner import Recipe
from cot_core.models.token_limit import whole_reply
from cot_core.prompts.answering import answer_of
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompt import Prompt, PromptStyle, closing_prompt
from cot_core.prompts.stages import stage_request
from cot_core.questions.question import Question

_NEXT_QUESTION = ("\nQ:",)


@dataclass(frozen=True)
class Draw:
    """How a reply is sampled. The same `sample` gives the same draw, so that it can be cached."""

    temperature: float = 0.0
    sample: str = ""
    logprobs: bool = False


GREEDY = Draw()


@dataclass(frozen=True, eq=False)
class Prompter:
    model: Model
    style: PromptStyle = field(default_factory=PromptStyle)
    gallery: Gallery = field(default_factory=Gallery)

    @property
    def chats(self) -> bool:
        return self.style.format == "chat" if self.style.format else self.model.chats

    @property
    def budget(self) -> Budget:
        """In a chat, a model answers in sentences even after an answer trigger."""
        usual = self.model.budget
        return Budget(usual.reasoning, usual.reasoning) if self.chats and not self.model.chats else usual

    def write(
        self,
        prompt: Prompt,
        max_tokens: int,
        stop: tuple[str, ...],
        *,
        lasting: bool = False,
        draw: Draw = GREEDY,
        among: tuple[str, ...] = (),
    ) -> Recipe[Call]:
        """`among` are the only replies that a local model may give."""
        prompt = yield from self.gallery.show(replace(prompt, system=self.style.system), self.style.pictures)
        request = replace(
            stage_request(prompt, self.model) if prompt.asked else self._request(prompt, max_tokens, stop),
            temperature=draw.temperature,
            sample=draw.sample,
            logprobs=draw.logprobs,
            lasting=lasting,
            question=prompt.question or "",
        )
        if among and not self.model.chats:
            request = replace(request, options=among, start=request.start or ("The answer is" if request.turns else ""))
        if request.images:
            self._check_sight(request)
        sent, reply = yield from whole_reply(self.model, request)
        is_stopped = self.chats and "\nQ:" in request.stop and reply.finish == "stop"
        if is_stopped and may_go_on(reply.text, prompt.question or "", prompt.examples):
            sent, reply = yield from whole_reply(self.model, replace(request, stop=()))
        return Call(sent, reply, prompt)

    def ask(
        self,
        prompt: Prompt,
        question: Question,
        max_tokens: int | None = None,
        *,
        stop: tuple[str, ...] = _NEXT_QUESTION,
        lasting: bool = False,
        draw: Draw = GREEDY,
    ) -> Recipe[Chain]:
        """One call, and the answer in it."""
        usual = self.budget.answer if prompt.answer_trigger else self.budget.reasoning
        among = question.labels if prompt.answer_trigger and draw == GREEDY else ()
        prompt = replace(prompt, task=question.task)
        call = yield from self.write(prompt, max_tokens or usual, stop, lasting=lasting, draw=draw, among=among)
        return Chain((call,), answer_of([call], question), prompt.trigger if prompt.asked else self.style.trigger)

    def zero_shot_chain(self, question: Question, draw: Draw = GREEDY) -> Recipe[Chain]:
        """Zero-Shot-CoT: reason, then ask again with the reasoning and an answer trigger."""
        reasoning = yield from self.ask(self.zero_shot_prompt(question), question, draw=draw)
        return (yield from self.conclude(question, reasoning))

    def zero_shot_prompt(self, question: Question) -> Prompt:
        return Prompt(question.wording, trigger=self.style.trigger)

    def conclude(self, question: Question, reasoning: Chain) -> Recipe[Chain]:
        """The second call, behind the same demonstrations as the first."""
        is_silent = reasoning.rationale == self.style.trigger and not reasoning.calls[0].prompt.asked
        if reasoning.error or (is_silent and not question.labels):
            return reasoning
        prompt = closing_prompt(reasoning.calls[0].prompt, question, reasoning.rationale)
        closing = yield from self.ask(prompt, question)
        calls = reasoning.calls + closing.calls
        return replace(reasoning, calls=calls, answer=answer_of(calls, question))

    def _request(self, prompt: Prompt, max_tokens: int, stop: tuple[str, ...]) -> Request:
        request = Request(
            prompt.text,
            max_tokens,
            stop,
            raw=self.model.chats and not self.chats,
            turns=self._turns(prompt),
            images=prompt.images or (),
            lead=prompt.lead,
            may_be_empty=bool(prompt.rationale) and not (prompt.answer_trigger or self.chats),
        )
        has_images = prompt.images or self.gallery.images
        if has_images and not (self.style.format or self.model.chats) and sight_of(self.model):
            # A vision model has seen pictures only in its chat template. Its reply still goes on from the trigger.
            turns = replace(prompt, trigger="", rationale="", answer_trigger="").as_dialogue()
            return replace(request, turns=turns, start=prompt.lead.strip())
        return request

    def _check_sight(self, request: Request) -> None:
        if not sight_of(self.model):
            raise InputError(
                f"{self.model.name} cannot see pictures, and these questions have some. Choose a vision model, or "
                "give the model captions in the pictures' place."
            )
        if request.raw:
            raise InputError("A server takes pictures only in a chat. Send these questions in the chat format.")

    def _turns(self, prompt: Prompt) -> tuple[Turn, ...]:
        if self.style.format == "chat":
            return prompt.as_dialogue()
        return prompt.as_one_message() if self.chats and prompt.system else ()
