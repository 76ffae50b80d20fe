"""Keeping the unit's process small. For a program's entry point only."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8  # see mallopt(3)
_LARGE_BYTES = 65_536


def keep_small() -> None:
    """Call this before anything imports numpy."""
    # OpenBLAS would start a spinning thread for each core, and no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        # Give freed memory back to the system, and keep one heap for all the threads.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, _LARGE_BYTES)
        mallopt(_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_TOP_PAD, 0)
        mallopt(_ARENA_MAX, 1)
