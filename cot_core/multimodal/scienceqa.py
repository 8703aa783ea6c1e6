"""Read a folder in ScienceQA's layout: the official download, or a teacher's own questions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cot_core.errors import InputError
from cot_core.multimodal.images import open_image
from cot_core.multimodal.stages import Problem
from cot_core.questions.files import read_text
from cot_core.questions.question import LETTERS
from cot_core.questions.records import json_values
from cot_core.questions.table import as_text


@dataclass(frozen=True)
class Item:
    """A question with its answer. The picture stays on disk, so `asked` has none."""

    id: str
    asked: Problem
    image: Path | None
    answer: int
    solution: str = ""
    subject: str = ""
    grade: int | None = None

    def problem(self) -> Problem:
        try:
            return replace(self.asked, image=open_image(self.image)) if self.image else self.asked
        except InputError as error:
            raise InputError(f"Question {self.id}: {error}") from error


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if not (self.path / "problems.json").is_file():
            raise InputError(f"{self.path} has no problems.json, so it is not a folder in ScienceQA's layout.")
        self._problems = {name: _fields(name, fields) for name, fields in self._read("problems.json").items()}
        captions = self._read("captions.json")
        self._captions = inner if isinstance(inner := captions.get("captions"), dict) else captions
        self.splits: dict[str, list[str]] = {}
        for split, ids in self._read("pid_splits.json").items():
            if not isinstance(ids, list):
                raise InputError(f"pid_splits.json: “{split}” must be a list of ids.")
            self.splits[split.strip().lower()] = [as_text(name) for name in ids]
        if not self.splits:
            for name, fields in self._problems.items():
                self.splits.setdefault(as_text(fields.get("split")).lower().strip(".,; ") or "train", []).append(name)

    @property
    def filled_splits(self) -> list[str]:
        return [name for name, ids in self.splits.items() if ids]

    def ids(self, split: str) -> list[str]:
        if not self.splits.get(split.lower()):
            known = ", ".join(self.filled_splits) or "none"
            raise InputError(f"{self.path} has no questions in the split “{split}”. Its splits are: {known}.")
        return self.splits[split.lower()]

    def items(self, split: str, limit: int | None = None) -> list[Item]:
        if limit is not None and limit < 1:
            raise InputError("The limit must be at least 1.")
        return [self.item(name, split) for name in self.ids(split)[:limit]]

    def item(self, name: str, split: str) -> Item:
        if name not in self._problems:
            raise InputError(f"pid_splits.json lists the question {name}, which problems.json does not have.")
        fields = self._problems[name]
        question, hint, solution, subject, grade = (
            as_text(fields.get(key)) for key in ("question", "hint", "solution", "subject", "grade")
        )
        try:
            listed = fields.get("choices")
            choices = [" ".join(as_text(choice).split()) for choice in listed] if isinstance(listed, list) else []
            if len(choices) < 2 or not all(choices):
                raise InputError("“choices” must be a list of two or more texts.")
            asked = Problem.checked(None, question, choices, hint, as_text(self._captions.get(name)))
            answer = _position(fields.get("answer"), asked.choices)
            image = self._image(name, as_text(fields.get("split")) or split, as_text(fields.get("image")))
        except InputError as error:
            raise InputError(f"Question {name}: {error}") from error
        year = grade.lower().removeprefix("grade").strip()
        return Item(name, asked, image, answer, solution, subject.lower(), int(year) if year.isdecimal() else None)

    def _image(self, name: str, split: str, file: str) -> Path | None:
        if not file:
            return None
        # The official archives unpack without the `images` folder; a teacher may keep all pictures in one.
        places = [Path("images", split, name, file), Path(split, name, file), Path("images", file), Path(file)]
        for place in places:
            if not place.is_absolute() and ".." not in place.parts and (self.path / place).is_file():
                return self.path / place
        raise InputError(f"Its image is missing: there is no {places[0].as_posix()} in {self.path}.")

    def _read(self, name: str) -> dict[str, Any]:
        if not (self.path / name).is_file():
            return {}
        try:
            values = json_values(read_text(self.path / name))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if len(values) != 1 or not isinstance(values[0], dict):
            raise InputError(f"{name} must hold one JSON object.")
        return values[0]


def _fields(name: str, fields: object) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise InputError(f"problems.json: “{name}” must be an object with question, choices and answer.")
    return {key.strip().lower(): value for key, value in fields.items()}


def _position(answer: object, choices: tuple[str, ...]) -> int:
    """A number is a position from 0, as in ScienceQA. A text is an option, its letter or such a number."""
    text = as_text(answer).casefold()
    readings = [[str(at) for at in range(len(choices))]]
    if isinstance(answer, str):
        readings = [[choice.casefold() for choice in choices], list(LETTERS[: len(choices)].lower()), *readings]
    for reading in readings:
        if text in reading:
            return reading.index(text)
    raise InputError(f"“answer” must be an option's position, from 0 to {len(choices) - 1}, its letter or its text.")
