"""What the unit knows of the time, and of how its last run ended."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from ethanose.messaging.payloads import DriveSummary
from ethanose.unit.clock import Clock
from ethanose.unit.journal import notes
from ethanose.unit.reporting.reporter import Reporter

RESTART_WITHIN_S = 180.0  # of the last save, which may be a minute before the stop
KERNEL_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class _LastRun(msgspec.Struct):
    earliest: datetime | None = None  # the earliest that its last save can have been
    kernel_boot_id: str | None = None


class Timekeeper:
    """Sets the reporter's `synced`, `began_after` and count of restarts."""

    def __init__(self, clock: Clock, reporter: Reporter, stored: Mapping[str, bytes]) -> None:
        self._clock, self._reporter = clock, reporter
        self._kernel_boot_id = None
        with suppress(OSError):
            self._kernel_boot_id = KERNEL_BOOT_ID.read_text("ascii").strip()
        last_run = notes.recall(stored, notes.LAST_RUN, _LastRun) or _LastRun()
        self._cut_off = notes.recall(stored, notes.UNFINISHED["drives"], DriveSummary)
        reporter.envelope.began_after = last_run.earliest
        # If the machine stayed on, even a wrong clock measures how long the unit was away.
        if self._kernel_boot_id and self._kernel_boot_id == last_run.kernel_boot_id:
            self._count_restarts(clock.wall())

    def check(self) -> bool:
        """Whether the clock has just become trustworthy."""
        envelope = self._reporter.envelope
        if envelope.synced or not self._clock.synced():
            return False
        envelope.synced = True
        if self._cut_off and self._cut_off.clock_synced:
            self._count_restarts(self._clock.wall_at(0))
        return True

    def note(self) -> dict[str, bytes]:
        earliest = self._reporter.envelope.earliest(self._reporter.time_s)
        return {notes.LAST_RUN: msgspec.json.encode(_LastRun(earliest, self._kernel_boot_id))}

    def _count_restarts(self, started: datetime) -> None:
        if (last := self._cut_off) and abs(
            (started - last.time).total_seconds()
        ) < RESTART_WITHIN_S:
            self._reporter.coverage.count_restarts(last.coverage.restarts + 1)
