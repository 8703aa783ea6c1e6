"""Read all the pictures of a set: each file once, and only after its header has shown that the set is within limits."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

from cot_core.errors import InputError
from cot_core.questions.images import pixels_by_page, stored_form
from cot_core.questions.question import Image

MAX_PICTURES = 10_000
MAX_IN_A_QUESTION = 30
MAX_SET_PIXELS = 5_000_000_000
MAX_SET_BYTES = 2_000_000_000
MAX_STORED_BYTES = 250_000_000
_THREADS = 4  # each may hold 50 megapixels
_ADVICE = "which is the limit. Split the set, or make the pictures smaller."


@dataclass(frozen=True)
class Wanted:
    """A picture that is still to be read.

    where: the row or question that needs it, for messages.
    page: of a PDF, from 1; None for all its pages.
    """

    where: str
    path: str
    page: int | None = None
    caption: str = ""
    option: str = ""


def load_pictures(
    wanted: Sequence[Sequence[Wanted]], read: Callable[[str], bytes], most: int | None
) -> list[tuple[Image, ...]]:
    """The images of each question. `most` is the limit on their number; with None, the set has no limits."""
    files = {each.path: each for own in reversed(wanted) for each in own}
    if most is not None:
        _check_count(len(files), most)
    sizes = _sizes(list(files.values())[::-1], read, limited=most is not None)
    pages = [[(each, page) for each in own for page in _pages(each, len(sizes[each.path]))] for own in wanted]
    if crowded := next((own for own in pages if len(own) > MAX_IN_A_QUESTION), None):
        raise InputError(
            f"{crowded[0][0].where}: a question may have {MAX_IN_A_QUESTION} pictures, and this has {len(crowded)}. "
            "Of a PDF, name one page, as in sheet.pdf#page=2."
        )
    distinct = list(dict.fromkeys((each.path, page) for own in pages for each, page in own))
    if most is not None:
        _check_count(len(distinct), most)

    def one(place: tuple[str, int]) -> bytes:
        with _naming(files[place[0]]) as name:
            return stored_form(name, read(place[0]), place[1])

    stored, size, pool = {}, 0, ThreadPoolExecutor(_THREADS)
    try:
        for place, data in zip(distinct, pool.map(one, distinct), strict=True):
            stored[place], size = data, size + len(data)
            if most is not None and size > MAX_STORED_BYTES:
                raise InputError(f"The pictures take more than {MAX_STORED_BYTES // 10**6} MB when stored, {_ADVICE}")
    finally:
        pool.shutdown(cancel_futures=True)
    return [tuple(Image(stored[each.path, page], each.caption, each.option) for each, page in own) for own in pages]


def _sizes(files: list[Wanted], read: Callable[[str], bytes], *, limited: bool) -> dict[str, list[int]]:
    sizes, pixels, size = {}, 0, 0
    for each in files:
        with _naming(each) as name:
            sizes[each.path] = pixels_by_page(name, data := read(each.path))
        pixels, size = pixels + sizes[each.path][0], size + len(data)
        if limited and pixels > MAX_SET_PIXELS:
            raise InputError(f"The pictures have more than {MAX_SET_PIXELS // 10**6:,} megapixels in all, {_ADVICE}")
        if limited and size > MAX_SET_BYTES:
            raise InputError(f"The pictures' files take more than {MAX_SET_BYTES // 10**9} GB, {_ADVICE}")
    return sizes


def _pages(wanted: Wanted, count: int) -> Sequence[int]:
    if wanted.page is None:
        return range(1, count + 1)
    if not 1 <= wanted.page <= count:
        raise InputError(f"{wanted.where}: {wanted.path} has no page {wanted.page}. Its pages are 1 to {count}.")
    return [wanted.page]


def _check_count(count: int, most: int) -> None:
    if count > most:
        raise InputError(f"There are {count:,} pictures, and the limit is {most:,}. Split the set.")


@contextmanager
def _naming(wanted: Wanted) -> Iterator[str]:
    try:
        yield PurePosixPath(wanted.path).name
    except InputError as error:
        raise InputError(f"{wanted.where}: {error}") from error
