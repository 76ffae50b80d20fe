"""Single key presses, without waiting for one."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def keyboard() -> Iterator[Callable[[], str]]:
        """Yield a function that gives what was typed since it was last called."""

        def typed() -> str:
            keys = ""
            while msvcrt.kbhit():
                key = msvcrt.getwch()
                if key in "\0\xe0":  # an arrow or function key, whose code follows as a letter
                    msvcrt.getwch()
                else:
                    keys += key
            return keys

        yield typed

else:
    import select
    import termios
    import tty

    @contextmanager
    def keyboard() -> Iterator[Callable[[], str]]:
        """Yield a function that gives what was typed since it was last called."""
        try:
            stdin = sys.stdin.fileno()
        except OSError:  # no file stands behind it, as in a notebook
            yield str
            return

        def typed() -> str:
            waiting, _, _ = select.select([stdin], [], [], 0)
            keys = os.read(stdin, 256) if waiting else b""
            return keys.partition(b"\x1b")[0].decode(errors="ignore")  # F2 sends ESC O Q

        if not os.isatty(stdin):
            yield typed
            return
        before = termios.tcgetattr(stdin)
        tty.setcbreak(stdin)
        try:
            yield typed
        finally:
            if os.isatty(stdin):  # it is not once an SSH connection has dropped
                termios.tcsetattr(stdin, termios.TCSAFLUSH, before)
