"""Turn questions into what a stage learns from: tokens in, tokens out, and cached features."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from cot_core.errors import InputError
from cot_core.multimodal.fusion import prompts
from cot_core.multimodal.fusion.network import owners_of
from cot_core.multimodal.scienceqa import Item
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


def reordered(item: Item, turn: int) -> Item:
    """Turn 0 leaves the options as they are."""
    order = list(range(len(item.asked.choices)))
    if turn:
        random.Random(f"{turn} {item.id}").shuffle(order)
    asked = replace(item.asked, choices=tuple(item.asked.choices[at] for at in order))
    return replace(item, asked=asked, answer=order.index(item.answer))


def examples_for(
    stage: int, plan: Plan, items: Sequence[Item], images: Sequence[str | None], tokenizer: Any
) -> list[Example]:
    """Stage 2 learns from the true rationales, as in the paper."""
    if plan.design.captions and not any(item.asked.caption for item in items):
        raise InputError("Training on captions needs a captions.json, and there is none for these questions.")
    examples = []
    for item, image in zip(items, images, strict=True):
        problem = item.asked if plan.design.captions else replace(item.asked, caption="")
        rationale = item.solution
        if plan.adapting:
            rationale = short_rationale(rationale, problem.choices, item.answer, plan.adapting.rationale_words)
        if stage == 0:
            text = prompts.first_prompt(problem, plan.design.order)
            target = prompts.first_target(rationale, item.answer, plan.design.order)
        else:
            text = prompts.second_prompt(problem, rationale)
            target = prompts.answers(problem, in_words=plan.design.answers_in_words)[item.answer]
        read = tokenizer(text, return_offsets_mapping=True, verbose=False)
        options = owners_of(read.offset_mapping, prompts.option_spans(problem, text))
        written = torch.tensor(tokenizer.encode(target, verbose=False))
        examples.append(Example(text, torch.tensor(read.input_ids), options, written, item.answer, image))
    return examples
