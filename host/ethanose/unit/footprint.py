"""Keeping the unit's process small and quick to start. For a program's entry point only."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_HTTP = "urllib.request"


def import_leanly() -> None:
    """Call before anything imports numpy or paho."""
    # Nothing here multiplies matrices, and OpenBLAS would start a spinning thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # paho imports an HTTP client, 3 MB with its mail parser, and uses it only beside PySocks.
    if _HTTP not in sys.modules and find_spec("socks") is None:
        sys.modules[_HTTP] = ModuleType(_HTTP)
        try:
            import_module("paho.mqtt.client")
        finally:
            del sys.modules[_HTTP]
