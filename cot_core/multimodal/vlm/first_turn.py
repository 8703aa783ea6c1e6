"""What the model read and wrote in stage 1. Stage 2 begins with the same tokens, and need not read them again."""

import copy
from typing import Any

import torch
from rapidfuzz.distance import Prefix
from torch.nn.utils.rnn import pad_sequence


class FirstTurn:
    """`output` is what `generate` made of `inputs`."""

    def __init__(self, inputs: Any, output: Any) -> None:
        self._cache, given = output.cache, inputs["attention_mask"]
        self._tokens = output.sequences[:, : self._cache.get_seq_length()]
        self._mask = torch.nn.functional.pad(given, (0, self._tokens.shape[1] - given.shape[1]), value=1)

    @torch.no_grad()
    def next_logits(self, network: Any, inputs: Any) -> torch.Tensor:
        """Each row of `inputs` has the picture that it had in stage 1. From where its text differs, that is masked."""
        mask, rests = self._mask.clone(), []
        for row, (padded, is_real) in enumerate(zip(inputs["input_ids"], inputs["attention_mask"], strict=True)):
            tokens, places = padded[is_real.bool()], mask[row].nonzero()[:, 0]
            shared = Prefix.similarity(tokens[:-1].tolist(), self._tokens[row, places].tolist())
            mask[row, places[shared:]] = 0
            rests.append(tokens[shared:])
        unread = pad_sequence(rests, batch_first=True, padding_side="left")
        added = pad_sequence(list(map(torch.ones_like, rests)), batch_first=True, padding_side="left")
        mask, cache = torch.cat([mask, added], 1), copy.copy(self._cache)
        cache.layers = list(map(copy.copy, cache.layers))  # they grow, and an edited rationale needs them as they were
        positions = mask.cumsum(1)[:, -unread.shape[1] :] - 1
        return network(
            input_ids=unread, attention_mask=mask, position_ids=positions, cache=cache, logits_to_keep=1
        ).logits[:, -1]
