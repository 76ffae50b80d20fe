"""Stopping and starting the service that the installer made."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.unit.settings import SYSTEM_FILE

_INSTALLED = Path("/etc/systemd/system/ethanose.service"), Path("/run/systemd/system")


def reads(settings_file: Path) -> bool:
    """Whether this machine has the service, and these are its settings."""
    return settings_file.resolve() == SYSTEM_FILE.resolve() and all(map(Path.exists, _INSTALLED))


@contextmanager
def paused() -> Iterator[None]:
    """A serial port can have only one reader, so the service makes way."""
    _systemctl("stop")
    try:
        yield
    finally:
        _systemctl("start", "--no-block")


def restart() -> None:
    _systemctl("restart")


def _systemctl(*words: str) -> None:
    command = ["systemctl", *words, "ethanose.service"]
    if subprocess.run(command, capture_output=True).returncode:
        raise EthanoseError(f"the service did not {words[0]}; see: journalctl -u ethanose")
