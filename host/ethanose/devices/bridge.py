"""The Arduino Nano on a serial port."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from ethanose.cabin import SENSORS
from ethanose.detection import FrontEnd
from ethanose.devices import reference
from ethanose.devices.frames import BAUD, VERSION, Decoder, Frame
from ethanose.devices.source import Reading, channels_of

log = logging.getLogger(__name__)

# The Nano keeps its own time, so a line that is due may be a little late. One that misses this
# serves the next read, which leaves a single gap: one in 200 reads if its clock is 0.5% slow.
_LATE_S = 0.2
_RETRY_READS = 4
_RESET_READS = 20  # of silence, before the port is opened again, which resets the board
_STALE_BYTES = 2048  # a port's buffer that has filled holds old lines and drops the new ones


class SerialBridge:
    """A source. Each read gives the newest line, and never the same one twice."""

    def __init__(
        self,
        port: str,
        sensors: Sequence[str] = SENSORS,
        front_end: FrontEnd | None = None,
        list_ports: Callable[[], Iterable[ListPortInfo]] = comports,
    ) -> None:
        self._name = port
        self._channels = channels_of(sensors)
        self._reference = reference.Reference(front_end or FrontEnd())
        self._list_ports = list_ports
        self._port: serial.Serial | None = None
        self._adapter: ListPortInfo | None = None  # the USB device that sent the last good line
        self._decoder = Decoder()
        self._last: Frame | None = None
        self._misses = 0
        self._error = ""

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
        self._port = serial.Serial(self._find(), BAUD, timeout=_LATE_S / 4, exclusive=True)
        self._decoder, self._last = Decoder(), None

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
        waiting = port.in_waiting
        if waiting > _STALE_BYTES:
            port.reset_input_buffer()
            return None
        frames = self._decoder.feed(port.read(waiting))
        deadline_s = time.monotonic() + (0 if self._misses > 1 else _LATE_S)
        while not frames and time.monotonic() < deadline_s:
            frames = self._decoder.feed(port.read(port.in_waiting or 1))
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
        before, spare = frame.counts[reference.CHANNEL - 1 :]
        if reference.CHANNEL not in self._channels:
            self._reference.notice((before, spare))
        counts = tuple(frame.counts[channel] for channel in self._channels)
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
        if self._misses == 1:
            return ""
        return "no valid line from the Nano; check the cable, and that the sketch is uploaded"


def _identity(port: ListPortInfo) -> tuple[object, ...]:
    return port.vid, port.pid, port.serial_number


def _explain(error: Exception) -> str:
    cause = error.__context__
    if isinstance(cause, PermissionError):
        return "not allowed; add this user to the group dialout"
    if isinstance(cause, BlockingIOError):
        return "in use by another program; stop that one first"
    if isinstance(cause, FileNotFoundError):
        return "no such port; plug in the Nano, or list ports: python -m serial.tools.list_ports"
    return f"cannot be read ({error}); check the port's name and the USB cable"
