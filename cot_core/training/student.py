"""Fine-tune a small language model on pairs of prompt and target, with LoRA. It is saved as a whole model."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from cot_core.errors import InputError, ModelError
from cot_core.loading import quiet_transformers
from cot_core.models import hub
from cot_core.models.local import device_lock
from cot_core.models.local.hardware import has_bfloat16
from cot_core.training.loop import Phase, claim_folder, fit, new_accelerator, shuffled_batches

_BATCH, _LEARNING_RATE, _RANK = 8, 5e-4, 16
_MOST_TOKENS = 1024
_NOT_LEARNT = -100  # transformers leaves this label out of the loss
_Example = tuple[list[int], list[int]]  # the tokens that are read, and their labels


class _Imitating(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: list[_Example]) -> torch.Tensor:
        def padded(rows: list[list[int]], filler: int) -> torch.Tensor:
            tensors = [torch.tensor(row, device=self.network.device) for row in rows]
            return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler)

        read, labels = padded([each[0] for each in batch], -1), padded([each[1] for each in batch], _NOT_LEARNT)
        return self.network(input_ids=read.clamp(min=0), attention_mask=read >= 0, labels=labels, use_cache=False).loss


def example_of(prompt: str, target: str, tokenizer: Any, *, has_encoder: bool) -> _Example:
    """A model with no encoder reads both as one text, and learns only the target and its end."""
    read = tokenizer.encode(prompt, verbose=False)
    if has_encoder:
        return read, tokenizer.encode(target, verbose=False)
    written = [*tokenizer.encode(f" {target}", add_special_tokens=False, verbose=False), tokenizer.eos_token_id]
    return read + written, [_NOT_LEARNT] * len(read) + written


def train_student(
    name: str, pairs: list[tuple[str, str]], folder: Path, signature: str, epochs: int, seed: int, report: hub.Report
) -> None:
    """It resumes after a kill, and does nothing if the student is there."""
    try:
        claim_folder(folder, signature, any(folder.glob("*")))
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}.") from error
    checkpoint = folder / "training.checkpoint"
    if (folder / "config.json").exists() and not checkpoint.exists():
        return
    quiet_transformers()
    source, accelerator = hub.fetch(name, report), new_accelerator()
    try:
        has_encoder = AutoConfig.from_pretrained(source, trust_remote_code=False).is_encoder_decoder
        kind: Any = AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM
        dtype = torch.bfloat16 if has_bfloat16(accelerator.device.type) else torch.float32
        network = kind.from_pretrained(source, dtype=dtype, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ModelError(f"A student must be a language model that writes text, and {name} is not.") from error
    examples = [example_of(prompt, target, tokenizer, has_encoder=has_encoder) for prompt, target in pairs]
    if (longest := max(len(tokens) for example in examples for tokens in example)) > _MOST_TOKENS:
        raise InputError(f"A question with its chain has {longest:,} tokens, and a student holds {_MOST_TOKENS:,}.")
    batches = shuffled_batches([examples] * epochs, lambda example: len(example[1]), _BATCH, seed)
    torch.manual_seed(seed)
    if network.supports_gradient_checkpointing:  # or the activations take several times the weights' memory
        network.activation_checkpointing_enable()
    adapted: Any = get_peft_model(network, LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear"))
    groups = [{"params": [weight for weight in adapted.parameters() if weight.requires_grad], "lr": _LEARNING_RATE}]
    with device_lock.using(accelerator.device.type):
        fit(Phase(folder.name, _Imitating(adapted.train()), groups, checkpoint), batches, accelerator, report)
        tokenizer.save_pretrained(folder)
        adapted.merge_and_unload().save_pretrained(folder)
    checkpoint.unlink()
