"""Train the adapter of the `vlm` engine. It needs a GPU with 40 GB.

    python scripts/tune_vlm.py FOLDER OUT [--minutes N]

FOLDER is what prepare_training.py made. The adapter is calibrated on its val split.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from exercises import photographs
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize
from tuning_texts import MIX, Text, Texts

from cot_core.models import hub
from cot_core.models.local.hardware import best_device
from cot_core.multimodal.evaluation import calibrated
from cot_core.multimodal.scienceqa import Folder
from cot_core.multimodal.vlm.adapter import WEIGHTS, Adapter
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.multimodal.vlm.local import LocalVisionModel, inputs_for, open_network

RANKS = {"vision_model": 16, "connector": 8, "text_model": 8}
RATES = {"vision_model": 4e-4, "connector": 4e-4, "text_model": 1e-3}
_ROW = 768  # tokens; texts are packed into rows, so that none is padded
_WARM_UP = 0.04


class LowRank(nn.Module):
    """Added to the weight and not to the output, which keeps each layer one large product."""

    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, weight.shape[1], device=weight.device) * weight.shape[1] ** -0.5)
        self.up = nn.Parameter(torch.zeros(weight.shape[0], rank, device=weight.device))

    def forward(self, weight: Tensor) -> Tensor:
        return (weight + self.up @ self.down).to(weight.dtype)


class Batches(torch.utils.data.Dataset):
    def __init__(self, texts: Texts, processor: Any) -> None:
        self._texts, self._tokenizer = texts, processor.tokenizer
        self._side = processor.image_processor.max_image_size["longest_edge"]
        self._image = inputs_for(["<image>"], [Image.new("RGB", (8, 8))], processor)["input_ids"][0].tolist()
        self._marker = self._tokenizer.convert_tokens_to_ids("<image>")

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        batch = self._texts.batch(step)
        rows: list[list[tuple[int, int, float, int]]] = []
        encoded = [self._encode(text, picture) for picture, (_, texts) in enumerate(batch) for text in texts]
        for tokens in sorted((tokens for tokens in encoded if len(tokens) <= _ROW), key=len, reverse=True):
            if (row := next((row for row in rows if len(row) + len(tokens) <= _ROW), None)) is None:
                rows.append(row := [])
            row += tokens
        table = torch.tensor([row + [(0, 0, 0, -1)] * (_ROW - len(row)) for row in rows], dtype=torch.float32)
        pixels = np.stack([np.asarray(image.resize((self._side,) * 2, Image.Resampling.LANCZOS)) for image, _ in batch])
        tokens_, positions, weights, pictures = table.unbind(-1)
        found = {"tokens": tokens_.long(), "positions": positions.long(), "weights": weights}
        return found | {
            "shown": pictures[pictures >= 0].long()[:: self._image.count(self._marker)],
            "pixels": torch.from_numpy(pixels),
        }

    def _encode(self, text: Text, picture: int) -> list[tuple[int, int, float, int]]:
        """Each token, its position, its weight, and the picture that it stands for or -1."""
        read, tokens = self._tokenizer(text.text, return_offsets_mapping=True, add_special_tokens=False), []
        for token, (_, end) in zip(read.input_ids, read.offset_mapping, strict=True):
            weight = sum(weight for start, stop, weight in text.spans if start < end <= stop)
            tokens += [(each, weight) for each in (self._image if token == self._marker else [token])]
        return [
            (token, at, weight, picture if token == self._marker else -1) for at, (token, weight) in enumerate(tokens)
        ]


def loss_of(network: Any, batch: dict[str, Tensor]) -> Tensor:
    model, tokens, weights = network.model, batch["tokens"], batch["weights"][:, 1:]
    pixels = (batch["pixels"].permute(0, 3, 1, 2) / 127.5 - 1).to(network.dtype)
    seen = model.connector(model.vision_model(pixel_values=pixels).last_hidden_state)[batch["shown"]]
    embedded = model.get_input_embeddings()(tokens).masked_scatter((tokens == model.image_token_id)[..., None], seen)
    texts = (batch["positions"] == 0).cumsum(1)
    mask = (texts[:, :, None] == texts[:, None, :]).tril()[:, None]
    read = model.text_model(
        inputs_embeds=embedded, position_ids=batch["positions"], attention_mask=mask, use_cache=False
    )
    logits = network.lm_head(read.last_hidden_state[:, :-1][weights > 0]).float()
    losses = nn.functional.cross_entropy(logits, tokens[:, 1:][weights > 0], reduction="none")
    return (losses * weights[weights > 0]).sum() / len(pixels)


def train(network: Any, batches: Batches, seconds: float) -> tuple[dict[str, Tensor], int]:
    """The adapter's weights, and the steps that the time allowed."""
    adapters: dict[str, LowRank] = {}
    for name, layer in list(network.model.requires_grad_(False).named_modules(prefix="model")):
        if isinstance(layer, nn.Linear):
            adapters[name] = LowRank(layer.weight, RANKS[name.split(".")[1]])
            parametrize.register_parametrization(layer, "weight", adapters[name])
    groups = [
        {"params": [w for n, a in adapters.items() if f".{part}." in n for w in a.parameters()]} for part in RATES
    ]
    optimizer, losses = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True), []
    workers = min(8, (os.cpu_count() or 1) // 2)
    loader = torch.utils.data.DataLoader(batches, None, sampler=range(10**7), num_workers=workers, pin_memory=True)
    started = time.monotonic()
    for step, batch in enumerate(loader):
        if (done := (time.monotonic() - started) / seconds) >= 1 and step:
            break
        for group, rate in zip(optimizer.param_groups, RATES.values(), strict=True):
            group["lr"] = rate * max(0, min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
        loss = loss_of(network, {name: part.to(network.device, non_blocking=True) for name, part in batch.items()})
        loss.backward()
        nn.utils.clip_grad_norm_([weight for group in groups for weight in group["params"]], 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        if step % 50 == 0:
            print(f"Step {step}, {done:.0%} of the time: loss {torch.stack(losses[-50:]).mean():.3f}", flush=True)
    weights = {f"{name}.{part}": w for name, adapter in adapters.items() for part, w in adapter.named_parameters()}
    return {name: weight.detach().to("cpu", torch.float16) for name, weight in weights.items()}, len(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Folder)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=9)
    parser.add_argument("--photographs", type=int, default=700)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-500M-Instruct")
    given = parser.parse_args()
    items = given.folder.items("train")
    photos = photographs.label(items, VlmEngine(LocalVisionModel(given.model)), given.photographs)
    print(f"{len(photos)} photographs, such as {photos[0]} and {photos[-1]}", flush=True)
    torch.manual_seed(0)
    network, processor = open_network(hub.fetch(given.model, print), given.model)
    network = network.to(best_device()).requires_grad_(False)
    weights, steps = train(network, Batches(Texts(items, photos, processor), processor), given.minutes * 60)
    given.out.mkdir(parents=True, exist_ok=True)
    save_file(weights, given.out / WEIGHTS)
    record: dict[str, object] = {
        "steps": steps,
        "batch": MIX,
        "ranks": RANKS,
        "rates": RATES,
        "photographs": len(photos),
    }
    adapter = Adapter(given.out, given.model)
    adapter.save(record)
    print("Calibrating", flush=True)
    calibration = calibrated(VlmEngine(LocalVisionModel("tuned", adapter)), given.folder.items("val"), lambda _: None)
    replace(adapter, calibration=calibration).save(record)


if __name__ == "__main__":
    main()
