"""One stage: a T5 with the fusion layer between its encoder and its decoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cot_core.errors import InputError
from cot_core.models.fusion.choosing import chance_among

_MOST_TOKENS = 2048
_AT_ONCE = 32


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [batch, tokens, width]
    mask: Tensor  # [batch, tokens]
    attention: Tensor  # [batch, patches]


@dataclass(frozen=True)
class Weighed:
    """`greedy` says that greedy decoding would write this very text."""

    chance: float
    greedy: bool


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The rows as one batch, and where it holds more than padding."""
    present = [row.new_ones(len(row), dtype=torch.bool) for row in rows]
    return pad_sequence(list(rows), batch_first=True), pad_sequence(present, batch_first=True)


def owners_of(offsets: Sequence[tuple[int, int]], spans: Sequence[tuple[int, int]]) -> Tensor:
    """[tokens]: which of the spans of characters a token ends in, or -1."""
    ends = torch.tensor([end for _, end in offsets])
    owners = torch.full_like(ends, -1)
    for owner, (start, end) in enumerate(spans):
        owners[(ends > start) & (ends <= end)] = owner
    return owners


class FusedT5(nn.Module):
    """A prompt is cut to `cut_at` tokens, with its end mark. Without that, one that is too long is refused.

    The right option's fused tokens stand out along `marker`, if it was trained with one. `places`, if it
    has them, are more features for each patch, which say where it lies.
    """

    def __init__(self, t5: Any, fusion: Any, tokenizer: Any, cut_at: int | None = None) -> None:
        super().__init__()
        self.cut_at = cut_at
        self.marker: Tensor | None = None
        self.places: Tensor | None = None
        self.t5 = t5
        self.fusion = fusion
        self.tokenizer = tokenizer

    def tokens(self, text: str) -> Tensor:
        return torch.tensor(self.tokenizer.encode(text, verbose=False), device=self.t5.device)

    def as_read(self, prompt: str) -> str:
        """The prompt, as far as the encoder reads it."""
        spans = self.tokenizer(prompt, return_offsets_mapping=True, verbose=False).offset_mapping
        return prompt[: spans[self.cut_at - 2][1]] if self.cut_at and len(spans) > self.cut_at else prompt

    def owners(self, prompt: str, spans: Sequence[tuple[int, int]]) -> Tensor:
        return owners_of(self.tokenizer(prompt, return_offsets_mapping=True, verbose=False).offset_mapping, spans)

    def marked(self, states: Tensor, owners: Tensor, count: int) -> tuple[float, ...]:
        """Each option's chance by the marker alone, from one row's fused states."""
        assert self.marker is not None
        scores = states[: len(owners)].float().cpu() @ self.marker
        return tuple(torch.stack([scores[owners == option].mean() for option in range(count)]).softmax(0).tolist())

    def read(self, prompts: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The encoder's states before fusion, and their mask."""
        tokens, mask = padded(prompts)
        return self.t5.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state, mask

    def placed(self, patches: Tensor) -> Tensor:
        return patches if self.places is None else torch.cat([patches.float(), self.places], dim=1)

    def fuse(self, text: Tensor, mask: Tensor, patches: Sequence[Tensor | None]) -> Encoded:
        """No image means zero features, as in the paper."""
        blank = text.new_zeros(1, self.fusion.patch_width)
        images = [blank if some is None else self.placed(some).to(text) for some in patches]
        fused, attention = self.fusion(text, pad_sequence(images, batch_first=True))
        return Encoded(fused, mask, (attention * mask[..., None]).sum(dim=1))

    def encode(self, prompts: Sequence[str], patches: Sequence[Tensor | None]) -> Encoded:
        tokens = [self.tokens(prompt) for prompt in prompts]
        if self.cut_at:
            tokens = [torch.cat([row[:-1][: self.cut_at - 1], row[-1:]]) for row in tokens]
        if (longest := max(map(len, tokens))) > _MOST_TOKENS:
            raise InputError(f"The text makes {longest:,} tokens, and the limit is {_MOST_TOKENS:,}. Shorten it.")
        return self.fuse(*self.read(tokens), patches)

    def follow(self, states: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        """What the output layer gets at each token of `targets` [batch, length], given those before it."""
        before = self.t5.prepare_decoder_input_ids_from_labels(targets)
        hidden = self.t5.decoder(
            input_ids=before, encoder_hidden_states=states, encoder_attention_mask=mask, use_cache=False
        ).last_hidden_state
        return hidden * hidden.shape[-1] ** -0.5 if self.t5.config.scale_decoder_outputs else hidden

    def write(
        self, encoded: Encoded, limit: int, on_text: Callable[[str], None], start: str = "", temperature: float = 0.0
    ) -> list[tuple[str, bool]]:
        """Each row's text after the `start`, and whether it was cut off. `on_text` follows the first row."""
        from transformers.modeling_outputs import BaseModelOutput

        given = [self.t5.config.decoder_start_token_id, *self.tokenizer.encode(start, add_special_tokens=False)]

        def show(tokens: Tensor, scores: Any, **_: Any) -> Tensor:
            on_text(self.tokenizer.decode(tokens[0, len(given) :], skip_special_tokens=True))
            return tokens.new_zeros(len(tokens), dtype=torch.bool)

        written = self.t5.generate(
            encoder_outputs=BaseModelOutput(last_hidden_state=encoded.states),
            attention_mask=encoded.mask,
            max_new_tokens=limit,
            decoder_input_ids=torch.tensor([given] * len(encoded.states), device=encoded.states.device),
            num_beams=1,
            stopping_criteria=[show],
            **({"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}),
        )[:, len(given) :]
        ending = self.tokenizer.eos_token_id
        return [(self.tokenizer.decode(row, skip_special_tokens=True), ending not in row) for row in written]

    def weigh(self, encoded: Encoded, starts: Sequence[str], endings: Sequence[Sequence[str]]) -> list[list[Weighed]]:
        """For each row, how likely each of its endings is once its start is written, if one of them must follow."""
        texts = [
            [self.tokens(f"{start} {ending}".strip())[:-1] for ending in some]  # no end mark
            for start, some in zip(starts, endings, strict=True)
        ]
        given = [len(self.tokens(start)) - 1 for start in starts]
        rivals = [[text[skipped:].tolist() for text in some] for skipped, some in zip(given, texts, strict=True)]
        cases = [(row, text) for row, some in enumerate(texts) for text in some]
        weighed: list[list[Weighed]] = [[] for _ in endings]
        for first in range(0, len(cases), _AT_ONCE):
            batch = cases[first : first + _AT_ONCE]
            rows = [row for row, _ in batch]
            hidden = self.follow(encoded.states[rows], encoded.mask[rows], padded([text for _, text in batch])[0])
            for (row, text), states in zip(batch, hidden, strict=True):
                logits = self.t5.lm_head(states[given[row] : len(text)]).float().cpu()  # [tokens, vocabulary]
                tokens = text[given[row] :].tolist()
                chance = chance_among(logits, tokens, rivals[row])
                weighed[row].append(Weighed(chance, logits.argmax(-1).tolist() == tokens))
        return weighed
