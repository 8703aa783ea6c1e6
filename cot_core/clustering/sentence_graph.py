"""The sentence encoders on OpenVINO. Importing sentence-transformers would be most of the wait for a first map."""

import json
import threading
from itertools import groupby
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from cot_core.models.local.encoder_layers import EncoderLayers
from cot_core.models.local.openvino_compat import compiled, ops, ov, parameter

_TOKENS_AT_ONCE = 2048


class SentenceGraph:
    """A BERT whose states are averaged, as both of the lab's encoders are."""

    def __init__(self, folder: Path) -> None:
        config, weights = json.loads((folder / "config.json").read_bytes()), load_file(folder / "model.safetensors")
        self._lock, self._tokenizer = threading.Lock(), Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._window = json.loads((folder / "sentence_bert_config.json").read_bytes())["max_seq_length"]
        self._tokenizer.enable_truncation(self._window)
        kinds = ("word", "position", "token_type")
        self._words, places, types = (weights[f"embeddings.{kind}_embeddings.weight"] for kind in kinds)
        self._places = places + types[0]
        layers = EncoderLayers(weights, config["num_attention_heads"], config["layer_norm_eps"])
        embedded = parameter("embedded", [-1, -1, config["hidden_size"]], np.float32)
        hidden = layers.norm(embedded, "embeddings.LayerNorm")
        for layer in (f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])):
            mixed = layers.attend(hidden, [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")])
            hidden = hidden + layers.linear(mixed, f"{layer}.attention.output.dense")
            hidden = layers.norm(hidden, f"{layer}.attention.output.LayerNorm")
            widened = ops.gelu(layers.linear(hidden, f"{layer}.intermediate.dense"), "ERF")
            hidden = layers.norm(hidden + layers.linear(widened, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
        self._read = compiled(ov.Model([hidden], [embedded]), "f32")

    def fullness(self, texts: list[str]) -> list[float]:
        return [len(self._tokenizer.encode(text)) / self._window for text in texts]

    def __call__(self, texts: list[str]) -> np.ndarray:
        """Unit vectors. Texts of one length are read together, so that none is padded."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]
        means = np.empty((len(texts), self._words.shape[1]), np.float32)
        by_length = sorted(range(len(texts)), key=lambda at: len(tokens[at]))
        for length, alike in groupby(by_length, lambda at: len(tokens[at])):
            rows, size = list(alike), _TOKENS_AT_ONCE // length
            for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
                embedded = self._words[np.array([tokens[at] for at in batch])] + self._places[:length]
                with self._lock:
                    means[batch] = self._read(embedded)[0].mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)
