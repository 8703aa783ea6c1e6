"""The two stages of Multimodal-CoT, as the turns of one conversation that begins with the pictures.

The layout is the one that SmolVLM was trained on.
"""

from dataclasses import replace

from cot_core.models.protocol import Model, Request, Sight, Turn, sight_of
from cot_core.models.vision.captions import LOOK
from cot_core.prompts.prompt import Prompt
from cot_core.questions.question import LETTERS, Question

_EXPLAIN = "Explain briefly what decides the answer."
_WANTED = {"choice": "Answer with the letter.", "yes_no": "Answer yes or no."}
_RATIONALE_TOKENS, _ANSWER_TOKENS = 128, 24
# Among options, stage 2 chose better on the pilot than the rationale's own last sentence did.
_CLOSINGS = (" So the answer is", " So, the answer is")


def first_stage(question: Question, model: Model) -> Prompt:
    """A server or a tuned model begins its rationale by itself."""
    begins = model.chats or (sight_of(model) or Sight()).tuned
    return Prompt(question.wording, trigger="" if begins else LOOK, asked=question)


def stage_request(prompt: Prompt, model: Model) -> Request:
    """Stage 2 if the prompt has an answer trigger. Only a local model takes a start and gives the options' chances."""
    question, tuned = prompt.asked, (sight_of(model) or Sight()).tuned
    assert question
    options, rationale = tuple[str, ...](), prompt.rationale.strip()
    if prompt.answer_trigger:
        restated = bool(question.choices) or not tuned
        turns, tokens, start = answer_turns(question, rationale, restated=restated), _ANSWER_TOKENS, "Answer:"
        options = ("Yes", "No") if question.answer_type == "yes_no" else tuple(LETTERS[: len(question.choices)])
    else:
        turns, tokens = rationale_turns(question), _RATIONALE_TOKENS
        start = rationale or prompt.trigger
    turns = (("system", prompt.system), *turns) if prompt.system else turns
    lead = rationale or prompt.trigger
    stop = _CLOSINGS if tuned and question.choices and not prompt.answer_trigger else ()
    request = Request(prompt.text, tokens, stop, turns=turns, images=prompt.images or (), asked=question, lead=lead)
    if not model.chats:
        return replace(
            request, start=start, options=options, may_be_empty=bool(rationale) and not prompt.answer_trigger
        )
    if rationale and not prompt.answer_trigger:
        turns = (*turns, ("assistant", rationale), ("user", "Go on."))
    return replace(request, turns=turns, max_tokens=model.budget.reasoning)


def rationale_turns(question: Question) -> tuple[Turn, ...]:
    return (("user", f"{_task(question)}\n{_EXPLAIN}"),)


def answer_turns(question: Question, rationale: str, *, restated: bool = False) -> tuple[Turn, ...]:
    """The rationale stands as the model's own words, since it ignores a user's. With none, it answers directly.

    A small model loses track of the options' letters, unless the question is `restated`.
    """
    wanted = _WANTED.get(question.answer_type, "Answer in a word or a short phrase.")
    if not rationale:
        return (("user", f"{_task(question)}\n{wanted}"),)
    again = f"{_task(replace(question, context='', images=()))}\n{wanted}" if restated else wanted
    return (*rationale_turns(question), ("assistant", rationale), ("user", again))


def _task(question: Question) -> str:
    options = [f"{letter}. {option}" for letter, option in zip(LETTERS, question.options, strict=False)]
    hint = [f"Hint: {question.context}"] if question.context else []
    lines = [f"{question.picture_tags}Question: {question.text}", *hint, *(["Choices:", *options] if options else [])]
    return "\n".join(filter(None, [question.task, *lines]))
