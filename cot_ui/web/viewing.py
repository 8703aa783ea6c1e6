"""What a visitor has on the Multimodal tab, and how it is drawn."""

import base64
import io
import re
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from PIL import Image

from cot_core.multimodal.engines import ENGINES
from cot_core.multimodal.scienceqa import Item
from cot_core.multimodal.stages import Attention, Problem, Rationale, Verdict
from cot_ui.web.markup import render

_SHOWN_SIDE = 800


@dataclass
class Side:
    """One engine's work on the problem. `rationale` is None once the user has replaced its text."""

    engine: str
    model: str = ""
    text: str = ""
    rationale: Rationale | None = None
    verdict: Verdict | None = None
    error: str = ""
    writing: bool = False


@dataclass
class Viewing:
    image: Image.Image | None
    item: Item | None = None  # the example or ScienceQA question that the image belongs to
    problem: Problem | None = None
    sides: list[Side] = field(default_factory=lambda: [Side("fusion"), Side("text-only")])

    def ask(self, question: str, options: str, context: str) -> Problem:
        """Turn to the question as it is typed. Answers to another one are dropped."""
        caption = self.item.asked.caption if self.item else ""
        problem = Problem.checked(self.image, question or "", (options or "").splitlines(), context or "", caption)
        if problem != self.problem:
            self.problem, self.sides = problem, [Side(side.engine) for side in self.sides]
        return problem

    @property
    def gold(self) -> Item | None:
        """The known answer holds only while its question is unchanged. The hint may be taken away."""
        if not (self.item and self.problem):
            return None
        unchanged = replace(self.problem, image=None, context="") == replace(self.item.asked, context="")
        return self.item if unchanged else None

    def cards(self, *, busy: bool = False) -> str:
        settled = len(self.sides) == 2 and all(side.text and not side.writing for side in self.sides)
        others = [side.text for side in reversed(self.sides)] if settled else [side.text for side in self.sides]
        pieces = [differences(side.text, other) for side, other in zip(self.sides, others, strict=True)]
        return render("sides", viewing=self, pieces=pieces, engines=ENGINES, busy=busy)

    @cached_property
    def _photo(self) -> str:
        assert self.image
        small, data = self.image.copy(), io.BytesIO()
        small.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
        small.save(data, "WEBP", quality=88)
        return _data_url("webp", data)

    def picture(self) -> str:
        """The image as the model gets it: upright, on white, and in a format that browsers know."""
        if self.image is None:
            return render("picture", source=None)
        looks = (side.rationale.attention for side in self.sides if side.rationale)
        attention = next(filter(None, looks), None)
        return render(
            "picture",
            source=self._photo,
            ratio=self.image.width / self.image.height,
            shade=attention and _shade(attention),
            cropped=attention and attention.cropped,
        )


def differences(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in runs of words, each with whether the other text lacks it."""
    spaced = re.findall(r"\S+\s*", text)
    runs = SequenceMatcher(None, text.split(), other.split()).get_opcodes()
    return [("".join(spaced[start:end]), kind != "equal") for kind, start, end, _, _ in runs if end > start]


def _shade(attention: Attention) -> str:
    """A pixel for each patch: dark where stage 1 took nothing, and clear where it took most."""
    most = max(map(max, attention.rows)) or 1
    shade, data = Image.new("RGBA", (len(attention.rows[0]), len(attention.rows))), io.BytesIO()
    shade.putdata([(13, 18, 48, round(175 * (1 - (share / most) ** 0.5))) for row in attention.rows for share in row])
    shade.save(data, "PNG")
    return _data_url("png", data)


def _data_url(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"
