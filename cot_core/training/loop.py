"""The training loop. It goes on from its checkpoint after a kill, on one device or on several."""

import logging
import math
import os
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator

from cot_core.errors import InputError, ModelError
from cot_core.models.hub import Report
from cot_core.models.local.hardware import best_device, has_bfloat16
from cot_core.models.local.placement import is_out_of_memory

_Example = TypeVar("_Example")
_SECONDS_BETWEEN_CHECKPOINTS = 15
_WARM_UP = 0.05
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Phase:
    """Calling `objective` with a list of examples gives their loss. `groups` are AdamW's parameter groups."""

    title: str
    objective: torch.nn.Module
    groups: list[dict[str, Any]]
    checkpoint: Path


def claim_folder(folder: Path, signature: str, is_used: bool) -> None:
    """Never mix two trainings in a folder, or write over a finished one. `signature` tells trainings apart."""
    mark = folder / "signature.txt"
    if not is_used:  # written only then, since a model whose folder changes loses its cached replies
        folder.mkdir(parents=True, exist_ok=True)
        mark.write_text(signature)
    elif not (mark.exists() and mark.read_text().strip() == signature):
        raise InputError(f"{folder} holds a training with other settings or questions. Choose another folder.")


def new_accelerator() -> Accelerator:
    """Left to itself, Accelerate would take the GPU that torch claims on ZeroGPU."""
    device = best_device()
    with _output_to_stderr() if "WORLD_SIZE" in os.environ else nullcontext():
        return Accelerator(cpu=device == "cpu", mixed_precision="bf16" if has_bfloat16(device) else "no")


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """torch 2.8 announces each process on the standard output, where a command's JSON goes."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def shuffled_batches(
    epochs: Iterable[Sequence[_Example]], length: Callable[[_Example], int], size: int, seed: int
) -> list[list[_Example]]:
    """Examples of roughly one length go together, to save padding; not exactly, to keep batches mixed."""
    chance, batches = random.Random(seed), []
    for examples in epochs:
        order = sorted(examples, key=lambda example: length(example) * chance.uniform(0.7, 1.4))
        epoch = [order[start : start + size] for start in range(0, len(order), size)]
        batches += chance.sample(epoch, len(epoch))
    return batches


def fit(phase: Phase, batches: Sequence[list[Any]], accelerator: Accelerator, report: Report) -> float:
    """Train, and give the mean loss of the last steps."""
    weights = [weight for group in phase.groups for weight in group["params"]]
    rates = [group["lr"] for group in phase.groups]
    objective = accelerator.prepare(phase.objective)  # first, since it moves the weights
    optimizer = accelerator.prepare(torch.optim.AdamW(phase.groups, betas=(0.9, 0.98), fused=True))
    losses: list[float] = []
    if phase.checkpoint.exists():
        saved = torch.load(phase.checkpoint, map_location="cpu", weights_only=True)
        for weight, value in zip(weights, saved["weights"], strict=True):
            weight.data.copy_(value)
        optimizer.load_state_dict(saved["optimizer"])
        losses = saved["losses"]
    first, started, at_once = len(losses), time.monotonic(), max(map(len, batches), default=1)
    due = started + _SECONDS_BETWEEN_CHECKPOINTS
    for step in range(first, len(batches)):
        torch.manual_seed(step * accelerator.num_processes + accelerator.process_index)  # a resumed run is the same
        done = (step + 0.5) / len(batches)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        batch = batches[step][accelerator.process_index :: accelerator.num_processes] or batches[step]
        while (loss := _gradients(objective, batch, at_once, accelerator)) is None:
            optimizer.zero_grad()
            at_once = min(at_once, len(batch)) // 2
            _log.warning("The GPU's memory ran out, so each step is now computed %d examples at a time.", at_once)
        if not math.isfinite(loss):
            raise ModelError(f"{phase.title}: the loss is no longer a number at step {step + 1}.")
        accelerator.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss)
        left = (time.monotonic() - started) / (step + 1 - first) * (len(batches) - step - 1)
        outlook = f"loss {_recent(losses):.3f}, {left / 60:.0f} min left"
        report(f"{phase.title}: step {step + 1:,} of {len(batches):,}, {outlook}")
        if accelerator.is_main_process and (time.monotonic() > due or len(losses) == len(batches)):
            saving = time.monotonic()
            state = {"weights": [weight.data for weight in weights], "optimizer": optimizer.state_dict()}
            torch.save(state | {"losses": losses}, phase.checkpoint.with_suffix(".partial"))
            phase.checkpoint.with_suffix(".partial").replace(phase.checkpoint)
            # A large model takes long to save, so it is saved less often.
            due = time.monotonic() + max(_SECONDS_BETWEEN_CHECKPOINTS, 30 * (time.monotonic() - saving))
    accelerator.wait_for_everyone()
    accelerator.free_memory()
    return _recent(losses)


def _gradients(objective: Any, batch: list[Any], at_once: int, accelerator: Accelerator) -> float | None:
    """Add up the batch's gradients in parts, and give its loss. None if the parts must be smaller."""
    total = 0.0
    try:
        for start in range(0, len(batch), at_once):
            part = batch[start : start + at_once]
            loss = objective(part) * (len(part) / len(batch))
            accelerator.backward(loss)
            total += loss.item()
    except RuntimeError as error:
        # Several processes would have to agree on the parts.
        if is_out_of_memory(error) and min(at_once, len(batch)) > 1 and accelerator.num_processes == 1:
            return None
        raise
    return total


def _recent(losses: list[float]) -> float:
    return sum(losses[-50:]) / len(losses[-50:])
