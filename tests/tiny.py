"""Untrained models of the real architectures, and a folder of questions that only the image answers."""

import gc
import json

import torch
from PIL import Image
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
    LlamaConfig,
    T5Config,
    T5ForConditionalGeneration,
    ViTConfig,
    ViTModel,
)

from cot_core.models import hub

SMOLVLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
_ONE_LAYER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
COLOURS = ["red", "blue"]
gc.freeze()  # each load of a model collects garbage, and would walk all of transformers again


def tokenizer():
    return AutoTokenizer.from_pretrained(hub.fetch("google/flan-t5-small", print))


def t5(folder, *, flan=True):
    """FLAN-T5 has an output layer of its own; the first T5 reuses its embeddings."""
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    network = T5ForConditionalGeneration(T5Config(**sizes, tie_word_embeddings=not flan)).eval()
    if flan:
        network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.shared.weight))
    tokenizer().save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps({"model_type": "t5", **sizes, "tie_word_embeddings": not flan}))
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    return network


def vit(folder, side, width):
    config = ViTConfig(
        image_size=side,
        patch_size=32,
        hidden_size=width,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
    )
    ViTModel(config).save_pretrained(folder)
    return folder


def vlm(folder, **text_settings):
    """SmolVLM's layout and processor, on pictures of 64 pixels."""
    source = hub.fetch(SMOLVLM, print)
    config, processor = AutoConfig.from_pretrained(source), AutoProcessor.from_pretrained(source, image_seq_len=1)
    config.vision_config.update(_ONE_LAYER | {"image_size": 64})
    config.text_config.update(_ONE_LAYER | {"num_key_value_heads": 2, "head_dim": 16} | text_settings)
    processor.image_processor.max_image_size = processor.image_processor.size = {"longest_edge": 64}
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def llama(folder):
    words = AutoTokenizer.from_pretrained(hub.fetch(SMOLVLM, print))
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = LlamaConfig(vocab_size=len(words), num_key_value_heads=2, initializer_range=0.3, **sizes)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def colour_questions(folder, count=8):
    """The official layout, with `count` questions in train and four in test."""
    problems, splits = {}, {"train": [], "test": []}
    for number in range(count + 4):
        name, split, colour = str(number), "train" if number < count else "test", COLOURS[number % 2]
        choices = COLOURS[:: 1 if number % 4 < 2 else -1]
        (folder / "images" / split / name).mkdir(parents=True)
        Image.new("RGBA", (40 + number, 30), colour).save(folder / "images" / split / name / "image.png")
        splits[split].append(name)
        problems[name] = {
            "question": "Which colour is it?",
            "choices": choices,
            "answer": choices.index(colour),
            "solution": f"It is {colour}.",
            "image": "image.png",
            "split": split,
        }
    captions = {"captions": {name: f"a {COLOURS[int(name) % 2]} field" for name in problems}}
    for name, content in (("problems", problems), ("pid_splits", splits), ("captions", captions)):
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder
