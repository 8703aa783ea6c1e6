"""A server's reply, as it arrives."""

import re
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from cot_core.answers.turns import thinking_spans, without_thinking
from cot_core.models.protocol import Finish, Request, well_formed
from cot_core.models.stopping import cut_at_stop

# Any other reason is a failure: servers keep inventing names for those.
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "stop_sequence", "eos", "eos_token", "end", "end_turn", "complete", "completed"), "stop"),
    **dict.fromkeys(("length", "model_length", "max_tokens", "max_output_tokens"), "length"),
}
_WITHHELD = re.compile("filter|safety|refus|prohibited|block|recitation|sensitive|guardrail", re.IGNORECASE)


@dataclass
class Draft:
    """`reason` is the server's word for why it finished. `fault` says why the reply is not to be trusted."""

    request: Request
    thought: str = ""
    said: str = ""
    refusal: str = ""
    reason: str = ""
    fault: str = ""
    thinks_unseen: bool = False
    from_ollama: bool = False
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    logprobs: list[tuple[str, float]] = field(default_factory=list)

    @property
    def text(self) -> str:
        thinking = f"<think>{self.thought}" + ("</think>\n" if self.said else "") if self.thought else ""
        said = self.said.lstrip() if self.thought else self.said
        return well_formed(thinking + cut_at_stop(said, self.request.stop)[0])

    @property
    def finish(self) -> Finish:
        finish = _FINISHES.get(self.reason.lower(), "error")
        return "stop" if finish == "length" and cut_at_stop(self.said, self.request.stop)[1] else finish

    @property
    def failure(self) -> str | None:
        if self.refusal:
            return f"The model refused: {self.refusal}"
        if "filter" in self.reason.lower():
            return f"The server's content filter withheld the reply ({self.reason})."
        if self.finish == "error":
            return f"The server did not finish the reply. Its reason was “{self.reason}”."
        return self.fault or None

    @property
    def is_refused(self) -> bool:
        """Whether it failed for what the prompt says or for its length, and not by chance."""
        return bool(self.refusal or self.fault or _WITHHELD.search(self.reason))

    @property
    def thinks(self) -> bool:
        return bool(self.thought or self.thinks_unseen or thinking_spans(self.said))

    @property
    def has_words(self) -> bool:
        return bool(without_thinking(self.said).strip())

    def add_logprobs(self, given: Any) -> None:
        """A list of tokens, which a chat keeps under `content`; a plain completion has two lists."""
        if isinstance(given, dict):
            both = zip(given.get("tokens") or (), given.get("token_logprobs") or (), strict=False)
            given = given.get("content") or [{"token": token, "logprob": value} for token, value in both]
        for each in given if self.request.logprobs and given else ():
            if isinstance(value := each.get("logprob"), int | float) and isfinite(value):
                self.logprobs.append((str(each.get("token") or ""), float(value)))

    def check_room(self, advice: str) -> None:
        """For servers that also say “length” when their context is full, which the user can mend."""
        if self.finish == "length" and self.output_tokens and self.output_tokens < self.request.max_tokens:
            self.fault = f"The server's context was full after {self.output_tokens:,} tokens of the reply. {advice}"
