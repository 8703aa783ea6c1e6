"""Load a model's weights, in the form that runs best on a device."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from cot_core.errors import ModelError
from cot_core.loading import heavy_imports, quiet_transformers, return_memory
from cot_core.models.local import hardware, kernels
from cot_core.models.local.jobs import Vocabulary
from cot_core.models.local.packed import can_pack
from cot_core.models.vision import encoding
from cot_core.models.vision.adapter import adapter_of

_log = logging.getLogger(__name__)


def load_network(name: str, folder: Path, device: str, *, vision: bool = False) -> tuple[Any, Vocabulary]:
    """A checkpoint that also works as a plain language model gets its `vision` part only if that is asked for."""
    with heavy_imports():
        quiet_transformers()
        network, tokenizer, encoder = _open(name, folder, device, vision)
    ends = network.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
    context = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 4096
    size, packs = network.get_input_embeddings().weight.shape[0], can_pack(network.config)
    vocabulary = Vocabulary(name, tokenizer, frozenset(ends), context, size=size, encoder=encoder)
    source = None if encoder else folder  # a vision model's file has other names, and lacks the adapter
    if packs and hardware.wants_eight_bits(network, device, steady=bool(encoder)):
        if hardware.suits_openvino(network):
            with heavy_imports():
                from cot_core.models.local.paged import PagedNetwork
            width = sum(layer.self_attn.k_proj.out_features for layer in network.model.layers)
            budget = hardware.batch_bytes("cpu", 2 * width * 2)  # keys and values, in 16 bits
            paged = PagedNetwork(network, hardware.weights_from(source, network), budget)
            return paged, replace(vocabulary, engine="OpenVINO, 8 bits", precision="8 bits")
        if not kernels.has_openvino():
            _log.warning(kernels.NO_KERNELS)
    network = hardware.place(network, device, narrow=packs, folder=source)
    precision = hardware.precision_name(network.dtype)
    engine = vocabulary.engine if device == "cpu" else f"{device.upper()}, {precision}"
    return network, replace(vocabulary, engine=engine, precision=precision)


def _open(name: str, folder: Path, device: str, vision: bool) -> tuple[Any, Any, encoding.ProcessorEncoder | None]:
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as LANGUAGE_MODELS

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if not hasattr(config, "vision_config") or (config.model_type in LANGUAGE_MODELS and not vision):
            kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            network = kind.from_pretrained(folder, dtype="auto", trust_remote_code=False)
            return network, AutoTokenizer.from_pretrained(folder, trust_remote_code=False), None
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(f"Cannot load {name} as a language model: {cause}") from error
    return_memory()  # this is the lab's peak
    network, processor = encoding.open_network(folder, name)
    if adapter := adapter_of(name):
        adapter.merge_into(network, folder)
        return_memory()
    if config.model_type in encoding.SEPARABLE and can_pack(config.text_config):
        return encoding.text_part(network), processor.tokenizer, encoding.SeparateEncoder(network, processor, device)
    return network, processor.tokenizer, encoding.ProcessorEncoder(processor)
