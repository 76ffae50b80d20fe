"""Keeping the unit's process small. For a program's entry point only."""

import ctypes
import os
import platform
import sys
import urllib
from importlib import import_module
from types import ModuleType
from typing import Any

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8  # see mallopt(3)
_LARGE_BYTES = 65_536
_HTTP = "urllib.request"


class _LoadedOnUse(ModuleType):
    """Imports the real module when it is first used. `LazyLoader` would at the first `import`."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def keep_small() -> None:
    """Call this before anything imports numpy or paho."""
    # OpenBLAS would start a spinning thread for each core, and no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # paho imports an HTTP client, which takes 2 MB, and uses it only to look for a proxy.
    if _HTTP not in sys.modules:
        sys.modules[_HTTP] = vars(urllib)["request"] = _LoadedOnUse(_HTTP)
    if platform.libc_ver()[0] == "glibc":
        # Give freed memory back to the system, and keep one heap for all the threads.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, _LARGE_BYTES)
        mallopt(_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_TOP_PAD, 0)
        mallopt(_ARENA_MAX, 1)
