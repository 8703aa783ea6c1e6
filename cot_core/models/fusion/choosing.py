"""An option's probability, from a model that writes text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def chance_among(logits: "Tensor", tokens: list[int], options: Sequence[list[int]]) -> float:
    """The chance of `tokens` if one of `options` must be written word for word, so a long one is not the worse for it.

    `logits` [tokens, vocabulary] are those before each of the tokens.
    """
    chance = 1.0
    for at, token in enumerate(tokens):
        allowed = list({other[at] for other in options if other[:at] == tokens[:at] and other[at:]})
        chance *= float(logits[at, allowed].softmax(0)[allowed.index(token)])
    return chance
