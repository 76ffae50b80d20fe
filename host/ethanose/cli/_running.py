"""For commands whose work goes on in other threads."""

import signal
import time
from contextlib import suppress


def wait_until_stopped() -> None:
    """Return on Ctrl-C, or when a service manager asks the process to end."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(60)  # on Windows, Ctrl-C ends a sleep but not a wait on an Event
