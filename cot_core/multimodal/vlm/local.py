"""An image-and-text model of transformers that runs in this process."""

import copy
import functools
import re
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from cot_core.errors import InputError, ModelError
from cot_core.loading import heavy_imports, quiet_transformers, return_memory
from cot_core.models import hub
from cot_core.models.local import device_lock, kernels
from cot_core.models.local.placement import Placement, is_out_of_memory
from cot_core.models.protocol import Partial, Status
from cot_core.multimodal.fusion.extra import needs_extra
from cot_core.multimodal.stages import fingerprint
from cot_core.multimodal.vlm.adapter import Adapter
from cot_core.multimodal.vlm.prompts import Conversation
from cot_core.multimodal.vlm.protocol import Tell, Written
from cot_core.prompts.chain import joined
from cot_core.questions.question import LETTERS

if TYPE_CHECKING:
    from cot_core.multimodal.vlm.first_turn import FirstTurn

_PROMPT_TOKENS = 4096
_BATCHES_KEPT = 8
_SENTENCE_END, _MOST_SENTENCES = re.compile(r"[^\d\s.]{2}[.!?](?!\S)"), 2
_KNOWN = {"idefics3", "smolvlm"}  # others may read their layers' weights directly


def reads_images(name: str) -> bool:
    """Whether transformers has this model as one of images and text. No weights are fetched."""
    with heavy_imports():
        from transformers import AutoConfig
        from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES as KINDS

        try:
            return AutoConfig.from_pretrained(hub.settings_folder(name), trust_remote_code=False).model_type in KINDS
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load {name}: {str(error).splitlines()[0]}") from error


def prompt_of(conversation: Conversation, processor: Any) -> str:
    def as_text(typed: str) -> str:
        """A typed `<image>` is no second image."""
        for marker in processor.tokenizer.get_added_vocab():
            typed = typed.replace(marker, f"{marker[0]} {marker[1:]}") if marker.strip() else typed
        return typed

    messages: list[dict[str, Any]] = [
        {"role": role, "content": [{"type": "text", "text": as_text(text)}]} for role, text in conversation.turns
    ]
    if conversation.image:
        messages[0]["content"].insert(0, {"type": "image"})
    prompt = processor.apply_chat_template(messages, add_generation_prompt=True)
    return prompt + as_text(conversation.start) if prompt[-1].isspace() else joined(prompt, as_text(conversation.start))


def inputs_for(prompts: list[str], images: Sequence[Image.Image], processor: Any) -> Any:
    """Every prompt has an image, or none has."""
    options: dict[str, Any] = {}
    if images and (tile := getattr(processor.image_processor, "max_image_size", None)):
        # One view. Split into tiles, a picture is encoded up to 17 times.
        images = [image.resize((tile["longest_edge"],) * 2, Image.Resampling.LANCZOS) for image in images]
        options = {"do_image_splitting": False, "size": tile}
    opening = processor.tokenizer.bos_token
    return processor(
        text=prompts,
        images=[[image] for image in images] or None,
        add_special_tokens=not (opening and prompts[0].startswith(opening)),
        padding=True,
        return_tensors="pt",
        **options,
    )


def open_network(folder: Path, name: str) -> tuple[Any, Any]:
    """On the CPU, in the checkpoint's own precision, with its processor."""
    with heavy_imports():
        quiet_transformers()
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
    processor.tokenizer.padding_side = "left"
    processor.tokenizer.pad_token = processor.tokenizer.pad_token or processor.tokenizer.eos_token
    return network, processor


def speed_up_vision(network: Any, device: str) -> None:
    """Only in bfloat16: in 32 bits OpenVINO is no faster than packed layers, and takes a gigabyte more."""
    if _stays_in_bfloat16(network, device) and kernels.has_openvino():
        with heavy_imports():
            from cot_core.multimodal.vlm.patch_graph import PatchEncoder

            if (vision := network.model.vision_model).config.hidden_act == "gelu_pytorch_tanh":
                vision.encoder = PatchEncoder(vision)


def _stays_in_bfloat16(network: Any, device: str) -> bool:
    with heavy_imports():
        import torch

        from cot_core.models.local.hardware import has_bfloat16
    is_native = device == "cpu" and has_bfloat16("cpu")
    return is_native and network.config.model_type in _KNOWN and network.dtype == torch.bfloat16


def _placed(network: Any, device: str, source: Path | None) -> tuple[Any, str]:
    """The network on the device, and its precision in words."""
    with heavy_imports():
        from cot_core.models.local import hardware, linear
    if _stays_in_bfloat16(network, device):
        speed_up_vision(network, device)
    else:
        network = hardware.place(network, device, narrow=network.config.model_type in _KNOWN, folder=source)
    in_eight_bits = any(isinstance(layer, linear.Int8Linear) for layer in network.modules())
    return network.eval(), "8 bits" if in_eight_bits else hardware.precision_name(network.dtype)


class LocalVisionModel:
    """Loads when it is first asked. With an `adapter`, `name` is only what it is called."""

    def __init__(self, name: str, adapter: Adapter | None = None) -> None:
        self.name, self.tuned, self.calibration = name, bool(adapter), adapter.calibration if adapter else None
        self._adapter = adapter
        self._lock = threading.Lock()
        self._placement = Placement(name)
        self._most_at_once: int | None = None
        self._network: Any = None
        self._processor: Any = None
        self._pictures: tuple[bytes, ...] = ()  # the fingerprints of those at hand
        self._features: dict[tuple[bytes, ...], Any] = {}
        self._first_turns: dict[tuple[tuple[bytes, ...], int], FirstTurn] = {}  # the latest, by pictures and rows

    def write(self, conversations: Sequence[Conversation], most_tokens: int, tell: Tell) -> list[Written]:
        def work(batch: list[int], prompts: list[str], inputs: Any) -> list[tuple[str, bool, tuple[float, ...]]]:
            given = 0 if self._network.config.is_encoder_decoder else inputs["input_ids"].shape[1]

            def text_of(row: int, tokens: Any) -> str:
                start = conversations[batch[row]].start
                text = self._processor.decode(tokens[row, given:], skip_special_tokens=True)
                return joined(start, text.rstrip()).strip()

            def is_long_enough(row: int, tokens: Any) -> bool:
                """Left alone, a model that is not tuned rambles on."""
                return not self.tuned and len(_SENTENCE_END.findall(text_of(row, tokens))) >= _MOST_SENTENCES

            def show(tokens: Any, scores: Any, **_: Any) -> Any:
                tell(Partial(text_of(0, tokens)))
                return tokens.new_tensor([is_long_enough(row, tokens) for row in range(len(batch))]).bool()

            self._first_turns = {}
            output = self._generate(inputs, most_tokens, stopping_criteria=[show])
            if self._network.config.model_type in _KNOWN:
                from cot_core.multimodal.vlm.first_turn import FirstTurn

                self._first_turns = {(self._pictures, len(batch)): FirstTurn(inputs, output)}
            tokens = output.sequences
            ends = tokens.new_tensor(self._network.generation_config.eos_token_id).view(-1, 1)
            whole = [(tokens[row, given:] == ends).any() or is_long_enough(row, tokens) for row in range(len(batch))]
            return [(text_of(row, tokens), not is_whole, ()) for row, is_whole in enumerate(whole)]

        return self._in_batches(conversations, work, tell)

    def choose(self, conversations: Sequence[Conversation], counts: Sequence[int], tell: Tell) -> list[Written]:
        def work(batch: list[int], prompts: list[str], inputs: Any) -> list[tuple[str, bool, tuple[float, ...]]]:
            encode, start = self._processor.tokenizer.encode, conversations[batch[0]].start
            letters = [encode(f"{start} {letter}", add_special_tokens=False)[-1] for letter in LETTERS]
            logits = self._next_logits(inputs)[:, letters].float().cpu()
            if not logits.isfinite().all():
                raise ModelError(f"The numbers in {self.name} overflowed.")
            chances = [row[: counts[at]].softmax(0) for at, row in zip(batch, logits, strict=True)]
            return [(LETTERS[int(row.argmax())], False, tuple(row.tolist())) for row in chances]

        return self._in_batches(conversations, work, tell)

    def _next_logits(self, inputs: Any) -> Any:
        if first_turn := self._first_turns.get((self._pictures, len(inputs["input_ids"]))):
            return first_turn.next_logits(self._network, inputs)
        return self._generate(inputs, 1, output_logits=True).logits[0]

    def _generate(self, inputs: Any, most_tokens: int, **options: Any) -> Any:
        greedy = {"do_sample": False, "num_beams": 1, "pad_token_id": self._processor.tokenizer.pad_token_id}
        return self._network.generate(
            **inputs, max_new_tokens=most_tokens, return_dict_in_generate=True, **greedy, **options
        )

    def _in_batches(self, conversations: Sequence[Conversation], work: Callable[..., Any], tell: Tell) -> list[Written]:
        found: dict[int, Written] = {}

        def answer_the_rest() -> None:
            """Those with an image go together, and those without."""
            if self._network is None:
                self._load(lambda message: tell(Status(message)))
                return_memory()
            while rest := [at for at in range(len(conversations)) if at not in found]:
                alike = [at for at in rest if bool(conversations[at].image) == bool(conversations[rest[0]].image)]
                batch = alike[: self._most_at_once]
                try:
                    found.update(zip(batch, self._answer(conversations, batch, work, tell), strict=True))
                except RuntimeError as error:
                    if len(batch) == 1 or not is_out_of_memory(error):
                        raise
                    self._most_at_once, self._features, self._first_turns = len(batch) // 2, {}, {}
                    self._placement.shrunk()

        while not self._lock.acquire(timeout=0.5):
            tell(Status("Waiting for the model, which is busy with another picture"))
        try:
            self._placement.on_any_device(answer_the_rest, self._unload)
        finally:
            self._lock.release()
        return [found[at] for at in range(len(conversations))]

    def _answer(
        self, conversations: Sequence[Conversation], batch: list[int], work: Callable[..., Any], tell: Tell
    ) -> list[Written]:
        started, images = time.perf_counter(), [image for at in batch if (image := conversations[at].image)]
        self._pictures = tuple(map(fingerprint, images))
        if images and self._pictures not in self._features:
            tell(Status("Looking at the picture"))
        prompts = [prompt_of(conversations[at], self._processor) for at in batch]
        inputs = inputs_for(prompts, images, self._processor)
        if (length := inputs["input_ids"].shape[1]) > _PROMPT_TOKENS:
            raise InputError(f"The prompt makes {length:,} tokens; the limit is {_PROMPT_TOKENS:,}. Shorten it.")
        with device_lock.using(self._network.device.type):
            results = work(batch, prompts, inputs.to(self._network.device, self._network.dtype))
        seconds = (time.perf_counter() - started) / len(batch)
        return [
            Written(text, prompt, seconds, cut_off, chances)
            for prompt, (text, cut_off, chances) in zip(prompts, results, strict=True)
        ]

    def _unload(self) -> None:
        self._network, self._features, self._first_turns = None, {}, {}

    def _load(self, report: hub.Report) -> None:
        folder = hub.fetch(self._adapter.base_model if self._adapter else self.name, report)
        report(f"Loading {self.name}")
        return_memory()  # loading is the lab's peak
        network, self._processor = open_network(folder, self.name)
        with heavy_imports():
            from cot_core.models.local.packed import depends_on_its_batch
        self._most_at_once = 1 if depends_on_its_batch(network.config) else None
        if self._adapter:
            self._adapter.merge_into(network, folder)
            return_memory()
        if hasattr(network.base_model, "get_image_features"):
            network.base_model.get_image_features = self._once(network.base_model.get_image_features)
        self._network, precision = _placed(network, self._placement.device, None if self._adapter else folder)
        self._placement.loaded(precision)

    def _once(self, encode: Callable[..., Any]) -> Callable[..., Any]:
        """A picture is encoded once, for both stages and for every edit of the rationale."""

        @functools.wraps(encode)
        def remembered(*inputs: Any, **options: Any) -> Any:
            if self._pictures not in self._features:
                kept = list(self._features.items())[-_BATCHES_KEPT:]
                self._features = dict(kept) | {self._pictures: encode(*inputs, **options)}
            return copy.copy(self._features[self._pictures])

        return remembered
