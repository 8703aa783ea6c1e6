"""Write a file so that a failure leaves the earlier one as it was."""

import errno
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from cot_core.errors import InputError


def write_whole(path: Path, data: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # a pipe or a device holds nothing to lose
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    part = path.with_name(f".cot-lab-{secrets.token_hex(4)}.part")
    try:
        with part.open("xb") as file:
            with suppress(OSError):  # there may be no earlier file, or no modes on this disk
                shutil.copymode(path, part)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        with suppress(OSError):
            part.unlink()
