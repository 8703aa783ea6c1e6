"""The prompts that a search tries, and what each costs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from cot_core.clustering.atlas import DEFAULT_K
from cot_core.methods.verifying import MOST_CALLS_PER_QUESTION
from cot_core.models.catalog import ModelSpec
from cot_core.prompts.prompt import PromptStyle
from cot_core.questions.question import QuestionSet
from cot_core.runs.spec import DemoSettings, Variant

PLAIN, AUTO = "zero-shot-cot", "auto"  # the winner is scored beside these
_OTHER_TRIGGER = "Let's work this out carefully, one step at a time, and check each step."
_CALLS_IF_UNKNOWN = 6


def candidates_for(questions: QuestionSet, model: ModelSpec, seed: int, own: Sequence[Variant] = ()) -> list[Variant]:
    """The plain prompt comes first, and then the user's own. A small budget leaves out the last ones."""

    def variant(name: str, method: str = "", k: int = DEFAULT_K, style: PromptStyle | None = None) -> Variant:
        return Variant(name, method or name, model, style or PromptStyle(), demonstrations=DemoSettings(k, seed))

    with_gold = variant("Retrieval with your rationales, k = 4", "retrieval", 4)
    has_rationales = 2 * sum(bool(question.rationale) for question in questions.questions) > len(questions)
    has_written = questions.answer_type != "text"  # the written examples for text are about letters
    chat = PromptStyle(format="chat")
    usual: list[Variant | Literal[False]] = [
        variant("Verified Retrieval, k = 2", "verified-retrieval", 2),
        variant("Few-Shot from the pool, k = 8", "pool-few-shot", 8),
        has_rationales and replace(with_gold, demonstrations=DemoSettings(4, seed, "gold")),
        variant("zero-shot"),
        variant("Verified Auto-CoT, k = 4", "verified-auto", 4),
        variant(AUTO),
        variant("Verified Retrieval, k = 4", "verified-retrieval", 4),
        # A server gets every prompt as a chat message already, so only examples as turns are new to it.
        variant("Few-Shot from the pool, k = 8, as a chat", "pool-few-shot", 8, chat)
        if model.base_url
        else variant("Zero-Shot-CoT, as a chat", PLAIN, style=chat),
        has_written and variant("manual-cot"),
        variant("Zero-Shot-CoT, in other words", PLAIN, style=PromptStyle(_OTHER_TRIGGER)),
        variant("Retrieval-Q-CoT, k = 4", "retrieval", 4),
    ]
    listed = [variant(PLAIN), *(each for each in usual if each)]
    taken = {each.name for each in listed}
    renamed = (replace(each, name=f"Your {each.title}") if each.name in taken else each for each in own)
    return [listed[0], *renamed, *listed[1:]]


def calls_per_answer(variant: Variant) -> int:
    """As far as it can be told before the variant has answered anything."""
    if variant.method in (PLAIN, "two-stage"):
        return 2
    if any(method.votes for method in variant.methods_at_work):
        return 2 * variant.settings.samples
    return _CALLS_IF_UNKNOWN if variant.methods_at_work[0].open_ended and not is_verified(variant) else 1


def calls_per_pool_question(variants: Iterable[Variant]) -> int:
    """At most. Variants with one author and one wording share their demonstrations."""
    calls: dict[object, int] = {}
    for variant in variants:
        if variant.draws_on_pool and variant.author != "gold" and variant.method != "pool-few-shot":
            key = variant.author, variant.prompt
            calls[key] = max(calls.get(key, 0), MOST_CALLS_PER_QUESTION if is_verified(variant) else 2)
    return sum(calls.values())


def is_verified(variant: Variant) -> bool:
    return any("pool_questions" in method.settings for method in variant.methods_at_work)
