"""The fields that every message of one drive carries: who sent it, and when."""

import itertools
import os
from datetime import datetime, timedelta
from typing import Any

from ethanose.unit.clock import Clock


class Envelope:
    def __init__(self, unit_id: str, clock: Clock, simulated: bool) -> None:
        self.unit_id, self.simulated = unit_id, simulated
        self.boot_id = os.urandom(6).hex()
        self.synced = False  # whether the wall clock can be trusted
        self.began_after: datetime | None = None  # the earliest that this drive can have begun
        self._clock, self._seq = clock, itertools.count()

    def live(self, time_s: float) -> dict[str, Any]:
        """For a message that is sent at once or not at all."""
        return {
            "unit": self.unit_id,
            "time": self._clock.wall(),
            "clock_synced": self.synced,
            "boot_id": self.boot_id,
            "seq": next(self._seq),
            "time_s": time_s,
        }

    def kept(self, id_: str, time_s: float) -> dict[str, Any]:
        """For a message that goes through the outbox."""
        not_before = None if self.synced else self.earliest(time_s)
        return self.live(time_s) | {
            "id": id_,
            "not_before": not_before,
            "simulated": self.simulated,
        }

    def earliest(self, time_s: float) -> datetime | None:
        """The earliest that the present moment can be, given that it is `time_s` into the drive."""
        if self.synced:
            return self._clock.wall()
        return self.began_after and self.began_after + timedelta(seconds=time_s / self._clock.speed)
