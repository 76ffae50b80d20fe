"""Whether this machine's wall clock can be trusted."""

import ctypes
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

TIMESYNCD, CLOCK_CHIPS = Path("/run/systemd/timesync"), Path("/sys/class/rtc")
_TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised
_TIMEX_BYTES = 256  # more than `struct timex` takes; all zero, it only reads
_EARLIEST_S = 1_767_225_600  # 2026-01-01. A chip that has lost its time starts in 1970 or 2000
_AGREEMENT_S = 10.0


def time_source(
    timesyncd: Path = TIMESYNCD, clock_chips: Path = CLOCK_CHIPS
) -> Literal["time server", "clock chip"] | None:
    """What set the clock. With neither, a Pi goes on from the last time that it saved."""
    if sys.platform != "linux" or _has_time_server(timesyncd):
        return "time server"  # Windows and macOS keep their own time
    return "clock chip" if _agrees_with_a_chip(clock_chips) else None


def clock_synced(timesyncd: Path = TIMESYNCD, clock_chips: Path = CLOCK_CHIPS) -> bool:
    return time_source(timesyncd, clock_chips) is not None


def _has_time_server(timesyncd: Path) -> bool:
    if timesyncd.is_dir():
        return (timesyncd / "synchronized").exists()
    # chrony and ntpd tell the kernel instead.
    return 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR


def _agrees_with_a_chip(clock_chips: Path) -> bool:
    """The kernel refuses to read a chip whose oscillator has stopped, as with a flat cell."""
    for path in clock_chips.glob("rtc*/since_epoch"):
        with suppress(OSError, ValueError):
            chip_s = int(path.read_bytes())
            if chip_s >= _EARLIEST_S and abs(chip_s - time.time()) <= _AGREEMENT_S:
                return True
    return False
