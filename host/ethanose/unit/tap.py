"""A local socket through which `doctor` and `record` share the sensors of a running unit.

A serial port, the GPIO pins and the journal can each have only one owner, so the unit stays that
owner. It sends each sample with its latest state, and takes two one-byte requests.
"""

import logging
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import UnitState

log = logging.getLogger(__name__)

_NAME = "unit.sock"
_TEST, _SWAB_PASSED = b"T", b"S"
_LENGTH = struct.Struct("!I")
_PATIENCE_S = 30.0  # the watchdog's: a unit that is silent for longer is restarted


class Tick(msgspec.Struct, frozen=True):
    time_s: float
    reading: Reading
    state: UnitState


class Tap:
    """The unit's end. It never blocks or raises: a listener that falls behind is dropped."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / _NAME
        self._server: socket.socket | None = None
        self._listeners: dict[socket.socket, bool] = {}  # whether each has declared a test
        self._state: UnitState | None = None
        self._swabbed = False
        if hasattr(socket, "AF_UNIX"):  # Python on Windows has none
            self._listen()

    @property
    def testing(self) -> bool:
        """True only while whoever declared a test is connected, so none outlives its owner."""
        return any(self._listeners.values())

    def take_swab(self) -> bool:
        """Whether a swab test has passed since the last call."""
        swabbed, self._swabbed = self._swabbed, False
        return swabbed

    def show(self, state: UnitState) -> None:
        self._state = state

    def offer(self, time_s: float, reading: Reading) -> None:
        if self._server is None or self._state is None:
            return
        with suppress(OSError):
            listener, _ = self._server.accept()
            listener.setblocking(False)
            self._listeners[listener] = False
        if not self._listeners:
            return
        # MessagePack, since JSON cannot tell a missing value (NaN) from a missing part (None).
        body = msgspec.msgpack.encode(Tick(time_s, reading, self._state), enc_hook=float)
        for listener in list(self._listeners):
            try:
                self._hear(listener)
                listener.sendall(_LENGTH.pack(len(body)) + body)
            except OSError:
                del self._listeners[listener]
                listener.close()

    def close(self) -> None:
        for listener in self._listeners:
            listener.close()
        self._listeners.clear()
        if self._server is not None:
            self._server.close()
            self._server = None
            with suppress(OSError):
                self._path.unlink()

    def _listen(self) -> None:
        server = socket.socket(socket.AF_UNIX)
        try:
            self._path.unlink(missing_ok=True)  # left by a power cut
            server.bind(str(self._path))
            self._path.chmod(0o600)  # whoever connects can have alerts marked as tests
            server.listen()
        except OSError as error:
            server.close()
            log.warning("%s: doctor and record cannot reach this unit (%s)", self._path, error)
        else:
            server.setblocking(False)
            self._server = server

    def _hear(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError):
            requests = listener.recv(64)
            self._listeners[listener] |= _TEST in requests
            self._swabbed |= _SWAB_PASSED in requests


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
        self._request(_TEST)

    def report_swab(self) -> None:
        self._request(_SWAB_PASSED)

    def close(self) -> None:
        self._incoming.close()
        self._connection.close()

    def _request(self, request: bytes) -> None:
        with suppress(OSError):  # `ticks` reports a unit that has gone
            self._connection.sendall(request)
