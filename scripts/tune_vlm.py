"""Train the adapter of the default vision model. Run again, it goes on where it stopped.

    python scripts/tune_vlm.py FOLDER OUT [--pictures N] [--start ADAPTER] [--keep SHARE]

FOLDER is what prepare_training.py made. The adapter is calibrated on its val split.
"""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from exercises import photographs
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AttentionInterface
from tuning_texts import FIRST_ROUND, Text, Texts

from cot_core.loading import return_memory
from cot_core.models import hub
from cot_core.models.catalog import new_local_model
from cot_core.models.local.hardware import best_device, has_bfloat16
from cot_core.models.vision.adapter import UNTUNED_VISION_MODEL, WEIGHTS, Adapter
from cot_core.models.vision.encoding import inputs_for, open_network, speed_up
from cot_core.questions.images import encoded
from cot_core.questions.scienceqa import Folder
from cot_core.training.calibrating import calibrated
from cot_core.training.loop import Phase, fit, new_accelerator

RANK, RATE = 8, 7e-4
_FROZEN = 1 / 3  # of the layers, from the first. It saves that share of the backward pass and of its memory
_BATCH = 4  # pictures
_CALIBRATING = 150  # questions


class LowRank(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        return torch.addmm(self.layer(rows), rows @ self.down.T, self.up.T).unflatten(0, inputs.shape[:-1])


class Tree:
    """The conversations about one picture, as tokens. Where they begin alike, they are read once."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.paths: list[list[int]] = []  # from the root to each token
        self.lessons: dict[tuple[int, int], float] = {}  # the weight with which a token is learnt after a node
        self._children: dict[tuple[int, int], int] = {}

    def add(self, tokens: Sequence[tuple[int, float]]) -> None:
        node = -1
        for token, weight in tokens:
            if weight:
                self.lessons[node, token] = weight
            if (node, token) not in self._children:
                self._children[node, token] = len(self.tokens)
                self.paths.append([*(self.paths[node] if node >= 0 else ()), len(self.tokens)])
                self.tokens.append(token)
            node = self._children[node, token]

    def mask(self) -> Tensor:
        found = np.full((len(self.tokens),) * 2, -np.inf, np.float32)
        for row, path in zip(found, self.paths, strict=True):
            row[path] = 0
        return torch.from_numpy(found)


def _attend_by_tree(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _: Any, *, scaling: float, masks: list[Tensor], **__: Any
) -> tuple[Tensor, None]:
    """The trees stand in one row, so that none is padded. The fused attention's backward pass is slow on a CPU."""
    sizes, found = [len(mask) for mask in masks], []
    grouped = (query[0] * scaling).unflatten(0, (key.shape[1], -1))  # [key heads, group, tokens, width]
    parts = grouped.split(sizes, 2), key[0].split(sizes, 1), value[0].split(sizes, 1)
    for mask, queries, keys, values in zip(masks, *parts, strict=True):
        scores = (queries.flatten(1, 2) @ keys.mT).unflatten(1, (-1, len(mask)))
        found.append(((scores + mask).softmax(-1).flatten(1, 2) @ values).view(query.shape[1], len(mask), -1))
    return torch.cat(found, 1).transpose(0, 1)[None], None


AttentionInterface.register("by_tree", _attend_by_tree)


class Conversing(nn.Module):
    """Called with the numbers of some pictures, it gives the loss of their conversations. Vision stays frozen."""

    def __init__(self, network: Any, processor: Any, texts: Texts) -> None:
        super().__init__()
        self.network, self._texts, self._tokenizer = network.requires_grad_(False), texts, processor.tokenizer
        self._processor = processor
        self._marker = self._tokenizer.convert_tokens_to_ids("<image>")
        if network.dtype == torch.bfloat16 and best_device() == "cpu":
            speed_up(network.model.vision_model)
        network.model.text_model.config._attn_implementation = "by_tree"
        self.adapters: dict[str, LowRank] = {}
        self.kept: dict[str, Tensor] = {}
        layers = network.model.text_model.layers
        tuned = torch.nn.ModuleDict({str(at): layers[at] for at in range(int(len(layers) * _FROZEN), len(layers))})
        for name, layer in list(tuned.named_modules(prefix="model.text_model.layers")):
            if isinstance(layer, nn.Linear):
                self.adapters[name] = LowRank(layer, RANK)
                network.set_submodule(name, self.adapters[name])

    def forward(self, numbers: Sequence[int]) -> Tensor:
        return_memory()
        model, tensor = self.network.model, partial(torch.tensor, device=self.network.device)
        images, conversations = zip(*map(self._texts.about, numbers), strict=True)
        inputs = [inputs_for(encoded(image), self._processor) for image in images]
        trees = [self._tree(*pair) for pair in zip(conversations, inputs, strict=True)]
        tokens = tensor([[token for tree in trees for token in tree.tokens]])
        seen = torch.cat([self._look(view) for each in inputs for view in each["pixel_values"][0]])
        embedded = model.get_input_embeddings()(tokens)
        embedded = embedded.masked_scatter((tokens == self._marker)[..., None], seen.to(embedded))
        read = model.text_model(
            inputs_embeds=embedded,
            position_ids=tensor([[len(path) - 1 for tree in trees for path in tree.paths]]),
            masks=[tree.mask().to(embedded) for tree in trees],
            use_cache=False,
        ).last_hidden_state[0]
        states = read.split([len(tree.tokens) for tree in trees])
        before = torch.cat([some[[node for node, _ in tree.lessons]] for some, tree in zip(states, trees, strict=True)])
        targets = tensor([token for tree in trees for _, token in tree.lessons])
        losses = nn.functional.cross_entropy(self.network.lm_head(before).float(), targets, reduction="none")
        return (losses * tensor([weight for tree in trees for weight in tree.lessons.values()])).sum() / len(trees)

    def weights(self) -> dict[str, Tensor]:
        return {
            f"{name}.{part}": getattr(each, part) for name, each in self.adapters.items() for part in ("down", "up")
        }

    def start_from(self, folder: Path) -> None:
        """The adapter's weights for layers that are not tuned here stay as they are."""
        self.kept = load_file(folder / WEIGHTS)
        for name, weight in self.weights().items():
            weight.data.copy_(self.kept.pop(name))
        for name in (key.removesuffix(".up") for key in self.kept if key.endswith(".up")):
            weight = self.network.get_submodule(name).weight
            weight += (self.kept[f"{name}.up"].float() @ self.kept[f"{name}.down"].float()).to(weight)

    @torch.no_grad()
    def _look(self, view: Tensor) -> Tensor:
        model, pixels = self.network.model, view[None].to(self.network.device, self.network.dtype)
        return model.connector(model.vision_model(pixel_values=pixels).last_hidden_state)

    def _tree(self, texts: Sequence[Text], inputs: Any) -> Tree:
        tree, picture = Tree(), inputs["input_ids"][0].tolist()
        for text in texts:
            read, tokens = self._tokenizer(text.text, return_offsets_mapping=True, add_special_tokens=False), []
            for token, (_, end) in zip(read.input_ids, read.offset_mapping, strict=True):
                weight = max((weight for start, stop, weight in text.spans if start < end <= stop), default=0)
                tokens += [(each, weight) for each in (picture if token == self._marker else [token])]
            tree.add(tokens)
        return tree


def train(objective: Conversing, pictures: int, out: Path, first: int = 0, keep: float = 1.0) -> None:
    weights, checkpoint = objective.weights(), out / "adapter.checkpoint"
    before = {name: weight.detach().clone() for name, weight in weights.items()}
    groups = [{"params": list(weights.values()), "lr": RATE}]
    batches = [list(range(start, start + _BATCH)) for start in range(first, first + pictures, _BATCH)]
    fit(Phase("Tuning", objective, groups, checkpoint), batches, new_accelerator(), partial(print, flush=True))
    tuned = {name: before[name].cpu().lerp(weight.detach().cpu(), keep).half() for name, weight in weights.items()}
    save_file(objective.kept | tuned, out / WEIGHTS)
    checkpoint.unlink()


def self_labelled(given: argparse.Namespace) -> list[photographs.Photograph]:
    """What the untuned model says of photographs. It is kept with the adapter."""
    questions, labels = given.folder.questions("train"), given.out / "photographs.json"
    if not labels.exists():
        photographs.save(photographs.label(questions, new_local_model(given.model), given.photographs), labels)
    return photographs.read(labels, questions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Folder)
    parser.add_argument("out", type=Path)
    parser.add_argument("--pictures", type=int, default=FIRST_ROUND)
    parser.add_argument("--photographs", type=int, default=60)
    parser.add_argument("--start", type=Path, help="an adapter to go on from, with pictures that it has not seen")
    parser.add_argument("--keep", type=float, default=1.0, help="the share of the change in the weights to keep")
    parser.add_argument("--model", default=UNTUNED_VISION_MODEL)
    given = parser.parse_args()
    os.environ["LRU_CACHE_CAPACITY"] = "64"  # torch would keep gigabytes of kernels, one for each length of text
    earlier = Adapter.read(given.start).training if given.start else {}
    first = earlier.get("first", 0) + earlier.get("pictures", 0)
    given.out.mkdir(parents=True, exist_ok=True)
    if not (given.out / WEIGHTS).exists():
        photos = self_labelled(given)
        return_memory()
        torch.manual_seed(0)
        network, processor = open_network(hub.fetch(given.model, print), given.model)
        network = network if has_bfloat16(best_device()) else network.float()
        objective = Conversing(network, processor, Texts(given.folder.questions("train"), photos, processor))
        if given.start:
            objective.start_from(given.start)
        train(objective, given.pictures, given.out, first, given.keep)
        del objective, network
    record = {
        "first": first,
        "pictures": given.pictures,
        "batch": _BATCH,
        "rank": RANK,
        "rate": RATE,
    }
    record |= {"keep": given.keep} | ({"earlier": earlier} if earlier else {})
    adapter = Adapter(given.out, given.model, training=record)
    adapter.save()
    held_out = given.folder.questions("val")
    held_out = Random(0).sample(held_out, min(_CALIBRATING, len(held_out)))  # the split is ordered by topic
    calibration = calibrated(str(given.out), held_out, print)
    replace(adapter, calibration=calibration).save()


if __name__ == "__main__":
    main()
