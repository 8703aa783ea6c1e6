"""Carry out one command, under the session's lock."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from cot_core import InputError
from cot_core.store.work import Upload
from cot_ui.session.jobs import Notice, explained
from cot_ui.session.session import Session

MOST_DRAFT_CHARACTERS = 100_000
_MOST_FIELDS, _MOST_CHARACTERS = 1000, 2_000_000
_MOST_NOTICES = 200
_NAME = re.compile(r"[\w:-]{1,80}", re.ASCII)


@dataclass(frozen=True)
class Given:
    """What came with a command: the button's own data, and a file. `place` is where on the page it was given."""

    data: Mapping[str, str] = field(default_factory=dict)
    place: str = "page"
    file: Upload | None = None

    def __getitem__(self, name: str) -> str:
        return self.data.get(name, "")

    @property
    def upload(self) -> Upload:
        if not self.file:
            raise InputError("Choose a file first.")
        return self.file


@dataclass(frozen=True)
class Download:
    """`make` is called once the lock is free again."""

    name: str
    make: Callable[[], bytes]


@dataclass(frozen=True)
class Response:
    """What the page that gave the command is to do, besides drawing the session's `revision`."""

    revision: int = 0
    tab: str = ""
    scroll: str = ""
    download: Download | None = None
    failed: bool = False


Command = Callable[[Session, Given], Response | None]
_Command = TypeVar("_Command", bound=Command)
_COMMANDS: dict[str, Command] = {}


def command(work: _Command) -> _Command:
    """Its name on the page is the function's, with hyphens."""
    name = work.__name__.replace("_", "-")
    assert name not in _COMMANDS, name
    _COMMANDS[name] = work
    return work


def dispatch(session: Session, action: str, drafts: Mapping[str, str], given: Given) -> Response:
    """What was typed is kept first, whatever becomes of the command. An error appears where it was given."""
    place, notices = given.place if _NAME.fullmatch(given.place) else "page", session.jobs.notices
    with session.lock:
        with session.changing():
            try:
                _keep_drafts(session, drafts)
                if action:
                    notices.pop(place, None)
                    if action not in _COMMANDS:
                        raise InputError("The lab has been updated. Reload the page.")
                response = (_COMMANDS[action](session, given) if action else None) or Response()
                if response.tab:
                    session.set_state(tab=response.tab)
            except Exception as error:
                for old in list(notices)[:-_MOST_NOTICES]:
                    del notices[old]
                notices[place], response = Notice(explained(error), "error"), Response(failed=True)
        return Response(session.revision, response.tab, response.scroll, response.download, response.failed)


def _keep_drafts(session: Session, drafts: Mapping[str, str]) -> None:
    if not drafts:
        return
    fields = {**session.work.fields, **drafts}
    too_long = any(len(text) > MOST_DRAFT_CHARACTERS for text in drafts.values())
    if too_long or not all(map(_NAME.fullmatch, drafts)):
        raise InputError(f"A box can keep {MOST_DRAFT_CHARACTERS:,} characters.")
    # Drafts of cards and pictures that are gone would pile up.
    for name in [name for name in fields if name.startswith("draft:")]:
        if len(fields) > _MOST_FIELDS and name not in drafts:
            del fields[name]
    if len(fields) > _MOST_FIELDS or sum(map(len, fields.values())) > _MOST_CHARACTERS:
        raise InputError("The page holds too much typed text. Clear a box.")
    session.set_work(fields=fields)


@contextmanager
def as_file(upload: Upload) -> Iterator[Path]:
    """For the readers, which take a path and go by its ending."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", upload.name).strip(". ")[-60:] or "upload"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(upload.content)
        yield path
