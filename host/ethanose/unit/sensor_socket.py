"""A local socket through which the owner's commands share the sensors of a running unit.

A serial port, the GPIO pins and the journal can each be held by only one process, so the unit keeps
them. It sends each sample together with its latest state, and takes requests of one line each.
"""

import logging
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import msgspec

from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import UnitState
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)

_NAME = "unit.sock"
_REQUEST_BYTES = 4096
_LENGTH = struct.Struct("!I")
_PATIENCE_S = 30.0  # the watchdog's: a unit that is silent for longer is restarted
_BACKLOG_BYTES = 1_000_000  # about seven minutes


class Request(StrEnum):
    TEST = "test"
    SWAB_PASSED = "swab_passed"
    TEST_ALERT = "test_alert"
    REPLACED = "replaced"  # followed by a space and the sensor's name


class Tick(msgspec.Struct, frozen=True):
    time_s: float
    reading: Reading
    state: UnitState
    source: str
    broker_url: str | None = None
    broker_problem: str | None = None  # None while it is connected and refuses nothing


class _Listener(msgspec.Struct):
    connection: socket.socket
    unsent: bytearray
    unread: bytes = b""  # the start of a request
    testing: bool = False


class SensorSocket:
    """The unit's end. It never blocks or raises: a listener that falls behind is dropped."""

    def __init__(
        self,
        settings: Settings,
        broker_problem: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.state: UnitState | None = None  # the service keeps it up to date
        self._path, self._source = settings.state_dir / _NAME, settings.source
        self._server: socket.socket | None = None
        self._listeners: list[_Listener] = []
        self._broker_url = settings.broker.url if settings.broker else None
        self._broker_problem = broker_problem
        self._requests: list[tuple[str, str]] = []
        if hasattr(socket, "AF_UNIX"):  # Python on Windows has none
            self._listen()

    @property
    def testing(self) -> bool:
        """True only while whoever declared a test is connected, so none outlives its owner."""
        return any(listener.testing for listener in self._listeners)

    def take_requests(self) -> list[tuple[str, str]]:
        """Each `Request` that has come since the last call, with whatever followed it."""
        requests, self._requests = self._requests, []
        return requests

    def offer(self, time_s: float, reading: Reading) -> None:
        if self._server is None or self.state is None:
            return
        with suppress(OSError):
            connection, _ = self._server.accept()
            connection.setblocking(False)
            self._listeners.append(_Listener(connection, bytearray()))
        if not self._listeners:
            return
        broker = self._broker_url, self._broker_problem()
        tick = Tick(time_s, reading, self.state, self._source, *broker)
        # MessagePack, since JSON cannot tell a missing value (NaN) from a missing part (None).
        body = msgspec.msgpack.encode(tick, enc_hook=float)
        for listener in list(self._listeners):
            listener.unsent += _LENGTH.pack(len(body)) + body
            if not self._serve(listener):
                self._listeners.remove(listener)
                listener.connection.close()

    def close(self) -> None:
        for listener in self._listeners:
            listener.connection.close()
        self._listeners.clear()
        if self._server is not None:
            self._server.close()
            self._server = None
            with suppress(OSError):
                self._path.unlink()

    def _listen(self) -> None:
        server = socket.socket(socket.AF_UNIX)
        try:
            # The installer's link leads into memory, which a full or read-only card cannot spoil.
            if self._path.is_symlink():
                self._path = self._path.parent / self._path.readlink()
            if self._path.is_socket():  # left by a power cut
                self._path.unlink()
            server.bind(str(self._path))
            self._path.chmod(0o600)  # whoever connects can have alerts marked as tests
            server.listen()
        except OSError as error:
            server.close()
            log.warning("%s: doctor and record cannot reach this unit (%s)", self._path, error)
        else:
            server.setblocking(False)
            self._server = server

    def _serve(self, listener: _Listener) -> bool:
        """Returns whether the listener is still there."""
        try:
            with suppress(BlockingIOError):
                received = listener.unread + listener.connection.recv(_REQUEST_BYTES)
                *lines, listener.unread = received[-_REQUEST_BYTES:].split(b"\n")
                for line in lines:
                    request, _, detail = line.decode(errors="replace").partition(" ")
                    listener.testing |= request == Request.TEST
                    self._requests.append((request, detail))
            with suppress(BlockingIOError):
                del listener.unsent[: listener.connection.send(listener.unsent)]
        except OSError:
            return False
        return len(listener.unsent) < _BACKLOG_BYTES


class Link:
    """The owner's end."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_PATIENCE_S)
        self._connection, self._incoming = connection, connection.makefile("rb")

    @classmethod
    def to(cls, state_dir: Path) -> "Link | None":
        """None if no unit is running there."""
        if not hasattr(socket, "AF_UNIX"):
            return None
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(state_dir / _NAME))
        except OSError as error:
            connection.close()
            if isinstance(error, PermissionError):
                raise EthanoseError(f"{state_dir}: not allowed; run this with sudo") from None
            return None
        return cls(connection)

    def ticks(self) -> Iterator[Tick]:
        """Each sample as the unit takes it. Raises EthanoseError when the unit stops."""
        with suppress(OSError, struct.error):
            while True:
                (length,) = _LENGTH.unpack(self._incoming.read(_LENGTH.size))
                if len(body := self._incoming.read(length)) < length:
                    break
                try:
                    yield msgspec.msgpack.decode(body, type=Tick)
                except msgspec.DecodeError:
                    raise EthanoseError("the unit runs another release; restart it") from None
        raise EthanoseError("the unit stopped sending samples; see: journalctl -u ethanose")

    def declare_test(self) -> None:
        """Have alerts that are raised from now until `close` marked as tests."""
        self._request(Request.TEST)

    def report_swab(self) -> None:
        self._request(Request.SWAB_PASSED)

    def send_test_alert(self) -> None:
        """Have the unit sound briefly, and send a `raised` and a `cleared` that are tests."""
        self._request(Request.TEST_ALERT)

    def declare_replaced(self, sensor: str) -> None:
        """Have the unit forget what it has learned of this sensor."""
        self._request(f"{Request.REPLACED} {sensor}")

    def close(self) -> None:
        self._incoming.close()
        self._connection.close()

    def _request(self, request: str) -> None:
        with suppress(OSError):  # `ticks` reports a unit that has gone
            self._connection.sendall(f"{request}\n".encode())
