"""For commands that run until they are stopped."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, `kill` or a closed terminal ends the block quietly, and lets it clean up."""
    signals = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    before = {
        each: signal.signal(each, signal.default_int_handler)
        for each in signals
        if signal.getsignal(each) is not signal.SIG_IGN  # as under nohup
    }
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def wait_forever() -> None:
    while True:
        time.sleep(60)  # on Windows, Ctrl-C ends a sleep but not a wait on an Event
