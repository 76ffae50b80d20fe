"""Keeping the unit's process small and quick to start. For a program's entry point only."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Settings of mallopt(3).
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8
_LARGE_BYTES = 65_536


@contextmanager
def starting_up() -> Iterator[None]:
    """Put this around the unit's imports and construction."""
    # OpenBLAS would start a spinning thread for each core, and no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        # Give freed memory back to the system, and keep one heap for all the threads.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, _LARGE_BYTES)
        mallopt(_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_TOP_PAD, 0)
        mallopt(_ARENA_MAX, 1)
    # Imports make many objects and little garbage, so looking for it would only delay the start.
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
