"""Find the file that a sheet means by a picture's name, among the files that came with the sheet."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from cot_core.errors import InputError
from cot_core.questions.folders import Files
from cot_core.questions.images import MAX_PICTURE_BYTES
from cot_core.questions.picture_names import file_and_page, is_file_name


class Finder:
    """It goes by the end of a path, in any letter case, with its ending or without.

    folder: where the sheet lies among `files`.
    """

    def __init__(self, files: Files, folder: str, embedded: Mapping[str, bytes]) -> None:
        self._files, self._folder, self._embedded = files, folder, embedded
        self._found: dict[str, list[str]] = {}

    def read(self, path: str) -> bytes:
        return self._embedded[path] if path in self._embedded else self._files.read(path, MAX_PICTURE_BYTES)

    def has(self, name: str) -> bool:
        return bool(self._candidates(name))

    def path_of(self, name: str) -> str:
        found = self._candidates(name)
        if len(found) == 1:
            return found[0]
        if found:
            cause = f"could be any of {len(found)} files. Give its folder and ending"
        elif "://" in name:
            cause = "is an address, and the lab fetches none. Download it into the sheet's folder"
        else:
            cause = "is not in the sheet's folder. Files outside it, and links to them, are not read"
        raise InputError(f"the picture “{name[:80]}” {cause}.")

    @property
    def has_any(self) -> bool:
        return bool(self._named)

    def _candidates(self, name: str) -> list[str]:
        if name not in self._found:
            self._found[name] = self._search(file_and_page(name)[0].replace("\\", "/"))
        return self._found[name]

    def _search(self, given: str) -> list[str]:
        if given in self._embedded:
            return [given]
        for path in (posixpath.normpath(posixpath.join(folder, given)) for folder in (self._folder, "")):
            if is_file_name(path) and self._files.has(path):
                return [path]
        *folders, last = _parts(given) or [""]
        named = self._named.get(last) or self._named.get(f"#{last.lstrip('0')}", [])
        if folders and folders[-1] in self._folders:  # cats/1.png is not dogs/1.png
            named = [path for path in named if _parts(path)[-2:-1] == folders[-1:]]

        def nearness(path: str) -> tuple[int, int]:
            own = _parts(path)[:-1]
            return _agreement(own[::-1], folders[::-1]), _agreement(own, _parts(self._folder))

        best = max(map(nearness, named), default=None)
        return [path for path in named if nearness(path) == best]

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in filter(is_file_name, self._files.paths):
            name = _parts(path)[-1]
            named[name].append(path)
            named[stem := name.rpartition(".")[0]].append(path)
            if number := re.search(r"(?<!\d)0\d+$", stem):  # COCO's picture 42 is COCO_val2014_000000000042.jpg
                named[f"#{number[0].lstrip('0')}"].append(path)
        return named

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in filter(is_file_name, self._files.paths) for folder in _parts(path)[-2:-1]}


def _parts(path: str) -> list[str]:
    return list(PurePosixPath(unicodedata.normalize("NFC", path).casefold()).parts)


def _agreement(these: Sequence[str], those: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, these, those))))
