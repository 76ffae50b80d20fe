"""Any converter that has a driver in the kernel's Industrial I/O (IIO) system, such as the ADS1115.

The kernel gives each input as files, and millivolts are (raw + offset) x scale. The files are
described in its Documentation/ABI/testing/sysfs-bus-iio.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ethanose.detection import FrontEnd
from ethanose.devices.source import INPUTS, Reading, SourceDown, channels_of

DEVICES = Path("/sys/bus/iio/devices")
ADS1115 = {"bits": 15, "reference_v": 2.048}  # at its default gain; a sixteenth bit is the sign


class _Input(NamedTuple):
    raw: Path
    offset: float
    count_v: float

    def volts(self) -> float:
        return (float(self.raw.read_bytes()) + self.offset) * self.count_v


def converters() -> list[Path]:
    """The folder of each IIO device that measures voltages."""
    return sorted({raw.parent for raw in DEVICES.glob("iio:device*/in_voltage[0-7]_raw")})


def converter_name(folder: Path) -> str:
    with suppress(OSError):
        return (folder / "name").read_text(encoding="ascii", errors="replace").strip()
    return folder.name


def with_range(name: str, sensors: Sequence[str], front_end: FrontEnd) -> FrontEnd:
    """`front_end` with the converter's own resolution and range, or an ADS1115's if it is absent.

    Each input can have a gain of its own. The narrowest range is taken, so that an input at the
    top of its range is always seen to be.
    """
    with suppress(SourceDown, OSError, ValueError):
        inputs = _inputs(_find(name), channels_of(sensors))
        finest = min(filter(None, inputs), key=lambda each: each.count_v)
        bits = _bits(finest, front_end.reference_v)
        return replace(front_end, bits=bits, reference_v=round(finest.count_v * 2**bits, 6))
    return replace(front_end, **ADS1115)


class IioAdc:
    """A source. `name` is the driver's name for the chip, its folder, or empty for the only one.

    After any failure the chip is looked for again, because its folder's number can change.
    """

    def __init__(
        self, name: str, sensors: Sequence[str] = INPUTS, front_end: FrontEnd | None = None
    ):
        front_end = front_end or FrontEnd()
        self._name, self._channels = name, channels_of(sensors)
        self._count_v = front_end.reference_v / 2**front_end.bits
        self._top_count = float(front_end.top_count)
        self._inputs: list[_Input | None] = []

    def read(self) -> Reading:
        try:
            self._inputs = self._inputs or _inputs(_find(self._name), self._channels)
            return Reading(tuple(self._count(each) if each else math.nan for each in self._inputs))
        except SourceDown as error:
            fault = str(error)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it gave no number"
            fault = f"the converter does not answer ({cause}); check its power and its wires"
        self.close()
        return Reading((math.nan,) * len(self._channels), fault=fault)

    def close(self) -> None:
        self._inputs = []

    def _count(self, wired: _Input) -> float:
        # A converter with a sign reads a little below zero on a grounded input.
        return min(max(round(wired.volts() / self._count_v, 2), 0.0), self._top_count)


def _find(name: str) -> Path:
    if Path(name).is_absolute():
        found = [Path(name)] if Path(name).is_dir() else []
    else:
        found = [each for each in converters() if name in ("", each.name, converter_name(each))]
    if len(found) > 1:
        choices = " or ".join(f"iio:{each.name} ({converter_name(each)})" for each in found)
        raise SourceDown(f"there are several converters; set the source to {choices}")
    if not found:
        raise SourceDown(
            f"the kernel has found no converter{f' named {name}' if name else ''}; check its "
            "wires and its dtoverlay line in /boot/firmware/config.txt, then reboot"
        )
    return found[0]


def _inputs(folder: Path, channels: Sequence[int]) -> list[_Input | None]:
    """None stands for an input that this converter does not have."""

    def setting(channel: int, what: str) -> float | None:
        own, shared = folder / f"in_voltage{channel}_{what}", folder / f"in_voltage_{what}"
        return next((float(each.read_bytes()) for each in (own, shared) if each.exists()), None)

    def wired(channel: int) -> _Input | None:
        if not (raw := folder / f"in_voltage{channel}_raw").exists():
            return None
        if not (count_mv := setting(channel, "scale")) or not 0 < count_mv < math.inf:
            raise SourceDown(
                f"the driver of {converter_name(folder)} does not say how many volts a count is; "
                "give it a reference voltage in its device tree overlay"
            )
        return _Input(raw, setting(channel, "offset") or 0.0, count_mv / 1000)

    inputs = [wired(channel) for channel in channels]
    if not any(inputs):
        raise SourceDown(f"{converter_name(folder)} lacks the sensors' inputs; check the settings")
    return inputs


def _bits(wired: _Input, likely_range_v: float) -> int:
    """Only a driver that can stream states its bits, in a form such as `le:s16/16>>0`."""
    stated = wired.raw.parent / "scan_elements" / wired.raw.name.replace("_raw", "_type")
    with suppress(OSError):
        if found := re.search(rb":([su])(\d+)/", stated.read_bytes()):
            return min(int(found[2]) - (found[1] == b"s"), 24)
    return min(max(round(math.log2(likely_range_v / wired.count_v)), 6), 24)
