"""Turn questions into what a stage learns from: tokens in, tokens out, and cached features."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from cot_core.errors import InputError
from cot_core.models.fusion import prompts
from cot_core.models.fusion.network import owners_of
from cot_core.questions.question import LETTERS, Question
from cot_core.training.plan import Plan
from cot_core.training.targets import short_rationale

MOST_TOKENS = 512  # in and out, as in the paper


@dataclass(frozen=True)
class Example:
    text: str
    prompt: Tensor  # [tokens]
    options: Tensor  # [tokens]: which option a token belongs to, or -1
    target: Tensor
    answer: int
    image: str | None  # the key of its features

    @property
    def fits(self) -> bool:
        return max(len(self.prompt), len(self.target)) <= MOST_TOKENS


def reordered(question: Question, turn: int) -> Question:
    """Turn 0 leaves the options as they are."""
    order = list(range(len(question.choices)))
    if turn:
        random.Random(f"{turn} {question.id}").shuffle(order)
    gold = LETTERS[order.index(_answer_of(question))]
    return replace(question, choices=tuple(question.choices[at] for at in order), gold=gold)


def _answer_of(question: Question) -> int:
    assert question.gold
    return LETTERS.index(question.gold)


def _caption_of(question: Question) -> str:
    return picture.caption if (picture := prompts.picture_of(question)) else ""


def examples_for(
    stage: int, plan: Plan, questions: Sequence[Question], images: Sequence[str | None], tokenizer: Any
) -> list[Example]:
    """Stage 2 learns from the true rationales, as in the paper."""
    if plan.design.captions and not any(map(_caption_of, questions)):
        raise InputError("Training on captions needs a captions.json, and there is none for these questions.")
    examples = []
    for question, image in zip(questions, images, strict=True):
        asked = prompts.with_caption(question, _caption_of(question)) if plan.design.captions else question
        rationale, answer = question.rationale or "", _answer_of(question)
        if plan.adapting:
            rationale = short_rationale(rationale, asked.choices, answer, plan.adapting.rationale_words)
        if stage == 0:
            text = prompts.first_prompt(asked, plan.design.order)
            target = prompts.first_target(rationale, answer, plan.design.order)
        else:
            text = prompts.second_prompt(asked, rationale)
            target = prompts.answers(asked, in_words=plan.design.answers_in_words)[answer]
        read = tokenizer(text, return_offsets_mapping=True, verbose=False)
        options = owners_of(read.offset_mapping, prompts.option_spans(asked, text))
        written = torch.tensor(tokenizer.encode(target, verbose=False))
        examples.append(Example(text, torch.tensor(read.input_ids), options, written, answer, image))
    return examples
