"""Import and load heavy things one at a time."""

import ctypes
import gc
import os
import platform
import sys
import threading
from contextlib import AbstractContextManager, suppress

_LOCK = threading.RLock()


def heavy_imports() -> AbstractContextManager[bool]:
    """Hold this while importing or loading with torch or transformers.

    Their lazy imports fail when two threads race, and `from_pretrained` changes torch's global
    default type while it runs.
    """
    return _LOCK


def quiet_transformers(*, warnings: bool = True) -> None:
    """The lab reports progress itself. Loading part of a model on purpose draws warnings that help nobody."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    if not warnings:
        logging.set_verbosity_error()


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def return_memory() -> None:
    """glibc keeps freed memory for the thread that used it: gigabytes, after a model was converted or dropped."""
    gc.collect()
    if torch := sys.modules.get("torch"):
        with suppress(AttributeError, RuntimeError):  # it may be half imported, or its GPU may have failed
            torch.cuda.empty_cache()  # does nothing before CUDA has started
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
