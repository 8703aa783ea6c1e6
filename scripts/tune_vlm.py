"""Train the adapter of the default vision model. Run again, it goes on where it stopped.

    python scripts/tune_vlm.py FOLDER OUT [--pictures N] [--start ADAPTER]

FOLDER is what prepare_training.py made. The adapter is calibrated on its val split.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from exercises import photographs, school
from exercises.canvas import Exercise
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AttentionInterface
from tuning_texts import MIX, Text, Texts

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

RANKS = {"connector": 32, "text_model": 8}
RATES = {"connector": 2e-4, "text_model": 1e-3}
_BATCH = 4  # pictures
_PICTURES_A_MINUTE = 15  # on two cores without bfloat16 instructions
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
        self._side = processor.image_processor.max_image_size["longest_edge"]
        self._image = inputs_for(encoded(Image.new("RGB", (8, 8))), processor)["input_ids"][0].tolist()
        self._marker = self._tokenizer.convert_tokens_to_ids("<image>")
        if network.dtype == torch.bfloat16 and best_device() == "cpu":
            speed_up(network.model.vision_model)
        network.model.text_model.config._attn_implementation = "by_tree"
        self.adapters: dict[str, LowRank] = {}
        for name, layer in list(network.model.named_modules(prefix="model")):
            if isinstance(layer, nn.Linear) and (rank := RANKS.get(name.split(".")[1])):
                self.adapters[name] = LowRank(layer, rank)
                network.set_submodule(name, self.adapters[name])

    def forward(self, numbers: Sequence[int]) -> Tensor:
        model, tensor = self.network.model, partial(torch.tensor, device=self.network.device)
        images, conversations = zip(*map(self._texts.about, numbers), strict=True)
        trees = list(map(self._tree, conversations))
        tokens = tensor([[token for tree in trees for token in tree.tokens]])
        seen = model.connector(torch.cat(list(map(self._look, images))))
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
        saved = load_file(folder / WEIGHTS)
        for name, weight in self.weights().items():
            weight.data.copy_(saved[name])

    @torch.no_grad()
    def _look(self, image: Image.Image) -> Tensor:
        pixels = torch.tensor(np.asarray(image.resize((self._side,) * 2, Image.Resampling.LANCZOS)))
        pixels = (pixels.permute(2, 0, 1)[None] / 127.5 - 1).to(self.network.device, self.network.dtype)
        return self.network.model.vision_model(pixel_values=pixels).last_hidden_state

    def _tree(self, texts: Sequence[Text]) -> Tree:
        tree = Tree()
        for text in texts:
            read, tokens = self._tokenizer(text.text, return_offsets_mapping=True, add_special_tokens=False), []
            for token, (_, end) in zip(read.input_ids, read.offset_mapping, strict=True):
                weight = max((weight for start, stop, weight in text.spans if start < end <= stop), default=0)
                tokens += [(each, weight) for each in (self._image if token == self._marker else [token])]
            tree.add(tokens)
        return tree


def train(objective: Conversing, pictures: int, out: Path, first: int = 0) -> None:
    weights, checkpoint = objective.weights(), out / "adapter.checkpoint"
    groups = [{"params": [w for name, w in weights.items() if part in name], "lr": RATES[part]} for part in RATES]
    batches = [list(range(start, start + _BATCH)) for start in range(first, first + pictures, _BATCH)]
    fit(Phase("Tuning", objective, groups, checkpoint), batches, new_accelerator(), partial(print, flush=True))
    save_file({name: weight.detach().to("cpu", torch.float16) for name, weight in weights.items()}, out / WEIGHTS)
    checkpoint.unlink()


def self_labelled(given: argparse.Namespace) -> tuple[list[Exercise], list[photographs.Photograph]]:
    """What the untuned model says of school questions and photographs. It is kept with the adapter."""
    questions, untuned = given.folder.questions("train"), new_local_model(given.model)
    labels, rationales = given.out / "photographs.json", given.out / "rationales.json"
    if not labels.exists():
        photographs.save(photographs.label(questions, untuned, given.photographs), labels)
    if not rationales.exists():
        rationales.write_text(json.dumps(school.describe(questions, untuned, given.rationales)))
    return school.exercises_of(questions, json.loads(rationales.read_bytes())), photographs.read(labels, questions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Folder)
    parser.add_argument("out", type=Path)
    parser.add_argument("--pictures", type=int, default=1080)
    parser.add_argument("--minutes", type=float, help="in place of --pictures: as many as two cores get through")
    parser.add_argument("--photographs", type=int, default=40)
    parser.add_argument("--rationales", type=int, default=160, help="how many school questions to learn from")
    parser.add_argument("--start", type=Path, help="an adapter to go on from, with pictures that it has not seen")
    parser.add_argument("--model", default=UNTUNED_VISION_MODEL)
    given = parser.parse_args()
    pictures = round(given.minutes * _PICTURES_A_MINUTE) if given.minutes else given.pictures
    earlier = Adapter.read(given.start).training if given.start else {}
    first = earlier.get("first", 0) + earlier.get("pictures", 0)
    given.out.mkdir(parents=True, exist_ok=True)
    if not (given.out / WEIGHTS).exists():
        lessons = self_labelled(given)
        return_memory()
        torch.manual_seed(0)
        network, processor = open_network(hub.fetch(given.model, print), given.model)
        network = network if has_bfloat16(best_device()) else network.float()
        objective = Conversing(network, processor, Texts(*lessons, processor))
        if given.start:
            objective.start_from(given.start)
        train(objective, pictures, given.out, first)
        del objective, network
    record = {"first": first, "pictures": pictures, "shares": MIX, "batch": _BATCH, "ranks": RANKS, "rates": RATES}
    record |= {"earlier": earlier} if earlier else {}
    adapter = Adapter(given.out, given.model, training=record)
    adapter.save()
    held_out = given.folder.questions("val")
    held_out = Random(0).sample(held_out, min(_CALIBRATING, len(held_out)))  # the split is ordered by topic
    calibration = calibrated(str(given.out), held_out, print)
    replace(adapter, calibration=calibration).save()


if __name__ == "__main__":
    main()
