"""Whether this machine's wall clock can be trusted."""

import ctypes
import sys
from pathlib import Path

_TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised
_TIMEX_BYTES = 256  # more than `struct timex` takes; all zero, it only reads


def clock_synced(timesyncd: Path = Path("/run/systemd/timesync")) -> bool:
    """A Pi has no clock chip: its time is the last one saved until a time server answers."""
    if sys.platform != "linux":
        return True  # Windows and macOS run on machines that keep time
    if timesyncd.is_dir():
        return (timesyncd / "synchronized").exists()
    # chrony and ntpd tell the kernel instead.
    return 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR
