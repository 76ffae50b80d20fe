"""What machine this is."""

import hashlib
import socket
import uuid
from pathlib import Path

PI_SERIAL = Path("/sys/firmware/devicetree/base/serial-number")
_MULTICAST = 1 << 40  # set in the random number that `uuid.getnode` gives for want of a MAC


def default_unit_id(serial: Path = PI_SERIAL) -> str:
    """Made from the board, since a cloned card has its original's host name and machine id."""
    if serial.exists():
        board = serial.read_bytes()
    else:
        mac = uuid.getnode()
        board = f"{socket.gethostname()} {0 if mac & _MULTICAST else mac}".encode()
    return f"unit-{hashlib.sha256(board).hexdigest()[:10]}"
