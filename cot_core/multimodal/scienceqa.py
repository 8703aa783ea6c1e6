"""Read a folder in ScienceQA's layout: the official download, or a teacher's own questions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rapidfuzz.distance import OSA

from cot_core.errors import InputError
from cot_core.multimodal.stages import Problem
from cot_core.questions.files import read_text
from cot_core.questions.images import open_image
from cot_core.questions.question import LETTERS
from cot_core.questions.records import json_values
from cot_core.questions.table import as_text

_SPLITS = ("train", "val", "test", "trainval", "minitrain", "minival", "minitest")
_FEWEST_IN_SCIENCEQA = 1000
_FIRST_OPTION = "choice_0.png"
_LONG_NAMES = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


@dataclass(frozen=True)
class Item:
    """A question with its answer. The picture stays on disk, so `asked` has none.

    Where a question has no picture of its own, the authors take its first option's: `image_is_an_option`.
    """

    id: str
    asked: Problem
    image: Path | None
    answer: int
    solution: str = ""
    subject: str = ""
    grade: int | None = None
    image_is_an_option: bool = False

    def problem(self) -> Problem:
        try:
            return replace(self.asked, image=open_image(self.image)) if self.image else self.asked
        except InputError as error:
            raise InputError(f"Question {self.id}: {error}") from error


class Folder:
    """`warnings` names the questions that no usual split holds."""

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
        self.warnings = self._check_splits()

    def _check_splits(self) -> list[str]:
        """A mistyped split would quietly keep its questions out of training and scoring."""
        warnings = []
        for split in (split for split in self.filled_splits if split not in _SPLITS):
            first, count = self.splits[split][0], len(self.splits[split])
            if meant := _meant_split(split, self.filled_splits):
                raise InputError(
                    f"Question {first} is in the split “{split}”, which looks like a slip for “{meant}”. "
                    "Correct it, or give that split a name of its own."
                )
            warnings.append(
                f"The split “{split}” ({count:,}, from question {first}) is only read when it is asked for."
            )
        listed = {name for ids in self.splits.values() for name in ids}
        if unlisted := [name for name in self._problems if name not in listed]:
            warnings.append(f"No split of pid_splits.json lists {len(unlisted):,} of the questions, as {unlisted[0]}.")
        return warnings

    @property
    def is_scienceqa(self) -> bool:
        """Whether it is the public set, and not only in its layout. Its first question tells."""
        first = as_text(self._problems.get("1", {}).get("question"))
        return first == "Which of these states is farthest north?" and len(self._problems) > _FEWEST_IN_SCIENCEQA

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
        level, is_an_option = int(year) if year.isdecimal() else None, bool(image and not fields.get("image"))
        return Item(name, asked, image, answer, solution, subject.lower(), level, is_an_option)

    def _image(self, name: str, split: str, file: str) -> Path | None:
        # The official archives unpack without the `images` folder; a teacher may keep all pictures in one.
        folders = [Path("images", split, name), Path(split, name)]
        places = [folder / file for folder in (*folders, Path("images"), Path())] if file else []
        for place in (*places, *(folder / _FIRST_OPTION for folder in folders if file in ("", "image.png"))):
            if not place.is_absolute() and ".." not in place.parts and (self.path / place).is_file():
                return self.path / place
        if not file:
            return None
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


def _meant_split(split: str, splits: list[str]) -> str | None:
    """The usual split that this name misspells. `test2` and `eval` are names of their own."""
    if split == "eval" or any(letter.isdigit() for letter in split):
        return None
    for name, usual in ({name: name for name in _SPLITS[:3]} | _LONG_NAMES).items():
        # "validation" is a slip only beside "val".
        if OSA.distance(split, name) <= 1 and (split not in _LONG_NAMES or usual in splits):
            return usual
    return None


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
