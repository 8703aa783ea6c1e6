"""Turn a request with pictures into the input of a local vision-language model."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL.Image import Resampling

from cot_core.errors import ModelError
from cot_core.models.extras import needs_extra
from cot_core.models.local import hardware, kernels
from cot_core.models.protocol import Request
from cot_core.models.vision.tiles import grid_for
from cot_core.questions.images import decoded
from cot_core.questions.question import Image

SEPARABLE = {"idefics3", "smolvlm"}  # their text part is a plain language model that reads the pictures' vectors
_PICTURES_KEPT = 256


class PlacedImage(NamedTuple):
    """A picture in a prompt. Its `vectors` take the place of the tokens at its `positions`."""

    digest: str
    positions: list[int]
    vectors: Callable[[], torch.Tensor]


class Encoded(NamedTuple):
    """A prompt's tokens. The batch engine gets its pictures as `images`, and `generate` as `inputs`."""

    tokens: list[int]
    images: tuple[PlacedImage, ...] = ()
    inputs: Any = None


def open_network(folder: Path, name: str) -> tuple[Any, Any]:
    """On the CPU, in the checkpoint's own precision, with its processor."""
    from transformers import AutoModelForImageTextToText, AutoProcessor

    try:
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        network = AutoModelForImageTextToText.from_pretrained(folder, dtype="auto", trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        if "torchvision" in str(error).lower():  # its own advice would install one that needs a newer torch
            raise needs_extra(name, "torchvision") from error
        cause = " ".join(str(error).split())[:300]
        raise ModelError(f"Cannot load {name} as a vision-language model: {cause}") from error
    if not getattr(processor, "chat_template", None):
        raise ModelError(f"{name} has no chat template, so it cannot be asked a question.")
    return network, processor


def text_of(request: Request, processor: Any) -> str:
    """The prompt in the chat template, with the processor's own mark in each picture's place."""

    def part(piece: str | Image) -> dict[str, str]:
        if isinstance(piece, Image):
            return {"type": "image"}
        for marker in processor.tokenizer.get_added_vocab():  # a typed `<image>` is no picture
            piece = piece.replace(marker, f"{marker[0]} {marker[1:]}") if marker.strip() else piece
        return {"type": "text", "text": piece}

    if not request.turns:
        return "".join(part(piece).get("text", processor.image_token) for piece in request.pieces_of(request.prompt))
    messages = [{"role": role, "content": list(map(part, request.pieces_of(text)))} for role, text in request.turns]
    opening, start = processor.apply_chat_template(messages, add_generation_prompt=True), part(request.start)["text"]
    return opening + (f" {start}" if start and not opening[-1].isspace() else start)


class ProcessorEncoder:
    """For any image-and-text model of transformers. Each request encodes its pictures anew."""

    def __init__(self, processor: Any) -> None:
        self.processor = processor

    def encode(self, request: Request) -> Encoded:
        text, images = text_of(request, self.processor), [decoded(image.data) for image in request.images_in_order]
        opening = self.processor.tokenizer.bos_token
        inputs = self.processor(
            text=[text],
            images=[images] if images else None,
            add_special_tokens=not (opening and text.startswith(opening)),
            return_tensors="pt",
        )
        return Encoded(inputs["input_ids"][0].tolist(), inputs=inputs)


class SeparateEncoder(ProcessorEncoder):
    """SmolVLM's vision part by itself. A picture is encoded once, for every stage, method and demonstration."""

    def __init__(self, network: Any, processor: Any, device: str) -> None:
        super().__init__(processor)
        self._vision, self._connector = network.model.vision_model, network.model.connector
        self._device, self._dtype = device, hardware.compute_dtype(device)
        if device == "cpu" and hardware.precision() == "auto":
            speed_up(self._vision)
        for module in (self._vision, self._connector):
            hardware.to_device(module, device).eval()
        self._tokens = lru_cache(_PICTURES_KEPT)(lambda data: inputs_for(data, processor)["input_ids"][0].tolist())
        self._vectors = lru_cache(_PICTURES_KEPT)(self._look)

    def encode(self, request: Request) -> Encoded:
        first, *texts = text_of(request, self.processor).split(self.processor.image_token)
        tokens_of = partial(self.processor.tokenizer.encode, add_special_tokens=False, verbose=False)
        tokens, images = tokens_of(first), []
        for image, text in zip(request.images_in_order, texts, strict=True):
            own = self._tokens(image.data)
            positions = [at for at, token in enumerate(own, len(tokens)) if token == self.processor.image_token_id]
            images.append(PlacedImage(image.digest, positions, partial(self._vectors, image.data)))
            tokens += own + tokens_of(text)
        return Encoded(tokens, tuple(images))

    @torch.no_grad()
    def _look(self, data: bytes) -> torch.Tensor:
        """[tokens, width]"""
        views = inputs_for(data, self.processor)["pixel_values"][0].to(self._device, self._dtype)
        return torch.cat([self._connector(self._vision(pixel_values=view[None])[0])[0] for view in views])


def inputs_for(data: bytes, processor: Any) -> Any:
    image, side = decoded(data), processor.image_processor.max_image_size["longest_edge"]
    across, down = grid_for(image)
    return processor(
        text=[processor.image_token],
        images=[[image.resize((side * across, side * down), Resampling.LANCZOS)]],
        do_image_splitting=across * down > 1,
        size={"longest_edge": side * max(across, down)},
        add_special_tokens=False,
        return_tensors="pt",
    )


def speed_up(vision: Any) -> None:
    if kernels.has_openvino() and vision.config.hidden_act == "gelu_pytorch_tanh":
        from cot_core.models.vision.patch_graph import PatchEncoder

        vision.encoder = PatchEncoder(vision)


def text_part(network: Any) -> Any:
    """A separable model's language model, with the same weights."""
    from transformers import AutoModelForCausalLM

    with torch.device("meta"):
        text = AutoModelForCausalLM.from_config(network.config.text_config)
    text.model, text.lm_head = network.model.text_model, network.lm_head
    text.generation_config = network.generation_config
    return text
