"""A board on a serial port: the Nano with our sketch, or any that prints plain counts."""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from ethanose.cabin import SENSORS
from ethanose.detection import FrontEnd
from ethanose.devices import reference
from ethanose.devices.frames import BAUD, VERSION, Decoder, Frame
from ethanose.devices.plain_lines import PlainDecoder
from ethanose.devices.source import CHANNELS, Reading, channels_of

log = logging.getLogger(__name__)

# The board has a clock of its own, so a read waits this long for a line that is due. A line that is
# later still is taken by the next read. If its clock is 0.5% slow, one read in 200 has no line.
_LATE_S = 0.2
_RETRY_READS = 4  # between attempts to open a port that is missing
_RESET_READS = 20  # after this many with no line the port is reopened, which resets the board
_STALE_BYTES = 2048  # once a port's buffer is full, it keeps old lines and drops new ones
_BAUDS = BAUD, 9600, 115_200, 57_600, 19_200, 230_400  # ours, then those that sketches often use
_TEXT = bytes(range(32, 127)) + b"\t\r\n"
_SLOW_SKETCH_READS = 9  # a sketch may print as seldom as once in a 5 s window


class SerialBridge:
    """A source. Each read gives the newest line, and never the same one twice.

    The baud rate is found by trying each in turn, for as long as what arrives is not text.
    """

    def __init__(
        self,
        port: str,
        sensors: Sequence[str] = SENSORS,
        front_end: FrontEnd | None = None,
        list_ports: Callable[[], Iterable[ListPortInfo]] = comports,
    ) -> None:
        self._name = port
        self._channels = channels_of(sensors)
        self._front_end = front_end or FrontEnd()
        self._reference = reference.Reference(self._front_end)
        self._list_ports = list_ports
        self._port: serial.Serial | None = None
        self._adapter: ListPortInfo | None = None  # the USB device that sent the last good line
        self._bauds = deque(_BAUDS)  # the first is in use
        self._last: Frame | None = None
        self._decoder, self._plain = Decoder(), PlainDecoder(self._front_end.top_count)
        self.plain_lines = False  # whether the board has printed any
        self._misses = 0
        self._error = ""

    @property
    def is_open(self) -> bool:
        return self._port is not None

    def read(self) -> Reading:
        frame = None
        try:
            if self._port is None and self._misses % _RETRY_READS == 0:
                self._open()
            if self._port is not None:
                frame = self._newest(self._port)
        except Exception as error:  # pyserial lets termios.error through, which is no OSError
            self.close()
            self._error = _explain(error)
        return self._missed() if frame is None else self._reading(frame)

    def close(self) -> None:
        if self._port is not None:
            with suppress(OSError):
                self._port.close()
            self._port = None

    def _open(self) -> None:
        self._port = serial.Serial(
            self._find(), self._bauds[0], timeout=_LATE_S / 4, exclusive=True
        )
        self._last = None
        self._decoder, self._plain = Decoder(), PlainDecoder(self._front_end.top_count)

    def _decode(self, data: bytes) -> list[Frame]:
        if frames := self._decoder.feed(data):
            return frames
        if frames := self._plain.feed(data):
            self.plain_lines = True
        return frames

    def _find(self) -> str:
        """The port, or the name that its USB adapter has now, if it came back under another."""
        if known := self._adapter:
            alike = [each for each in self._list_ports() if _identity(each) == _identity(known)]
            if len(alike) > 1:  # clones have no serial number
                alike = [each for each in alike if each.location == known.location]
            if alike:
                return alike[0].device
        return self._name

    def _newest(self, port: serial.Serial) -> Frame | None:
        if stale := port.in_waiting > _STALE_BYTES:  # a sketch with no delay fills it every time
            port.reset_input_buffer()
            self._plain.expect_half_a_line()
        heard = port.read(port.in_waiting)
        frames = self._decode(heard)
        deadline_s = time.monotonic() + (_LATE_S if stale or self._misses <= 1 else 0)
        while not frames and time.monotonic() < deadline_s:
            heard += (data := port.read(port.in_waiting or 1))
            frames = self._decode(data)
        if not frames and self._last is None and 4 * len(heard.translate(None, _TEXT)) > len(heard):
            self._bauds.rotate(-1)
            port.baudrate = self._bauds[0]
        if not frames or frames[-1] == self._last:
            return None
        if self._last is None:
            names = (port.port, os.path.realpath(port.port))
            usb = (each for each in self._list_ports() if each.vid and each.device in names)
            self._adapter = next(usb, self._adapter)
        elif frames[0].sequence < self._last.sequence:
            log.warning("%s: the Nano restarted after %d ms", self._name, self._last.uptime_ms)
        self._last = frames[-1]
        return self._last

    def _reading(self, frame: Frame) -> Reading:
        self._misses, self._error = 0, ""
        inputs = frame.counts + (math.nan,) * (CHANNELS - len(frame.counts))
        before, spare = inputs[reference.CHANNEL - 1 :]
        if reference.CHANNEL not in self._channels:
            self._reference.notice((before, spare))
        counts = tuple(inputs[channel] for channel in self._channels)
        return Reading(counts, self._reference.supply_v(spare))

    def _missed(self) -> Reading:
        self._misses += 1
        if self._port is not None:
            self._error = self._silence()
            if self._misses % _RESET_READS == 0:
                self.close()
        fault = f"{self._name}: {self._error}" if self._error else None
        return Reading((math.nan,) * len(self._channels), self._reference.supply_v(math.nan), fault)

    def _silence(self) -> str:
        if (version := self._decoder.other_version) is not None:
            return (
                f"the Nano speaks protocol {version}, not {VERSION}; upload this release's sketch"
            )
        if self._misses <= (_SLOW_SKETCH_READS if self.plain_lines else 1):
            return ""
        silent = "no valid line from the board; check the cable, and that the sketch is uploaded"
        return self._plain.problem or silent


def _identity(port: ListPortInfo) -> tuple[object, ...]:
    return port.vid, port.pid, port.serial_number


def _explain(error: Exception) -> str:
    cause = error.__context__
    if isinstance(cause, PermissionError):
        return "not allowed; add this user to the group dialout"
    if isinstance(cause, BlockingIOError):
        return "in use by another program; stop that one first"
    if isinstance(cause, FileNotFoundError):
        return "no such port; plug in the board, or list ports: python -m serial.tools.list_ports"
    return f"cannot be read ({error}); check the port's name and the USB cable"
