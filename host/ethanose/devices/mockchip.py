"""An MCP3008 faked on the wire, so that the real driver runs without one."""

import errno
import math
import os
import random
from collections.abc import Iterable, Sequence

from ethanose.cabin import SENSORS
from ethanose.detection import FrontEnd
from ethanose.devices import reference
from ethanose.devices.source import CHANNELS, TOP_COUNT, channels_of

_DEFAULT_CLOCK_HZ = 125_000_000  # what the Pi's device tree gives spidev
_SLOWEST_HZ, _FASTEST_HZ = 10_000, 1_350_000  # datasheet, at 2.7 V


class MockMcp3008:
    """The chip and its spidev handle. Hand `chip.open` to `Mcp3008`, and `feed` it each row."""

    def __init__(self, sensors: Sequence[str] = SENSORS, front_end: FrontEnd | None = None) -> None:
        self.inputs: list[int | None] = [None] * CHANNELS  # None floats
        self.stuck_byte: int | None = None  # 0x00 or 0xFF: the chip is gone
        self.max_speed_hz = _DEFAULT_CLOCK_HZ
        self.mode = 0
        self._channels = channels_of(sensors)
        self._supply_count_v = reference.Reference(front_end or FrontEnd()).count_v
        self._held = 0  # on the sampling capacitor
        self._is_open = False
        self._garbage = random.Random(0)

    def feed(self, counts: Iterable[float], supply_v: float | None = None) -> None:
        """Set each sensor's input, and the reference divider's. NaN or None floats."""
        spare = math.nan if supply_v is None else supply_v / self._supply_count_v
        for channel, count in (reference.CHANNEL, spare), *zip(self._channels, counts, strict=True):
            self.inputs[channel] = (
                None if math.isnan(count) else round(min(max(count, 0), TOP_COUNT))
            )

    def open(self) -> "MockMcp3008":
        self.max_speed_hz, self._is_open = _DEFAULT_CLOCK_HZ, True
        return self

    def close(self) -> None:
        self._is_open = False

    def xfer2(self, words: list[int], /) -> list[int]:
        """Clock bytes in and out, with chip select low throughout."""
        if not self._is_open:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        size = len(words)
        if self.stuck_byte is not None:
            return [self.stuck_byte] * size
        if self.mode not in (0, 3) or not _SLOWEST_HZ <= self.max_speed_hz <= _FASTEST_HZ:
            return list(self._garbage.randbytes(size))
        sent = int.from_bytes(words)
        # After the start bit come: single-ended, three address bits, a clock for sampling, then
        # the reply, which is a null bit and ten bits of data. Until the reply the output floats.
        reply_bits = max(sent.bit_length() - 6, 0)
        received = self._garbage.getrandbits(8 * size) >> reply_bits << reply_bits
        if reply_bits:
            received |= self._convert(sent >> reply_bits + 1 & 0xF) << reply_bits >> 11
        return list(received.to_bytes(size))

    def _convert(self, command: int) -> int:
        channel, single_ended = command & 7, command & 8
        if (level := self.inputs[channel]) is not None:
            self._held = level if single_ended else max(level - (self.inputs[channel ^ 1] or 0), 0)
        return self._held
