"""The `vlm` engine: one vision-language model, prompted for each of the two stages."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from cot_core.background import reports_of
from cot_core.errors import InputError
from cot_core.loading import heavy_imports, quiet_transformers
from cot_core.models import hub
from cot_core.models.protocol import Partial, Status
from cot_core.multimodal.stages import Problem, Rationale, Verdict
from cot_core.questions.question import LETTERS

_Report = Callable[[Status | Partial], None]
_RATIONALE_TOKENS = 160
_ANSWER_TOKENS = 24
_PROMPT_TOKENS = 2048


def rationale_prompt(problem: Problem) -> str:
    # Shown the options, a model this small replies with a letter and gives no reasons.
    context = f"{problem.context}\n" if problem.context else ""
    return f"{context}Describe what you see in the image, then explain step by step: {problem.question}"


def answer_prompt(problem: Problem, rationale: str) -> str:
    lines = [problem.context, f"Reasoning: {rationale}", f"Question: {problem.question}"]
    if problem.choices:
        options = [f"{letter}. {choice}" for letter, choice in zip(LETTERS, problem.choices, strict=False)]
        lines += ["Choices:", *options, "Answer with the letter."]
    else:
        lines.append("Give a very brief answer.")
    return "\n".join(filter(None, lines))


class VlmEngine:
    name = "vlm"
    model = "HuggingFaceTB/SmolVLM-256M-Instruct"

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._network: Any = None
        self._processor: Any = None

    def explain(self, problem: Problem, stop: threading.Event) -> Iterator[Status | Partial | Rationale]:
        def work(report: _Report) -> Rationale:
            prompt = rationale_prompt(problem)
            with self._lock:
                inputs = self._prepare(problem, prompt, report)
                started = time.perf_counter()
                text, cut_off = self._write(inputs, _RATIONALE_TOKENS, report)
                return Rationale(text, prompt, cut_off, time.perf_counter() - started)

        return reports_of(work, stop)

    def conclude(self, problem: Problem, rationale: str, stop: threading.Event) -> Iterator[Status | Partial | Verdict]:
        def work(report: _Report) -> Verdict:
            prompt = answer_prompt(problem, rationale)
            with self._lock:
                inputs = self._prepare(problem, prompt, report, reply_start=" Answer:" if problem.choices else "")
                started = time.perf_counter()
                chances = self._weigh(inputs, len(problem.choices)) if problem.choices else ()
                if chances:
                    answer = LETTERS[chances.index(max(chances))]
                else:
                    answer = self._write(inputs, _ANSWER_TOKENS, report)[0].removeprefix("Answer:").strip(" .")
                return Verdict(answer or None, chances, prompt, time.perf_counter() - started)

        return reports_of(work, stop)

    def _prepare(self, problem: Problem, prompt: str, report: _Report, reply_start: str = "") -> Any:
        if self._network is None:
            self._load(lambda message: report(Status(message)))
        report(Status("Looking at the image"))
        for marker in self._processor.tokenizer.get_added_vocab():
            prompt = prompt.replace(marker, marker.replace("<", "< "))  # a typed <image> is only text
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
        text = self._processor.apply_chat_template([message], add_generation_prompt=True) + reply_start
        # One 512-pixel view. Split into tiles, a picture takes up to 17 times as long.
        inputs = self._processor(text=text, images=[problem.image], do_image_splitting=False, return_tensors="pt")
        if (length := inputs["input_ids"].shape[1]) > _PROMPT_TOKENS:
            raise InputError(f"The text makes {length:,} tokens, and the limit is {_PROMPT_TOKENS:,}. Shorten it.")
        return inputs.to(self._network.device, self._network.dtype)

    def _write(self, inputs: Any, limit: int, report: _Report) -> tuple[str, bool]:
        start = inputs["input_ids"].shape[1]

        def text_of(tokens: Any) -> str:
            return self._processor.decode(tokens[0, start:], skip_special_tokens=True).strip()

        def show(tokens: Any, scores: Any, **_: Any) -> Any:
            report(Partial(text_of(tokens)))
            return tokens.new_zeros(1).bool()

        tokens = self._network.generate(**inputs, max_new_tokens=limit, do_sample=False, stopping_criteria=[show])
        return text_of(tokens), tokens.shape[1] - start == limit

    def _weigh(self, inputs: Any, count: int) -> tuple[float, ...]:
        """How likely each option's letter is as the next token, among those letters."""
        import torch

        letters = [self._processor.tokenizer.encode(f" {letter}", add_special_tokens=False)[0] for letter in LETTERS]
        with torch.no_grad():
            logits = self._network(**inputs, logits_to_keep=1).logits[0, -1]
        return tuple(logits[letters[:count]].float().softmax(0).tolist())

    def _load(self, report: hub.Report) -> None:
        folder = hub.fetch(self.model, report)
        report(f"Loading {self.model}")
        with heavy_imports():
            quiet_transformers()
            from transformers import AutoModelForImageTextToText, Idefics3Processor

            from cot_core.models.hardware import place

            self._processor = Idefics3Processor.from_pretrained(folder)
            network = AutoModelForImageTextToText.from_pretrained(folder, dtype="auto")
        self._network = place(network, narrow=False)
