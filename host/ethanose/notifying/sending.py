"""Sending to one destination, through a child process.

Apprise takes about as much memory as the rest of the unit, and Python cannot unload a library. A
child process gives the memory back when it ends, and can be stopped if a service hangs.
"""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from ethanose.errors import EthanoseError
from ethanose.notifying.destinations import Destination
from ethanose.notifying.notices import Notice

ANSWER_S = 120.0  # enough for a busy Pi Zero to load Apprise, or for several network timeouts
_PROGRAM = Path(__file__).with_name("apprise_process.py")


class Sender:
    """Entering the `with` block, and `send`, raise an EthanoseError that holds no secret."""

    def __init__(self, destination: Destination) -> None:
        self._url = destination.url
        try:
            # The URL goes through the pipe, because every user can read a command's arguments.
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-X", "utf8", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise EthanoseError(f"Apprise could not be started ({error.strerror})") from None

    def __enter__(self) -> Self:
        try:
            self._ask(self._url)
        except EthanoseError:
            self.__exit__()
            raise
        return self

    def send(self, notice: Notice) -> None:
        self._ask(notice)

    def abort(self) -> None:
        """Make a call that is waiting on another thread fail at once."""
        self._child.kill()

    def __exit__(self, *_: object) -> None:
        self.abort()
        with suppress(BrokenPipeError):
            self._child.__exit__(None, None, None)
        self._child.wait()

    def _ask(self, question: object) -> None:
        assert self._child.stdin and self._child.stdout
        timer = threading.Timer(ANSWER_S, self.abort)
        timer.daemon = True
        timer.start()
        with suppress(OSError):  # the child has ended, and may have said why
            self._child.stdin.write(msgspec.json.encode(question) + b"\n")
            self._child.stdin.flush()
        answer = self._child.stdout.readline()
        timer.cancel()
        if not answer:
            raise EthanoseError("Apprise gave no answer; check the URL and the network")
        if problem := msgspec.json.decode(answer):
            raise EthanoseError(problem)
