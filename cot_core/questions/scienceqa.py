"""Read a folder in ScienceQA's layout: the official download, or a teacher's own questions."""

import posixpath
from dataclasses import replace
from pathlib import Path
from typing import Any

from rapidfuzz.distance import OSA

from cot_core.errors import InputError
from cot_core.questions.choices import without_labels
from cot_core.questions.drafts import MAX_CHARACTERS
from cot_core.questions.folders import Directory, Files, as_unicode
from cot_core.questions.images import MAX_PICTURE_BYTES
from cot_core.questions.picture_loading import Wanted, load_pictures
from cot_core.questions.question import LETTERS, Question
from cot_core.questions.records import json_values
from cot_core.questions.table import as_text

_SPLITS = ("train", "val", "test", "trainval", "minitrain", "minival", "minitest")
_FEWEST_IN_SCIENCEQA = 1000
_OPTION_ENDINGS = ("png", "jpg", "webp")
_LONG_NAMES = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


class Folder:
    """ScienceQA's layout, on disk or at `path` among `files`.

    `warnings` names the questions that no usual split holds.
    """

    def __init__(self, path: str | Path, files: Files | None = None) -> None:
        self.path = Path(files.name, path) if files else Path(path).expanduser()
        self._files, self._inside = (files, str(path)) if files else (Directory(self.path), "")
        if not self._find("problems.json"):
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
                    f"Question {first} is in the split “{split}”, which looks like a typo for “{meant}”. "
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

    def questions(self, split: str, limit: int | None = None, most_pictures: int | None = None) -> list[Question]:
        if limit is not None and limit < 1:
            raise InputError("The limit must be at least 1.")
        return self._with_images(self.ids(split)[:limit], split, most_pictures)

    def question(self, id: str, split: str) -> Question:
        return self._with_images([id], split, None)[0]

    def subject_of(self, id: str) -> str:
        return as_text(self._problems[id].get("subject")).lower()

    def grade_of(self, id: str) -> int | None:
        year = as_text(self._problems[id].get("grade")).lower().removeprefix("grade").strip()
        return int(year) if year.isdecimal() and len(year) < 4 else None

    def _with_images(self, ids: list[str], split: str, most: int | None) -> list[Question]:
        questions, wanted = [], []
        for name in ids:
            if name not in self._problems:
                raise InputError(f"pid_splits.json lists the question {name}, which problems.json does not have.")
            try:
                questions.append(_question(name, self._problems[name]))
                wanted.append(self._wanted(questions[-1], split))
            except InputError as error:
                raise InputError(f"Question {name}: {error}") from error
        images = load_pictures(wanted, lambda path: self._files.read(path, MAX_PICTURE_BYTES), most)
        return [replace(question, images=own) for question, own in zip(questions, images, strict=True)]

    def _wanted(self, question: Question, split: str) -> list[Wanted]:
        """Its own picture, and then those of its options. The caption is the first picture's."""
        fields, where = self._problems[question.id], f"Question {question.id}"
        file, split = as_text(fields.get("image")).replace("\\", "/"), as_text(fields.get("split")) or split
        # The official archives unpack without the `images` folder; a teacher may keep all pictures in one.
        folders = [f"images/{split}/{question.id}/", f"{split}/{question.id}/"]
        own = file and self._find(*(folder + file for folder in (*folders, "images/", "")))
        wanted = [Wanted(where, own)] if own else []
        for at, letter in enumerate(LETTERS[: len(question.choices)]):
            if not (path := self._find(*(f"{f}choice_{at}.{ending}" for f in folders for ending in _OPTION_ENDINGS))):
                break
            wanted.append(Wanted(where, path, option=letter))
        if file and not own and not (wanted and file == "image.png"):
            raise InputError(f"Its image is missing: there is no {folders[0]}{file} in {self.path}.")
        return [replace(first, caption=as_text(self._captions.get(question.id))) for first in wanted[:1]] + wanted[1:]

    def _find(self, *places: str) -> str:
        """The first of them that is there, or ""."""
        return next(filter(self._files.has, (posixpath.normpath(posixpath.join(self._inside, p)) for p in places)), "")

    def _read(self, name: str) -> dict[str, Any]:
        if not (path := self._find(name)):
            return {}
        try:
            values = json_values(as_unicode(name, self._files.read(path)))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if len(values) != 1 or not isinstance(values[0], dict):
            raise InputError(f"{name} must hold one JSON object.")
        return values[0]


def _question(name: str, fields: dict[str, Any]) -> Question:
    text, hint, solution = (as_text(fields.get(key)) for key in ("question", "hint", "solution"))
    listed = fields.get("choices")
    choices = [" ".join(as_text(choice).split()) for choice in listed] if isinstance(listed, list) else []
    if len(choices) < 2 or not all(choices):
        raise InputError("“choices” must be a list of two or more texts.")
    if not text:
        raise InputError("Ask a question about the image.")
    if len(choices) > len(LETTERS):
        raise InputError(f"Give from 2 to {len(LETTERS)} options.")
    if len(text) + len(hint) + sum(map(len, choices)) > MAX_CHARACTERS:
        raise InputError(f"The question, context and options may have {MAX_CHARACTERS:,} characters together.")
    options = without_labels(choices)
    gold = LETTERS[_position(fields.get("answer"), options)]
    return Question(name, text, "choice", options, gold, solution or None, context=hint)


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
