"""A serial cable that can be unplugged: a pty behind a name that comes and goes."""

import os
import select
import sys
from binascii import crc_hqx

import pytest

from support.broker import wait_for

fcntl = pytest.importorskip("fcntl", reason="needs a pty")
tty = pytest.importorskip("tty", reason="needs a pty")
termios = pytest.importorskip("termios")


def line(sequence, counts, version=1):
    """A line of the Nano's protocol."""
    fields = ",".join(f"{count:.1f}" for count in counts)
    body = f"ETH{version},{sequence},{500 * (sequence + 1)},{fields}".encode()
    return b"$%s*%04X\r\n" % (body, crc_hqx(body, 0xFFFF))


class Cable:
    def __init__(self, path):
        self.path = None
        self.plug(path)

    def plug(self, path):
        self._board, self._host = os.openpty()
        tty.setraw(self._host)
        self.path = path
        path.symlink_to(os.ttyname(self._host))

    def unplug(self):
        if self.path:
            self.path.unlink()
            os.close(self._board)
            os.close(self._host)
            self.path = None

    def send(self, data):
        """Returns once the host can read the start of it."""
        os.write(self._board, data)
        self.unread()

    def fill(self, data):
        """Returns once the host can read all of it. The kernel hands a long write over in pieces.

        Nothing may read meanwhile, and the port's buffer holds 4,095 bytes.
        """
        wanted = min(self._waiting() + len(data), 4095)
        self.send(data)
        wait_for(lambda: self._waiting() >= wanted)

    def _waiting(self):
        return int.from_bytes(fcntl.ioctl(self._host, termios.FIONREAD, bytes(4)), sys.byteorder)

    def is_at(self, baud):
        """Whether the host has set its port to this rate."""
        return termios.tcgetattr(self._host)[tty.ISPEED] == getattr(termios, f"B{baud}")

    def unread(self):
        """Polling a tty also waits for bytes that are on their way."""
        return bool(select.select([self._host], [], [], 0)[0])


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "ttyUSB0")
    yield cable
    cable.unplug()
